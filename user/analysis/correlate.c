// SPDX-License-Identifier: BSD-2-Clause
#include "analysis/correlate_state.h"
#include "util/containers.h"

static void extend_call(struct call *call, u64 time)
{
	call->end_ns = MAX(call->end_ns, time);
}

static void join_driver(struct driver_call *driver, const struct track *track)
{
	const struct inference *inference = &track->inference;
	u64 overhead_ns = 0;

	if (!driver->inference_count++) {
		driver->model = inference->call.label;
		driver->first_inference = inference->id;
	}
	if (arrlen(track->inner_calls) &&
	    !layers_measure_wrapping(inference, track->inner_calls, &overhead_ns))
		driver->inference_flags |= CALL_END_UNSEEN;
	driver->inference_ns += call_duration(&inference->call) - overhead_ns;
	driver->inference_flags |= inference->call.flags;
	extend_call(&driver->call, inference->call.end_ns);
}

static bool is_wanted(const struct sink *sink, const struct inference *inference, bool has_ended)
{
	return !sink->wants || sink->wants(sink->context, inference, has_ended);
}

static void end_inference(struct correlator *correlator, struct track *track, u64 time, u32 flags)
{
	struct inference *inference = &track->inference;
	struct driver_call *driver = track->driver.call.label ? &track->driver : NULL;

	if (!inference->call.label)
		return;
	extend_call(&inference->call, MAX(time, track->calls_end_ns));
	inference->call.flags |= flags;
	if (layers_were_off(inference))
		array_clear(inference->layers);
	if (!track->layers_in_order)
		layers_order(inference, &correlator->nesting);
	layers_measure(inference);
	if (track->holding == HOLDS_ALL && is_wanted(&correlator->sink, inference, true))
		meanwhile_give(&correlator->meanwhile, &track->since, inference, &correlator->sink,
			       correlator->reader);
	if (correlator->sink.wants_spans)
		surroundings_end(&correlator->surroundings, inference);
	if (correlator->incidents.all && is_wanted(&correlator->sink, inference, true))
		recent_incidents_give(&correlator->incidents, inference);

	/* With no driver around it, the outer runtime's call is the driver call. */
	if (!driver && arrlen(track->inner_calls)) {
		driver = &track->wrapping;
		*driver = (struct driver_call){ inference->call };
		driver->call.label = track->inner_calls->label;
	}
	inference->driver = driver;
	if (driver)
		join_driver(driver, track);
	if (correlator->sink.ended)
		correlator->sink.ended(correlator->sink.context, inference);
	if (track->holding != WAS_HANDED_ON)
		delivery_add_inference(correlator->delivery, inference);
	if (driver == &track->wrapping)
		delivery_add_driver(correlator->delivery, driver);
	if (correlator->owners)
		(void)hmdel(correlator->owners, inference->id);
	meanwhile_take_back(inference);
	inference->call.label = NULL;
}

static void end_driver(struct correlator *correlator, struct track *track, u64 time, u32 flags)
{
	struct driver_call *driver = &track->driver;

	if (!driver->call.label)
		return;
	end_inference(correlator, track, 0, CALL_END_UNSEEN);
	extend_call(&driver->call, time);
	driver->call.flags |= flags;
	delivery_add_driver(correlator->delivery, driver);
	driver->call.label = NULL;
}

static void begin_inference(struct correlator *correlator, struct track *track,
			    const struct label *label, u64 time, u64 id)
{
	end_inference(correlator, track, 0, CALL_END_UNSEEN);
	track->inference.call = (struct call){ label, track->id, 0, time, time };
	track->inference.id = id;
	track->inference.tokens = track->inference.tracing_ns = 0;
	track->inference.facts = reader_facts(correlator->reader);
	inference_clear(&track->inference);
	surroundings_begin(&correlator->surroundings, &track->inference);
	array_clear(track->inner_calls);
	track->layers_in_order = true;
	track->calls_end_ns = 0;
	track->holding =
		is_wanted(&correlator->sink, &track->inference, false) ? HOLDS_ALL : HOLDS_NOTHING;
	track->since = meanwhile_now(&correlator->meanwhile);
	track->is_foreseen = false;
	if (correlator->owners)
		hmput(correlator->owners, id, track);
}

static void begin_driver(struct correlator *correlator, struct track *track,
			 const struct label *label, u64 time)
{
	end_driver(correlator, track, 0, CALL_END_UNSEEN);
	track->driver = (struct driver_call){ .call = { label, track->id, 0, time, time } };
}

static struct track *find_owner(struct correlator *correlator, u64 id)
{
	if (correlator->owners)
		return hmget(correlator->owners, id);
	map_for_each(entry, correlator->tracks) {
		if (entry->value->inference.call.label)
			hmput(correlator->owners, entry->value->inference.id, entry->value);
	}
	return hmget(correlator->owners, id);
}

/* The track of the inference that a span from @start_ns on is part of; NULL if there is none. */
static struct track *owner_of(struct correlator *correlator, struct track *track,
			      const struct record *record, u64 start_ns)
{
	struct track *owner = record->id ? find_owner(correlator, record->id) : track;

	/* A span that started first encloses the inference. */
	return owner && owner->inference.call.label && start_ns >= owner->inference.call.start_ns ?
		       owner :
		       NULL;
}

static void add_device_call(struct correlator *correlator, struct track *track,
			    const struct record *record)
{
	struct track *owner = owner_of(correlator, track, record, record->call.start_ns);
	struct device_call call = {
		record->label,
		record->call.queue ? reader_label(correlator->reader, record->call.queue) : NULL,
		track->id,
		-1,
		record->command,
		record->call
	};

	if (owner)
		owner->calls_end_ns = MAX(owner->calls_end_ns, record->time);
	if (!owner || owner->holding == WAS_HANDED_ON)
		delivery_add_call(correlator->delivery, NULL, &call);
	else if (owner->holding == HOLDS_ALL)
		delivery_add_call(correlator->delivery, &owner->inference, &call);
}

static void add_span(struct correlator *correlator, struct track *track, const struct layer *span)
{
	if (correlator->sink.span)
		correlator->sink.span(correlator->sink.context, &track->id, span);
	if (!correlator->sink.wants_spans)
		return;
	surroundings_add_span(&correlator->surroundings, span);
	meanwhile_add_span(&correlator->meanwhile, track->id.pid, span);
}

static void add_layer(struct correlator *correlator, struct track *track,
		      const struct record *record)
{
	struct track *owner = owner_of(correlator, track, record, record->time - record->duration);
	struct layer layer = {
		.label = record->label,
		.start_ns = record->time - record->duration,
		.end_ns = record->time,
		.shapes = record->shapes,
		.tid = track->id.tid,
		.lane = track->id.lane,
		.end = record->flags,
	};
	struct inference *inference = owner ? &owner->inference : NULL;

	if (layer.label->traits & LABEL_USER_SPAN) {
		add_span(correlator, track, &layer);
		return;
	}
	if (layer.label->traits & LABEL_INNER_CALL) {
		if (inference && (owner->holding == HOLDS_ALL || !arrlen(owner->inner_calls)))
			arrput(owner->inner_calls, layer);
		return;
	}
	if ((!inference || owner->holding == WAS_HANDED_ON) && correlator->sink.loose_layer)
		correlator->sink.loose_layer(correlator->sink.context, &track->id, &layer);
	if (!inference)
		return;
	if (layer.start_ns < inference->call.end_ns)
		owner->layers_in_order = false;
	extend_call(&inference->call, layer.end_ns);
	if (owner->holding != HOLDS_ALL ||
	    (!correlator->sink.inference && !correlator->sink.driver))
		return;
	if (record->counts.count)
		layer.counts_at = inference_add_counts(inference, &record->counts);
	arrput(inference->layers, layer);
}

static void mark_left_out(struct correlator *correlator, struct call *call, enum gap_side side)
{
	if (call->label && reader_leaves_out(correlator->reader, call->start_ns, side))
		call->flags |= CALL_LEFT_OUT;
}

/* Brings a track to the state that the chunk declares. They differ only after a gap. */
static void declare_track(struct correlator *correlator, const struct record *record)
{
	const struct open_call *inference = &record->inference, *driver = &record->driver;
	struct track *track = hmget(correlator->tracks, record->track_id);

	if (!track) {
		track = xcalloc(1, sizeof(*track));
		track->id = record->track_id;
		hmput(correlator->tracks, track->id, track);
	}
	arrput(correlator->chunk_tracks, track);

	if (track->inference.id != inference->id)
		end_inference(correlator, track, 0, CALL_END_UNSEEN);
	if (track->driver.call.start_ns != driver->start_ns)
		end_driver(correlator, track, 0, CALL_END_UNSEEN);
	if (driver->label && !track->driver.call.label) {
		begin_driver(correlator, track, reader_label(correlator->reader, driver->label),
			     driver->start_ns);
		track->driver.call.flags = CALL_HAS_GAPS;
		mark_left_out(correlator, &track->driver.call, AFTER_GAP);
	}
	if (inference->label && !track->inference.call.label) {
		begin_inference(correlator, track,
				reader_label(correlator->reader, inference->label),
				inference->start_ns, inference->id);
		track->inference.call.flags = CALL_HAS_GAPS;
		mark_left_out(correlator, &track->inference.call, AFTER_GAP);
	}
}

static void add_event(struct correlator *correlator, const struct kernel_event *event)
{
	if (correlator->sink.event)
		correlator->sink.event(correlator->sink.context, event);
	else
		meanwhile_add_tracepoint(&correlator->meanwhile, event);
}

static void add_system_event(struct correlator *correlator, const struct system_event *event)
{
	bool gives_state = event->kind == SYSTEM_STATE || event->kind == SYSTEM_WATCHED ||
			   event->kind == SYSTEM_WAKE_STEP;

	if (correlator->sink.system_event)
		correlator->sink.system_event(correlator->sink.context, event);
	if (!correlator->sink.wants_schedule && !(correlator->sink.wants_states && gives_state))
		return;
	surroundings_add_event(&correlator->surroundings, event);
	meanwhile_add_event(&correlator->meanwhile, event);
}

static void add_incident(struct correlator *correlator, const struct record *record)
{
	const struct sink *sink = &correlator->sink;
	struct incident incident;

	if (!incident_get(record->incident, record->time, &incident))
		return;
	if (sink->incident)
		sink->incident(sink->context, &incident);
	if (sink->wants_spans)
		recent_incidents_add(&correlator->incidents, &incident);
	incident_release(&incident);
}

static void apply_record(struct correlator *correlator, const struct record *record)
{
	struct track *track;

	if (record->type == RECORD_TRACK) {
		declare_track(correlator, record);
		return;
	}
	if (record->type == RECORD_KERNEL_EVENT) {
		if (!correlator->sink.ignores_events)
			add_event(correlator, &record->event);
		return;
	}
	if (record->type == RECORD_SYSTEM_EVENT) {
		add_system_event(correlator, &record->system);
		return;
	}
	if (record->type == RECORD_INCIDENT) {
		add_incident(correlator, record);
		return;
	}
	if (record->type == RECORD_DEVICE_TIMES) {
		delivery_add_times(correlator->delivery, record->command, &record->times);
		return;
	}
	track = correlator->chunk_tracks[record->track];
	switch (record->type) {
	case RECORD_DEVICE_CALL:
		add_device_call(correlator, track, record);
		break;
	case RECORD_LAYER:
		add_layer(correlator, track, record);
		break;
	case RECORD_INFERENCE_BEGIN:
		begin_inference(correlator, track, record->label, record->time, record->id);
		break;
	case RECORD_INFERENCE_END:
		track->inference.counts_at =
			inference_add_counts(&track->inference, &record->counts);
		end_inference(correlator, track, record->time, record->flags);
		break;
	case RECORD_MODEL:
		if (track->inference.call.label)
			track->inference.call.label = record->label;
		break;
	case RECORD_TOKENS:
		track->inference.tokens = record->tokens;
		break;
	case RECORD_TRACING:
		track->inference.tracing_ns = record->duration;
		break;
	case RECORD_DRIVER_BEGIN:
		begin_driver(correlator, track, record->label, record->time);
		break;
	case RECORD_DRIVER_END:
		end_driver(correlator, track, record->time, record->flags);
		break;
	default:
		break;
	}
}

/* What reaches into a part that was left out on purpose is left out with it. */
static void leave_out(struct correlator *correlator)
{
	map_for_each(entry, correlator->tracks) {
		mark_left_out(correlator, &entry->value->inference.call, BEFORE_GAP);
		mark_left_out(correlator, &entry->value->driver.call, BEFORE_GAP);
	}
	delivery_leave_out(correlator->delivery, correlator->reader);
}

static void mark_gap(struct correlator *correlator)
{
	surroundings_clear(&correlator->surroundings);
	map_for_each(entry, correlator->tracks) {
		entry->value->inference.call.flags |= CALL_HAS_GAPS;
		entry->value->driver.call.flags |= CALL_HAS_GAPS;
	}
}

static void track_free(struct track *track)
{
	inference_release(&track->inference);
	arrfree(track->inner_calls);
	free(track);
}

static void drop_idle_tracks(struct correlator *correlator)
{
	array_clear(correlator->chunk_tracks);
	for (ptrdiff_t i = hmlen(correlator->tracks) - 1; i >= 0; i--) {
		struct track *track = correlator->tracks[i].value;

		if (!track->inference.call.label && !track->driver.call.label) {
			(void)hmdel(correlator->tracks, track->id);
			track_free(track);
		}
	}
}

struct correlator *correlator_new(struct reader *reader, const struct sink *sink)
{
	struct correlator *correlator = xcalloc(1, sizeof(*correlator));

	correlator->reader = reader;
	correlator->sink = *sink;
	correlator->delivery = delivery_new(sink);
	return correlator;
}

void correlator_free(struct correlator *correlator)
{
	if (!correlator)
		return;
	delivery_free(correlator->delivery);
	map_for_each(entry, correlator->tracks)
		track_free(entry->value);
	hmfree(correlator->tracks);
	hmfree(correlator->owners);
	arrfree(correlator->chunk_tracks);
	nesting_release(&correlator->nesting);
	meanwhile_release(&correlator->meanwhile);
	surroundings_clear(&correlator->surroundings);
	recent_incidents_release(&correlator->incidents);
	free(correlator);
}

int correlator_step(struct correlator *correlator)
{
	struct record record;
	bool gap;
	int found = reader_next_chunk(correlator->reader, &gap);

	if (found <= 0 || gap)
		leave_out(correlator);
	if (found <= 0) {
		map_for_each(entry, correlator->tracks) {
			end_inference(correlator, entry->value, 0, CALL_END_UNSEEN);
			end_driver(correlator, entry->value, 0, CALL_END_UNSEEN);
		}
		delivery_flush(correlator->delivery);
		return found;
	}
	if (gap)
		mark_gap(correlator);
	while (reader_next_record(correlator->reader, &record, &gap))
		apply_record(correlator, &record);
	if (gap)
		mark_gap(correlator);
	drop_idle_tracks(correlator);
	correlator_bound_memory(correlator);
	return 1;
}

int correlate_all(struct reader *reader, const struct sink *sink)
{
	struct correlator *correlator = correlator_new(reader, sink);
	int more;

	reader_rewind(reader);
	do
		more = correlator_step(correlator);
	while (more > 0);
	correlator_free(correlator);
	return more;
}
