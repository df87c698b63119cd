// SPDX-License-Identifier: BSD-2-Clause
#include "analysis/profile.h"

#include "util/containers.h"

static u64 structure_of(const struct inference *inference)
{
	u64 hash = inference->call.label->id;

	array_for_each(layer, inference->layers) {
		u64 words[] = { hash, layer->label->id, layer->depth };

		hash = XXH3_64bits(words, sizeof(words));
	}
	return hash;
}

static void add_event(struct profile *profile, const struct label *label, u32 parent)
{
	struct profile_event event = { label };

	if (arrlen(profile->events)) {
		event.parent = profile->events[parent].depth < PROFILE_MAX_DEPTH ?
				       parent :
				       profile->events[parent].parent;
		event.depth = profile->events[event.parent].depth + 1;
		arrput(profile->events[event.parent].children, arrlen(profile->events));
	}
	arrput(profile->events, event);
}

static struct profile *find_profile(struct profiles *profiles, const struct inference *inference)
{
	struct profile new = { structure_of(inference) };
	struct profile *found = hmgetp_null(profiles->all, new.key);

	/* Two structures can have one hash, and events are indexed by layer. */
	while (found && arrlen(found->events) != EVENT_FIRST_LAYER + arrlen(inference->layers)) {
		new.key++;
		found = hmgetp_null(profiles->all, new.key);
	}
	if (found)
		return found;
	add_event(&new, inference->call.label, 0);
	add_event(&new, inference->call.label, EVENT_INFERENCE);
	nesting_reset(&profiles->nesting, inference);
	array_for_each(layer, inference->layers) {
		const struct layer *parent = nesting_parent(&profiles->nesting, layer);

		add_event(&new, layer->label,
			  parent ? EVENT_FIRST_LAYER + (parent - inference->layers) :
				   EVENT_ALL_LAYERS);
	}
	hmputs(profiles->all, new);
	return hmgetp(profiles->all, new.key);
}

static struct profile_run span_of_layers(const struct inference *inference)
{
	struct profile_run span = { 0, NO_TIME };
	const struct layer *last = inference->layers;

	array_for_each(layer, inference->layers) {
		if (layer->end_ns > last->end_ns ||
		    (layer->end_ns == last->end_ns && !layer->depth))
			last = layer;
	}
	if (arrlen(inference->layers) && layer_is_timed(last))
		span = (struct profile_run){ inference->layers->start_ns, last->end_ns };
	return span;
}

static bool has_run(const struct profile_event *event, const struct profile_kernel *kernel)
{
	return kernel->device_ns.count == run_count(event);
}

/* The first that is the same as @call and has not run yet in this inference. */
static struct profile_kernel *find_kernel(struct profile_event *event,
					  const struct device_call *call)
{
	size_t *first = &event->kernels_run;

	/* Kernels mostly come in the same order, and one layer can have thousands. */
	while (*first < arrlenu(event->kernels) && has_run(event, &event->kernels[*first]))
		++*first;
	for (size_t i = *first; i < arrlenu(event->kernels); i++) {
		struct profile_kernel *kernel = &event->kernels[i];

		if (!has_run(event, kernel) && kernel->label == call->label &&
		    kernel->first.size_count == call->host.size_count &&
		    memcmp(kernel->first.sizes, call->host.sizes, sizeof(call->host.sizes)) == 0)
			return kernel;
	}
	arrput(event->kernels, ((struct profile_kernel){ call->label, call->host }));
	return &arrlast(event->kernels);
}

static void pad_runs(struct column_store *store, struct profile_kernel *kernel, u64 count)
{
	while (kernel->device_ns.count < count)
		column_add(store, &kernel->device_ns, 0);
}

static void add_kernels(struct column_store *store, struct profile *profile,
			const struct inference *inference)
{
	u64 runs = run_count(profile->events);

	array_for_each(call, inference->calls) {
		u32 event = call->layer >= 0 ? EVENT_FIRST_LAYER + call->layer : EVENT_ALL_LAYERS;
		struct profile_kernel *kernel;

		if (!call_is_kernel(call))
			continue;
		kernel = find_kernel(&profile->events[event], call);
		pad_runs(store, kernel, runs - 1);
		column_add(store, &kernel->device_ns,
			   call_is_timed(call) ? call_device_ns(call) : NO_TIME);
	}
	array_for_each(event, profile->events) {
		array_for_each(kernel, event->kernels)
			pad_runs(store, kernel, runs);
		event->kernels_run = 0;
	}
}

static void add_run(struct profiles *profiles, struct profile_event *event, struct profile_run run)
{
	column_add(&profiles->store, &event->runs, run.start_ns);
	column_add(&profiles->store, &event->runs, run.end_ns);
}

void profiles_add(struct profiles *profiles, const struct inference *inference)
{
	struct profile *profile = find_profile(profiles, inference);
	struct profile_event *events = profile->events;

	add_run(profiles, &events[EVENT_INFERENCE],
		(struct profile_run){ inference->call.start_ns, inference->call.end_ns });
	add_run(profiles, &events[EVENT_ALL_LAYERS], span_of_layers(inference));
	array_for_each(layer, inference->layers) {
		struct profile_event *event =
			&events[EVENT_FIRST_LAYER + (layer - inference->layers)];

		event->shapes = event->shapes ?: layer->shapes;
		add_run(profiles, event,
			(struct profile_run){ layer->start_ns,
					      layer_is_timed(layer) ? layer->end_ns : NO_TIME });
	}
	add_kernels(&profiles->store, profile, inference);
}

static void event_release(struct profile_event *event)
{
	array_for_each(kernel, event->kernels)
		column_release(&kernel->device_ns);
	arrfree(event->kernels);
	column_release(&event->runs);
	arrfree(event->children);
}

void profiles_release(struct profiles *profiles)
{
	map_for_each(profile, profiles->all) {
		array_for_each(event, profile->events)
			event_release(event);
		arrfree(profile->events);
	}
	hmfree(profiles->all);
	nesting_release(&profiles->nesting);
	column_store_release(&profiles->store);
}
