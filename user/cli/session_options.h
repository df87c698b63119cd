/* SPDX-License-Identifier: BSD-2-Clause */
/* The options of the commands that trace: what, for how long, and by which means. */
#ifndef INFTRACE_SESSION_OPTIONS_H
#define INFTRACE_SESSION_OPTIONS_H

#include "cli/options.h"
#include "session/session.h"

/* For a struct session_options. It includes rules_argp, and needs ARGP_IN_ORDER. */
extern const struct argp session_argp;

void session_options_release(struct session_options *options);

#endif
