// SPDX-License-Identifier: BSD-2-Clause
#include "record/budget.h"

#include "util/containers.h"

/* The first is cold. */
#define FIRST_WINDOW_INFERENCES 3
#define ONLY_WINDOW_INFERENCES 20
/* Probes take tens of milliseconds to go, and until then new ones would fire beside them. */
#define LEAST_GAP_NS (250 * NSEC_PER_MSEC)
/* A model that never has its turn must not make a program with a model for each request grow. */
#define MAX_MODELS 4096
/* A trap also disturbs the caches. On real models that makes it this much dearer than measured. */
#define TRUE_COST 1.5

static double savings_ns(const struct budget *budget)
{
	return budget->earned_ns / TRUE_COST - (double)budget->spent_ns;
}

void budget_earn(struct budget *budget, u32 model, u64 start_ns, u64 cost_ns)
{
	u64 duration_ns = budget->event_ns - MIN(start_ns, budget->event_ns), before_ns;

	if (!budget->share)
		return;
	budget->earned_ns += budget->share * (double)(duration_ns - MIN(cost_ns, duration_ns));
	if (budget_covers(budget, start_ns)) {
		budget->whole_count++;
		budget->awaited = budget->awaited == model ? 0 : budget->awaited;
		if (hmlen(budget->served) < MAX_MODELS)
			hmput(budget->served, model, true);
		return;
	}
	before_ns = hmget(budget->missed_ns, model);
	if (before_ns || hmlen(budget->missed_ns) < MAX_MODELS)
		hmput(budget->missed_ns, model, before_ns + duration_ns);
}

bool budget_wants_switch(const struct budget *budget, u64 time)
{
	u32 least = budget->has_one_window ? ONLY_WINDOW_INFERENCES :
		    budget->opened_ns	   ? 1 :
					     FIRST_WINDOW_INFERENCES;
	double last_ns = (double)budget->window_cost_ns;

	if (!budget_is_open(budget))
		return !budget->has_one_window && time - budget->closed_ns >= LEAST_GAP_NS &&
		       savings_ns(budget) >= last_ns;
	/* A window that waits in vain costs twice the one before, so a later one is long enough. */
	return budget->whole_count >= least &&
	       savings_ns(budget) < (budget->awaited ? -last_ns : 0);
}

/* Of the models that have not had their turn, the one that has missed most. 0 if there is none. */
static u32 next_model(struct budget *budget)
{
	u64 most_ns = 0;
	u32 next = 0;

	map_for_each(model, budget->missed_ns) {
		if (model->value > most_ns && !hmget(budget->served, model->key)) {
			most_ns = model->value;
			next = model->key;
		}
	}
	return next;
}

void budget_open(struct budget *budget, u64 time, u64 cost_ns)
{
	budget->awaited = next_model(budget);
	if (!budget->awaited)
		hmfree(budget->served);
	hmfree(budget->missed_ns);
	budget->spent_at_opening_ns = budget->spent_ns;
	/* Taking them out again is as much work. */
	budget->spent_ns += 2 * cost_ns;
	budget->opened_ns = time;
	budget->closed_ns = 0;
	budget->whole_count = 0;
}

void budget_close(struct budget *budget, u64 time)
{
	budget->closed_ns = time;
	budget->window_cost_ns = budget->spent_ns - budget->spent_at_opening_ns;
}

void budget_release(struct budget *budget)
{
	hmfree(budget->missed_ns);
	hmfree(budget->served);
}
