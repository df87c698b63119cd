// SPDX-License-Identifier: BSD-2-Clause
/* The text report's tables of devices: kernels, transfers, host calls, jobs, and each inference's
 * totals.
 */
#include "output/report_cells.h"
#include "output/work_sizes.h"
#include "util/containers.h"

static void bytes_cell(struct table *table, bool known, u64 bytes)
{
	if (known)
		table_cell(table, "%" PRIu64 " B", bytes);
	else
		table_unknown(table);
}

static void print_use(const struct model_row *model, const char *where, FILE *out)
{
	static const char *const meanings[NR_USES] = {
		"in OpenCL calls",
		"waiting for the device",
		"building programs, of the time in calls",
		"device busy",
		"device idle",
		"written",
		"read",
		"copied",
		"filled",
		"mapped",
	};
	struct table table = {};

	stats_columns(&table);
	table_column(&table, "", ALIGN_LEFT);
	for (int use = 0; use < NR_USES; use++) {
		const struct stats *stats = &model->uses[use];

		if (!use_applies(model->uses_opencl, use) ||
		    (stats->count && !stats->sum && (use == USE_BUILD || use >= USE_FIRST_BYTES)))
			continue;
		table_cell(&table, "%" PRIu64, stats->count);
		for (int i = STAT_COUNT + 1; i < NR_STATISTICS; i++) {
			if (use >= USE_FIRST_BYTES || !stats->count)
				bytes_cell(&table, stats->count, stats_get(stats, i));
			else
				table_duration(&table, stats_get(stats, i));
		}
		table_cell(&table, "%s", "");
		table_cell(&table, "%s", meanings[use]);
	}
	fputc('\n', out);
	print_heading(out, "Device use for each inference %s", where);
	table_print(&table, out);
}

static void sizes_cell(struct table *table, const struct device_row *row, bool local)
{
	struct sizes_text sizes = work_sizes_text(&row->first, local);

	table_cell(table, "%s", row->sizes_vary ? "varies" : *sizes.text ? sizes.text : "-");
}

static void print_rows(const struct summary *summary, const struct model_row *model,
		       enum device_table which, const char *where, FILE *out)
{
	static const char *const headings[] = { "Kernels' device time", "Transfers' device time",
						"Calls' host time", "Jobs' time from run to done" };
	struct table table = {};

	if (!model->device_rows[which])
		return;
	stats_columns(&table);
	table_column(&table, which == TABLE_KERNELS ? "global" : "bytes", ALIGN_RIGHT);
	table_column(&table, "local", ALIGN_RIGHT);
	table_column(&table, "note", ALIGN_LEFT);
	table_column(&table, "name", ALIGN_LEFT);
	array_for_each(row, model->device_rows[which]) {
		stats_cells(&table, summary, &row->stats, row->count);
		if (which == TABLE_KERNELS) {
			sizes_cell(&table, row, false);
			sizes_cell(&table, row, true);
		} else {
			if (which == TABLE_TRANSFERS)
				bytes_cell(&table, !row->lacks_bytes, row->bytes);
			else
				table_cell(&table, "%s", "");
			table_cell(&table, "%s", "");
		}
		if (which == TABLE_CALLS)
			count_cell(&table, row->failed, "failed");
		else
			count_cell(&table, row->count - row->stats.count, "with no device time");
		table_cell(&table, "%s", device_row_name(row, which) ?: "?");
	}
	fputc('\n', out);
	print_heading(out, "%s %s", headings[which], where);
	table_print(&table, out);
}

static void print_wake_ups(const struct summary *summary, const struct model_row *model,
			   const char *where, FILE *out)
{
	struct table table = {};

	if (!model->wake_ups)
		return;
	stats_columns(&table);
	table_column(&table, "until", ALIGN_LEFT);
	table_column(&table, "from", ALIGN_LEFT);
	array_for_each(row, model->wake_ups) {
		for (int i = 0; i < NR_WAKE_FIGURES; i++) {
			stats_cells(&table, summary, &row->figures[i], row->figures[i].count);
			table_cell(&table, "%s", i == UNTIL_WOKEN ? "woken" : "running");
			table_cell(&table, "%s", i == UNTIL_WOKEN ? row->name : "");
		}
	}
	fputc('\n', out);
	print_heading(out, "Wake-ups %s", where);
	table_print(&table, out);
}

void report_text_device(const struct summary *summary, const struct model_row *model, FILE *out)
{
	char *title = model->label ? model_title(model) : NULL;
	char *where =
		title ? concat("of ", title, NULL) : xstrdup("outside any recorded inference");

	if (title && model->uses_device)
		print_use(model, where, out);
	for (int which = 0; which < NR_DEVICE_TABLES; which++)
		print_rows(summary, model, which, where, out);
	print_wake_ups(summary, model, where, out);
	free(where);
	free(title);
}
