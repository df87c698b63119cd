// SPDX-License-Identifier: BSD-2-Clause
#include "output/details.h"
#include "output/incident_json.h"
#include "output/kernel_calls.h"
#include "output/schedule_json.h"
#include "output/timeline.h"
#include "output/work_sizes.h"
#include "util/containers.h"

static void put_driver(struct json *json, const struct driver_call *driver)
{
	json_text(json, "driver", driver->call.label->name);
	json_measured(json, "driver_ns", duration_is_known(driver->call.flags),
		      call_duration(&driver->call));
	json_measured(json, "driver_overhead_ns", overhead_is_known(driver),
		      driver_overhead(driver));
}

static void put_breakdown(struct json *json, const struct inference *inference)
{
	const u64 *figures = inference->device.figures;
	u64 layers_ns = inference->layer_ns - inference->device.in_layers_ns;

	if (!breakdown_is_known(inference) || layers_were_off(inference)) {
		json_text(json, "breakdown_ns", NULL);
		return;
	}
	json_begin_object(json, "breakdown_ns");
	if (inference->layer_ns)
		json_number(json, "layers", layers_ns);
	for (int use = USE_CALLS; arrlen(inference->calls) && use <= USE_WAIT; use++) {
		if (use_applies(inference->device.has_opencl, use))
			json_number(json, use_names[use], figures[use]);
	}
	json_number(json, "runtime",
		    call_duration(&inference->call) - layers_ns - figures[USE_CALLS] -
			    figures[USE_WAIT]);
	json_end_object(json);
}

static void put_use(struct json *json, const struct inference *inference, const char *key,
		    enum use use)
{
	json_measured(json, key, use_is_known(inference, use), inference->device.figures[use]);
}

static void put_host_call(struct json *json, const struct device_call *call, const char *start_key,
			  const char *duration_key)
{
	json_text(json, "function",
		  call_is_on_node(call) ? device_kind_name(label_kind(call->label)) :
					  call->label->type);
	json_measured(json, "layer", call->layer >= 0, call->layer);
	json_text(json, "queue", call->queue ? call->queue->name : NULL);
	json_number(json, start_key, call->host.start_ns);
	json_measured(json, duration_key, call_has_ended(call),
		      call->host.end_ns - call->host.start_ns);
}

static void put_commands(struct json *json, const struct inference *inference, bool kernels)
{
	static const char *const keys[NR_STAMPS] = { "queued_ns", "submit_ns", "start_ns",
						     "end_ns" };

	json_begin_array(json, kernels ? "kernels" : "transfers");
	array_for_each(call, inference->calls) {
		if (!call_is_command(call) || call_is_kernel(call) != kernels)
			continue;
		json_begin_object(json, NULL);
		if (kernels) {
			json_text(json, "name", call_name(call->label));
			work_sizes_json(json, &call->host);
		} else {
			json_text(json, "direction", device_kind_name(label_kind(call->label)));
			json_measured(json, "bytes", call->host.size_count, call->host.sizes[0]);
		}
		put_host_call(json, call, "call_start_ns", "call_ns");
		for (int i = 0; i < NR_STAMPS; i++)
			json_measured(json, keys[i], call->times.stamps[i], call->times.stamps[i]);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_opencl(struct json *json, const struct inference *inference)
{
	put_use(json, inference, "build_ns", USE_BUILD);
	json_begin_object(json, "bytes");
	for (int use = USE_FIRST_BYTES; use < NR_USES; use++)
		put_use(json, inference, use_names[use], use);
	json_end_object(json);
	put_commands(json, inference, true);
	put_commands(json, inference, false);
}

static void put_jobs(struct json *json, const struct inference *inference)
{
	json_begin_array(json, "jobs");
	array_for_each(call, inference->calls) {
		if (!call_is_job(call))
			continue;
		json_begin_object(json, NULL);
		json_text(json, "queue", call->label->name);
		json_measured(json, "layer", call->layer >= 0, call->layer);
		json_number(json, "queued_ns", call->host.start_ns);
		json_measured(json, "start_ns", call_is_timed(call),
			      call->times.stamps[STAMP_START]);
		json_measured(json, "end_ns", call_is_timed(call), call->times.stamps[STAMP_END]);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_counts(struct json *json, const struct inference *inference, u32 counts_at)
{
	const struct counter *counters = inference->facts->counters;

	json_begin_object(json, "counters");
	array_for_each(counter, counters) {
		u64 count = count_of(inference, counts_at, counter - counters);

		json_measured(json, counter->name ?: "?", count != NO_COUNT, count);
	}
	json_end_object(json);
}

static void put_field(void *json, const struct event_field *field)
{
	if (field->text)
		json_text(json, field->name, field->text);
	else if (field->is_signed)
		json_signed(json, field->name, (s64)field->number);
	else
		json_number(json, field->name, field->number);
}

static void put_events(struct json *json, const struct inference *inference)
{
	json_begin_array(json, "tracepoints");
	array_for_each(event, inference->events) {
		json_begin_object(json, NULL);
		json_text(json, "name", event->format->name);
		json_number(json, "time_ns", event->time);
		json_number(json, "cpu", event->cpu);
		json_number(json, "pid", event->pid);
		json_number(json, "tid", event->tid);
		json_begin_object(json, "fields");
		event_for_each_field(event, put_field, json);
		json_end_object(json);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_device(struct json *json, const struct inference *inference)
{
	put_use(json, inference, "device_busy_ns", USE_BUSY);
	put_use(json, inference, "device_idle_ns", USE_IDLE);
	if (inference->device.has_opencl)
		put_opencl(json, inference);
	put_jobs(json, inference);
	json_begin_array(json, "other_calls");
	array_for_each(call, inference->calls) {
		if (call_is_command(call) || call_is_job(call))
			continue;
		json_begin_object(json, NULL);
		put_host_call(json, call, "start_ns", "duration_ns");
		json_bool(json, "failed", call->host.flags & DEVICE_CALL_FAILED);
		if (call_is_on_node(call))
			node_call_json(json, call);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_spans(struct json *json, const struct inference *inference)
{
	json_begin_array(json, "spans");
	array_for_each(span, inference->spans) {
		json_begin_object(json, NULL);
		json_text(json, "name", span_name(span));
		if (span->tid != inference->call.track.tid)
			json_number(json, "tid", span->tid);
		json_number(json, "start_ns", span->start_ns);
		json_measured(json, "duration_ns", layer_is_timed(span),
			      span->end_ns - span->start_ns);
		json_text(json, "end", layer_end_name(span->end));
		json_bool(json, "inside", span->start_ns >= inference->call.start_ns);
		kernel_span_json(json, inference, span);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_layer(struct json *json, const struct schedule *schedule, const struct layer *layer)
{
	const struct inference *inference = schedule->inference;

	json_begin_object(json, NULL);
	json_text(json, "name", layer->label->name);
	json_text(json, "type", layer->label->type);
	json_measured(json, "position", positions_are_known(inference), layer - inference->layers);
	if (layer->depth)
		json_number(json, "depth", layer->depth);
	if (layer->tid != inference->call.track.tid)
		json_number(json, "tid", layer->tid);
	json_number(json, "start_ns", layer->start_ns);
	json_measured(json, "duration_ns", layer_is_timed(layer), layer->end_ns - layer->start_ns);
	json_text(json, "end", layer_end_name(layer->end));
	schedule_layer_json(json, schedule, layer);
	details_json(json, layer->label, layer->shapes);
	if (layer->has_commands)
		json_measured(json, "device_ns",
			      !layer->has_untimed_commands && positions_are_known(inference),
			      layer->device_ns);
	if (layer->counts_at)
		put_counts(json, inference, layer->counts_at);
	json_end_object(json);
}

static void put_layers(struct json *json, const struct schedule *schedule,
		       const struct inference *inference)
{
	if (layers_were_off(inference)) {
		json_text(json, "layers", NULL);
		return;
	}
	json_begin_array(json, "layers");
	array_for_each(layer, inference->layers)
		put_layer(json, schedule, layer);
	json_end_array(json);
}

void timeline_json(const struct inference *inference, struct json *json)
{
	const struct call *call = &inference->call;
	struct schedule schedule = {};

	schedule_build(&schedule, inference);
	json_begin_object(json, NULL);
	json_number(json, "id", inference->id);
	json_number(json, "pid", call->track.pid);
	json_number(json, "tid", call->track.tid);
	json_text(json, "runtime", call->label->runtime);
	json_text(json, "model", call->label->name);
	json_number(json, "model_id", call->label->id);
	if (call->label->phase)
		json_text(json, "phase", call->label->phase);
	if (inference->tokens)
		json_number(json, "tokens", inference->tokens);
	json_text(json, "status", status_name(status_of(call->flags)));
	json_measured(json, "start_ns", !(call->flags & CALL_START_UNSEEN), call->start_ns);
	json_measured(json, "duration_ns", duration_is_known(call->flags), call_duration(call));
	if (inference->driver)
		put_driver(json, inference->driver);
	if (inference->tracing_ns)
		json_number(json, "tracing_ns", inference->tracing_ns);
	put_breakdown(json, inference);
	schedule_json(json, &schedule);
	put_layers(json, &schedule, inference);
	if (arrlen(inference->spans))
		put_spans(json, inference);
	if (arrlen(inference->calls))
		put_device(json, inference);
	if (inference->facts->counters) {
		put_counts(json, inference, inference->counts_at);
		json_bool(json, "counters_shared", call->flags & CALL_SHARES_COUNTERS);
	}
	if (arrlen(inference->events))
		put_events(json, inference);
	if (arrlen(inference->incidents))
		timeline_json_incidents(json, inference);
	json_end_object(json);
	json_end_document(json);
	schedule_release(&schedule);
}
