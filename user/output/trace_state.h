/* SPDX-License-Identifier: BSD-2-Clause */
/* What the files that turn a capture into slices share. */
#ifndef INFTRACE_TRACE_STATE_H
#define INFTRACE_TRACE_STATE_H

#include "output/details.h"
#include "output/trace_sched.h"

/* Interned once, because layers are most of a trace. */
struct layer_texts {
	u32 name;
	u32 type;
	u32 backend;
	u32 tensors[NR_TENSOR_FIELDS]; /* of a label of shapes */
};

struct exporter {
	struct reader *reader;
	const struct trace_format *format;
	void *stream;
	struct trace_ids *ids;
	struct trace_sched *sched;
	s64 inference_count;
	u64 flow_count;
	u64 first_ns;
	u64 last_ns;
	struct {
		struct {
			u32 label;
			u32 lane;
		} key;
		u64 value;
	} * queue_tracks;
	struct {
		struct {
			u64 track;
			u64 start_ns;
			u64 label;
		} key;
		bool value;
	} * written;

	struct {
		struct {
			u64 thread_track; /* 0 for the tracepoints of CPU @index */
			u64 index;
		} key;
		u64 value;
	} * other_tracks; /* of counters */

	struct layer_texts *layer_texts; /* by label id */
	u32 layer_category;
	u32 type_key;
	u32 position_key;
	u32 end_key;
	u32 backend_key;
	u32 tensor_keys[NR_TENSOR_FIELDS];
	u32 end_names[1 << LAYER_END_BITS];
};

static inline u32 intern(struct exporter *exporter, enum interned_kind kind, const char *text)
{
	return trace_ids_text(exporter->ids, kind, text);
}

static inline void add_argument(struct slice *slice, u32 name, u32 text, u64 number)
{
	if (slice->argument_count < SLICE_MAX_ARGUMENTS)
		slice->arguments[slice->argument_count++] =
			(struct slice_argument){ name, text, number };
}

static inline void add_number(struct exporter *exporter, struct slice *slice, const char *name,
			      u64 number)
{
	add_argument(slice, intern(exporter, INTERN_ARGUMENT_NAME, name), 0, number);
}

static inline void add_text(struct exporter *exporter, struct slice *slice, const char *name,
			    const char *text)
{
	if (text)
		add_argument(slice, intern(exporter, INTERN_ARGUMENT_NAME, name),
			     intern(exporter, INTERN_ARGUMENT_VALUE, text), 0);
}

static inline void put_slice(struct exporter *exporter, const struct slice *slice)
{
	exporter->first_ns = MIN(exporter->first_ns, slice->start_ns);
	exporter->last_ns = MAX(exporter->last_ns, slice->end_ns);
	exporter->format->add_slice(exporter->stream, slice);
}

/* The call on its thread, and its command on its queue. @inference may be NULL. */
void trace_put_device_call(struct exporter *exporter, const struct device_call *call,
			   const struct inference *inference);

#endif
