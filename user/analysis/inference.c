// SPDX-License-Identifier: BSD-2-Clause
#include "analysis/inference.h"

#include "util/containers.h"

const char *const use_names[NR_USES] = {
	"opencl_calls", "device_wait", "build", "device_busy", "device_idle",
	"write",	"read",	       "copy",	"fill",	       "map",
};

void inference_clear(struct inference *inference)
{
	array_for_each(event, inference->events)
		free((void *)event->data);
	array_clear(inference->events);
	array_clear(inference->layers);
	array_clear(inference->calls);
	array_clear(inference->counts);
	array_clear(inference->system_events);
	array_clear(inference->names);
	array_clear(inference->spans);
	if (inference->incidents)
		incidents_clear(inference->incidents);
	inference->counts_at = 0;
	inference->device = (struct device_use){};
}

void inference_release(struct inference *inference)
{
	inference_clear(inference);
	arrfree(inference->events);
	arrfree(inference->layers);
	arrfree(inference->calls);
	arrfree(inference->counts);
	arrfree(inference->system_events);
	arrfree(inference->names);
	arrfree(inference->spans);
	arrfree(inference->incidents);
}

u32 inference_add_counts(struct inference *inference, const struct counts *counts)
{
	if (!counts->count)
		return 0;
	arrput(inference->counts, counts->count);
	memcpy(arraddnptr(inference->counts, counts->count), counts->values,
	       counts->count * sizeof(u64));
	return arrlenu(inference->counts) - counts->count;
}

void inference_add_event(struct inference *inference, const struct kernel_event *event)
{
	arrput(inference->events, *event);
	arrlast(inference->events).data = xmemdup(event->data, event->size, event->size);
}

bool inference_has_layers_on(const struct inference *inference, u32 tid)
{
	array_for_each(layer, inference->layers) {
		if (layer->tid == tid)
			return true;
	}
	return false;
}

static int compare_names(const void *tid, const void *name)
{
	return COMPARE(*(const u32 *)tid, ((const struct thread_name *)name)->tid);
}

const char *inference_thread_name(const struct inference *inference, u32 tid)
{
	const struct thread_name *thread =
		inference->names ? bsearch(&tid, inference->names, arrlenu(inference->names),
					   sizeof(*thread), compare_names) :
				   NULL;

	return thread ? thread->name : NULL;
}

int compare_layer_times(const void *left, const void *right)
{
	const struct layer *a = left, *b = right;

	return COMPARE(a->start_ns, b->start_ns) ?: COMPARE(b->end_ns, a->end_ns);
}

struct kept_inference *inference_keep(const struct inference *inference)
{
	struct kept_inference *kept = xcalloc(1, sizeof(*kept));

	kept->inference = *inference;
	kept->inference.layers = array_copy(inference->layers);
	kept->inference.calls = array_copy(inference->calls);
	kept->inference.counts = array_copy(inference->counts);
	kept->inference.system_events = array_copy(inference->system_events);
	kept->inference.names = array_copy(inference->names);
	kept->inference.spans = array_copy(inference->spans);
	kept->inference.incidents = incidents_copy(inference->incidents);
	kept->inference.events = NULL;
	array_for_each(event, inference->events)
		inference_add_event(&kept->inference, event);
	if (inference->driver) {
		kept->driver = *inference->driver;
		kept->inference.driver = &kept->driver;
	}
	return kept;
}

size_t kept_inference_bytes(const struct kept_inference *kept)
{
	return sizeof(*kept) + arrlenu(kept->inference.layers) * sizeof(struct layer) +
	       arrlenu(kept->inference.calls) * sizeof(struct device_call) +
	       arrlenu(kept->inference.system_events) * sizeof(struct system_event) +
	       arrlenu(kept->inference.names) * sizeof(struct thread_name) +
	       arrlenu(kept->inference.spans) * sizeof(struct layer) +
	       arrlenu(kept->inference.incidents) * sizeof(struct incident) +
	       arrlenu(kept->inference.counts) * sizeof(u64) +
	       arrlenu(kept->inference.events) * sizeof(struct kernel_event);
}

void kept_inference_free(struct kept_inference *kept)
{
	inference_release(&kept->inference);
	free(kept);
}
