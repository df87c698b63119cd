// SPDX-License-Identifier: BSD-2-Clause
#include "analysis/device.h"

#include "util/containers.h"

#define MAX_OPEN_FUNCTIONS 1024

struct interval {
	u64 start;
	u64 end;
};

static int compare_calls(const void *left, const void *right)
{
	const struct device_call *a = left, *b = right;

	return COMPARE(a->host.start_ns, b->host.start_ns) ?:
							     COMPARE(b->host.end_ns, a->host.end_ns);
}

static int compare_intervals(const void *left, const void *right)
{
	return COMPARE(((const struct interval *)left)->start,
		       ((const struct interval *)right)->start);
}

/* Both are in order of their starts. A call is the innermost layer's that encloses it. */
static void assign_layers(struct inference *inference)
{
	struct layer **open = NULL, *next = inference->layers;

	array_for_each(call, inference->calls) {
		for (; next && next < inference->layers + arrlen(inference->layers) &&
		       next->start_ns <= call->host.start_ns;
		     next++)
			arrput(open, next);
		while (arrlen(open) && arrlast(open)->end_ns < call->host.end_ns)
			(void)arrpop(open);
		call->layer = arrlen(open) ? (s32)(arrlast(open) - inference->layers) : -1;
	}
	arrfree(open);
}

/* Most drivers wait for a job inside an ioctl or a poll. */
static bool ends_during_node_call(const struct inference *inference, const struct device_call *job)
{
	u64 done = job->times.stamps[STAMP_END];

	for (const struct device_call *call = job;
	     call < inference->calls + arrlen(inference->calls) && call->host.start_ns <= done;
	     call++) {
		if (call_is_on_node(call) && call->host.end_ns >= done)
			return true;
	}
	return false;
}

/*
 * Not every way to wait has a tracepoint. Where no wait was seen, a job counts as waited for if it
 * was done before its layer ended or another began.
 */
static u64 end_of_wait_for(const struct inference *inference, const struct device_call *job)
{
	u64 done = job->times.stamps[STAMP_END];
	u64 limit = job->layer >= 0 ? inference->layers[job->layer].end_ns : inference->call.end_ns;

	array_for_each(layer, inference->layers) {
		if (layer->start_ns > job->host.start_ns) {
			limit = MIN(limit, layer->start_ns);
			break;
		}
	}
	return done && done <= limit && !ends_during_node_call(inference, job) ? done :
										 job->host.end_ns;
}

/* A call that is made within another, by a callback or by the kernel, adds no time. */
static void add_host_time(struct inference *inference, const struct device_call *call, u64 end_ns,
			  u64 *covered_until)
{
	struct device_use *use = &inference->device;
	u64 ns = MAX(end_ns, *covered_until) - MAX(call->host.start_ns, *covered_until);

	*covered_until = MAX(*covered_until, end_ns);
	use->figures[call_waits(call) || label_kind(call->label) >= DEVICE_JOB ? USE_WAIT :
										 USE_CALLS] += ns;
	if (label_kind(call->label) == DEVICE_BUILD)
		use->figures[USE_BUILD] += ns;
	if (call->layer >= 0 && layer_is_timed(&inference->layers[call->layer]))
		use->in_layers_ns += ns;
}

static void add_command(struct inference *inference, const struct device_call *call)
{
	struct layer *layer = call->layer >= 0 ? &inference->layers[call->layer] : NULL;
	enum device_kind kind = label_kind(call->label);
	struct device_use *use = &inference->device;

	if (kind != DEVICE_KERNEL && kind != DEVICE_JOB) {
		use->figures[USE_FIRST_BYTES + kind - DEVICE_WRITE] += call->host.sizes[0];
		use->unknown |= !call->host.size_count << (USE_FIRST_BYTES + kind - DEVICE_WRITE);
	}
	if (!call_is_timed(call))
		use->unknown |= 1 << USE_BUSY | 1 << USE_IDLE;
	if (layer) {
		layer->has_commands = true;
		layer->has_untimed_commands |= !call_is_timed(call);
		layer->device_ns += call_device_ns(call);
	}
}

static void measure_busy(struct inference *inference, struct interval *runs)
{
	u64 *figures = inference->device.figures, covered_until = inference->call.start_ns;

	array_sort(runs, compare_intervals);
	array_for_each(run, runs) {
		figures[USE_BUSY] += MAX(run->end, covered_until) - MAX(run->start, covered_until);
		covered_until = MAX(covered_until, run->end);
	}
	figures[USE_IDLE] = MAX(covered_until, inference->call.end_ns) - inference->call.start_ns -
			    figures[USE_BUSY];
}

void device_measure(struct inference *inference)
{
	u64 covered_until = inference->call.start_ns;
	struct interval *runs = NULL;
	bool saw_wait = false, saw_command = false, saw_job = false;

	inference->device = (struct device_use){};
	for (size_t i = 1; i < arrlenu(inference->calls); i++) {
		if (compare_calls(&inference->calls[i - 1], &inference->calls[i]) > 0)
			array_sort(inference->calls, compare_calls);
	}
	assign_layers(inference);
	array_for_each(call, inference->calls) {
		saw_wait |= call_waits(call);
		saw_command |= call_is_command(call);
		saw_job |= call_is_job(call);
		inference->device.has_opencl |= label_kind(call->label) < DEVICE_JOB;
	}
	array_for_each(call, inference->calls) {
		add_host_time(inference, call,
			      call_is_job(call) && !saw_wait ? end_of_wait_for(inference, call) :
							       call->host.end_ns,
			      &covered_until);
		/* Under OpenCL, jobs are the same work again. */
		if (saw_command ? !call_is_command(call) : !call_is_job(call))
			continue;
		add_command(inference, call);
		if (call_is_timed(call))
			arrput(runs, ((struct interval){ call->times.stamps[STAMP_START],
							 call->times.stamps[STAMP_END] }));
	}
	measure_busy(inference, runs);
	arrfree(runs);
	/* A wait alone does not tell when the device worked. */
	if (!inference->device.has_opencl && !saw_job)
		inference->device.unknown |= 1 << USE_BUSY | 1 << USE_IDLE;
	if (!breakdown_is_known(inference))
		inference->device.unknown = ~0U;
}

void device_nest_spans(struct inference *inference)
{
	struct layer **open = NULL;

	array_for_each(span, inference->spans) {
		if (!(span->label->traits & LABEL_IN_KERNEL))
			continue;
		span->depth = 0;
		for (ptrdiff_t i = arrlen(open) - 1; i >= 0; i--) {
			if (open[i]->end_ns <= span->start_ns)
				arrdelswap(open, i);
			else
				span->depth += open[i]->tid == span->tid;
		}
		/* Only a damaged capture has more. */
		if (arrlen(open) < MAX_OPEN_FUNCTIONS)
			arrput(open, span);
	}
	arrfree(open);
}

const struct device_call *device_call_around(const struct inference *inference,
					     const struct layer *span)
{
	size_t low = 0, high = arrlenu(inference->calls);

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (inference->calls[middle].host.start_ns > span->start_ns)
			high = middle;
		else
			low = middle + 1;
	}
	while (low--) {
		const struct device_call *call = &inference->calls[low];

		if (call_is_on_node(call) && call->track.tid == span->tid)
			return call->host.end_ns >= span->end_ns ? call : NULL;
	}
	return NULL;
}
