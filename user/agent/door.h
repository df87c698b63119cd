/* SPDX-License-Identifier: BSD-2-Clause */
/* The agent's side of its door. */
#ifndef INFTRACE_DOOR_H
#define INFTRACE_DOOR_H

#include "agent/agent.h"

/* As the program starts. A resident waits here for any recorder that waits for it. */
void door_open(void);
void door_forked(void);
/* True if a recorder may yet come. */
bool agent_is_resident(void);

#endif
