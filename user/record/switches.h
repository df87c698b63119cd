/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Thread states from perf's context-switch records, which anyone may have of their own processes.
 * They tell a preemption from a wait, and neither what kind of wait it was nor when its wake-up
 * began.
 */
#ifndef INFTRACE_SWITCHES_H
#define INFTRACE_SWITCHES_H

#include "capture/writer.h"

struct switches;

/* NULL and errno if perf refuses. The other functions take that NULL, and do nothing. */
struct switches *switches_new(void);
void switches_free(struct switches *switches);

/* A process's threads, and all that they start from now on. */
void switches_follow(struct switches *switches, u32 pid);
void switches_drain(struct switches *switches);
/* Every inference that began well before @time has been told of. */
void switches_write(struct switches *switches, struct writer *writer, u64 time);

/* The states of all of a process's threads are written while any is in an inference. */
void switches_begin(struct switches *switches, struct writer *writer, struct track_id track,
		    u64 time);
void switches_end(struct switches *switches, struct writer *writer, struct track_id track,
		  u64 time);
bool switches_were_lost(const struct switches *switches);

#endif
