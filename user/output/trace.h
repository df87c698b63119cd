/* SPDX-License-Identifier: BSD-2-Clause */
/* Lays inferences out as tracks and slices, for a format to write. */
#ifndef INFTRACE_TRACE_H
#define INFTRACE_TRACE_H

#include "analysis/select.h"

#define SLICE_MAX_ARGUMENTS 64

/* Each kind of text has its own ids. */
enum interned_kind {
	INTERN_CATEGORY,
	INTERN_NAME,
	INTERN_ARGUMENT_NAME,
	INTERN_ARGUMENT_VALUE,
	NR_INTERNED_KINDS,
};

struct slice_argument {
	u32 name;
	u32 text; /* 0 if the value is @number */
	u64 number;
	bool is_signed;
};

/* Texts and tracks are ids. */
struct slice {
	u64 track;
	u64 start_ns;
	u64 end_ns;
	u64 flow; /* an arrow joins it to the next slice, which has the same; 0 for none */
	u32 category;
	u32 name;
	u32 argument_count;
	struct slice_argument arguments[SLICE_MAX_ARGUMENTS];
};

enum track_kind {
	TRACK_PROCESS,
	TRACK_THREAD,
	TRACK_SLICES,
	TRACK_COUNTER,
};

struct trace_track {
	enum track_kind kind;
	const char *name; /* NULL for a process or a thread that has none */
	u32 pid;	  /* of a process or a thread */
	u32 tid;
	u64 parent;	  /* of the other kinds: a process's track, or 0 */
	const char *unit; /* of a counter; may be NULL */
};

enum sched_mark_kind {
	MARK_SWITCH_IN,
	MARK_SWITCH_OUT, /* into the enum thread_state in its value */
	MARK_WAKING,	 /* by the thread in its value, or 0 */
	MARK_CLOCK,	 /* in kHz; it has no thread */
};

struct sched_mark {
	enum sched_mark_kind kind;
	u64 time;
	u32 cpu;
	u32 tid;
	const char *name; /* may be NULL */
	u32 value;
};

/*
 * Ids count from 1, and each is defined before its first use. Slices on one track nest. They come
 * in any order, because viewers sort by time, but at equal times the outer one is first.
 */
struct trace_format {
	void (*define_text)(void *stream, enum interned_kind kind, u32 id, const char *text);
	void (*define_track)(void *stream, u64 id, const struct trace_track *track);
	void (*add_count)(void *stream, u64 track, u64 time, u64 value);
	void (*add_slice)(void *stream, const struct slice *slice);
	void (*add_sched)(void *stream, const struct sched_mark *mark);
};

/* Returns how many inferences were written, or a negative errno. */
s64 trace_export(struct reader *reader, const struct selection *selection,
		 const struct trace_format *format, void *stream);

#endif
