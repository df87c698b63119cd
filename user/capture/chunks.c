// SPDX-License-Identifier: BSD-2-Clause
#include "capture/chunks.h"

#include <sys/stat.h>
#include <unistd.h>

#define SEARCH_WINDOW 16384
#define NEAR_BYTES (1 << 18)

static ssize_t read_at(const struct chunk_cursor *cursor, void *buffer, size_t size, off_t offset)
{
	ssize_t got = cursor->pages ? pages_read(cursor->pages, buffer, size, offset) :
				      pread(cursor->fd, buffer, size, offset);

	return got < 0 ? -errno : got;
}

/* 1 if a plausible header of this capture is at @offset. */
static int read_header(const struct chunk_cursor *cursor, off_t offset, struct chunk_header *header)
{
	ssize_t got = read_at(cursor, header, sizeof(*header), offset);

	if (got != sizeof(*header))
		return (int)MIN(got, 0);
	*header = chunk_header_swap(*header);
	/* The id keeps a name that is spelled like a chunk from passing as one. */
	return memcmp(header->magic, CAPTURE_MAGIC, CAPTURE_MAGIC_SIZE) == 0 &&
	       header->size <= CAPTURE_MAX_PAYLOAD && header->begin_ns <= header->end_ns &&
	       (!cursor->started || header->capture_id == cursor->header.capture_id);
}

/* 1 if a whole chunk is at @offset. Overwrites the payload either way. */
static int read_chunk(struct chunk_cursor *cursor, off_t offset, struct chunk_header *header)
{
	int found = read_header(cursor, offset, header);
	ssize_t got;

	if (found <= 0)
		return found;
	got = read_at(cursor, cursor->payload, header->size, offset + (off_t)sizeof(*header));
	if (got != header->size)
		return (int)MIN(got, 0);
	return chunk_checksum(header, cursor->payload) == header->checksum;
}

/* Moves to the next magic after the current offset and returns 1, or to the end and returns 0. */
static int find_magic(struct chunk_cursor *cursor)
{
	char window[SEARCH_WINDOW];

	for (;;) {
		ssize_t got = read_at(cursor, window, sizeof(window), cursor->next);
		const char *magic;

		if (got <= CAPTURE_MAGIC_SIZE) {
			cursor->next += MAX(got, 0);
			return (int)MIN(got, 0);
		}
		magic = memmem(window + 1, got - 1, CAPTURE_MAGIC, CAPTURE_MAGIC_SIZE);
		if (magic) {
			cursor->next += magic - window;
			return 1;
		}
		cursor->next += got - CAPTURE_MAGIC_SIZE;
	}
}

int chunk_cursor_next(struct chunk_cursor *cursor)
{
	off_t start = cursor->next;
	struct chunk_header header;
	int found;

	while ((found = read_chunk(cursor, cursor->next, &header)) == 0) {
		found = find_magic(cursor);
		if (found <= 0)
			break;
	}
	cursor->skipped_bytes = cursor->next - start;
	if (found <= 0)
		return found;
	cursor->started = true;
	cursor->header = header;
	cursor->next += (off_t)sizeof(header) + header.size;
	return header.version > CAPTURE_PAGED_VERSION ? -EPROTONOSUPPORT : 1;
}

off_t chunk_cursor_size(const struct chunk_cursor *cursor)
{
	struct stat status = {};

	if (cursor->pages)
		return pages_end_offset(cursor->pages) - cursor->first;
	fstat(cursor->fd, &status);
	return status.st_size;
}

/* Where the first whole chunk from @offset on starts, or @limit if none starts before that. */
static off_t find_chunk(struct chunk_cursor *cursor, off_t offset, off_t limit,
			struct chunk_header *header)
{
	for (cursor->next = offset; cursor->next < limit;) {
		if (read_chunk(cursor, cursor->next, header) > 0)
			return cursor->next;
		if (find_magic(cursor) <= 0)
			break;
	}
	return limit;
}

static bool lies_before(const struct chunk_header *header, const struct seek_goal *goal)
{
	return header->next_inference <= goal->id && header->begin_ns < goal->time;
}

/* The last that starts from @from up to @limit and lies before the goal, or -1. */
static off_t last_seek_point(struct chunk_cursor *cursor, off_t from, off_t limit,
			     const struct seek_goal *goal)
{
	struct chunk_header header;
	off_t found = -1, at = find_chunk(cursor, from, limit, &header);

	/* Only headers are read. A wrong one ends the walk early, which costs time and no data. */
	for (; at < limit && read_header(cursor, at, &header) > 0 && lies_before(&header, goal);
	     at += (off_t)sizeof(header) + header.size) {
		if (header.flags & CHUNK_SEEK_POINT)
			found = at;
	}
	return found;
}

u64 chunk_cursor_seek(struct chunk_cursor *cursor, const struct seek_goal *goal)
{
	off_t low = cursor->first, found = -1;
	off_t high = cursor->first + MIN(goal->bytes, chunk_cursor_size(cursor));
	struct chunk_header header;

	/* Ids and times rise through a capture, so bisection needs no index. */
	for (off_t floor = goal->id == UINT64_MAX && goal->time == UINT64_MAX ? high : low;
	     high - floor > NEAR_BYTES;) {
		off_t middle = floor + (high - floor) / 2;
		off_t at = find_chunk(cursor, middle, high, &header);

		if (at < high && lies_before(&header, goal))
			floor = at;
		else
			high = middle;
	}
	/* A segment is as long as its definitions make it. */
	for (off_t reach = NEAR_BYTES; found < 0 && high > low; high -= reach, reach *= 2)
		found = last_seek_point(cursor, MAX(low, high - reach), high, goal);
	cursor->next = MAX(found, low);
	return read_header(cursor, cursor->next, &header) > 0 ? header.next_inference : 0;
}
