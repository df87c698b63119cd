/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Decides when layers are recorded. Inferences earn a share of their time, every event spends its
 * cost, and a window opens once what the last one cost has been saved up again.
 */
#ifndef INFTRACE_BUDGET_H
#define INFTRACE_BUDGET_H

#include "util/util.h"

/* Zeroed has its first window open, and keeps it so. */
struct budget {
	double share;
	bool has_one_window;

	u64 opened_ns;
	u64 closed_ns;	/* 0 while the window is open */
	u64 event_ns;	/* the time of the event being handled... */
	u32 event_cost; /* ...and its nanoseconds; 0 if they are not known */
	u64 spent_ns;
	double earned_ns;
	u64 spent_at_opening_ns;
	u64 window_cost_ns;
	u32 whole_count; /* inferences that lay within this window */
	u32 awaited;	 /* the model that has yet to be one of them, or 0 */
	struct {
		u32 key;
		u64 value;
	} * missed_ns; /* by model: the time of its inferences since the last window */
	struct {
		u32 key;
		bool value;
	} * served; /* the models that have had their turn */
};

static inline void budget_spend(struct budget *budget, u64 time, u32 cost)
{
	budget->event_ns = MAX(budget->event_ns, time);
	budget->event_cost = cost;
	budget->spent_ns += cost;
}

/* Whether layers had their probes from @start_ns until the event being handled. */
static inline bool budget_covers(const struct budget *budget, u64 start_ns)
{
	return start_ns >= budget->opened_ns &&
	       (!budget->closed_ns || budget->event_ns < budget->closed_ns);
}

static inline bool budget_is_open(const struct budget *budget)
{
	return !budget->closed_ns;
}

/* An inference ends, of which tracing took @cost_ns. */
void budget_earn(struct budget *budget, u32 model, u64 start_ns, u64 cost_ns);

/* Ask when every event so far has been handled. */
bool budget_wants_switch(const struct budget *budget, u64 time);
/* The layers' probes are all in since @time, which took @cost_ns. */
void budget_open(struct budget *budget, u64 time, u64 cost_ns);
/* They are about to go. */
void budget_close(struct budget *budget, u64 time);
void budget_release(struct budget *budget);

#endif
