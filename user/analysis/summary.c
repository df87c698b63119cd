// SPDX-License-Identifier: BSD-2-Clause
#include "analysis/summary.h"

#include "analysis/summary_state.h"
#include "analysis/summary_store.h"
#include "util/containers.h"

static struct model_row *find_model(struct summary_builder *builder, const struct label *label,
				    u32 pid)
{
	struct summary *summary = builder->summary;
	ptrdiff_t at = hmgeti(builder->models, label->id);
	struct model_row row = { .label = label };

	if (at >= 0)
		return &summary->models[builder->models[at].value];
	row.process = strdup_or_null(reader_thread_name(builder->reader, pid));
	hmput(builder->models, label->id, arrlen(summary->models));
	arrput(summary->models, row);
	return &arrlast(summary->models);
}

static inline struct layer_row *find_layer(struct summary_builder *builder, struct model_row *model,
					   const struct label *label, u32 position)
{
	struct row_key key;
	ptrdiff_t at;

	/* A model nearly always runs the same layers in the same order. */
	if (position < arrlenu(model->layers) && model->layers[position].label == label &&
	    model->layers[position].position == position)
		return &model->layers[position];

	key = (struct row_key){ model->label ? model->label->id : 0, label->id,
				label->flags & LABEL_BY_POSITION ? position : 0 };
	at = hmgeti(builder->layers, key);
	if (at >= 0)
		return &model->layers[builder->layers[at].value];
	hmput(builder->layers, key, arrlen(model->layers));
	arrput(model->layers, ((struct layer_row){ .label = label, .position = position }));
	arrlast(model->layers).number = arrlen(model->layers);
	model->has_backends |= !!label->backend;
	model->leaves_cpu |= label->backend && !label_on_cpu(label);
	return &arrlast(model->layers);
}

/* Called at a row's first run. The enclosing layer ran before, so it has its row already. */
static void place_row(struct summary_builder *builder, struct model_row *model,
		      struct layer_row *row, const struct layer *layer)
{
	const struct layer *outer = nesting_parent(&builder->nesting, layer);
	const struct layer_row *parent;

	if (!outer)
		return;
	parent = find_layer(builder, model, outer->label,
			    outer - builder->nesting.inference->layers);
	row->parent = parent->number;
	row->depth = parent->depth + 1;
	row->is_in_cpu_layer = parent->is_in_cpu_layer || label_on_cpu(parent->label);
}

static bool same_tensor(const struct tensor *a, const struct tensor *b)
{
	return a->is_output == b->is_output && a->rank == b->rank &&
	       strcmp(a->element ?: "", b->element ?: "") == 0 &&
	       memcmp(a->dimensions, b->dimensions, sizeof(a->dimensions)) == 0;
}

/* Two labels can hold the same shapes. One whose definition is gone holds none. */
static void note_shapes(struct layer_row *row, const struct label *shapes)
{
	if (!shapes || !shapes->tensors || row->shapes_vary)
		return;
	row->shapes = row->shapes ?: shapes;
	row->shapes_vary = arrlen(row->shapes->tensors) != arrlen(shapes->tensors);
	for (size_t i = 0; i < arrlenu(shapes->tensors) && !row->shapes_vary; i++)
		row->shapes_vary = !same_tensor(&row->shapes->tensors[i], &shapes->tensors[i]);
}

static inline void count_layer(struct summary_builder *builder, struct layer_row *row,
			       const struct layer *layer)
{
	if (layer->shapes != row->shapes)
		note_shapes(row, layer->shapes);
	measure(builder, &row->stats, layer_is_timed(layer), layer->end_ns - layer->start_ns);
	row->untimed += !layer_is_timed(layer);
	row->has_commands |= layer->has_commands;
	if (layer->has_commands)
		measure(builder, &row->device, !layer->has_untimed_commands, layer->device_ns);
}

const struct stats *counter_stats(const struct stats *counters, size_t index)
{
	static const struct stats none;

	return index < arrlenu(counters) ? &counters[index] : &none;
}

static void add_counts(struct summary_builder *builder, struct stats **counters,
		       const struct inference *inference, u32 counts_at)
{
	for (size_t i = 0; counts_at && i < inference->counts[counts_at - 1]; i++) {
		u64 count = count_of(inference, counts_at, i);

		if (i == arrlenu(*counters))
			arrput(*counters, (struct stats){});
		measure(builder, &(*counters)[i], count != NO_COUNT, count);
	}
}

static void release_counters(struct stats *counters)
{
	array_for_each(stats, counters)
		stats_release(stats);
	arrfree(counters);
}

static void add_loose_call(void *context, const struct device_call *call)
{
	struct summary_builder *builder = context;

	summary_count_call(builder, &builder->summary->loose, call);
}

static void count_states(struct summary_builder *builder, struct state_totals *totals,
			 struct stats *stats, u32 tid, u64 start_ns, u64 end_ns)
{
	struct thread_states states;
	bool is_known = schedule_states(&builder->schedule, tid, start_ns, end_ns, &states);

	totals->count += is_known;
	for (int state = 0; is_known && state < NR_THREAD_STATES; state++)
		totals->ns[state] += states.ns[state];
	if (is_known && states.lacks_blocked)
		totals->ns[STATE_BLOCKED] = NO_STATE_TIME;
	if (builder->options.keeps_samples)
		samples_add(&stats->unhindered, &builder->sampler,
			    is_known ? end_ns - start_ns - states.ns[STATE_RUNNABLE] :
				       SAMPLE_UNKNOWN);
}

/* Nearly every layer lies within one stretch of the caller's, which @stretch follows. */
static inline void count_layer_states(struct summary_builder *builder, struct layer_row *row,
				      const struct layer *layer, const struct stretch **stretch)
{
	const struct schedule_thread *caller = builder->schedule.threads;

	if (layer->start_ns >= (*stretch)->end_ns)
		*stretch = schedule_stretch_at(&builder->schedule, caller, layer->start_ns);
	if (layer->tid != caller->tid || layer->start_ns < (*stretch)->start_ns ||
	    layer->end_ns > (*stretch)->end_ns || builder->options.keeps_samples) {
		count_states(builder, &row->states, &row->stats, layer->tid, layer->start_ns,
			     layer->end_ns);
		return;
	}
	row->states.count++;
	if (builder->schedule.missing & MISSING_WAKE_UPS)
		row->states.ns[STATE_BLOCKED] = NO_STATE_TIME;
	row->states.ns[(*stretch)->state] += layer->end_ns - layer->start_ns;
}

static void count_layers(struct summary_builder *builder, struct model_row *model,
			 const struct inference *inference, bool has_states)
{
	const struct stretch *stretch = builder->schedule.stretches;
	struct layer_row *row = NULL;

	measure(builder, &model->outside_layers, true,
		call_duration(&inference->call) - inference->layer_ns);
	nesting_reset(&builder->nesting, inference);
	array_for_each(layer, inference->layers) {
		if (!row || row->label != layer->label || (row->label->flags & LABEL_BY_POSITION))
			row = find_layer(builder, model, layer->label, layer - inference->layers);
		if (layer->depth && !row->stats.count && !row->untimed)
			place_row(builder, model, row, layer);
		count_layer(builder, row, layer);
		if (has_states && layer_is_timed(layer))
			count_layer_states(builder, row, layer, &stretch);
		if (layer->counts_at)
			add_counts(builder, &row->counters, inference, layer->counts_at);
	}
	if (model->has_backends)
		backends_add(&model->backends, &builder->nesting);
}

static void note_if_slowest(struct slow_inference *slowest, struct slow_inference new)
{
	for (int i = NR_SLOWEST - 1;
	     i >= 0 && (!slowest[i].id || new.duration_ns > slowest[i].duration_ns); i--) {
		if (i + 1 < NR_SLOWEST)
			slowest[i + 1] = slowest[i];
		slowest[i] = new;
	}
}

static void count_tracing(struct model_row *model, const struct inference *inference)
{
	if (layers_were_off(inference)) {
		model->without_layers++;
		model->without_layers_ns += call_duration(&inference->call);
	}
	if (inference->tracing_ns) {
		model->traced_count++;
		model->traced_ns += call_duration(&inference->call);
		model->tracing_ns += inference->tracing_ns;
	}
}

static void add_inference(void *context, const struct inference *inference)
{
	struct summary_builder *builder = context;
	const struct call *call = &inference->call;
	struct model_row *model = find_model(builder, call->label, call->track.pid);
	enum status status = status_of(call->flags);
	bool is_warmup = status == STATUS_OK && model->warmups < builder->options.warmup;
	bool has_states;

	incident_summary_add_inference(&builder->summary->incidents, inference);
	tokens_add(&builder->summary->tokens, inference, is_warmup);
	pacer_add(&builder->pacer, &model->pacing, inference, status == STATUS_OK && !is_warmup);
	if (is_warmup) {
		model->warmups++;
		model->last_warmup = MAX(model->last_warmup, inference->id);
		return;
	}
	model->by_status[status]++;
	if (status != STATUS_OK)
		return;
	builder->sampler.inference = inference->id;
	note_if_slowest(model->slowest,
			(struct slow_inference){ inference->id, call_duration(call) });
	measure(builder, &model->stats, true, call_duration(call));
	count_tracing(model, inference);
	summary_count_device(builder, model, inference);
	add_counts(builder, &model->counters, inference, inference->counts_at);
	model->shared_counters += !!(call->flags & CALL_SHARES_COUNTERS);
	has_states = schedule_build(&builder->schedule, inference);
	if (has_states && arrlen(inference->calls))
		wake_rows_add(&model->wake_ups, &builder->schedule, builder->reader);
	if (has_states)
		count_states(builder, &model->states, &model->stats, call->track.tid,
			     call->start_ns, call->end_ns);
	if (!layers_were_off(inference))
		count_layers(builder, model, inference, has_states);
	builder->sampler.inference = 0;
}

static void add_loose_layer(void *context, const struct track_id *track, const struct layer *layer)
{
	struct summary_builder *builder = context;

	count_layer(builder, find_layer(builder, &builder->summary->loose, layer->label, 0), layer);
}

static void add_span(void *context, const struct track_id *track, const struct layer *span)
{
	struct summary_builder *builder = context;
	struct layer_row **rows = &builder->summary->spans;
	struct row_key key = { .label = span->label->id };

	if (hmgeti(builder->spans, key) < 0) {
		struct layer_row row = { span->label, .position = arrlen(*rows) };

		hmput(builder->spans, key, row.position);
		arrput(*rows, row);
	}
	count_layer(builder, &(*rows)[hmget(builder->spans, key)], span);
}

static void add_incident(void *builder, const struct incident *incident)
{
	incident_summary_add(&((struct summary_builder *)builder)->summary->incidents, incident);
}

static void add_driver(void *context, const struct driver_call *driver)
{
	struct summary_builder *builder = context;
	struct summary *summary = builder->summary;
	const struct label *model = driver->model;
	struct row_key key = { model ? model->id : 0, driver->call.label->id };
	struct driver_row *row;

	if (model && driver->first_inference <=
			     find_model(builder, model, driver->call.track.pid)->last_warmup)
		return;
	if (hmgeti(builder->drivers, key) < 0) {
		hmput(builder->drivers, key, arrlen(summary->drivers));
		arrput(summary->drivers, ((struct driver_row){ driver->call.label, model }));
	}
	row = &summary->drivers[hmget(builder->drivers, key)];
	if (status_of(driver->call.flags | driver->inference_flags) != STATUS_OK) {
		row->excluded++;
		return;
	}
	stats_add(&row->stats, call_duration(&driver->call));
	if (model)
		measure(builder, &row->overhead, true, driver_overhead(driver));
}

struct summary_builder *summary_builder_new(struct summary *summary, struct reader *reader,
					    const struct summary_options *options)
{
	struct summary_builder builder = { summary, reader, *options,
					   .pacer.deadline_ns = options->deadline_ns };

	*summary = (struct summary){ .facts = reader_facts(reader),
				     .deadline_ns = options->deadline_ns };
	return xmemdup(&builder, sizeof(builder), sizeof(builder));
}

struct sink summary_builder_sink(struct summary_builder *builder)
{
	return (struct sink){ .inference = add_inference,
			      .driver = add_driver,
			      .loose_layer = add_loose_layer,
			      .loose_call = add_loose_call,
			      .span = add_span,
			      .incident = add_incident,
			      .context = builder,
			      .wants_states = true,
			      .ignores_events = true };
}

void summary_builder_finish(struct summary_builder *builder)
{
	if (!builder)
		return;
	tokens_finish(&builder->summary->tokens, builder->summary->facts);
	nesting_release(&builder->nesting);
	schedule_release(&builder->schedule);
	pacer_release(&builder->pacer);
	hmfree(builder->spans);
	hmfree(builder->models);
	hmfree(builder->layers);
	hmfree(builder->drivers);
	hmfree(builder->device_rows);
	free(builder);
}

int summary_build_with(struct summary *summary, struct reader *reader,
		       const struct summary_options *options)
{
	struct summary_builder *builder;
	struct sink sink;
	int err;

	if (reader_facts(reader)->kept.has_statistics)
		return summary_load(summary, reader, options);
	builder = summary_builder_new(summary, reader, options);
	sink = summary_builder_sink(builder);
	sink.endless = ENDLESS_EMPTIED;
	err = correlate_all(reader, &sink);
	summary_builder_finish(builder);
	return err;
}

void summary_estimate_misses(struct summary *summary, u64 deadline_ns)
{
	summary->deadline_ns = deadline_ns;
	array_for_each(model, summary->models)
		pacing_estimate_misses(&model->pacing, &model->stats, deadline_ns);
}

static void release_layers(struct layer_row *layers)
{
	array_for_each(layer, layers) {
		stats_release(&layer->stats);
		stats_release(&layer->device);
		release_counters(layer->counters);
	}
	arrfree(layers);
}

static void model_release(struct model_row *model)
{
	for (int table = 0; table < NR_DEVICE_TABLES; table++) {
		array_for_each(row, model->device_rows[table])
			stats_release(&row->stats);
		arrfree(model->device_rows[table]);
	}
	for (int use = 0; use < NR_USES; use++)
		stats_release(&model->uses[use]);
	wake_rows_free(model->wake_ups);
	release_layers(model->layers);
	release_counters(model->counters);
	pacing_release(&model->pacing);
	backends_release(&model->backends);
	stats_release(&model->stats);
	stats_release(&model->outside_layers);
	free(model->process);
}

void summary_release(struct summary *summary)
{
	array_for_each(model, summary->models)
		model_release(model);
	arrfree(summary->models);
	model_release(&summary->loose);
	array_for_each(driver, summary->drivers) {
		stats_release(&driver->stats);
		stats_release(&driver->overhead);
	}
	arrfree(summary->drivers);
	release_layers(summary->spans);
	tokens_release(&summary->tokens);
	incident_summary_release(&summary->incidents);
}
