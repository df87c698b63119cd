/* SPDX-License-Identifier: BSD-2-Clause */
/* What this machine lets this user record with, and what follows from that for the options. */
#ifndef INFTRACE_ABILITIES_H
#define INFTRACE_ABILITIES_H

#include "session/session.h"

/* NULL if uprobes can be had, or else a clause that says what is missing. */
const char *why_no_uprobes(void);
/* Leaves in @why the reason to record by the agent alone, or NULL. Says why when it fails. */
int choose_agent_only(const struct session_options *options, const char **why);

#endif
