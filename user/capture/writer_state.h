/* SPDX-License-Identifier: BSD-2-Clause */
/* What the writer's files share. */
#ifndef INFTRACE_CAPTURE_WRITER_STATE_H
#define INFTRACE_CAPTURE_WRITER_STATE_H

#include "capture/fields.h"
#include "capture/writer.h"

/* Counts from 1, so that 0 means "never written". */
typedef u32 segment_t;

struct label_entry {
	struct label label;
	segment_t segment;
	u32 copies;
};

struct thread_entry {
	u32 key;
	char *name;
	segment_t segment;
	bool was_gone;
};

struct writer {
	int fd;
	struct spool *spool; /* in place of @fd */
	u64 spooled;
	struct writer_output output; /* zeroed if it writes to @fd */
	int error;
	struct chunk_header header; /* of the chunk being filled */
	u64 time;		    /* what the next timed record is relative to */
	u64 next_inference;
	u64 next_command;
	bool command_declared; /* in this chunk */
	u32 track_count;
	u64 lost;

	segment_t segment; /* the chunks from one seek point to the next */
	size_t segment_bytes;
	size_t definition_bytes;

	struct label_entry *labels; /* by id less 1 */
	struct {
		u64 key; /* a hash of what it says */
		u32 value;
	} * shared_labels;
	struct thread_entry *threads;
	size_t threads_at_sweep;
	u8 *facts; /* an array of the records that each segment starts with */
	char **notes;
	u32 counter_count;
	struct counts counts;

	u8 *at;
	struct {
		struct chunk_header header;
		u8 payload[CAPTURE_MAX_PAYLOAD];
	} chunk;
};

/* Each makes room for one event or definition. The second never starts a segment. */
void writer_make_room(struct writer *writer);
void writer_make_room_in_segment(struct writer *writer);

/* Each writes it unless the segment has it already. */
void writer_define_label(struct writer *writer, u32 id);
void writer_define_thread(struct writer *writer, u32 tid);
void writer_repeat_facts(struct writer *writer);
/* A second copy of each name, so that no one damaged chunk takes it from the others. */
void writer_repeat_labels(struct writer *writer);
void writer_release_definitions(struct writer *writer);

#endif
