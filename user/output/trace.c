// SPDX-License-Identifier: BSD-2-Clause
#include "output/trace.h"

#include "analysis/correlate.h"
#include "output/caveats.h"
#include "output/details.h"
#include "output/kernel_calls.h"
#include "output/trace_state.h"
#include "util/containers.h"

static struct slice call_slice(struct exporter *exporter, const struct call *call,
			       const char *category)
{
	struct slice slice = {
		.track = trace_ids_stack(exporter->ids, call->track),
		.start_ns = call->start_ns,
		.end_ns = call->end_ns,
		.category = intern(exporter, INTERN_CATEGORY, category),
		.name = intern(exporter, INTERN_NAME, call->label->name ?: category),
	};

	add_text(exporter, &slice, "status", status_name(status_of(call->flags)));
	if (!duration_is_known(call->flags))
		add_text(exporter, &slice, "duration", "unknown");
	return slice;
}

static const struct layer_texts *texts_of(struct exporter *exporter, const struct label *label)
{
	struct layer_texts *texts;

	while (arrlenu(exporter->layer_texts) <= label->id)
		arrput(exporter->layer_texts, ((struct layer_texts){}));
	texts = &exporter->layer_texts[label->id];
	if (!texts->name) {
		texts->name = intern(exporter, INTERN_NAME, label->name ?: label->type ?: "layer");
		texts->type = intern(exporter, INTERN_ARGUMENT_VALUE, label->type);
		texts->backend = intern(exporter, INTERN_ARGUMENT_VALUE, label->backend);
		for (int field = 0; field < NR_TENSOR_FIELDS; field++) {
			char *text = tensor_field_text(label, field);

			texts->tensors[field] = intern(exporter, INTERN_ARGUMENT_VALUE, text);
			free(text);
		}
	}
	return texts;
}

static void add_shapes(struct exporter *exporter, struct slice *slice, const struct label *shapes)
{
	const u32 *texts = texts_of(exporter, shapes)->tensors;

	for (int field = 0; field < NR_TENSOR_FIELDS; field++) {
		if (texts[field])
			add_argument(slice, exporter->tensor_keys[field], texts[field], 0);
	}
}

static void add_counts(struct exporter *exporter, struct slice *slice,
		       const struct inference *inference, u32 counts_at)
{
	const struct counter *counters = inference->facts->counters;

	array_for_each(counter, counters) {
		u64 count = count_of(inference, counts_at, counter - counters);

		if (count != NO_COUNT)
			add_number(exporter, slice, counter->name ?: "?", count);
	}
}

/*
 * Each stands at its inference's count for as long as that runs. Threads have tracks of their own.
 */
static void put_counter_tracks(struct exporter *exporter, const struct inference *inference,
			       u64 thread_track)
{
	const struct counter *counters = inference->facts->counters;

	array_for_each(counter, counters) {
		typeof(exporter->other_tracks->key) key = { thread_track, counter - counters };
		u64 count = count_of(inference, inference->counts_at, key.index),
		    track = hmget(exporter->other_tracks, key);

		if (count == NO_COUNT)
			continue;
		if (!track) {
			char *name = xasprintf("%s, thread %u", counter->name ?: "?",
					       inference->call.track.tid);
			u64 process = trace_ids_process(exporter->ids, inference->call.track.pid);

			track = trace_ids_add_counter(exporter->ids, process, name, counter->unit);
			hmput(exporter->other_tracks, key, track);
			free(name);
		}
		exporter->format->add_count(exporter->stream, track, inference->call.start_ns,
					    count);
		exporter->format->add_count(exporter->stream, track, inference->call.end_ns, 0);
	}
}

struct event_slice {
	struct exporter *exporter;
	struct slice slice;
};

static void add_field(void *context, const struct event_field *field)
{
	struct event_slice *event = context;

	if (field->text)
		add_text(event->exporter, &event->slice, field->name, field->text);
	else
		add_number(event->exporter, &event->slice, field->name, field->number);
	event->slice.arguments[event->slice.argument_count - 1].is_signed = field->is_signed;
}

static void put_kernel_event(void *context, const struct kernel_event *event)
{
	struct exporter *exporter = context;
	typeof(exporter->other_tracks->key) key = { 0, event->cpu };
	struct event_slice out = {
		exporter, { hmget(exporter->other_tracks, key), event->time, event->time }
	};
	char name[64];

	if (!out.slice.track) {
		snprintf(name, sizeof(name), "Tracepoints on CPU %u", event->cpu);
		out.slice.track = trace_ids_add_track(exporter->ids, 0, name);
		hmput(exporter->other_tracks, key, out.slice.track);
	}
	out.slice.category = intern(exporter, INTERN_CATEGORY, "tracepoint");
	out.slice.name = intern(exporter, INTERN_NAME, event->format->name);
	add_number(exporter, &out.slice, "common_tid", event->tid);
	event_for_each_field(event, add_field, &out);
	put_slice(exporter, &out.slice);
}

/* @inference may be NULL. */
static void put_layer(struct exporter *exporter, u64 track, const struct layer *layer,
		      const struct inference *inference)
{
	s64 position = inference && positions_are_known(inference) ? layer - inference->layers : -1;
	const struct layer_texts *texts = texts_of(exporter, layer->label);
	struct slice slice;

	/* Not an initialiser, which would also clear every unused argument. */
	slice.track = track;
	slice.start_ns = layer->start_ns;
	slice.end_ns = layer->end_ns;
	slice.flow = 0;
	slice.category = exporter->layer_category;
	slice.name = texts->name;
	slice.argument_count = 0;
	if (texts->type)
		add_argument(&slice, exporter->type_key, texts->type, 0);
	if (texts->backend)
		add_argument(&slice, exporter->backend_key, texts->backend, 0);
	if (layer->shapes)
		add_shapes(exporter, &slice, layer->shapes);
	if (inference && layer->tid != inference->call.track.tid)
		add_number(exporter, &slice, "inference", inference->id);
	if (position >= 0)
		add_argument(&slice, exporter->position_key, 0, position);
	if (layer->has_commands && !layer->has_untimed_commands && position >= 0)
		add_number(exporter, &slice, "device_ns", layer->device_ns);
	if (inference && layer->counts_at)
		add_counts(exporter, &slice, inference, layer->counts_at);
	add_argument(&slice, exporter->end_key, exporter->end_names[layer->end], 0);
	put_slice(exporter, &slice);
}

static void put_loose_layer(void *context, const struct track_id *track, const struct layer *layer)
{
	struct exporter *exporter = context;

	put_layer(exporter, trace_ids_stack(exporter->ids, *track), layer, NULL);
}

static void put_span(void *context, const struct track_id *track, const struct layer *span)
{
	struct exporter *exporter = context;
	struct slice slice = { trace_ids_stack(exporter->ids, *track), span->start_ns, span->end_ns,
			       .category = intern(exporter, INTERN_CATEGORY,
						  span->label->traits & LABEL_IN_KERNEL ?
							  "kernel_function" :
							  "span"),
			       intern(exporter, INTERN_NAME, span_name(span)) };

	add_argument(&slice, exporter->end_key, exporter->end_names[span->end], 0);
	put_slice(exporter, &slice);
}

static void put_system_event(void *exporter, const struct system_event *event)
{
	trace_sched_add(((struct exporter *)exporter)->sched, event);
}

static void put_incident(void *exporter, const struct incident *incident)
{
	trace_sched_add_incident(((struct exporter *)exporter)->sched, incident);
}

static void put_loose_call(void *context, const struct device_call *call)
{
	trace_put_device_call(context, call, NULL);
}

static void put_inference(void *context, const struct inference *inference)
{
	struct exporter *exporter = context;
	const struct call *call = &inference->call;
	struct slice slice = call_slice(exporter, call, "inference");

	add_number(exporter, &slice, "id", inference->id);
	add_text(exporter, &slice, "runtime", call->label->runtime);
	add_text(exporter, &slice, "model", call->label->name);
	add_text(exporter, &slice, "phase", call->label->phase);
	if (inference->tokens)
		add_number(exporter, &slice, "tokens", inference->tokens);
	if (inference->layer_ns && breakdown_is_known(inference))
		add_number(exporter, &slice, "outside_layers_ns",
			   call_duration(call) - inference->layer_ns);
	add_counts(exporter, &slice, inference, inference->counts_at);
	add_text(exporter, &slice, "counters",
		 call->flags & CALL_SHARES_COUNTERS ? "shared" : NULL);
	put_slice(exporter, &slice);
	put_counter_tracks(exporter, inference, slice.track);
	exporter->inference_count++;

	array_for_each(layer, inference->layers) {
		struct track_id other = { call->track.pid, layer->tid, layer->lane };
		bool is_beside = other.tid != call->track.tid || other.lane != call->track.lane;

		put_layer(exporter, is_beside ? trace_ids_stack(exporter->ids, other) : slice.track,
			  layer, inference);
	}
	array_for_each(each, inference->calls)
		trace_put_device_call(exporter, each, inference);
	array_for_each(event, inference->events)
		put_kernel_event(exporter, event);
}

static void put_driver(void *context, const struct driver_call *driver)
{
	struct exporter *exporter = context;
	struct slice slice = call_slice(exporter, &driver->call, "driver");

	if (overhead_is_known(driver))
		add_number(exporter, &slice, "overhead_ns", driver_overhead(driver));
	put_slice(exporter, &slice);
}

/* Selected inferences can share a driver call or a span. */
static bool is_first_at(struct exporter *exporter, struct track_id track, u64 start_ns,
			const struct label *label)
{
	typeof(exporter->written->key) key = { trace_ids_stack(exporter->ids, track), start_ns,
					       label->id };
	bool is_first = !hmget(exporter->written, key);

	hmput(exporter->written, key, true);
	return is_first;
}

static void put_selected(void *context, const struct inference *inference)
{
	struct exporter *exporter = context;
	const struct driver_call *driver = inference->driver;

	if (driver &&
	    is_first_at(exporter, driver->call.track, driver->call.start_ns, driver->call.label))
		put_driver(exporter, driver);
	put_inference(exporter, inference);
	array_for_each(span, inference->spans) {
		struct track_id track = { inference->call.track.pid, span->tid, span->lane };

		if (is_first_at(exporter, track, span->start_ns, span->label))
			put_span(exporter, &track, span);
	}
	trace_sched_add_inference(exporter->sched, inference);
}

/* Drawn across the whole trace, so that nobody who opens it misses them. */
static void put_caveats(struct exporter *exporter)
{
	char **caveats = caveats_of(reader_facts(exporter->reader));
	struct slice slice = { .start_ns = exporter->first_ns, .end_ns = exporter->last_ns };

	if (caveats && slice.start_ns <= slice.end_ns) {
		slice.category = intern(exporter, INTERN_CATEGORY, "note");
		array_for_each(caveat, caveats) {
			slice.track = trace_ids_add_track(exporter->ids, 0, "inftrace note");
			slice.name = intern(exporter, INTERN_NAME, *caveat);
			put_slice(exporter, &slice);
		}
	}
	strings_free(caveats);
}

s64 trace_export(struct reader *reader, const struct selection *selection,
		 const struct trace_format *format, void *stream)
{
	struct exporter exporter = { reader, format, stream, trace_ids_new(reader, format, stream),
				     .first_ns = UINT64_MAX };
	struct sink sink = { put_inference,
			     put_driver,
			     put_loose_layer,
			     &exporter,
			     put_loose_call,
			     put_kernel_event,
			     .span = put_span,
			     .system_event = put_system_event,
			     .incident = put_incident,
			     .endless = ENDLESS_STREAMED };
	s64 result;

	exporter.sched = trace_sched_new(reader, exporter.ids, format, stream);
	exporter.layer_category = intern(&exporter, INTERN_CATEGORY, "layer");
	exporter.type_key = intern(&exporter, INTERN_ARGUMENT_NAME, "type");
	exporter.position_key = intern(&exporter, INTERN_ARGUMENT_NAME, "position");
	exporter.end_key = intern(&exporter, INTERN_ARGUMENT_NAME, "end");
	exporter.backend_key = intern(&exporter, INTERN_ARGUMENT_NAME, "backend");
	for (int field = 0; field < NR_TENSOR_FIELDS; field++)
		exporter.tensor_keys[field] =
			intern(&exporter, INTERN_ARGUMENT_NAME, tensor_field_names[field]);
	for (size_t end = 0; end < ARRAY_SIZE(exporter.end_names); end++)
		exporter.end_names[end] =
			intern(&exporter, INTERN_ARGUMENT_VALUE, layer_end_name(end));

	if (selection->id || selection->slowest)
		result = select_inferences(reader, selection, put_selected, &exporter);
	else
		result = correlate_all(reader, &sink);
	trace_sched_finish(exporter.sched);
	put_caveats(&exporter);

	trace_ids_free(exporter.ids);
	hmfree(exporter.queue_tracks);
	hmfree(exporter.other_tracks);
	hmfree(exporter.written);
	arrfree(exporter.layer_texts);
	return result < 0 ? result : exporter.inference_count;
}
