/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What happens while inferences are open. It is held once, however many those are, and each gets
 * its part as it ends.
 */
#ifndef INFTRACE_MEANWHILE_H
#define INFTRACE_MEANWHILE_H

#include "analysis/correlate.h"
#include "analysis/journal.h"

enum happening {
	HAPPENING_SYSTEM_EVENT,
	HAPPENING_SPAN,
	HAPPENING_TRACEPOINT,
	NR_HAPPENINGS,
};

struct bookmark {
	u64 positions[NR_HAPPENINGS];
};

/* Zeroed is empty. */
struct meanwhile {
	struct journal journals[NR_HAPPENINGS];
	struct {
		u32 key;
		bool value;
	} * is_caller; /* by each thread's latest change of state */
	u64 *keys;
};

void meanwhile_add_event(struct meanwhile *meanwhile, const struct system_event *event);
void meanwhile_add_span(struct meanwhile *meanwhile, u32 pid, const struct layer *span);
void meanwhile_add_tracepoint(struct meanwhile *meanwhile, const struct kernel_event *event);

struct bookmark meanwhile_now(const struct meanwhile *meanwhile);
/* Gives @inference what @sink wants of all that came after @since. */
void meanwhile_give(struct meanwhile *meanwhile, const struct bookmark *since,
		    struct inference *inference, const struct sink *sink, struct reader *reader);
/* Once it has been handed on: a thousand threads must not each keep the room for it. */
void meanwhile_take_back(struct inference *inference);
/* Also forgets the system events and spans that it has no room for. */
void meanwhile_forget_before(struct meanwhile *meanwhile, const struct bookmark *oldest);
void meanwhile_release(struct meanwhile *meanwhile);

#endif
