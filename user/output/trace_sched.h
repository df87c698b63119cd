/* SPDX-License-Identifier: BSD-2-Clause */
/* Turns system events into a trace's switches and wake-ups, CPU clocks and thermal events. */
#ifndef INFTRACE_TRACE_SCHED_H
#define INFTRACE_TRACE_SCHED_H

#include "output/trace_ids.h"

struct trace_sched;

struct trace_sched *trace_sched_new(struct reader *reader, struct trace_ids *ids,
				    const struct trace_format *format, void *stream);
/* Writes what is still open. */
void trace_sched_finish(struct trace_sched *sched);

/* Either all of a capture's events, in order... */
void trace_sched_add(struct trace_sched *sched, const struct system_event *event);
void trace_sched_add_incident(struct trace_sched *sched, const struct incident *incident);
/* ...or those of some inferences, which may come in any order and overlap. */
void trace_sched_add_inference(struct trace_sched *sched, const struct inference *inference);

#endif
