// SPDX-License-Identifier: BSD-2-Clause
/* The text report's thread states. */
#include "output/report_cells.h"
#include "util/containers.h"

#define MAX_LAYERS 3

static u64 off_cpu_ns(const struct state_totals *states)
{
	return states->ns[STATE_RUNNABLE] + states->ns[STATE_SLEEPING] +
	       (state_is_known(states, STATE_BLOCKED) ? states->ns[STATE_BLOCKED] : 0);
}

static int compare_off_cpu(const void *left, const void *right)
{
	const struct layer_row *const *a = left, *const *b = right;

	return COMPARE(off_cpu_ns(&(*b)->states), off_cpu_ns(&(*a)->states)) ?: COMPARE(*a, *b);
}

static void state_cells(struct table *table, const struct state_totals *states)
{
	table_cell(table, "%" PRIu64, states->count);
	for (int state = 0; state < NR_THREAD_STATES; state++) {
		if (state_is_known(states, state))
			table_duration(table, state_average(states, state));
		else
			table_unknown(table);
	}
}

void report_text_states(const struct model_row *model, enum details details, FILE *out)
{
	const struct layer_row **rows = NULL;
	struct table table = {};
	char *title;

	if (!model->states.count)
		return;
	table_column(&table, "count", ALIGN_RIGHT);
	for (int state = 0; state < NR_THREAD_STATES; state++)
		table_column(&table, thread_state_names[state], ALIGN_RIGHT);
	table_column(&table, "#", ALIGN_RIGHT);
	table_column(&table, "on average in", ALIGN_LEFT);
	state_cells(&table, &model->states);
	table_cell(&table, "%s", "");
	table_cell(&table, "an inference");

	array_for_each(layer, model->layers) {
		if (layer->states.count && (details != DETAILS_NONE || off_cpu_ns(&layer->states)))
			arrput(rows, layer);
	}
	array_sort(rows, compare_off_cpu);
	for (size_t i = 0; i < arrlenu(rows) && (details != DETAILS_NONE || i < MAX_LAYERS); i++) {
		state_cells(&table, &rows[i]->states);
		table_cell(&table, "%u", rows[i]->position);
		table_indented(&table, 1, rows[i]->label->name ?: rows[i]->label->type ?: "-");
	}
	title = model_title(model);
	title = reconcat(title, "Thread states of ", title, NULL);
	table_print_under(&table, title, out);
	free(title);
	arrfree(rows);
}
