// SPDX-License-Identifier: BSD-2-Clause
/*
 * Gets the wrappers called: as a layer of the ICD loader, or by answering dlsym() on a vendor's
 * library. Only the first of these in a process is wrapped, so no call can count twice.
 */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "agent/bypass.h"
#include "agent/objects.h"
#include "agent/opencl.h"

OLDEST(dlerror);

/* The agent calls these too, and does not wrap them. */
#define USED_FUNCTIONS(X)  \
	X(clRetainEvent, ) \
	X(clReleaseEvent, ) X(clGetDeviceInfo, ) X(clGetKernelInfo, ) X(clGetImageInfo, )

cl_icd_dispatch next;
struct extensions next_extensions;

#define WRAPPER(name, kind) .name = wrap_##name,
static const cl_icd_dispatch wrappers = { OPENCL_FUNCTIONS(WRAPPER) QUIET_FUNCTIONS(WRAPPER) };

static const struct entry {
	const char *name;
	size_t index;
} entries[] = {
#define ENTRY(name, kind) { #name, offsetof(cl_icd_dispatch, name) / sizeof(void *) },
	OPENCL_FUNCTIONS(ENTRY) QUIET_FUNCTIONS(ENTRY) USED_FUNCTIONS(ENTRY){},
};

static pthread_mutex_t claim_lock = PTHREAD_MUTEX_INITIALIZER;
static bool claimed;
static const char *layers_at_start;
static size_t layers_size_at_start;

static void **slots_of(const cl_icd_dispatch *table)
{
	return (void **)table;
}

static bool may_record(void)
{
	return agent_gate() || agent_is_resident();
}

static void forked(void)
{
	claim_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	sender_forked();
	queues_forget();
	kernels_forget_names();
}

/* True if the wrappers now lead to @target. */
static bool claim(const cl_icd_dispatch *target)
{
	bool first;

	pthread_mutex_lock(&claim_lock);
	first = !claimed;
	if (first)
		next = *target;
	claimed = true;
	pthread_mutex_unlock(&claim_lock);
	if (first) {
		agent_at_fork(forked);
		object_pin(target->clRetainEvent);
	}
	return first;
}

static void *wrap_extension(void *function, void **slot, void *wrapper)
{
	void *known = NULL;

	if (!function || function == wrapper)
		return function;
	if (__atomic_compare_exchange_n(slot, &known, function, false, __ATOMIC_SEQ_CST,
					__ATOMIC_SEQ_CST) ||
	    known == function)
		return wrapper;
	sender_set_flag(CHANNEL_MISSED_LIBRARY);
	return function;
}

static void *wrap_if_extension(const char *name, void *function)
{
#define EXTENSION(wanted)                           \
	if (function && strcmp(name, #wanted) == 0) \
	return wrap_extension(function, (void **)&next_extensions.wanted, wrap_##wanted)
	EXTENSION(clEnqueueCommandBufferKHR);
	EXTENSION(clCreateCommandQueueWithPropertiesKHR);
	return function;
}

void *wrap_clGetExtensionFunctionAddress(const char *name)
{
	return wrap_if_extension(name, next.clGetExtensionFunctionAddress(name));
}

void *wrap_clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char *name)
{
	return wrap_if_extension(name,
				 next.clGetExtensionFunctionAddressForPlatform(platform, name));
}

EXPORTED cl_int clGetLayerInfo(cl_layer_info name, size_t size, void *value, size_t *size_out)
{
	static const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
	static const char layer_name[] = "inftrace";
	size_t needed = name == CL_LAYER_NAME ? sizeof(layer_name) : sizeof(version);

	if ((name != CL_LAYER_NAME && name != CL_LAYER_API_VERSION) || (value && size < needed))
		return CL_INVALID_VALUE;
	if (value)
		memcpy(value, name == CL_LAYER_NAME ? (const void *)layer_name : &version, needed);
	if (size_out)
		*size_out = needed;
	return CL_SUCCESS;
}

void layers_remember(void)
{
	layers_at_start = getenv(LAYERS_VARIABLE);
	layers_size_at_start = layers_at_start ? strlen(layers_at_start) : 0;
}

/*
 * ocl-icd cuts the variable in place, which would take the program's own layer from its children.
 */
static void mend_layers(void)
{
	char *layers = getenv(LAYERS_VARIABLE);

	if (layers && layers == layers_at_start && strlen(layers) < layers_size_at_start)
		layers[strlen(layers)] = ':';
}

EXPORTED cl_int clInitLayer(cl_uint count, const cl_icd_dispatch *target, cl_uint *count_out,
			    const cl_icd_dispatch **table_out)
{
	static const cl_icd_dispatch passes_through;
	cl_icd_dispatch known = {};

	mend_layers();
	*count_out =
		count < sizeof(known) / sizeof(void *) ? count : sizeof(known) / sizeof(void *);
	memcpy(&known, target, *count_out * sizeof(void *));
	*table_out = may_record() && claim(&known) ? &wrappers : &passes_through;
	if (*table_out == &passes_through)
		sender_set_flag(CHANNEL_MISSED_LIBRARY);
	return CL_SUCCESS;
}

/* Newer Khronos loaders ask for these two instead. */
EXPORTED cl_int clInitLayerWithProperties(cl_uint count, const cl_icd_dispatch *target,
					  cl_uint *count_out, const cl_icd_dispatch **table_out,
					  const cl_properties *properties)
{
	return clInitLayer(count, target, count_out, table_out);
}

EXPORTED cl_int clDeinitLayer(void)
{
	queues_collect_at_exit();
	queues_forget();
	return CL_SUCCESS;
}

static void claim_library(void *library)
{
	cl_icd_dispatch found = {};

	for (const struct entry *entry = entries; entry->name; entry++)
		slots_of(&found)[entry->index] = real_dlsym(library, entry->name);
#define LACKS(name, kind) !found.name ||
	if (USED_FUNCTIONS(LACKS) !found.clGetEventInfo || !found.clGetEventProfilingInfo ||
	    !found.clGetCommandQueueInfo)
		return;
	if (!claim(&found) && next.clRetainEvent != found.clRetainEvent)
		sender_set_flag(CHANNEL_MISSED_LIBRARY);
}

static __attribute__((noinline)) void *find_wrapper(void *library, const struct entry *entry)
{
	void *function = real_dlsym(library, entry->name);

	if (!function)
		return NULL;
	if (function != slots_of(&next)[entry->index] && may_record() &&
	    !object_takes_layers(function)) {
		if (!object_is_linked_to(function, entry->name))
			claim_library(library);
		dlerror();
	}
	return function == slots_of(&next)[entry->index] ? slots_of(&wrappers)[entry->index] :
							   function;
}

/*
 * It runs before the sanitizers are ready for a call to strcmp(), so other names are ruled out
 * first.
 */
static const struct entry *find_entry(const char *name)
{
	if (name[0] != 'c' || name[1] != 'l' || name[2] < 'A' || name[2] > 'Z')
		return NULL;
	for (const struct entry *entry = entries; entry->name; entry++) {
		/* A loader asks each driver for this one. */
		if (strcmp(name, entry->name) == 0 &&
		    strcmp(name, "clGetExtensionFunctionAddress") != 0)
			return slots_of(&wrappers)[entry->index] ? entry : NULL;
	}
	return NULL;
}

/*
 * The last line must be a tail call, like real_dlsym()'s.
 * Neither version is a default one, so that musl, which lacks dlvsym(), passes it by.
 */
__asm__(".symver wrap_dlsym, dlsym@" OLDEST_GLIBC "\n.symver wrap_dlsym, dlsym@GLIBC_2.34");
EXPORTED void *wrap_dlsym(void *library, const char *name)
{
	const struct entry *entry =
		library == RTLD_NEXT || library == RTLD_DEFAULT ? NULL : find_entry(name);
	void *stub = NULL;

	if (entry)
		return find_wrapper(library, entry);
	if (library != RTLD_NEXT && bypass_may_have(name))
		stub = bypass_find(library, name);
	if (stub)
		return stub;
	return real_dlsym(library, name);
}
