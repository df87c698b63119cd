// SPDX-License-Identifier: BSD-2-Clause
#include "output/activity_text.h"

#include <time.h>

#include "output/table.h"
#include "util/containers.h"

#define HOTTEST_LAYERS 3

struct frame {
	struct activity_row *rows; /* an array, the busiest first */
	u64 from_ns;
	u64 to_ns;
	int name_bytes;
};

static int compare_rows(const void *left, const void *right)
{
	const struct activity_row *a = left, *b = right;

	return COMPARE(b->now.durations.sum, a->now.durations.sum) ?:
		       COMPARE(a->key.pid, b->key.pid)		   ?:
		       COMPARE(a->key.label, b->key.label);
}

static int compare_layers(const void *left, const void *right)
{
	const struct hot_layer *a = left, *b = right;

	return COMPARE((s64)b->own_ns, (s64)a->own_ns);
}

static void add_model(struct table *table, const struct frame *frame, const struct label *label)
{
	table_cell(table, "%.*s%s%s", frame->name_bytes,
		   label->name		  ?:
			   label->runtime ?:
					    "?",
		   label->phase ? ", " : "", label->phase ?: "");
}

static void add_busy(struct table *table, const struct frame *frame, const struct busy_time *busy)
{
	if (!busy->applies)
		table_cell(table, "%s", "");
	else
		table_percent(table, busy->ns, busy->is_known ? frame->to_ns - frame->from_ns : 0);
}

static void add_row(struct table *table, const struct frame *frame, const struct activity_row *row)
{
	const struct activity_interval *now = &row->now;

	table_cell(table, "%u", row->key.pid);
	table_cell(table, "%s", row->process ?: "?");
	add_model(table, frame, row->label);
	table_cell(table, "%.1f",
		   (double)now->durations.count * NSEC_PER_SEC /
			   (double)MAX(frame->to_ns - frame->from_ns, 1));
	for (enum statistic which = STAT_P50; which <= STAT_P99; which++) {
		if (now->durations.count)
			table_duration(table, stats_get(&now->durations, which));
		else
			table_unknown(table);
	}
	add_busy(table, frame, &now->gpu);
	if (now->npu_active_cycles && now->npu_total_cycles)
		table_percent(table, now->npu_active_cycles, now->npu_total_cycles);
	else
		table_cell(table, "%s", now->npu_total_cycles ? "0.0" : "");
	add_busy(table, frame, &now->jobs);
	table_cell(table, "%" PRIu64, row->ok);
	/* With no precision, 0 prints as nothing. */
	table_cell(table, "%.0" PRIu64, row->not_ok);
	if (now->open_since_ns && now->open_since_ns <= frame->from_ns)
		table_duration(table, frame->to_ns - now->open_since_ns);
	table_end_row(table);
}

static void print_models(const struct frame *frame, FILE *out)
{
	static const char *const figures[] = { "per s",	 "p50", "p99",	  "GPU %",   "NPU %",
					       "jobs %", "ok",	"not ok", "open for" };
	struct table table = {};

	table_column(&table, "pid", ALIGN_RIGHT);
	table_column(&table, "process", ALIGN_LEFT);
	table_column(&table, "model", ALIGN_LEFT);
	for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
		table_column(&table, figures[i], ALIGN_RIGHT);
	array_for_each(row, frame->rows)
		add_row(&table, frame, row);
	table_print(&table, out);
}

static void add_layers(struct table *table, const struct frame *frame,
		       const struct activity_row *row)
{
	struct hot_layer *layers = NULL;

	map_for_each(layer, row->now.layers)
		arrput(layers, *layer);
	array_sort(layers, compare_layers);
	for (size_t i = 0; i < MIN(arrlenu(layers), HOTTEST_LAYERS) && (s64)layers[i].own_ns >= 0;
	     i++) {
		const struct label *label = layers[i].label;

		table_cell(table, "%u", row->key.pid);
		add_model(table, frame, row->label);
		table_duration(table, layers[i].own_ns / row->now.layered_count);
		table_percent(table, layers[i].own_ns, row->now.layered_ns);
		if (label->flags & LABEL_BY_POSITION)
			table_cell(table, "#%u", layers[i].key.position + 1);
		else
			table_cell(table, "%.*s", frame->name_bytes, label->name ?: "-");
		table_cell(table, "%s", label->type ?: "");
	}
	arrfree(layers);
}

static void print_layers(const struct frame *frame, FILE *out)
{
	struct table table = {};
	bool any = false;

	array_for_each(row, frame->rows)
		any |= hmlen(row->now.layers) > 0;
	if (!any)
		return;
	fputs("\nHottest layers\n", out);
	table_column(&table, "pid", ALIGN_RIGHT);
	table_column(&table, "model", ALIGN_LEFT);
	table_column(&table, "time", ALIGN_RIGHT);
	table_column(&table, "%", ALIGN_RIGHT);
	table_column(&table, "layer", ALIGN_LEFT);
	table_column(&table, "type", ALIGN_LEFT);
	array_for_each(row, frame->rows)
		add_layers(&table, frame, row);
	table_print(&table, out);
}

void activity_text(const struct activity *activity, u64 from_ns, u64 to_ns, int name_bytes,
		   FILE *out)
{
	struct frame frame = { NULL, from_ns, to_ns, name_bytes };
	u64 lost = reader_facts(activity->reader)->lost_events;
	char clock[16];

	strftime(clock, sizeof(clock), "%T", localtime(&(time_t){ time(NULL) }));
	fprintf(out, "inftrace top  %s  %" PRIu64 " inference%s in %s", clock, activity->count,
		plural(activity->count), duration_text(to_ns - from_ns).text);
	if (lost)
		fprintf(out, ", %" PRIu64 " event%s lost so far", lost, plural(lost));
	fputs("\n\n", out);

	map_for_each(row, activity->rows)
		arrput(frame.rows, *row);
	array_sort(frame.rows, compare_rows);
	if (frame.rows)
		print_models(&frame, out);
	else
		fputs("No process is running inference.\n", out);
	print_layers(&frame, out);
	arrfree(frame.rows);
}
