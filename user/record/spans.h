/* SPDX-License-Identifier: BSD-2-Clause */
/* Turns hits into the capture's spans, by giving each to the call stack that it happened on. */
#ifndef INFTRACE_SPANS_H
#define INFTRACE_SPANS_H

#include "agent/channel_layout.h"
#include "record/budget.h"
#include "record/counters.h"
#include "record/names.h"
#include "record/switches.h"
#include "record/task_events.h"

struct spans;

/* With @joined_late, threads may be in the middle of an inference at their first hit. */
struct spans *spans_new(struct writer *writer, struct names *names, struct counters *counters,
			struct budget *budget, bool joined_late);
/* Ends all that is open. */
/* Before the first hit: @switches is told of each inference. */
void spans_watch(struct spans *spans, struct switches *switches);
void spans_free(struct spans *spans);

/* Hits, messages and events come in the order of their times, at least within a thread. */
void spans_add_hit(struct spans *spans, const struct site *site, const struct hit *hit,
		   const struct hit_counts *counts);
void spans_add_message(struct spans *spans, u32 pid, const struct message *message);
/* A call that the agent has taken round its uprobe. */
void spans_add_bypassed(struct spans *spans, const struct function *function, u32 pid,
			const struct message *message);
/* What a stub has sent where there are no uprobes. */
void spans_add_whole(struct spans *spans, const struct site *site, struct hit *hit);
void spans_add_event(struct spans *spans, const struct task_event *event);

/* The stack that a thread is on at @time; NULL if its process has run nothing that is traced. */
struct stack *spans_find_stack(struct spans *spans, u32 pid, u32 tid, u64 time);
/* The same, of any process. */
struct stack *spans_make_stack(struct spans *spans, u32 pid, u32 tid, u64 time);

/* With the stack that each thread is on. */
void spans_each_thread(struct spans *spans,
		       void (*visit)(void *context, u32 tid, const struct stack *stack),
		       void *context);

#endif
