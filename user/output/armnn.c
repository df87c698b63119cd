// SPDX-License-Identifier: BSD-2-Clause
/* Each event has a number, which ends its key and the keys of its measurements. */
#include "output/armnn.h"

#include "analysis/profile.h"
#include "output/details.h"
#include "output/table.h"
#include "output/work_sizes.h"
#include "util/containers.h"

struct translation {
	const char *ours;
	const char *theirs;
};

static const struct translation class_prefixes[] = {
	{ "CpuRef", "Ref" },
	{ "CpuAcc", "Neon" },
	{ "GpuAcc", "Cl" },
	{},
};

/* These workloads belong to no back end. */
static const struct translation generic_classes[] = {
	{ "CopyMem", "CopyMemGeneric" },
	{ "ImportMem", "ImportMemGeneric" },
	{ "SyncMem", "SyncMemGeneric" },
	{},
};

/* Arm NN has more than one name for a signed byte, so that keeps ours. */
static const struct translation data_types[] = {
	{ "float16", "Float16" }, { "float32", "Float32" }, { "bfloat16", "BFloat16" },
	{ "int32", "Signed32" },  { "int64", "Signed64" },  { "bool", "Boolean" },
	{ "uint8", "QAsymmU8" },  { "int16", "QSymm16" },   { "float", "Float32" },
	{ "f32", "Float32" },	  { "f16", "Float16" },	    { "bf16", "BFloat16" },
	{ "i32", "Signed32" },	  { "i64", "Signed64" },    {},
};

enum measure {
	WALL_DURATION,
	WALL_START,
	WALL_STOP,
	NR_WALL_TIMES,
	DEVICE_TIME = NR_WALL_TIMES,
};

struct exporter {
	struct json *json;
	struct profiles profiles;
	u64 left_out;
	const struct profile_event *events; /* of the profile that is being written */
	u32 first_number;
};

static const char *translate(const struct translation *table, const char *text)
{
	while (table->ours && strcasecmp(table->ours, text ?: "") != 0)
		table++;
	return table->theirs;
}

static char *class_of(const struct label *layer)
{
	const char *generic = translate(generic_classes, layer->type);

	return generic ? xstrdup(generic) :
			 concat(translate(class_prefixes, layer->backend) ?: "", layer->type ?: "",
				"Workload", NULL);
}

static u32 number_of(const struct exporter *exporter, const struct profile_event *event)
{
	return exporter->first_number + (event - exporter->events);
}

static char *key_of(const struct exporter *exporter, const struct profile_event *event)
{
	const char *name = event->label->name;
	char *key;

	if (event - exporter->events == EVENT_INFERENCE) {
		key = xstrdup("inference_measurements");
	} else if (event - exporter->events == EVENT_ALL_LAYERS) {
		key = xstrdup("Execute");
	} else {
		key = class_of(event->label);
		key = reconcat(key, name ?: "", name ? "_" : "", key, "_Execute", NULL);
	}
	append_text(&key, "_#%u", number_of(exporter, event));
	return key;
}

static void put_tensor(struct json *json, const struct tensor *tensor, u32 index)
{
	char text[32], *shape = tensor_shape_text(tensor);

	snprintf(text, sizeof(text), "%s %u", tensor->is_output ? "Output" : "Input", index);
	json_begin_object(json, text);
	json_text(json, "Shape", shape);
	json_text(json, "DataType", translate(data_types, tensor->element) ?: tensor->element);
	snprintf(text, sizeof(text), "%u", tensor->rank);
	json_text(json, "Num Dims", shape ? text : NULL);
	json_end_object(json);
	free(shape);
}

static void put_details(struct exporter *exporter, const struct profile_event *event)
{
	char *name = class_of(event->label), *key = key_of(exporter, event);
	u32 counts[2] = {};

	append_text(&name, "_Construct");
	json_begin_object(exporter->json, NULL);
	json_text(exporter->json, "Name", name);
	json_text(exporter->json, "Event", key);
	array_for_each(tensor, event->shapes ? event->shapes->tensors : NULL)
		put_tensor(exporter->json, tensor, counts[tensor->is_output]++);
	json_end_object(exporter->json);
	free(name);
	free(key);
}

static void put_layer_details(struct exporter *exporter)
{
	for (size_t i = EVENT_FIRST_LAYER; i < arrlenu(exporter->events); i++)
		put_details(exporter, &exporter->events[i]);
}

static u64 next_time(struct column_store *store, enum measure which)
{
	u64 first = column_next(store), end_ns;

	if (which == DEVICE_TIME)
		return first;
	end_ns = column_next(store);
	if (which == WALL_START)
		return first ?: NO_TIME;
	return which == WALL_STOP || end_ns == NO_TIME ? end_ns : end_ns - first;
}

/* One with no time in any run is left out: scripts expect numbers. */
static void put_measurement(struct exporter *exporter, const struct profile_event *event,
			    const char *name, const struct number_column *times, enum measure which)
{
	struct column_store *store = &exporter->profiles.store;
	bool has_time = false, lacks_time = false;
	struct json *json = exporter->json;
	char *key;

	column_begin_reading(store, times);
	for (u64 run = 0; run < run_count(event) && !has_time; run++) {
		u64 time = next_time(store, which);

		has_time = time && time != NO_TIME;
		lacks_time |= time == NO_TIME;
	}
	if (!has_time && lacks_time)
		return;
	key = xasprintf("%s_#%u", name, number_of(exporter, event));
	json_begin_object(json, key);
	json_text(json, "type", "Measurement");
	json_begin_array(json, "raw");
	column_begin_reading(store, times);
	for (u64 run = 0; run < run_count(event) && !store->error; run++) {
		u64 time = next_time(store, which);

		json_microseconds(json, NULL, time != NO_TIME, time);
	}
	json_end_array(json);
	json_text(json, "unit", "us");
	json_end_object(json);
	free(key);
}

static void put_kernel(struct exporter *exporter, const struct profile_event *event,
		       const struct profile_kernel *kernel)
{
	char *name = xasprintf("OpenClKernelTimer/%u: %s", (u32)(kernel - event->kernels),
			       call_name(kernel->label) ?: "?");
	u32 count = kernel->first.size_count / 2;

	for (int local = 0; local < 2; local++) {
		const u64 *sizes = work_sizes(&kernel->first, local);

		if (sizes)
			append_text(&name, " %cWS[%" PRIu64 ",%" PRIu64 ",%" PRIu64 "]",
				    local ? 'L' : 'G', sizes[0], count > 1 ? sizes[1] : 1,
				    count > 2 ? sizes[2] : 1);
	}
	put_measurement(exporter, event, name, &kernel->device_ns, DEVICE_TIME);
	free(name);
}

static void put_wall_times(struct exporter *exporter, const struct profile_event *event)
{
	static const char *const names[NR_WALL_TIMES] = { "Wall clock time",
							  "Wall clock time (Start)",
							  "Wall clock time (Stop)" };

	for (int which = 0; which < NR_WALL_TIMES; which++)
		put_measurement(exporter, event, names[which], &event->runs, which);
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than PROFILE_MAX_DEPTH. */
static void put_event(struct exporter *exporter, const struct profile_event *event)
{
	char *key = key_of(exporter, event);

	json_begin_object(exporter->json, key);
	json_text(exporter->json, "type", "Event");
	if (event == exporter->events && event->label->name)
		json_text(exporter->json, "Model", event->label->name);
	array_for_each(kernel, event->kernels)
		put_kernel(exporter, event, kernel);
	put_wall_times(exporter, event);
	array_for_each(child, event->children)
		put_event(exporter, &exporter->events[*child]);
	json_end_object(exporter->json);
	free(key);
}

static void put_inferences(struct exporter *exporter)
{
	put_event(exporter, exporter->events);
}

static void for_each_profile(struct exporter *exporter, void (*put)(struct exporter *))
{
	exporter->first_number = 1;
	map_for_each(profile, exporter->profiles.all) {
		exporter->events = profile->events;
		put(exporter);
		exporter->first_number += arrlenu(profile->events);
	}
}

static void put_profiles(struct exporter *exporter)
{
	/* The profiler calls this list by the second name, and prints it under the first. */
	static const char *const details_keys[] = { "Graph", "layer_details" };

	json_begin_object(exporter->json, NULL);
	json_begin_object(exporter->json, "ArmNN");
	for (size_t i = 0; i < ARRAY_SIZE(details_keys); i++) {
		json_begin_array(exporter->json, details_keys[i]);
		for_each_profile(exporter, put_layer_details);
		json_end_array(exporter->json);
	}
	for_each_profile(exporter, put_inferences);
	json_end_object(exporter->json);
	json_end_object(exporter->json);
	json_end_document(exporter->json);
}

static void add_inference(void *context, const struct inference *inference)
{
	struct exporter *exporter = context;

	if (status_of(inference->call.flags) == STATUS_OK)
		profiles_add(&exporter->profiles, inference);
	else
		exporter->left_out++;
}

s64 armnn_export(struct reader *reader, const struct selection *selection, FILE *out)
{
	struct exporter exporter = { json_new_indented(out) };
	struct selection times = { selection->id, selection->slowest, .wants_only_times = true };
	s64 count = select_inferences(reader, &times, add_inference, &exporter);

	if (count >= 0 && !exporter.profiles.store.error)
		put_profiles(&exporter);
	count = exporter.profiles.store.error ?: count;
	if (exporter.left_out)
		say("left out %" PRIu64
		    " inference%s whose status is not ok, which Arm NN's format cannot mark: 'inftrace timeline' shows them",
		    exporter.left_out, plural(exporter.left_out));
	profiles_release(&exporter.profiles);
	json_free(exporter.json);
	return count;
}
