// SPDX-License-Identifier: BSD-2-Clause
/* RFC 4180 with LF line ends. Each field but a row's first brings its own comma. */
#include "output/details.h"
#include "output/report.h"
#include "output/work_sizes.h"
#include "util/containers.h"
#include "util/text.h"

/* A spreadsheet runs a cell that starts with one of these as a formula, even in quotes. */
#define FORMULA_STARTS "=+-@"

#define FIRST_COLUMNS "runtime,model,model_id"
#define LAYER_COLUMNS ",position,name,type"
#define LAST_COLUMN ",phase\n"

static void put_first_text(FILE *out, const char *text)
{
	char *printable;
	char first;

	if (!text)
		return;
	printable = text_printable(text);
	first = printable[strspn(printable, " ")];
	fputs(first && strchr(FORMULA_STARTS, first) ? "\"'" : "\"", out);
	for (const char *at = printable; *at; at++) {
		if (*at == '"')
			fputc('"', out);
		fputc(*at, out);
	}
	fputc('"', out);
	free(printable);
}

static void put_text(FILE *out, const char *text)
{
	fputc(',', out);
	put_first_text(out, text);
}

static void put_number(FILE *out, bool known, u64 value)
{
	fputc(',', out);
	if (known)
		fprintf(out, "%" PRIu64, value);
}

static void put_ratio(FILE *out, double part, u64 whole)
{
	fputc(',', out);
	if (whole)
		fprintf(out, "%.6f", part / (double)whole);
}

static void put_percent(FILE *out, const struct stats *stats, u64 whole)
{
	put_ratio(out, 100.0 * (double)stats->sum, stats->count ? whole : 0);
}

static void put_stats_heading(FILE *out, const char *prefix)
{
	for (int i = 0; i < NR_STATISTICS; i++)
		fprintf(out, ",%s%s%s", prefix, statistic_names[i], i == STAT_COUNT ? "" : "_ns");
	fprintf(out, ",%spct", prefix);
}

static void put_stats(FILE *out, const struct summary *summary, const struct stats *stats,
		      u64 count)
{
	put_number(out, true, count);
	for (int i = STAT_COUNT + 1; i < NR_STATISTICS; i++)
		put_number(out, stats->count, stats_get(stats, i));
	put_percent(out, stats, profiled_ns(summary));
}

static void begin_row(FILE *out, const struct label *model)
{
	put_first_text(out, model ? model->runtime : NULL);
	put_text(out, model ? model->name : NULL);
	put_number(out, model, model ? model->id : 0);
}

static void end_row(FILE *out, const struct label *model)
{
	put_text(out, model ? model->phase : NULL);
	fputc('\n', out);
}

static void put_states_heading(FILE *out)
{
	fputs(",thread_samples", out);
	for (int state = 0; state < NR_THREAD_STATES; state++)
		fprintf(out, ",%s_avg_ns", thread_state_names[state]);
}

static void put_states(FILE *out, const struct state_totals *states)
{
	put_number(out, true, states->count);
	for (int state = 0; state < NR_THREAD_STATES; state++)
		put_number(out, state_is_known(states, state), state_average(states, state));
}

static void put_models(FILE *out, const struct summary *summary)
{
	fputs(",pid", out);
	put_stats_heading(out, "");
	fputs(",failed,unwound,incomplete,warmup", out);
	put_stats_heading(out, "outside_layers_");
	put_states_heading(out);
	fputs(",partitions,without_layers,tracing_avg_ns" LAST_COLUMN, out);
	array_for_each(model, summary->models) {
		begin_row(out, model->label);
		put_number(out, model->label->pid, model->label->pid);
		put_stats(out, summary, &model->stats, model->stats.count);
		for (int status = STATUS_OK + 1; status < NR_STATUSES; status++)
			put_number(out, true, model->by_status[status]);
		put_number(out, true, model->warmups);
		put_stats(out, layers_scope(summary, model), &model->outside_layers,
			  model->outside_layers.count);
		put_states(out, &model->states);
		put_number(out, model->backends.rows, model->backends.partitions);
		put_number(out, true, model->without_layers);
		put_number(out, model->traced_count, model_tracing_average(model));
		end_row(out, model->label);
	}
}

static void begin_layer(FILE *out, const struct model_row *model, const struct layer_row *layer)
{
	begin_row(out, model->label);
	put_number(out, model->label, layer->position);
	put_text(out, layer->label->name);
	put_text(out, layer->label->type);
}

static void end_layer_heading(FILE *out)
{
	fputs(",depth,backend", out);
	for (int field = 0; field < NR_TENSOR_FIELDS; field++)
		fprintf(out, ",%s", tensor_field_names[field]);
	fputs(",shapes_vary" LAST_COLUMN, out);
}

static void end_layer(FILE *out, const struct model_row *model, const struct layer_row *layer)
{
	put_number(out, model->label, layer->depth);
	put_text(out, layer->label->backend);
	for (int field = 0; field < NR_TENSOR_FIELDS; field++) {
		char *text = tensor_field_text(layer->shapes, field);

		put_text(out, text);
		free(text);
	}
	put_number(out, layer->shapes, layer->shapes_vary);
	end_row(out, model->label);
}

static void put_layers_of(FILE *out, const struct summary *summary, const struct model_row *model)
{
	array_for_each(layer, model->layers) {
		begin_layer(out, model, layer);
		put_stats(out, layers_scope(summary, model), &layer->stats, layer->stats.count);
		put_percent(out, &layer->stats, model_layered_ns(model));
		put_number(out, true, layer->untimed);
		put_stats(out, layers_scope(summary, model), &layer->device, layer->device.count);
		put_states(out, &layer->states);
		end_layer(out, model, layer);
	}
}

static void put_layers(FILE *out, const struct summary *summary)
{
	fputs(LAYER_COLUMNS, out);
	put_stats_heading(out, "");
	fputs(",model_pct,untimed", out);
	put_stats_heading(out, "device_");
	put_states_heading(out);
	end_layer_heading(out);
	array_for_each(model, summary->models)
		put_layers_of(out, summary, model);
	put_layers_of(out, summary, &summary->loose);
}

static void put_drivers(FILE *out, const struct summary *summary)
{
	fputs(",name", out);
	put_stats_heading(out, "");
	fputs(",not_ok", out);
	put_stats_heading(out, "overhead_");
	fputs(LAST_COLUMN, out);
	array_for_each(driver, summary->drivers) {
		begin_row(out, driver->model);
		put_text(out, driver->label->name);
		put_stats(out, summary, &driver->stats, driver->stats.count);
		put_number(out, true, driver->excluded);
		put_stats(out, summary, &driver->overhead, driver->overhead.count);
		end_row(out, driver->model);
	}
}

static void put_device_rows_of(FILE *out, const struct summary *summary,
			       const struct model_row *model, enum device_table table)
{
	array_for_each(row, model->device_rows[table]) {
		begin_row(out, model->label);
		put_text(out, device_row_name(row, table));
		put_stats(out, summary, &row->stats, row->count);
		put_number(out, true,
			   table == TABLE_CALLS ? row->failed : row->count - row->stats.count);
		for (int local = 0; table == TABLE_KERNELS && local < 2; local++)
			fprintf(out, ",%s",
				row->sizes_vary ? "" : work_sizes_text(&row->first, local).text);
		if (table == TABLE_TRANSFERS) {
			put_text(out, device_kind_name(label_kind(row->label)));
			put_number(out, !row->lacks_bytes, row->bytes);
		}
		end_row(out, model->label);
	}
}

static void put_device_rows(FILE *out, const struct summary *summary, enum device_table table)
{
	fputs(",name", out);
	put_stats_heading(out, "");
	fputs((const char *[]){ ",untimed,global,local", ",untimed,direction,bytes", ",failed",
				",untimed" }[table],
	      out);
	fputs(LAST_COLUMN, out);
	array_for_each(model, summary->models)
		put_device_rows_of(out, summary, model, table);
	put_device_rows_of(out, summary, &summary->loose, table);
}

static void put_counters(FILE *out, const struct summary *summary)
{
	fputs(",name,unit,samples,total,avg,min,max" LAST_COLUMN, out);
	array_for_each(model, summary->models) {
		array_for_each(counter, summary->facts->counters) {
			const struct stats *stats =
				counter_stats(model->counters, counter - summary->facts->counters);

			begin_row(out, model->label);
			put_text(out, counter->name);
			put_text(out, counter->unit);
			put_number(out, true, stats->count);
			put_number(out, stats->count, stats->sum);
			put_ratio(out, (double)stats->sum, stats->count);
			put_number(out, stats->count, stats->min);
			put_number(out, stats->count, stats->max);
			end_row(out, model->label);
		}
	}
}

static void put_periods(FILE *out, const struct summary *summary)
{
	for (int i = 0; i < NR_PACE_FIGURES; i++) {
		char *prefix = concat(pace_figure_names[i], "_", NULL);

		put_stats_heading(out, prefix);
		free(prefix);
	}
	fputs(",per_second,period_of_each,deadline_ns,misses,slow,late" LAST_COLUMN, out);
	array_for_each(model, summary->models) {
		const struct pace *pace = pace_of(&model->pacing);
		const struct stats *periods = &pace->figures[PACE_PERIOD];
		u64 deadline = summary->deadline_ns;

		begin_row(out, model->label);
		for (int i = 0; i < NR_PACE_FIGURES; i++)
			put_stats(out, summary, &pace->figures[i], pace->figures[i].count);
		put_ratio(out, (double)periods->count * NSEC_PER_SEC, periods->sum);
		put_text(out, pacing_each(&model->pacing));
		put_number(out, deadline, deadline);
		put_number(out, deadline && misses_are_known(model), pacing_misses(&model->pacing));
		put_number(out, deadline && model->stats.count, model->pacing.slow);
		put_number(out, deadline && periods->count, pace->late);
		end_row(out, model->label);
	}
}

static void put_spans(FILE *out, const struct summary *summary)
{
	fputs(",name", out);
	put_stats_heading(out, "");
	fputs(",untimed" LAST_COLUMN, out);
	array_for_each(span, summary->spans) {
		begin_row(out, NULL);
		put_text(out, span->label->name);
		put_stats(out, summary, &span->stats, span->stats.count);
		put_number(out, true, span->untimed);
		end_row(out, NULL);
	}
}

static void put_histograms(FILE *out, const struct summary *summary)
{
	fputs(",from_ns,to_ns,count" LAST_COLUMN, out);
	array_for_each(model, summary->models) {
		struct bin *bins = stats_histogram(&model->stats);

		array_for_each(bin, bins) {
			begin_row(out, model->label);
			put_number(out, true, bin->from);
			put_number(out, true, bin->to);
			put_number(out, true, bin->count);
			end_row(out, model->label);
		}
		arrfree(bins);
	}
}

static void put_slowest(FILE *out, const struct summary *summary)
{
	fputs(",id,duration_ns" LAST_COLUMN, out);
	array_for_each(model, summary->models) {
		for (int i = 0; i < NR_SLOWEST && model->slowest[i].id; i++) {
			begin_row(out, model->label);
			put_number(out, true, model->slowest[i].id);
			put_number(out, true, model->slowest[i].duration_ns);
			end_row(out, model->label);
		}
	}
}

static void put_wake_ups(FILE *out, const struct summary *summary)
{
	fputs(",name,figure", out);
	put_stats_heading(out, "");
	fputs(LAST_COLUMN, out);
	array_for_each(model, summary->models) {
		array_for_each(row, model->wake_ups) {
			for (int i = 0; i < NR_WAKE_FIGURES; i++) {
				begin_row(out, model->label);
				put_text(out, row->name);
				put_text(out, wake_figure_names[i]);
				put_stats(out, summary, &row->figures[i], row->figures[i].count);
				end_row(out, model->label);
			}
		}
	}
}

void report_csv(const struct summary *summary, enum csv_table table, FILE *out)
{
	static typeof(put_models) *const writers[NR_CSV_TABLES] = {
		[CSV_INFERENCES] = put_models,	  [CSV_LAYERS] = put_layers,
		[CSV_DRIVERS] = put_drivers,	  [CSV_COUNTERS] = put_counters,
		[CSV_PERIODS] = put_periods,	  [CSV_SPANS] = put_spans,
		[CSV_HISTOGRAM] = put_histograms, [CSV_SLOWEST] = put_slowest,
		[CSV_WAKE_UPS] = put_wake_ups,
	};

	fputs(FIRST_COLUMNS, out);
	if (writers[table])
		writers[table](out, summary);
	else
		put_device_rows(out, summary, table - CSV_KERNELS);
}

static void put_structure(FILE *out, const struct model_row *model)
{
	array_for_each(layer, model->layers) {
		begin_layer(out, model, layer);
		end_layer(out, model, layer);
	}
}

void report_structure_csv(const struct summary *summary, FILE *out)
{
	fputs(FIRST_COLUMNS LAYER_COLUMNS, out);
	end_layer_heading(out);
	array_for_each(model, summary->models)
		put_structure(out, model);
	put_structure(out, &summary->loose);
}
