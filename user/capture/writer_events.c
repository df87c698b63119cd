// SPDX-License-Identifier: BSD-2-Clause
/* Encodes what happens: spans, commands and events. */
#include "capture/writer_state.h"

/* @last is the field before them. Unknown is stored as 0. */
static void put_counts(struct writer *writer, u64 last)
{
	if (last || writer->counts.count)
		put_number(&writer->at, last);
	for (u32 i = 0; i < writer->counts.count; i++)
		put_number(&writer->at, writer->counts.values[i] + 1);
	writer->counts.count = 0;
}

/* Says what is open on the track, so that the chunk can be read without the one before it. */
static void declare_track(struct writer *writer, struct writer_track *track)
{
	u8 *fields;

	writer_define_thread(writer, track->id.pid);
	writer_define_thread(writer, track->id.tid);
	writer_define_label(writer, track->inference.label);
	writer_define_label(writer, track->driver.label);

	fields = begin_record(&writer->at, RECORD_TRACK);
	put_number(&writer->at, track->id.pid);
	put_number(&writer->at, track->id.tid);
	put_number(&writer->at, track->id.lane);
	put_number(&writer->at, track->inference.label);
	if (track->inference.label) {
		put_number(&writer->at, track->inference.start_ns);
		put_number(&writer->at, track->inference.id);
	}
	put_last_number(&writer->at, track->driver.label);
	if (track->driver.label)
		put_number(&writer->at, track->driver.start_ns);
	end_record(&writer->at, fields);

	track->declared_in = writer->header.sequence + 1;
	track->index = writer->track_count++;
}

/* Makes room for one event, and writes whatever it refers to. */
static void prepare_event(struct writer *writer, struct writer_track *track, u32 label)
{
	writer_make_room(writer);
	if (track->declared_in != writer->header.sequence + 1)
		declare_track(writer, track);
	writer_define_label(writer, label);
}

static u8 *begin_timed(struct writer *writer, enum record_type type, u64 time)
{
	u8 *fields = begin_record(&writer->at, type);
	u64 delta = time - writer->time;

	put_number(&writer->at, zigzag(delta));
	writer->time = time;
	writer->header.end_ns = MAX(writer->header.end_ns, time);
	return fields;
}

static void put_boundary(struct writer *writer, enum record_type type, struct writer_track *track,
			 u64 time, u32 label, u32 flags)
{
	u8 *fields;

	prepare_event(writer, track, label);
	fields = begin_timed(writer, type, time);
	put_number(&writer->at, track->index);

	/* A beginning has a label and an end has flags. */
	put_counts(writer, label ?: flags);
	end_record(&writer->at, fields);
}

struct counts *writer_next_counts(struct writer *writer)
{
	return &writer->counts;
}

void writer_add_kernel_event(struct writer *writer, const struct kernel_event *event)
{
	u8 *fields;

	writer_make_room(writer);
	fields = begin_timed(writer, RECORD_KERNEL_EVENT, event->time);
	put_number(&writer->at, event->format->id);
	put_number(&writer->at, event->cpu);
	put_number(&writer->at, event->pid);
	put_number(&writer->at, event->tid);
	put_number(&writer->at, event->size);
	writer->at = mempcpy(writer->at, event->data, event->size);
	end_record(&writer->at, fields);
}

void writer_add_system_event(struct writer *writer, const struct system_event *event)
{
	size_t count = SYSTEM_EVENT_VALUES;
	u8 *fields;

	writer_make_room(writer);
	writer_define_thread(writer, event->tid);
	writer_define_thread(writer, event->other);
	fields = begin_timed(writer, RECORD_SYSTEM_EVENT, event->time);
	put_number(&writer->at, event->kind);
	put_number(&writer->at, event->cpu);
	put_number(&writer->at, event->tid);
	put_number(&writer->at, event->other);
	while (count && !event->values[count - 1])
		count--;
	for (size_t i = 0; i < count; i++)
		put_number(&writer->at, event->values[i]);
	end_record(&writer->at, fields);
}

void writer_add_incident(struct writer *writer, const struct incident *incident)
{
	u8 *fields;

	writer_make_room(writer);
	fields = begin_timed(writer, RECORD_INCIDENT, incident->time);
	incident_put(&writer->at, incident);
	end_record(&writer->at, fields);
}

void writer_begin_driver(struct writer *writer, struct writer_track *track, u64 time, u32 label)
{
	put_boundary(writer, RECORD_DRIVER_BEGIN, track, time, label, 0);
	track->driver = (struct open_call){ .label = label, .start_ns = time };
}

void writer_end_driver(struct writer *writer, struct writer_track *track, u64 time, u32 flags)
{
	put_boundary(writer, RECORD_DRIVER_END, track, time, 0, flags);
	track->driver = (struct open_call){};
}

void writer_begin_inference(struct writer *writer, struct writer_track *track, u64 time, u32 label)
{
	put_boundary(writer, RECORD_INFERENCE_BEGIN, track, time, label, 0);
	track->inference = (struct open_call){ label, writer->next_inference++, time };
}

static void put_track_fact(struct writer *writer, enum record_type type,
			   const struct writer_track *track, u64 value)
{
	u8 *fields = begin_record(&writer->at, type);

	put_number(&writer->at, track->index);
	put_number(&writer->at, value);
	end_record(&writer->at, fields);
}

void writer_set_model(struct writer *writer, struct writer_track *track, u32 label)
{
	prepare_event(writer, track, label);
	put_track_fact(writer, RECORD_MODEL, track, label);
	track->inference.label = label;
}

void writer_set_tokens(struct writer *writer, struct writer_track *track, u64 tokens)
{
	prepare_event(writer, track, 0);
	put_track_fact(writer, RECORD_TOKENS, track, tokens);
}

void writer_set_tracing(struct writer *writer, struct writer_track *track, u64 ns)
{
	prepare_event(writer, track, 0);
	put_track_fact(writer, RECORD_TRACING, track, ns);
}

void writer_end_inference(struct writer *writer, struct writer_track *track, u64 time, u32 flags)
{
	put_boundary(writer, RECORD_INFERENCE_END, track, time, 0, flags);
	track->inference = (struct open_call){};
}

void writer_add_layer(struct writer *writer, struct writer_track *track,
		      const struct layer_run *run)
{
	u8 *fields;

	prepare_event(writer, track, run->label);
	writer_define_label(writer, run->shapes);
	fields = begin_timed(writer, run->shapes ? RECORD_SHAPED_LAYER : RECORD_LAYER, run->end_ns);
	put_number(&writer->at, track->index);
	put_number(&writer->at, run->label);
	put_last_number(&writer->at, run->shapes);
	put_number(&writer->at, (run->end_ns - run->start_ns) << LAYER_END_BITS | run->end);
	put_counts(writer, run->owner);
	end_record(&writer->at, fields);
}

static void declare_command(struct writer *writer)
{
	u8 *fields;

	if (writer->command_declared)
		return;
	fields = begin_record(&writer->at, RECORD_NEXT_COMMAND);
	put_number(&writer->at, writer->next_command);
	end_record(&writer->at, fields);
	writer->command_declared = true;
}

u64 writer_add_device_call(struct writer *writer, struct writer_track *track,
			   const struct host_call *call, u64 owner)
{
	u8 *fields;

	prepare_event(writer, track, call->label);
	writer_define_label(writer, call->queue);
	declare_command(writer);
	fields = begin_timed(writer, RECORD_DEVICE_CALL, call->end_ns);
	put_number(&writer->at, track->index);
	put_number(&writer->at, call->label);
	put_number(&writer->at, call->end_ns - call->start_ns);
	put_number(&writer->at, call->queue);
	put_number(&writer->at, call->flags << SIZE_COUNT_BITS | call->size_count);
	for (u32 i = 0; i < call->size_count; i++)
		put_number(&writer->at, call->sizes[i]);
	put_last_number(&writer->at, owner);
	end_record(&writer->at, fields);
	return call->flags & DEVICE_CALL_AWAITS_TIMES ? writer->next_command++ : 0;
}

void writer_add_device_times(struct writer *writer, u64 command, const struct device_times *times)
{
	const u64 *stamps = times->stamps;
	u64 start = stamps[STAMP_START];
	u8 *fields;

	writer_make_room(writer);
	declare_command(writer);
	fields = begin_timed(writer, RECORD_DEVICE_TIMES, start ?: writer->time);
	put_number(&writer->at, writer->next_command - command);
	if (start) {
		put_number(&writer->at, stamps[STAMP_END] - start + 1);
		for (int i = STAMP_QUEUED; i <= STAMP_SUBMIT; i++)
			put_number(&writer->at, stamps[i] ? start - stamps[i] + 1 : 0);
		put_last_number(&writer->at, times->lane);
	}
	end_record(&writer->at, fields);
}
