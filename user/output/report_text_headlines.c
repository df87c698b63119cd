// SPDX-License-Identifier: BSD-2-Clause
/* The text report's first lines: where each model ran, and how fast it made tokens. */
#include "output/report_cells.h"
#include "util/containers.h"

#define MAX_FALLBACK_TYPES 6

struct fallback {
	const char *key; /* a type */
	u32 count;
	u64 sum_ns;
};

static int compare_fallbacks(const void *left, const void *right)
{
	const struct fallback *a = left, *b = right;

	return COMPARE(b->sum_ns, a->sum_ns) ?: strcmp(a->key, b->key);
}

/* An array, slowest first. */
static struct fallback *fallbacks_by_type(const struct model_row *model)
{
	struct fallback *map = NULL, *types = NULL;

	array_for_each(layer, model->layers) {
		struct fallback new = { layer->label->type ?: "?" }, *type;

		if (!layer_fell_back(model, layer))
			continue;
		if (shgeti(map, new.key) < 0)
			shputs(map, new);
		type = shgetp(map, new.key);
		type->count++;
		type->sum_ns += layer->is_in_cpu_layer ? 0 : layer->stats.sum;
	}
	map_for_each(type, map)
		arrput(types, *type);
	shfree(map);
	array_sort(types, compare_fallbacks);
	return types;
}

static void print_fallbacks(const struct model_row *model, FILE *out)
{
	struct fallback *types = fallbacks_by_type(model);
	u32 shown = MIN(arrlenu(types), MAX_FALLBACK_TYPES), rest = arrlenu(types) - shown;
	char *line = xstrdup("");

	for (u32 i = 0; i < shown; i++) {
		append_text(&line, "%s%u %s", i ? ", " : "", types[i].count, types[i].key);
		if (types[i].sum_ns && model_layered_ns(model))
			append_text(&line, " (%.1f%%)",
				    100.0 * (double)types[i].sum_ns /
					    (double)model_layered_ns(model));
	}
	if (rest)
		append_text(&line, ", and %u more type%s", rest, plural(rest));
	if (types)
		print_line(out, "  Fell back to the CPU: %s", line);
	free(line);
	arrfree(types);
}

static void print_backends(const struct model_row *model, FILE *out)
{
	u32 partitions = model->backends.partitions;
	char *title = model_title(model);
	struct table table = {};

	table_column(&table, "% model", ALIGN_RIGHT);
	table_column(&table, "layers", ALIGN_RIGHT);
	table_column(&table, "partitions", ALIGN_RIGHT);
	table_column(&table, "back end", ALIGN_LEFT);
	array_for_each(row, model->backends.rows) {
		table_percent(&table, row->sum_ns, row->is_timed ? model_layered_ns(model) : 0);
		table_cell(&table, "%u", row->layers);
		if (row->on_cpu)
			table_cell(&table, "%s", "");
		else
			table_cell(&table, "%u", row->partitions);
		if (row->inside)
			table_cell(&table, "  %s, inside %s", row->name, backend_inside(row));
		else
			table_cell(&table, "%s", row->name);
	}
	fputc('\n', out);
	if (model->leaves_cpu)
		print_heading(out, "Back ends of %s: %u partition%s", title, partitions,
			      plural(partitions));
	else
		print_heading(out, "Back ends of %s: all on the CPU", title);
	table_print(&table, out);
	print_fallbacks(model, out);
	free(title);
}

static void rate_cell(struct table *table, const struct token_rate *rate)
{
	if (rate->ns)
		table_cell(table, "%.2f", (double)rate->tokens * NSEC_PER_SEC / (double)rate->ns);
	else
		table_unknown(table);
}

static void print_first_token(const struct stats *stats, FILE *out)
{
	char *line = xstrdup(stats->count ? "" : " unknown");

	for (int i = STAT_AVG; stats->count && i < STAT_SUM; i++)
		append_text(&line, " %s %s,", statistic_names[i],
			    duration_text(stats_get(stats, i)).text);
	if (stats->count)
		append_text(&line, " of %" PRIu64 " prompt%s", stats->count, plural(stats->count));
	print_line(out, "  Time to first token:%s", line);
	free(line);
}

static void print_tokens(const struct model_row *model, const struct token_row *row, FILE *out)
{
	char *title = family_title(model);
	struct table table = {};

	table_column(&table, "inferences", ALIGN_RIGHT);
	table_column(&table, "tokens", ALIGN_RIGHT);
	table_column(&table, "tokens/s in calls", ALIGN_RIGHT);
	table_column(&table, "tokens/s wall clock", ALIGN_RIGHT);
	table_column(&table, "phase", ALIGN_LEFT);
	for (int i = 0; i < NR_TOKEN_PHASES; i++) {
		const struct phase_tokens *phase = &row->phases[i];

		table_cell(&table, "%" PRIu64, phase->inferences);
		if (phase->lacks_tokens)
			table_unknown(&table);
		else
			table_cell(&table, "%" PRIu64, phase->in_calls.tokens);
		rate_cell(&table, &phase->in_calls);
		rate_cell(&table, &phase->wall);
		table_cell(&table, "%s", token_phase_names[i]);
	}
	fputc('\n', out);
	print_heading(out, "Tokens of %s", title);
	free(title);
	table_print(&table, out);
	print_first_token(&row->first_token, out);
}

void report_text_headlines(const struct summary *summary, FILE *out)
{
	array_for_each(model, summary->models) {
		if (model->backends.rows)
			print_backends(model, out);
	}
	array_for_each(row, summary->tokens.rows) {
		array_for_each(model, summary->models) {
			if (label_family(model->label) != label_family(row->label))
				continue;
			print_tokens(model, row, out);
			break;
		}
	}
}
