// SPDX-License-Identifier: BSD-2-Clause
/* The text report's slowest inferences and histograms, and what lies between inferences. */
#include "output/report_cells.h"
#include "util/containers.h"

#define BAR_WIDTH 40
#define SAFE_IN_SHELL "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_+-./,:@%"

/* As an argument that can be pasted into a shell. */
static char *quote_path(const char *path)
{
	const char *quote = path[strspn(path, SAFE_IN_SHELL)] ? "'" : "";
	char *word = concat(quote, *path == '-' ? "./" : "", NULL);

	for (; *path; path++)
		append_text(&word, *path == '\'' ? "'\\%c'" : "%c", *path);
	append_text(&word, "%s", quote);
	return word;
}

static void add_slowest(struct table *table, const struct summary *summary,
			const struct model_row *model, const char *path)
{
	u64 median = stats_get(&model->stats, STAT_P50);
	char *title = model_title(model);

	/* Only those above the median have an excess to explain. */
	for (int i = 0; i < NR_SLOWEST && model->slowest[i].duration_ns > median; i++) {
		const struct slow_inference *slow = &model->slowest[i];

		table_duration(table, slow->duration_ns);
		table_cell(table, "+%s", duration_text(slow->duration_ns - median).text);
		if (slow->id <= summary->facts->kept.rotated_inferences)
			table_cell(table, "(inference %" PRIu64 " was rotated away)", slow->id);
		else
			table_cell(table, "inftrace explain -i %" PRIu64 " %s", slow->id, path);
		table_cell(table, "%s", arrlen(summary->models) > 1 && !i ? title : "");
	}
	free(title);
}

void report_text_slowest(const struct summary *summary, FILE *out)
{
	struct table table = {};
	bool has_rows = false;
	char *path;

	array_for_each(model, summary->models)
		has_rows |= model->slowest->duration_ns > stats_get(&model->stats, STAT_P50);
	if (!has_rows)
		return;
	path = quote_path(summary->facts->path);
	table_column(&table, "time", ALIGN_RIGHT);
	table_column(&table, "over p50", ALIGN_RIGHT);
	table_column(&table, "to see why", ALIGN_LEFT);
	table_column(&table, "model", ALIGN_LEFT);
	array_for_each(model, summary->models)
		add_slowest(&table, summary, model, path);
	table_print_under(&table, "Slowest inferences", out);
	free(path);
}

static void figure_cell(struct table *table, const struct stats *stats, enum statistic which)
{
	if (stats->count)
		table_duration(table, stats_get(stats, which));
	else
		table_unknown(table);
}

static void measured_cell(struct table *table, bool known, u64 count)
{
	if (known)
		table_cell(table, "%" PRIu64, count);
	else
		table_unknown(table);
}

static void add_periods(struct table *table, const struct summary *summary,
			const struct model_row *model)
{
	const struct pace *pace = pace_of(&model->pacing);
	const struct stats *periods = &pace->figures[PACE_PERIOD];
	char *title = model_title(model);

	table_cell(table, "%" PRIu64, periods->count);
	if (periods->sum)
		table_cell(table, "%.2f",
			   (double)periods->count * NSEC_PER_SEC / (double)periods->sum);
	else
		table_unknown(table);
	figure_cell(table, periods, STAT_AVG);
	figure_cell(table, periods, STAT_P99);
	figure_cell(table, periods, STAT_MAX);
	figure_cell(table, &pace->figures[PACE_JITTER], STAT_AVG);
	figure_cell(table, &pace->figures[PACE_GAP], STAT_AVG);
	if (summary->deadline_ns) {
		measured_cell(table, misses_are_known(model), pacing_misses(&model->pacing));
		measured_cell(table, model->stats.count, model->pacing.slow);
		measured_cell(table, periods->count, pace->late);
	}
	table_cell(table, "%s", pacing_each(&model->pacing) ?: "");
	table_cell(table, "%s", title);
	free(title);
}

static bool shows_periods(const struct summary *summary, const struct model_row *model)
{
	return summary->deadline_ns || pace_of(&model->pacing)->figures[PACE_PERIOD].count;
}

void report_text_periods(const struct summary *summary, FILE *out)
{
	static const char *const numbers[] = { "periods", "a second", "period", "p99",	"max",
					       "jitter",  "gap",      "misses", "slow", "late" };
	u64 deadline = summary->deadline_ns;
	struct table table = {};
	bool has_rows = false;

	array_for_each(model, summary->models)
		has_rows |= shows_periods(summary, model);
	if (!has_rows)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(numbers) - (deadline ? 0 : 3); i++)
		table_column(&table, numbers[i], ALIGN_RIGHT);
	table_column(&table, "of each", ALIGN_LEFT);
	table_column(&table, "model", ALIGN_LEFT);
	array_for_each(model, summary->models) {
		if (shows_periods(summary, model))
			add_periods(&table, summary, model);
	}
	table_print_under(
		&table, "Between inferences (a period is start to start, a gap end to start)", out);
	if (deadline)
		print_line(
			out,
			"  A miss is slow (it took over %s), or the next began late (over %s after it), or both.",
			duration_text(deadline).text, duration_text(late_period_ns(deadline)).text);
}

void report_text_spans(const struct summary *summary, FILE *out)
{
	struct table table = {};

	if (!summary->spans)
		return;
	stats_columns(&table);
	table_column(&table, "not counted", ALIGN_LEFT);
	table_column(&table, "function", ALIGN_LEFT);
	array_for_each(span, summary->spans) {
		stats_cells(&table, summary, &span->stats, span->stats.count);
		count_cell(&table, span->untimed, "with no end seen");
		if (span->label->traits & LABEL_IN_KERNEL)
			table_cell(&table, "%s [%s]", span->label->name ?: "?",
				   span->label->type ?: "kernel");
		else
			table_cell(&table, "%s", span->label->name ?: "?");
	}
	table_print_under(&table, "Spans", out);
}

void report_text_histogram(const struct model_row *model, FILE *out)
{
	struct table table = {};
	struct bin *bins;
	char *title;
	u64 most = 1;

	if (model->stats.count < 2)
		return;
	bins = stats_histogram(&model->stats);
	table_column(&table, "from", ALIGN_RIGHT);
	table_column(&table, "to", ALIGN_RIGHT);
	table_column(&table, "count", ALIGN_RIGHT);
	table_column(&table, "", ALIGN_LEFT);
	array_for_each(bin, bins)
		most = MAX(most, bin->count);
	array_for_each(bin, bins) {
		char *bar = xstrdup("");

		for (u64 i = 0; i < howmany(bin->count * BAR_WIDTH, most); i++)
			append_text(&bar, "█");
		table_duration(&table, bin->from);
		table_duration(&table, bin->to);
		table_cell(&table, "%" PRIu64, bin->count);
		table_cell(&table, "%s", bar);
		free(bar);
	}
	title = model_title(model);
	title = reconcat(title, "Latency of ", title, NULL);
	table_print_under(&table, title, out);
	free(title);
	arrfree(bins);
}
