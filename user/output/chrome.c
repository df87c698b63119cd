// SPDX-License-Identifier: BSD-2-Clause
/* An event is put together from texts that were quoted once, because a trace has millions. */
#include "output/chrome.h"

#include "analysis/schedule.h"
#include "output/json.h"
#include "output/trace.h"
#include "util/containers.h"

#define FLUSH_BYTES (1 << 18)
/* The format has only processes and threads. Other tracks take ids above any that Linux gives. */
#define FIRST_SPARE_ID (1 << 22)
#define SPARE_PID FIRST_SPARE_ID
/* Added to a thread's id, that of the track with its states. */
#define STATES_ID (1 << 29)

struct piece {
	char *text;
	size_t size;
};

struct chrome_track {
	u32 pid;
	struct piece fields; /* that put an event on it */
};

struct chrome_thread {
	u32 key;
	u32 pid;
	bool has_states;
	enum thread_state state;
	u64 since_ns;
	u32 cpu;
};

struct chrome_stream {
	FILE *out;
	char *buffer;				/* an array */
	struct piece *texts[NR_INTERNED_KINDS]; /* by id less 1 */
	struct chrome_track *tracks;		/* by id less 1 */
	struct chrome_thread *threads;		/* a map */
	bool has_events;
	bool has_system;
	u64 last_flow;
};

static inline void put(struct chrome_stream *stream, const char *text, size_t size)
{
	memcpy(arraddnptr(stream->buffer, size), text, size);
}

#define put_literal(stream, text) put(stream, "" text, sizeof(text) - 1)

static inline void put_piece(struct chrome_stream *stream, const struct piece *piece)
{
	put(stream, piece->text, piece->size);
}

static inline void put_number(struct chrome_stream *stream, u64 value, int decimals)
{
	char digits[MAX_DECIMAL_SIZE], *end = digits + sizeof(digits);
	char *first = decimal_before(end, value, decimals);

	put(stream, first, end - first);
}

static void flush(struct chrome_stream *stream)
{
	fwrite(stream->buffer, 1, arrlenu(stream->buffer), stream->out);
	array_clear(stream->buffer);
}

static void begin_event(struct chrome_stream *stream)
{
	if (arrlenu(stream->buffer) >= FLUSH_BYTES)
		flush(stream);
	if (stream->has_events)
		put_literal(stream, ",\n");
	stream->has_events = true;
}

static struct piece piece_of(char *text)
{
	return (struct piece){ text, strlen(text) };
}

static void define_text(void *context, enum interned_kind kind, u32 id, const char *text)
{
	struct chrome_stream *stream = context;

	arrput(stream->texts[kind], piece_of(json_quote(text)));
}

static void put_name(struct chrome_stream *stream, const char *of, u32 pid, u32 tid,
		     const char *name)
{
	char *quoted = json_quote(name);
	char *event = xasprintf(
		"{\"ph\":\"M\",\"name\":\"%s_name\",\"pid\":%u,\"tid\":%u,\"args\":{\"name\":%s}}",
		of, pid, tid, quoted);

	begin_event(stream);
	put(stream, event, strlen(event));
	free(event);
	free(quoted);
}

static u32 system_pid(struct chrome_stream *stream)
{
	if (!stream->has_system)
		put_name(stream, "process", SPARE_PID, SPARE_PID, "System");
	stream->has_system = true;
	return SPARE_PID;
}

static u32 pid_of(struct chrome_stream *stream, const struct trace_track *track)
{
	if (track->kind == TRACK_PROCESS || track->kind == TRACK_THREAD)
		return track->pid;
	return track->parent ? stream->tracks[track->parent - 1].pid : system_pid(stream);
}

static void define_track(void *context, u64 id, const struct trace_track *track)
{
	struct chrome_stream *stream = context;
	u32 pid = pid_of(stream, track);
	u32 tid = track->kind == TRACK_THREAD ? track->tid :
		  track->kind == TRACK_SLICES ? FIRST_SPARE_ID + id :
						pid;
	char *fields = xasprintf(",\"pid\":%u,\"tid\":%u", pid, tid);

	if (track->kind == TRACK_COUNTER) {
		char *name = json_quote(track->name), *unit = json_quote(track->unit ?: "count");

		fields = reconcat(fields, fields, ",\"name\":", name, ",\"args\":{", unit, ":",
				  NULL);
		free(name);
		free(unit);
	} else if (track->name) {
		put_name(stream, track->kind == TRACK_PROCESS ? "process" : "thread", pid, tid,
			 track->name);
	}
	if (track->kind == TRACK_THREAD)
		hmputs(stream->threads,
		       ((struct chrome_thread){ tid, pid, .state = STATE_UNKNOWN }));
	arrput(stream->tracks, ((struct chrome_track){ pid, piece_of(fields) }));
}

static void add_count(void *context, u64 track, u64 time, u64 value)
{
	struct chrome_stream *stream = context;

	begin_event(stream);
	put_literal(stream, "{\"ph\":\"C\",\"ts\":");
	put_number(stream, time, MICROSECOND_DECIMALS);
	put_piece(stream, &stream->tracks[track - 1].fields);
	put_number(stream, value, 0);
	put_literal(stream, "}}");
}

static void put_argument(struct chrome_stream *stream, const struct slice_argument *argument)
{
	bool is_negative = argument->is_signed && (s64)argument->number < 0;

	put_piece(stream, &stream->texts[INTERN_ARGUMENT_NAME][argument->name - 1]);
	put_literal(stream, ":");
	if (argument->text) {
		put_piece(stream, &stream->texts[INTERN_ARGUMENT_VALUE][argument->text - 1]);
		return;
	}
	if (is_negative)
		put_literal(stream, "-");
	put_number(stream, is_negative ? -argument->number : argument->number, 0);
}

static void put_flow(struct chrome_stream *stream, u64 flow)
{
	put_literal(stream, ",\"bind_id\":");
	put_number(stream, flow, 0);
	if (flow == stream->last_flow)
		put_literal(stream, ",\"flow_in\":true");
	else
		put_literal(stream, ",\"flow_out\":true");
	stream->last_flow = flow;
}

static inline void put_times(struct chrome_stream *stream, u64 start_ns, u64 end_ns)
{
	put_literal(stream, ",\"ts\":");
	put_number(stream, start_ns, MICROSECOND_DECIMALS);
	put_literal(stream, ",\"dur\":");
	put_number(stream, end_ns - start_ns, MICROSECOND_DECIMALS);
}

static void add_slice(void *context, const struct slice *slice)
{
	struct chrome_stream *stream = context;

	begin_event(stream);
	put_literal(stream, "{\"ph\":\"X\",\"cat\":");
	put_piece(stream, &stream->texts[INTERN_CATEGORY][slice->category - 1]);
	put_literal(stream, ",\"name\":");
	put_piece(stream, &stream->texts[INTERN_NAME][slice->name - 1]);
	put_piece(stream, &stream->tracks[slice->track - 1].fields);
	put_times(stream, slice->start_ns, slice->end_ns);
	if (slice->flow)
		put_flow(stream, slice->flow);
	put_literal(stream, ",\"args\":{");
	for (u32 i = 0; i < slice->argument_count; i++) {
		if (i)
			put_literal(stream, ",");
		put_argument(stream, &slice->arguments[i]);
	}
	put_literal(stream, "}}");
}

static void put_clock(struct chrome_stream *stream, const struct sched_mark *mark)
{
	u32 pid = system_pid(stream);

	begin_event(stream);
	put_literal(stream, "{\"ph\":\"C\",\"name\":\"Clock of CPU ");
	put_number(stream, mark->cpu, 0);
	put_literal(stream, "\",\"pid\":");
	put_number(stream, pid, 0);
	put_literal(stream, ",\"ts\":");
	put_number(stream, mark->time, MICROSECOND_DECIMALS);
	put_literal(stream, ",\"args\":{\"kHz\":");
	put_number(stream, mark->value, 0);
	put_literal(stream, "}}");
}

/* On a track beside the thread's own, because states and layers do not nest. */
static void put_state(struct chrome_stream *stream, struct chrome_thread *thread,
		      const struct sched_mark *end)
{
	const char *state = thread_state_names[thread->state];

	if (!thread->has_states) {
		char *name = xasprintf("States of %s %u", end->name ?: "thread", end->tid);

		put_name(stream, "thread", thread->pid, STATES_ID + end->tid, name);
		thread->has_states = true;
		free(name);
	}
	begin_event(stream);
	put_literal(stream, "{\"ph\":\"X\",\"cat\":\"thread_state\",\"name\":\"");
	put(stream, state, strlen(state));
	put_literal(stream, "\",\"pid\":");
	put_number(stream, thread->pid, 0);
	put_literal(stream, ",\"tid\":");
	put_number(stream, STATES_ID + end->tid, 0);
	put_times(stream, thread->since_ns, end->time);
	put_literal(stream, ",\"args\":{\"tid\":");
	put_number(stream, end->tid, 0);
	if (thread->state == STATE_RUNNING) {
		put_literal(stream, ",\"cpu\":");
		put_number(stream, thread->cpu, 0);
	}
	put_literal(stream, "}}");
}

static void add_sched(void *context, const struct sched_mark *mark)
{
	struct chrome_stream *stream = context;
	struct chrome_thread *thread = hmgetp_null(stream->threads, mark->tid);

	if (mark->kind == MARK_CLOCK)
		put_clock(stream, mark);
	/* A task outside the recorder's pid namespace has no track. */
	if (mark->kind == MARK_CLOCK || !thread)
		return;
	if (thread->state != STATE_UNKNOWN && mark->time > thread->since_ns)
		put_state(stream, thread, mark);
	thread->state = mark->kind == MARK_SWITCH_IN ? STATE_RUNNING :
			mark->kind == MARK_WAKING    ? STATE_RUNNABLE :
						       mark->value;
	thread->since_ns = mark->time;
	thread->cpu = mark->cpu;
}

s64 chrome_export(struct reader *reader, const struct selection *selection, FILE *out)
{
	static const struct trace_format format = { define_text, define_track, add_count, add_slice,
						    add_sched };
	struct chrome_stream stream = { out };
	s64 result;

	put_literal(&stream, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n");
	result = trace_export(reader, selection, &format, &stream);
	put_literal(&stream, "\n]}\n");
	flush(&stream);

	for (int kind = 0; kind < NR_INTERNED_KINDS; kind++) {
		array_for_each(piece, stream.texts[kind])
			free(piece->text);
		arrfree(stream.texts[kind]);
	}
	array_for_each(track, stream.tracks)
		free(track->fields.text);
	arrfree(stream.tracks);
	hmfree(stream.threads);
	arrfree(stream.buffer);
	return result;
}
