/* SPDX-License-Identifier: BSD-2-Clause */
/* What the correlator makes of a capture, and what every output is drawn from. */
#ifndef INFTRACE_INFERENCE_H
#define INFTRACE_INFERENCE_H

#include "analysis/system_event.h"
#include "capture/incident.h"
#include "capture/reader.h"

enum status {
	STATUS_OK,
	STATUS_FAILED,
	STATUS_UNWOUND,
	STATUS_INCOMPLETE,
	NR_STATUSES,
};

/* An inference or a driver call. Where an end was not seen, the time is the nearest that was. */
struct call {
	const struct label *label;
	struct track_id track;
	u32 flags; /* enum call_flags */
	u64 start_ns;
	u64 end_ns;
};

struct layer {
	const struct label *label;
	u64 start_ns;
	u64 end_ns;
	const struct label *shapes; /* NULL if they are not known */
	u32 tid;		    /* a worker's differs from the inference's */
	u32 lane;
	u32 depth : 28; /* how many layers enclose it on its thread */
	u32 end : 2;	/* enum layer_end */
	u32 has_commands : 1;
	u32 has_untimed_commands : 1;
	u32 counts_at; /* in the inference's counts; 0 if it has none */
	u64 device_ns; /* the sum of its commands' */
};

/* A call to a device's API, and the command that it enqueued. */
struct device_call {
	const struct label *label;
	const struct label *queue; /* NULL if it has none */
	struct track_id track;
	s32 layer; /* its index in the inference, or -1 */
	u64 command;
	struct host_call host;
	struct device_times times;
};

/* What an inference made of a device. The bytes are in the order of enum device_kind. */
enum use {
	USE_CALLS,
	USE_WAIT,
	USE_BUILD, /* a part of USE_CALLS */
	USE_BUSY,
	USE_IDLE, /* until the inference or its last command ended, whichever was later */
	USE_FIRST_BYTES,
	NR_USES = USE_FIRST_BYTES + DEVICE_UNMAP - DEVICE_WRITE,
};

extern const char *const use_names[NR_USES];

struct device_use {
	u64 figures[NR_USES];
	u32 unknown; /* a bit for each */
	bool has_opencl;
	u64 in_layers_ns; /* of USE_CALLS and USE_WAIT */
};

struct driver_call {
	struct call call;
	const struct label *model; /* of its first inference */
	u64 first_inference;
	u64 inference_count;
	u64 inference_ns;
	u32 inference_flags; /* of all its inferences together */
};

struct thread_name {
	u32 tid;
	char name[48]; /* the kernel's 15 bytes, even if each had to be replaced */
};

struct inference {
	struct call call;
	u64 id;
	u64 tokens;	/* that it took in; 0 if unknown */
	u64 tracing_ns; /* that tracing added, at the measured cost of each event; 0 if unknown */
	struct layer *layers; /* an array, in the order they started */
	u64 layer_ns;	      /* the time during which at least one layer with a known end ran */
	/* The enclosing call, or NULL. As the correlator hands it out, it has not ended yet. */
	const struct driver_call *driver;
	struct device_call *calls; /* an array, in the order they started */
	struct device_use device;  /* zeroed if there are none */
	u64 awaited;		   /* the correlator's */

	const struct capture_facts *facts;
	/* An array. For a span it has how many counters it knows of, then their counts. */
	u64 *counts;
	u32 counts_at;
	struct kernel_event
		*events; /* an array of the tracepoints that fired meanwhile; it owns their data */

	/* Arrays, for a sink that wants them. schedule.h makes sense of the events. */
	struct system_event *system_events;
	struct thread_name *names; /* of the other threads in those, by tid */
	struct layer *spans; /* the user's: inside it, or on its thread since the one before */
	struct incident *incidents; /* by their starts; they come with the spans */
};

/* Empties its arrays, and keeps their memory. */
void inference_clear(struct inference *inference);
void inference_release(struct inference *inference);
/* Returns where they are, or 0 if there are none. */
u32 inference_add_counts(struct inference *inference, const struct counts *counts);
void inference_add_event(struct inference *inference, const struct kernel_event *event);

bool inference_has_layers_on(const struct inference *inference, u32 tid);
/* NULL if it is not known. */
const char *inference_thread_name(const struct inference *inference, u32 tid);
/* By their starts, and the outer first. */
int compare_layer_times(const void *left, const void *right);

/* NO_COUNT if it is not known. */
static inline u64 count_of(const struct inference *inference, u32 counts_at, size_t counter)
{
	return counts_at && counter < inference->counts[counts_at - 1] ?
		       inference->counts[counts_at + counter] :
		       NO_COUNT;
}

/* A copy that lasts past the correlator's call. */
struct kept_inference {
	struct inference inference;
	struct driver_call driver;
};

struct kept_inference *inference_keep(const struct inference *inference);
size_t kept_inference_bytes(const struct kept_inference *kept);
void kept_inference_free(struct kept_inference *kept);

static inline enum status status_of(u32 flags)
{
	if (flags & CALL_UNWOUND)
		return STATUS_UNWOUND;
	if (flags & (CALL_END_UNSEEN | CALL_START_UNSEEN | CALL_HAS_GAPS))
		return STATUS_INCOMPLETE;
	return flags & CALL_FAILED ? STATUS_FAILED : STATUS_OK;
}

static inline const char *status_name(enum status status)
{
	return (const char *[]){ "ok", "failed", "unwound", "incomplete" }[status];
}

static inline const char *layer_end_name(enum layer_end end)
{
	return (const char *[]){ "exact", "next", "unwound", "unknown" }[end];
}

static inline bool duration_is_known(u32 flags)
{
	return !(flags & (CALL_UNWOUND | CALL_END_UNSEEN | CALL_START_UNSEEN));
}

static inline u64 call_duration(const struct call *call)
{
	return call->end_ns - call->start_ns;
}

static inline bool layer_is_timed(const struct layer *layer)
{
	return layer->end == LAYER_END_EXACT || layer->end == LAYER_END_NEXT;
}

static inline bool layers_were_off(const struct inference *inference)
{
	return inference->call.flags & CALL_WITHOUT_LAYERS;
}

/* False if layers may be missing, so that the index of one is not its place in the model. */
static inline bool positions_are_known(const struct inference *inference)
{
	return !(inference->call.flags & (CALL_START_UNSEEN | CALL_HAS_GAPS));
}

static inline bool breakdown_is_known(const struct inference *inference)
{
	return duration_is_known(inference->call.flags) && positions_are_known(inference);
}

static inline bool use_applies(bool has_opencl, enum use use)
{
	return has_opencl || use == USE_WAIT || use == USE_BUSY || use == USE_IDLE;
}

static inline bool use_is_known(const struct inference *inference, enum use use)
{
	return !(inference->device.unknown >> use & 1);
}

static inline bool call_is_job(const struct device_call *call)
{
	return label_kind(call->label) == DEVICE_JOB;
}

/* True for an OpenCL kernel or transfer that the driver took. */
static inline bool call_is_command(const struct device_call *call)
{
	enum device_kind kind = label_kind(call->label);

	return kind >= DEVICE_KERNEL && kind < DEVICE_UNMAP &&
	       !(call->host.flags & DEVICE_CALL_FAILED);
}

static inline bool call_is_kernel(const struct device_call *call)
{
	return call_is_command(call) && label_kind(call->label) == DEVICE_KERNEL;
}

static inline bool call_waits(const struct device_call *call)
{
	return label_kind(call->label) == DEVICE_WAIT ||
	       label_kind(call->label) == DEVICE_FENCE_WAIT ||
	       call->host.flags & DEVICE_CALL_BLOCKS;
}

static inline bool call_is_timed(const struct device_call *call)
{
	return call->times.stamps[STAMP_START];
}

static inline u64 call_device_ns(const struct device_call *call)
{
	return call->times.stamps[STAMP_END] - call->times.stamps[STAMP_START];
}

/* A kernel's own, or else that of the function. */
static inline const char *call_name(const struct label *label)
{
	return label->name ?: label->type;
}

static inline const char *span_name(const struct layer *span)
{
	return span->label->name ?: span->label->type ?: "span";
}

static inline bool overhead_is_known(const struct driver_call *driver)
{
	return driver->inference_count && duration_is_known(driver->inference_flags) &&
	       duration_is_known(driver->call.flags) && !(driver->call.flags & CALL_HAS_GAPS);
}

static inline u64 driver_overhead(const struct driver_call *driver)
{
	return call_duration(&driver->call) - driver->inference_ns;
}

#endif
