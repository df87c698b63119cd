// SPDX-License-Identifier: BSD-2-Clause
#include "output/caveats.h"
#include "output/details.h"
#include "output/incident_json.h"
#include "output/json.h"
#include "output/kernel_calls.h"
#include "output/report.h"
#include "output/report_counters.h"
#include "output/work_sizes.h"
#include "util/containers.h"

void report_figures_json(struct json *json, const struct stats *stats, const char *unit)
{
	for (int i = STAT_COUNT + 1; i < NR_STATISTICS; i++) {
		char key[16];

		snprintf(key, sizeof(key), "%s_%s", statistic_names[i], unit);
		json_measured(json, key, stats->count, stats_get(stats, i));
	}
}

static void put_times(struct json *json, const struct summary *summary, const struct stats *stats,
		      u64 count)
{
	json_number(json, "count", count);
	report_figures_json(json, stats, "ns");
	json_percent(json, "pct", stats->sum, stats->count ? profiled_ns(summary) : 0);
}

static void put_stats(struct json *json, const struct summary *summary, const struct stats *stats)
{
	put_times(json, summary, stats, stats->count);
}

static void put_stats_object(struct json *json, const char *key, const struct summary *summary,
			     const struct stats *stats)
{
	json_begin_object(json, key);
	put_stats(json, summary, stats);
	json_end_object(json);
}

void report_model_name_json(struct json *json, const struct label *model)
{
	json_text(json, "runtime", model ? model->runtime : NULL);
	json_text(json, "model", model ? model->name : NULL);
	json_measured(json, "model_id", model, model ? model->id : 0);
	if (model && model->phase)
		json_text(json, "phase", model->phase);
}

static void put_wake_ups(struct json *json, const struct summary *summary,
			 const struct model_row *model)
{
	json_begin_array(json, "wake_ups");
	array_for_each(row, model->wake_ups) {
		json_begin_object(json, NULL);
		json_text(json, "name", row->name);
		for (int i = 0; i < NR_WAKE_FIGURES; i++)
			put_stats_object(json, wake_figure_names[i], summary, &row->figures[i]);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_uses(struct json *json, const struct summary *summary,
		     const struct model_row *model)
{
	for (int use = 0; use < USE_FIRST_BYTES; use++) {
		if (use_applies(model->uses_opencl, use))
			put_stats_object(json, use_names[use], summary, &model->uses[use]);
	}
	if (!model->uses_opencl)
		return;
	json_begin_object(json, "bytes");
	for (int use = USE_FIRST_BYTES; use < NR_USES; use++) {
		json_begin_object(json, use_names[use]);
		json_number(json, "count", model->uses[use].count);
		report_figures_json(json, &model->uses[use], "bytes");
		json_end_object(json);
	}
	json_end_object(json);
}

static void put_device_rows(struct json *json, const struct summary *summary,
			    const struct model_row *model, enum device_table table)
{
	array_for_each(row, model->device_rows[table]) {
		json_begin_object(json, NULL);
		json_text(json, "name", device_row_name(row, table));
		report_model_name_json(json, model->label);
		put_times(json, summary, &row->stats, row->count);
		if (table == TABLE_CALLS)
			json_number(json, "failed", row->failed);
		else
			json_number(json, "untimed", row->count - row->stats.count);
		if (label_kind(row->label) >= DEVICE_IOCTL)
			json_text(json, "device", row->label->name);
		if (table == TABLE_KERNELS)
			work_sizes_json(json, row->sizes_vary ? NULL : &row->first);
		if (table == TABLE_TRANSFERS) {
			json_text(json, "direction", device_kind_name(label_kind(row->label)));
			json_measured(json, "bytes", !row->lacks_bytes, row->bytes);
		}
		json_end_object(json);
	}
}

static void put_backends(struct json *json, const struct model_row *model)
{
	json_begin_array(json, "backends");
	array_for_each(row, model->backends.rows) {
		json_begin_object(json, NULL);
		json_text(json, "name", row->name);
		json_text(json, "inside", backend_inside(row));
		json_bool(json, "on_cpu", row->on_cpu);
		json_measured(json, "sum_ns", row->is_timed, row->sum_ns);
		json_percent(json, "model_pct", row->sum_ns,
			     row->is_timed ? model_layered_ns(model) : 0);
		json_number(json, "layers", row->layers);
		json_number(json, "partitions", row->partitions);
		json_end_object(json);
	}
	json_end_array(json);
	json_number(json, "partitions", model->backends.partitions);
}

static void put_layer_name(struct json *json, const struct model_row *model,
			   const struct layer_row *layer)
{
	json_text(json, "name", layer->label->name);
	json_text(json, "type", layer->label->type);
	json_measured(json, "position", model->label, layer->position);
}

static void put_fallbacks(struct json *json, const struct model_row *model)
{
	json_begin_array(json, "cpu_fallback");
	array_for_each(layer, model->layers) {
		if (!layer_fell_back(model, layer))
			continue;
		json_begin_object(json, NULL);
		put_layer_name(json, model, layer);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_tokens(struct json *json, const struct summary *summary,
		       const struct token_row *row)
{
	json_begin_object(json, NULL);
	report_model_name_json(json, &(struct label){ .id = row->label->id,
						      .runtime = row->label->runtime,
						      .name = row->label->name });
	json_measured(json, "pid", row->label->pid, row->label->pid);
	for (int i = 0; i < NR_TOKEN_PHASES; i++) {
		const struct phase_tokens *phase = &row->phases[i];

		json_begin_object(json, token_phase_names[i]);
		json_number(json, "inferences", phase->inferences);
		json_measured(json, "tokens", !phase->lacks_tokens, phase->in_calls.tokens);
		json_measured(json, "sum_ns", phase->inferences, phase->sum_ns);
		json_ratio(json, "tokens_per_second", (double)phase->in_calls.tokens * NSEC_PER_SEC,
			   phase->in_calls.ns);
		json_ratio(json, "wall_tokens_per_second",
			   (double)phase->wall.tokens * NSEC_PER_SEC, phase->wall.ns);
		json_end_object(json);
	}
	put_stats_object(json, "time_to_first_token", summary, &row->first_token);
	json_end_object(json);
}

static void put_states(struct json *json, const struct state_totals *states)
{
	if (!states->count)
		return;
	json_begin_object(json, "thread_avg_ns");
	for (int state = 0; state < NR_THREAD_STATES; state++)
		json_measured(json, thread_state_names[state], state_is_known(states, state),
			      state_average(states, state));
	json_end_object(json);
	json_number(json, "thread_samples", states->count);
}

static void put_latencies(struct json *json, const struct model_row *model)
{
	struct bin *bins = stats_histogram(&model->stats);

	json_begin_array(json, "histogram");
	array_for_each(bin, bins) {
		json_begin_object(json, NULL);
		json_number(json, "from_ns", bin->from);
		json_number(json, "to_ns", bin->to);
		json_number(json, "count", bin->count);
		json_end_object(json);
	}
	json_end_array(json);
	arrfree(bins);
	json_begin_array(json, "slowest");
	for (int i = 0; i < NR_SLOWEST && model->slowest[i].id; i++) {
		json_begin_object(json, NULL);
		json_number(json, "id", model->slowest[i].id);
		json_number(json, "duration_ns", model->slowest[i].duration_ns);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_pacing(struct json *json, const struct summary *summary,
		       const struct model_row *model)
{
	const struct pacing *pacing = &model->pacing;
	const struct pace *pace = pace_of(pacing);
	const struct stats *periods = &pace->figures[PACE_PERIOD];

	for (int i = 0; i < NR_PACE_FIGURES; i++)
		put_stats_object(json, pace_figure_names[i], summary, &pace->figures[i]);
	json_ratio(json, "per_second", (double)periods->count * NSEC_PER_SEC, periods->sum);
	json_text(json, "period_of_each", pacing_each(pacing));
	if (!summary->deadline_ns)
		return;
	json_begin_object(json, "deadline");
	json_number(json, "ns", summary->deadline_ns);
	json_measured(json, "misses", misses_are_known(model), pacing_misses(pacing));
	json_measured(json, "slow", model->stats.count, pacing->slow);
	json_measured(json, "late", periods->count, pace->late);
	json_end_object(json);
}

static void put_span(struct json *json, const struct summary *summary, const struct layer_row *span)
{
	json_begin_object(json, NULL);
	json_text(json, "name", span->label->name);
	kernel_function_json(json, span->label);
	put_stats(json, summary, &span->stats);
	json_number(json, "untimed", span->untimed);
	json_end_object(json);
}

static void put_model(struct json *json, const struct summary *summary,
		      const struct model_row *model)
{
	json_begin_object(json, NULL);
	report_model_name_json(json, model->label);
	json_measured(json, "pid", model->label->pid, model->label->pid);
	put_stats(json, summary, &model->stats);
	for (int status = STATUS_OK + 1; status < NR_STATUSES; status++)
		json_number(json, status_name(status), model->by_status[status]);
	json_number(json, "warmup", model->warmups);
	json_number(json, "without_layers", model->without_layers);
	json_measured(json, "tracing_avg_ns", model->traced_count, model_tracing_average(model));
	put_stats_object(json, "outside_layers", layers_scope(summary, model),
			 &model->outside_layers);
	put_states(json, &model->states);
	put_latencies(json, model);
	put_pacing(json, summary, model);
	if (model->backends.rows) {
		put_backends(json, model);
		put_fallbacks(json, model);
	}
	if (model->uses_device)
		put_uses(json, summary, model);
	if (model->wake_ups)
		put_wake_ups(json, summary, model);
	if (summary->facts->counters)
		report_npus_json(json, summary, model);
	json_end_object(json);
}

static void put_layer_details(struct json *json, const struct model_row *model,
			      const struct layer_row *layer)
{
	put_layer_name(json, model, layer);
	report_model_name_json(json, model->label);
	if (layer->depth)
		json_number(json, "depth", layer->depth);
	details_json(json, layer->label, layer->shapes);
	if (layer->shapes_vary)
		json_bool(json, "shapes_vary", true);
}

static void put_layers(struct json *json, const struct summary *summary,
		       const struct model_row *model)
{
	array_for_each(layer, model->layers) {
		json_begin_object(json, NULL);
		put_layer_details(json, model, layer);
		put_stats(json, layers_scope(summary, model), &layer->stats);
		json_percent(json, "model_pct", layer->stats.sum,
			     layer->stats.count ? model_layered_ns(model) : 0);
		json_number(json, "untimed", layer->untimed);
		put_states(json, &layer->states);
		if (layer->has_commands)
			put_stats_object(json, "device", layers_scope(summary, model),
					 &layer->device);
		if (layer->counters) {
			json_begin_array(json, "counters");
			report_counters_json(json, summary, model, layer);
			json_end_array(json);
		}
		json_end_object(json);
	}
}

static void put_driver(struct json *json, const struct summary *summary,
		       const struct driver_row *driver)
{
	json_begin_object(json, NULL);
	json_text(json, "name", driver->label->name);
	report_model_name_json(json, driver->model);
	put_stats(json, summary, &driver->stats);
	json_number(json, "not_ok", driver->excluded);
	put_stats_object(json, "overhead", summary, &driver->overhead);
	json_end_object(json);
}

void report_facts_json(struct json *json, const struct capture_facts *facts)
{
	char **caveats = caveats_of(facts);

	json_text(json, "target", facts->target);
	json_text(json, "host", facts->host);
	json_text(json, "kernel", facts->kernel);
	json_begin_object(json, "machine");
	array_for_each(info, facts->infos)
		json_text(json, info->key, info->value);
	json_end_object(json);
	json_number(json, "lost_events", facts->lost_events);
	json_bool(json, "truncated", facts->truncated);
	json_number(json, "damaged_chunks", facts->damaged_chunks);
	json_begin_array(json, "notes");
	array_for_each(caveat, caveats)
		json_text(json, NULL, *caveat);
	json_end_array(json);
	strings_free(caveats);
}

void report_json(const struct summary *summary, FILE *out)
{
	struct json *json = json_new(out);

	json_begin_object(json, NULL);
	report_facts_json(json, summary->facts);
	json_number(json, "profiled_ns", summary->facts->profiled_ns);

	json_begin_array(json, "inferences");
	array_for_each(model, summary->models)
		put_model(json, summary, model);
	json_end_array(json);

	json_begin_array(json, "tokens");
	array_for_each(row, summary->tokens.rows)
		put_tokens(json, summary, row);
	json_end_array(json);

	json_begin_array(json, "layers");
	array_for_each(model, summary->models)
		put_layers(json, summary, model);
	put_layers(json, summary, &summary->loose);
	json_end_array(json);

	for (int table = 0; table < NR_DEVICE_TABLES; table++) {
		json_begin_array(
			json, (const char *[]){ "kernels", "transfers", "calls", "jobs" }[table]);
		array_for_each(model, summary->models)
			put_device_rows(json, summary, model, table);
		put_device_rows(json, summary, &summary->loose, table);
		json_end_array(json);
	}

	json_begin_array(json, "counters");
	array_for_each(model, summary->models)
		report_counters_json(json, summary, model, NULL);
	json_end_array(json);

	json_begin_array(json, "spans");
	array_for_each(span, summary->spans)
		put_span(json, summary, span);
	json_end_array(json);

	json_begin_array(json, "drivers");
	array_for_each(driver, summary->drivers)
		put_driver(json, summary, driver);
	json_end_array(json);
	report_json_incidents(json, &summary->incidents);

	json_end_object(json);
	json_end_document(json);
	json_free(json);
}

static void put_structure(struct json *json, const struct model_row *model)
{
	array_for_each(layer, model->layers) {
		json_begin_object(json, NULL);
		put_layer_details(json, model, layer);
		json_end_object(json);
	}
}

void report_structure_json(const struct summary *summary, FILE *out)
{
	struct json *json = json_new(out);

	json_begin_object(json, NULL);
	report_facts_json(json, summary->facts);
	json_begin_array(json, "layers");
	array_for_each(model, summary->models)
		put_structure(json, model);
	put_structure(json, &summary->loose);
	json_end_array(json);
	json_end_object(json);
	json_end_document(json);
	json_free(json);
}
