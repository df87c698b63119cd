/* SPDX-License-Identifier: BSD-2-Clause */
/* Decodes a capture, a chunk at a time. All text that it hands out is valid UTF-8. */
#ifndef INFTRACE_CAPTURE_READER_H
#define INFTRACE_CAPTURE_READER_H

#include "capture/event_format.h"
#include "capture/format.h"

struct reader;

/* What a bounded capture leaves out on purpose. Zeroed for any other. */
struct kept_detail {
	u64 max_bytes;
	u64 slower_than_ns;  /* it has detail only around those; 0 if it has all */
	u64 inferences;	     /* that began, if it has statistics */
	u64 unended;	     /* of those, how many were not seen to end... */
	u64 unended_id;	     /* ...and the latest */
	u32 lacks;	     /* enum statistics_lack */
	bool has_statistics; /* of every inference, apart from the detail */
	u64 rotated_ns;	     /* from the start of the run to the first detail */
	u64 rotated_inferences;
};

/* What is known of the capture as a whole, from the chunks read so far. */
struct capture_facts {
	const char *path;
	char *target; /* the command line, or what was attached to */
	char *host;
	char *kernel;
	struct info *infos; /* an array of what else it says of the machine */
	char **notes;
	struct counter *counters;
	u64 profiled_ns;
	u64 until_ns; /* the end of the latest chunk */
	u64 lost_events;
	u64 damaged_chunks;
	bool truncated; /* its end is missing */
	struct kept_detail kept;
};

/* A track, model or timed record. Only the members of its type are set. */
struct record {
	enum record_type type;
	u32 track; /* counts this chunk's RECORD_TRACKs from 0 */
	u64 time;
	const struct label *label;
	const struct label *shapes; /* of a layer; may be NULL */
	u64 tokens;
	u32 flags;    /* enum call_flags, or enum layer_end */
	u64 duration; /* of a layer, which ends at @time */
	u64 id;	      /* of the inference that begins, or that owns a layer from another track */
	struct counts counts;
	struct kernel_event event; /* its data lasts until the next chunk */
	struct system_event system;
	struct fields incident; /* for incident_get(), until the next chunk */
	u64 command;
	struct host_call call;
	struct device_times times;
	struct track_id track_id;
	struct open_call inference;
	struct open_call driver;
};

/* Each says why when it returns NULL. */
struct reader *reader_open(const char *path);
struct reader *reader_open_fd(int fd, const char *path);
/* A second, independent position in the same file. */
struct reader *reader_clone(const struct reader *reader);
/* Reads the chunks that reader_feed() gives it, one for each reader_next_chunk(). */
struct reader *reader_new_live(void);
void reader_feed(struct reader *reader, const struct chunk_header *header, const u8 *payload);
void reader_free(struct reader *reader);

void reader_rewind(struct reader *reader);
/* Goes to a seek point before inference @id began, and before @time. */
void reader_seek(struct reader *reader, u64 id, u64 time);
/* Goes to the last seek point in the first @bytes, and returns the id of the next inference. */
u64 reader_seek_bytes(struct reader *reader, u64 bytes);
/* In bytes, from the first chunk. */
u64 reader_position(const struct reader *reader);
u64 reader_size(const struct reader *reader);

/* 1 with the next chunk, or 0 at the end. @after_gap: the one before it was not read. */
int reader_next_chunk(struct reader *reader, bool *after_gap);
/* False at the end of the chunk. @malformed: the rest of the chunk had to be dropped. */
bool reader_next_record(struct reader *reader, struct record *record, bool *malformed);

/* True if the latest gap, or the end, was left on purpose. */
bool reader_gap_is_meant(const struct reader *reader);

enum gap_side {
	BEFORE_GAP,
	AFTER_GAP,
};

/*
 * True if it was, and a call from @start_ns on that was
 * open on that side of it is not one that the capture was meant to keep.
 */
bool reader_leaves_out(const struct reader *reader, u64 start_ns, enum gap_side side);
/* The summary that a flight recorder stored, if the facts say that there is one. */
struct fields reader_statistics(const struct reader *reader);
/* Takes in the fields that follow a label's id, unless it has the label. NULL if @id is 0. */
const struct label *reader_take_label(struct reader *reader, u32 id, struct fields *fields);

/* Never NULL: a label whose definition is gone has no texts. Valid until reader_free(). */
const struct label *reader_label(struct reader *reader, u32 id);
/* NULL if unknown. A process has the name of the thread with its id. */
const char *reader_thread_name(struct reader *reader, u32 tid);
const struct capture_facts *reader_facts(const struct reader *reader);

#endif
