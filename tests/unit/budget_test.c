// SPDX-License-Identifier: BSD-2-Clause
#include "record/budget.h"

#include "unit.h"

#define MODELS 4
#define INFERENCES 200000
#define OPENING_NS 200000

struct simulated {
	u64 work_ns;
	u32 layers_cost;
	u64 with_layers;
};

/* The recorder comes by at some point of some inferences. */
static void run(struct budget *budget, struct simulated *models, u32 number, u64 *time, u64 *added)
{
	struct simulated *model = &models[number];
	u64 start_ns = *time, cost = 0;

	for (int half = 0; half < 2; half++) {
		u32 part = budget_is_open(budget) ? model->layers_cost / 2 : 1;

		*time += model->work_ns / 2 + part;
		cost += part;
		budget_spend(budget, *time, part);
		if (half || random_below(2) || !budget_wants_switch(budget, *time))
			continue;
		if (budget_is_open(budget))
			budget_close(budget, *time);
		else
			budget_open(budget, *time, OPENING_NS);
	}
	model->with_layers += budget_covers(budget, start_ns);
	budget_earn(budget, number + 1, start_ns, cost);
	*added += cost;
}

static void check_a_pipeline(void)
{
	struct budget budget = { 0.005 * (double)(1 + random_below(4)) };
	struct simulated models[MODELS] = {};
	u64 time = 1, added = 0;

	for (int i = 0; i < MODELS; i++) {
		models[i].work_ns = NSEC_PER_MSEC << random_below(6);
		models[i].layers_cost = models[i].work_ns / 100 * (5 + random_below(40));
	}
	/* The last model runs once for nine of the others. */
	for (int i = 0; i < INFERENCES; i++)
		run(&budget, models, i % 10 == 9 ? MODELS - 1 : i % 10 % (MODELS - 1), &time,
		    &added);
	assert_in_range(added, (u64)(budget.share * 0.5 * (double)time),
			(u64)(budget.share * 0.7 * (double)time));
	for (int i = 0; i < MODELS; i++)
		assert_true(models[i].with_layers >= 20);
	budget_release(&budget);
}

static void layers_use_the_budget_and_every_model_has_turns(void **state)
{
	check_property(20, check_a_pipeline);
}

int main(void)
{
	const struct CMUnitTest budget[] = { cmocka_unit_test(
		layers_use_the_budget_and_every_model_has_turns) };

	return cmocka_run_group_tests(budget, NULL, NULL);
}
