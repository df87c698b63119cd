/* SPDX-License-Identifier: BSD-2-Clause */
/* Pairs the entries and ends of calls on a device's node, and of the kernel's functions. */
#ifndef INFTRACE_KERNEL_CALLS_H
#define INFTRACE_KERNEL_CALLS_H

#include "probe/call_probes.h"
#include "record/spans.h"

struct kernel_calls;

/* @probes may be NULL. With @whole_system, only processes that have run a traced function count. */
struct kernel_calls *kernel_calls_new(struct call_probes *probes, struct writer *writer,
				      struct spans *spans, bool whole_system);
void kernel_calls_free(struct kernel_calls *calls);

/* It is given every event, in order, before @spans is. */
void kernel_calls_add(struct kernel_calls *calls, const struct task_event *event);
/* What is open has gone on until @time. */
void kernel_calls_finish(struct kernel_calls *calls, u64 time);
/* True once a call on a node or of a function has begun in a process that counts. */
bool kernel_calls_seen(const struct kernel_calls *calls);

#endif
