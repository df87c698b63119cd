/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the whole chunks of a capture, and steps over whatever lies between them. */
#ifndef INFTRACE_CAPTURE_CHUNKS_H
#define INFTRACE_CAPTURE_CHUNKS_H

#include "capture/pages.h"

/* A position in a capture. Zero all but @fd to start at the beginning. */
struct chunk_cursor {
	int fd;
	struct pages *pages; /* of a bounded capture: offsets are then in their stream */
	off_t first;	     /* where reading starts; not 0 once some has rotated away */
	off_t next;	     /* where the next chunk should start */
	u64 skipped_bytes;   /* passed over before the current chunk, or before the end */
	bool started;
	struct chunk_header header;
	u8 payload[CAPTURE_MAX_PAYLOAD];
};

/*
 * 1 with the next whole chunk, or 0 at the end. -EPROTONOSUPPORT at one of a later version, whose
 * number is then in the header.
 */
int chunk_cursor_next(struct chunk_cursor *cursor);

/* How many bytes there are to read, from the first chunk on. */
off_t chunk_cursor_size(const struct chunk_cursor *cursor);

/* Whichever of these comes first. */
struct seek_goal {
	u64 id; /* the beginning of this inference */
	u64 time;
	off_t bytes; /* from the first chunk */
};

/*
 * Moves a cursor that has read a chunk to the last seek point before @goal. Returns the id of the
 * next inference to begin there, or 0.
 */
u64 chunk_cursor_seek(struct chunk_cursor *cursor, const struct seek_goal *goal);

#endif
