// SPDX-License-Identifier: BSD-2-Clause
#include "output/perfetto.h"

#include "capture/fields.h"
#include "output/perfetto_file.h"
#include "output/trace.h"
#include "perfetto.pb-c.h"

#define SEQUENCE_ID 1
#define SEQUENCE_STATE_CLEARED 1
#define MOULD_COUNT (1 << 16)
/* After the packet's tag, its size of one byte, and the tag of its time. */
#define TIME_OFFSET 3

/*
 * Layers repeat, and packing one takes four times as long as all else. So a packet that protobuf-c
 * has packed is kept, and serves again with another time and track of the same widths. Fields go in
 * the order of their numbers, which puts the time first, and the track last if there is no flow.
 */
struct mould {
	u64 key;
	u8 size;
	u8 bytes[119];
};

struct perfetto_stream {
	struct perfetto_file file;
	struct reader *reader;
	bool has_kernel;
	struct mould moulds[MOULD_COUNT];
};

/* Serialised Trace messages concatenate, so each packet goes out as a trace of its own. */
static size_t pack(struct perfetto_stream *stream, Pf__Packet *packet)
{
	Pf__Trace trace = PF__TRACE__INIT;

	packet->trusted_packet_sequence_id = SEQUENCE_ID;
	trace.n_packet = 1;
	trace.packet = &packet;
	return pf__trace__pack(&trace, stream->file.at);
}

static void put_packet(struct perfetto_stream *stream, Pf__Packet *packet)
{
	perfetto_file_advance(&stream->file, pack(stream, packet));
}

static void define_text(void *stream, enum interned_kind kind, u32 id, const char *text)
{
	Pf__InternedString string = PF__INTERNED_STRING__INIT, *strings = &string;
	Pf__InternedData data = PF__INTERNED_DATA__INIT;
	Pf__Packet packet = PF__PACKET__INIT;

	string.iid = id;
	string.text = (char *)text;
	data.event_categories = data.event_names = &strings;
	data.debug_annotation_names = data.debug_annotation_string_values = &strings;
	data.n_event_categories = kind == INTERN_CATEGORY;
	data.n_event_names = kind == INTERN_NAME;
	data.n_debug_annotation_names = kind == INTERN_ARGUMENT_NAME;
	data.n_debug_annotation_string_values = kind == INTERN_ARGUMENT_VALUE;
	packet.interned_data = &data;
	put_packet(stream, &packet);
}

static void define_track(void *stream, u64 id, const struct trace_track *track)
{
	Pf__TrackDescriptor descriptor = PF__TRACK_DESCRIPTOR__INIT;
	Pf__Process process = PF__PROCESS__INIT;
	Pf__Counter counter = PF__COUNTER__INIT;
	Pf__Thread thread = PF__THREAD__INIT;
	Pf__Packet packet = PF__PACKET__INIT;

	descriptor.uuid = id;
	if (track->kind == TRACK_PROCESS) {
		process.pid = (s32)track->pid;
		process.process_name = (char *)track->name;
		descriptor.process = &process;
	} else if (track->kind == TRACK_THREAD) {
		thread.pid = (s32)track->pid;
		thread.tid = (s32)track->tid;
		thread.thread_name = (char *)track->name;
		descriptor.thread = &thread;
	} else {
		counter.unit_name = (char *)track->unit;
		descriptor.name = (char *)track->name;
		descriptor.has_parent_uuid = track->parent != 0;
		descriptor.parent_uuid = track->parent;
		descriptor.counter = track->kind == TRACK_COUNTER ? &counter : NULL;
	}
	packet.track_descriptor = &descriptor;
	put_packet(stream, &packet);
}

static size_t pack_event(struct perfetto_stream *stream, Pf__TrackEvent *event,
			 Pf__TrackEvent__Type type, u64 track, u64 time)
{
	Pf__Packet packet = PF__PACKET__INIT;

	event->type = type;
	event->track_uuid = track;
	packet.has_timestamp = true;
	packet.timestamp = time;
	packet.track_event = event;
	return pack(stream, &packet);
}

static void add_count(void *context, u64 track, u64 time, u64 value)
{
	struct perfetto_stream *stream = context;
	Pf__TrackEvent event = PF__TRACK_EVENT__INIT;

	event.has_counter_value = true;
	event.counter_value = (s64)value;
	perfetto_file_advance(
		&stream->file,
		pack_event(stream, &event, PF__TRACK_EVENT__TYPE__COUNTER, track, time));
}

static size_t pack_begin(struct perfetto_stream *stream, const struct slice *slice)
{
	Pf__Annotation annotations[SLICE_MAX_ARGUMENTS], *pointers[SLICE_MAX_ARGUMENTS];
	Pf__TrackEvent begin = PF__TRACK_EVENT__INIT;
	u64 category = slice->category;

	for (u32 i = 0; i < slice->argument_count; i++) {
		const struct slice_argument *argument = &slice->arguments[i];

		annotations[i] = (Pf__Annotation)PF__ANNOTATION__INIT;
		annotations[i].name_iid = argument->name;
		annotations[i].has_string_value_iid = argument->text != 0;
		annotations[i].string_value_iid = argument->text;
		annotations[i].has_int_value = argument->is_signed;
		annotations[i].int_value = (s64)argument->number;
		annotations[i].has_uint_value = !argument->text && !argument->is_signed;
		annotations[i].uint_value = argument->number;
		pointers[i] = &annotations[i];
	}
	begin.n_flow_ids = slice->flow != 0;
	begin.flow_ids = (u64 *)&slice->flow;
	begin.n_category_iids = 1;
	begin.category_iids = &category;
	begin.has_name_iid = true;
	begin.name_iid = slice->name;
	begin.n_debug_annotations = slice->argument_count;
	begin.debug_annotations = pointers;
	return pack_event(stream, &begin, PF__TRACK_EVENT__TYPE__SLICE_BEGIN, slice->track,
			  slice->start_ns);
}

static size_t pack_end(struct perfetto_stream *stream, const struct slice *slice)
{
	Pf__TrackEvent end = PF__TRACK_EVENT__INIT;

	return pack_event(stream, &end, PF__TRACK_EVENT__TYPE__SLICE_END, slice->track,
			  slice->end_ns);
}

static inline u32 width_of(u64 number)
{
	return (63 - __builtin_clzll(number | 1)) / 7 + 1;
}

/* @content is a hash of what the packet holds, apart from its time and track. */
static inline void put_moulded(struct perfetto_stream *stream, const struct slice *slice, u64 time,
			       u64 content, typeof(pack_end) *pack_anew)
{
	u32 track_width = width_of(slice->track);
	u64 key = content + (width_of(time) << 4 | track_width);
	struct mould *mould = &stream->moulds[key % MOULD_COUNT];
	u8 *packet = stream->file.at;
	size_t size = mould->size;

	if (mould->key == key) {
		memcpy(packet, mould->bytes, sizeof(mould->bytes));
		encode_varint(packet + TIME_OFFSET, time);
		encode_varint(packet + size - track_width, slice->track);
	} else {
		size = pack_anew(stream, slice);
		if (size <= sizeof(mould->bytes)) {
			*mould = (struct mould){ key, size };
			memcpy(mould->bytes, packet, size);
		}
	}
	perfetto_file_advance(&stream->file, size);
}

static u64 hash_slice(const struct slice *slice)
{
	u64 words[1 + 2 * SLICE_MAX_ARGUMENTS], *word = words;

	*word++ = (u64)slice->category << 32 | slice->name;
	for (u32 i = 0; i < slice->argument_count; i++) {
		const struct slice_argument *argument = &slice->arguments[i];

		*word++ = (u64)argument->text << 32 | argument->name << 1 | argument->is_signed;
		*word++ = argument->number;
	}
	return XXH3_64bits(words, (word - words) * sizeof(*word));
}

static void add_slice(void *context, const struct slice *slice)
{
	struct perfetto_stream *stream = context;

	if (slice->flow)
		perfetto_file_advance(&stream->file, pack_begin(stream, slice));
	else
		put_moulded(stream, slice, slice->start_ns, hash_slice(slice), pack_begin);
	put_moulded(stream, slice, slice->end_ns, 0, pack_end);
}

static void put_kernel_packet(struct perfetto_stream *stream, Pf__FtraceBundle *events,
			      Pf__SystemInfo *info)
{
	Pf__KernelPacket packet = PF__KERNEL_PACKET__INIT;
	Pf__KernelTrace trace = PF__KERNEL_TRACE__INIT;

	packet.ftrace_events = events;
	packet.system_info = info;
	trace.packet = &packet;
	perfetto_file_advance(&stream->file, pf__kernel_trace__pack(&trace, stream->file.at));
}

/* Perfetto reads the bits of a state by the kernel's version. Those used here date from 4.14. */
static void put_kernel_version(struct perfetto_stream *stream)
{
	Pf__SystemInfo info = PF__SYSTEM_INFO__INIT;
	Pf__Utsname name = PF__UTSNAME__INIT;

	name.sysname = "Linux";
	name.release = reader_facts(stream->reader)->kernel ?: "4.14";
	array_for_each(each, reader_facts(stream->reader)->infos) {
		if (strcmp(each->key, "architecture") == 0)
			name.machine = each->value;
	}
	info.utsname = &name;
	put_kernel_packet(stream, NULL, &info);
	stream->has_kernel = true;
}

static void add_sched(void *context, const struct sched_mark *mark)
{
	/* Perfetto has no unknown state. It leaves blank that of an idle kernel thread. */
	static const int task_states[] = {
		[STATE_SLEEPING] = 0x1, [STATE_BLOCKED] = 0x2, [STATE_UNKNOWN] = 0x80
	};
	Pf__CpuFrequency frequency = PF__CPU_FREQUENCY__INIT;
	Pf__FtraceBundle bundle = PF__FTRACE_BUNDLE__INIT;
	Pf__SchedSwitch change = PF__SCHED_SWITCH__INIT;
	Pf__SchedWaking waking = PF__SCHED_WAKING__INIT;
	Pf__FtraceEvent event = PF__FTRACE_EVENT__INIT;
	struct perfetto_stream *stream = context;

	if (!stream->has_kernel)
		put_kernel_version(stream);
	if (mark->kind == MARK_SWITCH_IN) {
		change.next_pid = (s32)mark->tid;
		change.next_comm = (char *)mark->name;
		event.sched_switch = &change;
	} else if (mark->kind == MARK_SWITCH_OUT) {
		event.pid = mark->tid;
		change.prev_pid = (s32)mark->tid;
		change.prev_comm = (char *)mark->name;
		change.prev_state = task_states[mark->value];
		event.sched_switch = &change;
	} else if (mark->kind == MARK_WAKING) {
		event.pid = mark->value;
		waking.pid = (s32)mark->tid;
		waking.comm = (char *)mark->name;
		waking.target_cpu = (s32)mark->cpu;
		event.sched_waking = &waking;
	} else {
		frequency.khz = mark->value;
		frequency.cpu_id = mark->cpu;
		event.cpu_frequency = &frequency;
	}
	event.timestamp = mark->time;
	bundle.cpu = mark->cpu;
	bundle.event = &event;
	/* Otherwise it drops all that comes before the last CPU's first event. */
	bundle.last_read_event_timestamp = 1;
	put_kernel_packet(stream, &bundle, NULL);
}

s64 perfetto_export(struct reader *reader, const struct selection *selection, FILE *out)
{
	static const struct trace_format format = { define_text, define_track, add_count, add_slice,
						    add_sched };
	struct perfetto_stream *stream = xcalloc(1, sizeof(*stream));
	Pf__Packet packet = PF__PACKET__INIT;
	s64 result;

	perfetto_file_open(&stream->file, out);
	stream->reader = reader;
	packet.has_sequence_flags = true;
	packet.sequence_flags = SEQUENCE_STATE_CLEARED;
	put_packet(stream, &packet);
	result = trace_export(reader, selection, &format, stream);
	perfetto_file_close(&stream->file);
	free(stream);
	return result;
}
