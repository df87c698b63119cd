// SPDX-License-Identifier: BSD-2-Clause
/* The slices of calls to a device, and of its commands and jobs. */
#include "output/kernel_calls.h"
#include "output/trace_state.h"
#include "output/work_sizes.h"
#include "util/containers.h"

static u64 queue_track(struct exporter *exporter, const struct device_call *call)
{
	typeof(exporter->queue_tracks->key) id = { call->queue->id, call->times.lane };
	u64 track = hmget(exporter->queue_tracks, id);
	char *name;

	if (track)
		return track;
	name = xasprintf("%s %s%s%s", call_is_job(call) ? "Jobs of" : "OpenCL",
			 call->queue->name ?: "queue", call->queue->type ? " on " : "",
			 call->queue->type ?: "");
	track = trace_ids_add_track(exporter->ids,
				    trace_ids_process(exporter->ids, call->track.pid), name);
	free(name);
	hmput(exporter->queue_tracks, id, track);
	return track;
}

static void add_sizes(struct exporter *exporter, struct slice *slice,
		      const struct device_call *call)
{
	for (int local = 0; call_is_kernel(call) && local < 2; local++) {
		struct sizes_text sizes = work_sizes_text(&call->host, local);

		add_text(exporter, slice, local ? "local" : "global",
			 *sizes.text ? sizes.text : NULL);
	}
	if (call_is_on_node(call)) {
		char *result = node_call_result(call);

		add_text(exporter, slice, "result", result);
		free(result);
	} else if (!call_is_kernel(call) && call->host.size_count) {
		add_number(exporter, slice, "bytes", call->host.sizes[0]);
	}
}

void trace_put_device_call(struct exporter *exporter, const struct device_call *call,
			   const struct inference *inference)
{
	bool has_run = call_is_timed(call) && call->queue;
	struct slice slice = { trace_ids_stack(exporter->ids, call->track),
			       call->host.start_ns,
			       call->host.end_ns,
			       has_run ? ++exporter->flow_count : 0,
			       intern(exporter, INTERN_CATEGORY,
				      call_is_on_node(call)		   ? "device" :
				      label_kind(call->label) < DEVICE_JOB ? "opencl" :
									     "fence"),
			       intern(exporter, INTERN_NAME, call->label->type ?: "call") };

	add_text(exporter, &slice,
		 call_is_on_node(call) ? "device" :
		 call_is_job(call)     ? "queue" :
					 "kernel",
		 call->label->name);
	add_text(exporter, &slice, "status",
		 call->host.flags & DEVICE_CALL_FAILED ? "failed" : NULL);
	add_sizes(exporter, &slice, call);
	put_slice(exporter, &slice);
	if (!has_run)
		return;

	slice.track = queue_track(exporter, call);
	slice.start_ns = call->times.stamps[STAMP_START];
	slice.end_ns = call->times.stamps[STAMP_END];
	slice.category = intern(exporter, INTERN_CATEGORY,
				call_is_job(call)    ? "job" :
				call_is_kernel(call) ? "kernel" :
						       "transfer");
	if (call->times.stamps[STAMP_QUEUED])
		add_number(exporter, &slice, "queued_for_ns",
			   slice.start_ns - call->times.stamps[STAMP_QUEUED]);
	slice.name =
		intern(exporter, INTERN_NAME,
		       call->label->name	    ?:
			       call_is_kernel(call) ? call_name(call->label) ?: "kernel" :
						      device_kind_name(label_kind(call->label)));
	if (inference)
		add_number(exporter, &slice, "inference", inference->id);
	if (inference && call->layer >= 0)
		add_text(exporter, &slice, "layer", inference->layers[call->layer].label->name);
	put_slice(exporter, &slice);
}
