/* SPDX-License-Identifier: BSD-2-Clause */
/* Invites the idle agents of traced processes to the gate, and lets them go again. */
#ifndef INFTRACE_RESIDENTS_H
#define INFTRACE_RESIDENTS_H

#include "record/gate.h"

struct residents;

struct residents_setup {
	struct gate *gate;
	bool wants_stubs;
	void (*note)(void *context, const char *note);
	void *context;
};

bool resident_is_in(u32 pid);
/* NULL if the process has a resident that can be invited, or else a clause that says why not. */
const char *resident_why_not(u32 pid);

/* NULL if the gate is not for residents. The other functions take that NULL, and do nothing. */
struct residents *residents_new(const struct residents_setup *setup);
/* Each goes back to idling. */
void residents_dismiss(struct residents *residents);
/* Once all are dismissed or forgotten. */
void residents_free(struct residents *residents);

/* Before a process's files are read, for one that is waiting to start. */
void residents_greet(struct residents *residents, u32 pid, const struct mapping *mappings);
/* Once its @binaries have their probes and offers. */
void residents_visit(struct residents *residents, u32 pid, const struct mapping *mappings,
		     struct binary *const *binaries);
/* A process that wants another visit by now, or 0. */
u32 residents_take_due(struct residents *residents);
void residents_forget(struct residents *residents, u32 pid);

#endif
