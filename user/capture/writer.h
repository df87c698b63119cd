/* SPDX-License-Identifier: BSD-2-Clause */
/* Appends records to a capture. The first write error sticks, and nothing is written after it. */
#ifndef INFTRACE_CAPTURE_WRITER_H
#define INFTRACE_CAPTURE_WRITER_H

#include "capture/event_format.h"
#include "capture/format.h"
#include "capture/incident.h"
#include "capture/spool.h"

struct writer;

/* The caller zeroes this and sets @id while nothing is open on it. The writer keeps the rest. */
struct writer_track {
	struct track_id id;
	struct open_call driver;
	struct open_call inference;
	u32 declared_in; /* the chunk's sequence number plus 1 */
	u32 index;
};

struct layer_run {
	u32 label;
	u64 start_ns;
	u64 end_ns;
	enum layer_end end;
	u64 owner;  /* the id of its inference if that is open on another track, and otherwise 0 */
	u32 shapes; /* a label, or 0 */
};

/* Where chunks go, other than to the end of a file. */
struct writer_output {
	/* Returns 0 or a negative errno. The header is in the host's order, and has no checksum. */
	int (*take)(void *context, const struct chunk_header *header, const u8 *payload);
	void *context;
	/* A segment is the chunks from one seek point to the next. Each flush ends one too. */
	bool has_short_segments;
	size_t max_segment_bytes; /* roughly; 0 for no limit */
};

struct writer *writer_new_stream(const struct writer_output *output, u64 start_ns);
/* @fd stays the caller's. */
struct writer *writer_new(int fd, u64 start_ns);
/* So does @spool, which may find an error after writer_finish(). */
struct writer *writer_new_spooled(struct spool *spool, u64 start_ns);
void writer_free(struct writer *writer);

void writer_add_info(struct writer *writer, const char *key, const char *value);
/* A sentence for the top of the report, on what the capture may lack. */
void writer_add_note(struct writer *writer, const char *note);
/*
 * Copies @label and returns its id, or 0 past CAPTURE_MAX_LABEL, which is an error. A stream that
 * has very many returns that of an earlier one that says the same.
 */
u32 writer_add_label(struct writer *writer, const struct label *label);
void writer_name_thread(struct writer *writer, u32 tid, const char *name);
/* NULL if the thread has no name yet. */
const char *writer_thread_name(struct writer *writer, u32 tid);
/* Once there are many, forgets the threads for which @is_gone holds at two calls in a row. */
void writer_sweep_threads(struct writer *writer, bool (*is_gone)(u32 tid));
/*
 * The records of the infos, notes, counters and formats so far, as an array that stays the
 * writer's.
 */
const u8 *writer_facts(const struct writer *writer);
/* Counters are numbered in the order they are added. */
void writer_add_counter(struct writer *writer, const struct counter *counter);
/* The next inference or layer to end has these counts. */
struct counts *writer_next_counts(struct writer *writer);
void writer_add_format(struct writer *writer, const struct event_format *format);
void writer_add_kernel_event(struct writer *writer, const struct kernel_event *event);
void writer_add_system_event(struct writer *writer, const struct system_event *event);
void writer_add_incident(struct writer *writer, const struct incident *incident);
void writer_set_lost(struct writer *writer, u64 total);

void writer_begin_driver(struct writer *writer, struct writer_track *track, u64 time, u32 label);
void writer_end_driver(struct writer *writer, struct writer_track *track, u64 time, u32 flags);
void writer_begin_inference(struct writer *writer, struct writer_track *track, u64 time, u32 label);
/* Moves the open inference to another model. */
void writer_set_model(struct writer *writer, struct writer_track *track, u32 label);
/* How many the open inference takes in. */
void writer_set_tokens(struct writer *writer, struct writer_track *track, u64 tokens);
/* How long tracing has taken from the open inference. */
void writer_set_tracing(struct writer *writer, struct writer_track *track, u64 ns);
void writer_end_inference(struct writer *writer, struct writer_track *track, u64 time, u32 flags);
void writer_add_layer(struct writer *writer, struct writer_track *track,
		      const struct layer_run *run);

/* Returns the id of its command, if it awaits times. */
u64 writer_add_device_call(struct writer *writer, struct writer_track *track,
			   const struct host_call *call, u64 owner);
void writer_add_device_times(struct writer *writer, u64 command, const struct device_times *times);

/* Writes out what is buffered, as the record of everything up to @time. */
int writer_flush(struct writer *writer, u64 time);
/* As writer_flush(), and marks the capture whole. */
int writer_finish(struct writer *writer, u64 time);

#endif
