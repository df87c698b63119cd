/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What it means that perf has told of the end of a main thread. Mostly the process is over, and its
 * id may go to a stranger. But other threads can run on, and perf says the same when it lets go of
 * a process that runs a set-user-ID program.
 */
#ifndef INFTRACE_LEADERS_H
#define INFTRACE_LEADERS_H

#include "record/task_events.h"

/* An entry in a hash table of the process ids that have had an event lately. */
struct leader {
	u32 key;
	u64 fork_ns;
	u64 exec_ns;
	u64 exit_ns;
};

enum leader_fate {
	LEADER_LEFT_THREADS,
	LEADER_WAS_LET_GO,
};

typedef void fate_handler(void *context, const struct leader *leader, enum leader_fate fate);

/* Events of different CPUs can come in any order. */
void leaders_notice(struct leader **leaders, const struct task_event *event);
/* True if its end is the last that was told. Whatever has the id now is then not to be traced. */
bool leaders_have_ended(struct leader **leaders, u32 pid);
/* For a process that ran at @seen_ns and is over: now, or just before another took its id. */
u64 leaders_end_of(struct leader **leaders, u32 pid, u64 seen_ns);
/* Tells of each process that is still there a while after its end, and forgets the rest. */
void leaders_settle(struct leader **leaders, fate_handler *handle, void *context);

/* The process and all its descendants, as an array to free. */
u32 *process_family(u32 pid);

#endif
