// SPDX-License-Identifier: BSD-2-Clause
/* The text report's tables of layers. */
#include "output/details.h"
#include "output/report.h"
#include "output/report_cells.h"
#include "util/containers.h"

/* Numbers of rows, or 0. */
struct branch {
	const struct layer_row *row;
	u32 first_child;
	u32 next_sibling;
};

/* The rows in their sorted order, but each followed by those inside it. An array. */
static const struct layer_row **rows_as_tree(const struct model_row *model)
{
	struct branch *tree = xcalloc(arrlenu(model->layers) + 1, sizeof(*tree));
	const struct layer_row **rows = NULL;

	for (ptrdiff_t i = arrlen(model->layers) - 1; i >= 0; i--) {
		const struct layer_row *row = &model->layers[i];

		tree[row->number].row = row;
		tree[row->number].next_sibling = tree[row->parent].first_child;
		tree[row->parent].first_child = row->number;
	}
	for (u32 at = tree[0].first_child; at;) {
		arrput(rows, tree[at].row);
		if (tree[at].first_child) {
			at = tree[at].first_child;
			continue;
		}
		while (at && !tree[at].next_sibling)
			at = tree[at].row->parent;
		at = tree[at].next_sibling;
	}
	free(tree);
	return rows;
}

static void time_cells(struct table *table, const struct summary *summary,
		       const struct model_row *model, const struct layer_row *layer)
{
	stats_cells(table, layers_scope(summary, model), &layer->stats, layer->stats.count);
	table_percent(table, layer->stats.sum, layer->stats.count ? model_layered_ns(model) : 0);
	if (layer->device.count)
		table_duration(table, stats_get(&layer->device, STAT_AVG));
	else
		table_cell(table, "%s", layer->has_commands ? "-" : "");
}

static void detail_cells(struct table *table, const struct layer_row *layer)
{
	table_cell(table, "%s", layer->label->backend ?: "");
	for (int outputs = 0; outputs < 2; outputs++) {
		char *text = tensors_text(layer->shapes, outputs);

		table_cell(table, "%s", text ?: "");
		free(text);
	}
	table_cell(table, "%s", layer->shapes_vary ? "vary" : "");
}

static void add_columns(struct table *table, enum details details)
{
	if (details != DETAILS_ONLY) {
		stats_columns(table);
		table_column(table, "% model", ALIGN_RIGHT);
		table_column(table, "device avg", ALIGN_RIGHT);
	}
	table_column(table, "#", ALIGN_RIGHT);
	table_column(table, "type", ALIGN_LEFT);
	table_column(table, "not counted", ALIGN_LEFT);
	table_column(table, "name", ALIGN_LEFT);
	if (details == DETAILS_NONE)
		return;
	table_column(table, "back end", ALIGN_LEFT);
	table_column(table, "inputs", ALIGN_LEFT);
	table_column(table, "outputs", ALIGN_LEFT);
	table_column(table, "shapes", ALIGN_LEFT);
}

static void add_row(struct table *table, const struct summary *summary,
		    const struct model_row *model, const struct layer_row *layer,
		    enum details details)
{
	if (details != DETAILS_ONLY)
		time_cells(table, summary, model, layer);
	if (model->label)
		table_cell(table, "%u", layer->position);
	else
		table_unknown(table);
	table_cell(table, "%s", layer->label->type ?: "");
	count_cell(table, details == DETAILS_ONLY ? 0 : layer->untimed, "with no end seen");
	table_indented(table, layer->depth, layer->label->name ?: "-");
	if (details != DETAILS_NONE)
		detail_cells(table, layer);
}

static void add_outside_row(struct table *table, const struct summary *summary,
			    const struct model_row *model)
{
	stats_cells(table, layers_scope(summary, model), &model->outside_layers,
		    model->outside_layers.count);
	table_percent(table, model->outside_layers.sum, model_layered_ns(model));
	for (int i = 0; i < 4; i++)
		table_cell(table, "%s", "");
	table_cell(table, OUTSIDE_LAYERS);
	table_end_row(table);
}

void report_text_layers(const struct summary *summary, const struct model_row *model,
			enum details details, FILE *out)
{
	const struct layer_row **rows;
	struct table table = {};
	bool has_shapes = false;
	char *title;

	if (!model->layers)
		return;
	rows = rows_as_tree(model);
	title = model->label ? model_title(model) : NULL;
	add_columns(&table, details);
	array_for_each(row, rows) {
		add_row(&table, summary, model, *row, details);
		has_shapes |= (*row)->shapes != NULL;
	}
	if (title && details != DETAILS_ONLY)
		add_outside_row(&table, summary, model);
	fputc('\n', out);
	if (title && model->without_layers)
		print_heading(out, "Layers of %s, in %" PRIu64 " of %" PRIu64 " inferences", title,
			      model->outside_layers.count, model->stats.count);
	else if (title)
		print_heading(out, "Layers of %s", title);
	else
		print_heading(out, "Layers outside any recorded inference");
	table_print(&table, out);
	if (details != DETAILS_NONE && !has_shapes)
		print_line(
			out,
			"  No shapes were recorded. Some runtimes give them only under 'record --shapes'.");
	free(title);
	arrfree(rows);
}
