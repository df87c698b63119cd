// SPDX-License-Identifier: BSD-2-Clause
#include "output/caveats.h"
#include "output/incident_text.h"
#include "output/report.h"
#include "output/report_cells.h"
#include "output/report_counters.h"
#include "util/containers.h"

/* A program that loads its model for each request has one for each. */
#define MAX_MODELS_IN_FULL 10

void stats_columns(struct table *table)
{
	for (int i = 0; i < NR_STATISTICS; i++)
		table_column(table, statistic_names[i], ALIGN_RIGHT);
	table_column(table, "% run", ALIGN_RIGHT);
}

void stats_cells(struct table *table, const struct summary *summary, const struct stats *stats,
		 u64 count)
{
	table_cell(table, "%" PRIu64, count);
	for (int i = STAT_COUNT + 1; i < NR_STATISTICS; i++) {
		if (stats->count)
			table_duration(table, stats_get(stats, i));
		else
			table_unknown(table);
	}
	table_percent(table, stats->sum, stats->count ? profiled_ns(summary) : 0);
}

static void append_count(char **text, u64 count, const char *what)
{
	if (count)
		append_text(text, "%s%" PRIu64 " %s", **text ? ", " : "", count, what);
}

void count_cell(struct table *table, u64 count, const char *what)
{
	char *text = xstrdup("");

	append_count(&text, count, what);
	table_cell(table, "%s", text);
	free(text);
}

static char *name_and_phase(const struct label *label, const char *unknown, const char *phase)
{
	return concat(label->name ?: unknown, phase ? ", " : "", phase, NULL);
}

static char *title_of(const struct model_row *model, const char *phase)
{
	const struct label *label = model->label;
	char *title = name_and_phase(label, "unknown model", phase);

	append_text(&title, " (%s", label->runtime ?: "?");
	if (label->pid)
		append_text(&title, " in %s, pid %u)", model->process ?: "?", label->pid);
	else
		append_text(&title, "%s%s)", label->type ? " in " : "", label->type ?: "");
	return title;
}

char *model_title(const struct model_row *model)
{
	return title_of(model, model->label->phase);
}

char *family_title(const struct model_row *model)
{
	return title_of(model, NULL);
}

static void print_models(const struct summary *summary, FILE *out)
{
	struct table table = {};

	stats_columns(&table);
	table_column(&table, "model", ALIGN_LEFT);
	table_column(&table, "not counted", ALIGN_LEFT);
	array_for_each(model, summary->models) {
		char *title = model_title(model), *others = xstrdup("");

		append_count(&others, model->warmups, "warm-up");
		for (int status = STATUS_OK + 1; status < NR_STATUSES; status++)
			append_count(&others, model->by_status[status], status_name(status));
		stats_cells(&table, summary, &model->stats, model->stats.count);
		table_cell(&table, "%s", title);
		table_cell(&table, "%s", others);
		free(title);
		free(others);
	}
	table_print_under(&table, "Inferences", out);
}

static void print_tracing(const struct summary *summary, FILE *out)
{
	struct table table = {};

	table_column(&table, "avg", ALIGN_RIGHT);
	table_column(&table, "% model", ALIGN_RIGHT);
	table_column(&table, "with layers", ALIGN_RIGHT);
	table_column(&table, "model", ALIGN_LEFT);
	array_for_each(model, summary->models) {
		char *title;

		if (!model->traced_count && !model->without_layers)
			continue;
		title = model_title(model);
		if (model->traced_count)
			table_duration(&table, model_tracing_average(model));
		else
			table_unknown(&table);
		table_percent(&table, model->tracing_ns, model->traced_ns);
		if (model->without_layers)
			table_cell(&table, "%" PRIu64 " of %" PRIu64, model->outside_layers.count,
				   model->stats.count);
		else
			table_cell(&table, "%s", "");
		table_cell(&table, "%s", title);
		free(title);
	}
	if (arrlen(table.cells) > arrlen(table.columns))
		table_print_under(&table,
				  "Added by tracing, at least (each event at its measured cost)",
				  out);
	table_release(&table);
}

static int compare_sums(const void *left, const void *right)
{
	const struct model_row *const *a = left, *const *b = right;

	return COMPARE((*b)->stats.sum, (*a)->stats.sum) ?: COMPARE(*a, *b);
}

/* The same, but of only the models with the most time. The caller frees its two arrays. */
static struct summary main_models_of(const struct summary *summary)
{
	const struct model_row **ranked = NULL;
	struct summary part = *summary;
	u32 *labels = NULL;

	array_for_each(model, summary->models)
		arrput(ranked, model);
	array_sort(ranked, compare_sums);
	for (ptrdiff_t i = 0; i < MIN(arrlen(ranked), MAX_MODELS_IN_FULL); i++)
		arrput(labels, ranked[i]->label->id);
	part.models = NULL;
	part.drivers = NULL;
	array_for_each(model, summary->models) {
		if (array_contains(labels, model->label->id))
			arrput(part.models, *model);
	}
	array_for_each(driver, summary->drivers) {
		if (!driver->model || array_contains(labels, driver->model->id))
			arrput(part.drivers, *driver);
	}
	arrfree(ranked);
	arrfree(labels);
	return part;
}

static void print_drivers(const struct summary *summary, FILE *out)
{
	struct table table = {};

	stats_columns(&table);
	table_column(&table, "time", ALIGN_LEFT);
	table_column(&table, "model", ALIGN_LEFT);
	table_column(&table, "driver", ALIGN_LEFT);
	table_column(&table, "not counted", ALIGN_LEFT);
	array_for_each(driver, summary->drivers) {
		char *model = driver->model ?
				      name_and_phase(driver->model, "?", driver->model->phase) :
				      NULL;

		stats_cells(&table, summary, &driver->stats, driver->stats.count);
		table_cell(&table, "call");
		table_cell(&table, "%s", model ?: "(no inference)");
		free(model);
		table_cell(&table, "%s", driver->label->name ?: "?");
		count_cell(&table, driver->excluded, "not ok");
		if (!driver->model)
			continue;
		stats_cells(&table, summary, &driver->overhead, driver->overhead.count);
		table_cell(&table, "overhead");
		table_end_row(&table);
	}
	table_print_under(&table, "Driver calls (overhead is the call less its inferences)", out);
}

static void print_notes(const struct capture_facts *facts, FILE *out)
{
	char **caveats = caveats_of(facts);

	array_for_each(caveat, caveats)
		print_line(out, "Note: %s", *caveat);
	strings_free(caveats);
}

static void print_structure(const struct summary *summary, FILE *out)
{
	bool has_layers = summary->loose.layers;

	print_heading(out, "Networks of: %s", summary->facts->target ?: "?");
	print_notes(summary->facts, out);
	array_for_each(model, summary->models) {
		report_text_layers(summary, model, DETAILS_ONLY, out);
		has_layers |= !!model->layers;
	}
	report_text_layers(summary, &summary->loose, DETAILS_ONLY, out);
	if (!has_layers)
		fputs("No layer was recorded in an inference that was ok.\n", out);
}

static void print_times(const struct summary *summary, enum details details, FILE *out)
{
	struct summary part = main_models_of(summary);
	long others = arrlen(summary->models) - arrlen(part.models);

	print_heading(out, "%s profiled: %s", duration_text(summary->facts->profiled_ns).text,
		      summary->facts->target ?: "?");
	print_notes(summary->facts, out);
	report_text_headlines(&part, out);
	if (summary->models)
		print_models(summary, out);
	else
		fputs("No inference was recorded.\n", out);
	if (others)
		print_line(
			out,
			"  Only the %d models with the most time are shown in full. 'inftrace report --json' has %ld more.",
			MAX_MODELS_IN_FULL, others);
	print_tracing(&part, out);
	report_text_stuck(summary, out);
	report_text_slowest(&part, out);
	/* No miss may go unseen. */
	report_text_periods(summary->deadline_ns ? summary : &part, out);
	report_text_spans(summary, out);
	if (part.drivers)
		print_drivers(&part, out);
	array_for_each(model, part.models) {
		report_text_histogram(model, out);
		report_text_states(model, details, out);
		report_text_layers(summary, model, details, out);
		report_text_device(summary, model, out);
		if (summary->facts->counters && model->stats.count)
			report_counters_text(summary, model, out);
	}
	report_text_layers(summary, &summary->loose, details, out);
	report_text_device(summary, &summary->loose, out);
	report_text_incidents(summary, out);
	arrfree(part.models);
	arrfree(part.drivers);
}

void report_text_with(const struct summary *summary, enum details details, FILE *out)
{
	if (details == DETAILS_ONLY)
		print_structure(summary, out);
	else
		print_times(summary, details, out);
}

void report_text(const struct summary *summary, FILE *out)
{
	report_text_with(summary, DETAILS_NONE, out);
}
