/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A bounded capture is a pool of pages that are written in place. They carry one stream of chunks,
 * whose oldest page is taken when there is no other, and the two latest snapshots of statistics.
 */
#ifndef INFTRACE_CAPTURE_PAGES_H
#define INFTRACE_CAPTURE_PAGES_H

#include "capture/format.h"
#include "capture/spool.h"

#define MIN_BOUNDED_BYTES (1 << 20)
#define MIN_PAGE_BYTES (1 << 13)

struct pages_setup {
	u64 start_ns;
	u64 max_bytes;
	u64 slower_than_ns;
	struct spool *spool; /* of the file, for a writer; may be NULL */
};

/* A chunk of its own. Little-endian in the file. */
struct page_header {
	struct chunk_header chunk;
	struct page_fields {
		u64 page_bytes;
		u64 stream; /* 0 for the chunks; snapshots count from 1 */
		u64 number; /* in its stream, from 0 */
		u64 used;   /* bytes after this header */
		u64 oldest; /* the number of the first page of chunks that had not been taken */
		u64 max_bytes;
		u64 slower_than_ns;
	} fields;
};

static inline struct page_fields page_fields_swap(struct page_fields fields)
{
	return (struct page_fields){ htole64(fields.page_bytes),    htole64(fields.stream),
				     htole64(fields.number),	    htole64(fields.used),
				     htole64(fields.oldest),	    htole64(fields.max_bytes),
				     htole64(fields.slower_than_ns) };
}

/* A snapshot's bytes follow this. Little-endian too. */
struct snapshot_header {
	u64 size;
	u64 checksum;
};

static inline u64 max_snapshot_bytes(u64 max_bytes)
{
	return max_bytes / 4;
}

struct page_writer;

/* @fd stays the caller's. */
struct page_writer *page_writer_new(int fd, const struct pages_setup *setup);
void page_writer_free(struct page_writer *pages);
/* Gives it the next sequence number and its checksum. */
int page_writer_add_chunk(struct page_writer *pages, struct chunk_header header, const u8 *payload);
/* Replaces the older of the two with an array, of max_snapshot_bytes() at most. */
int page_writer_add_snapshot(struct page_writer *pages, const u8 *bytes);

/* The pages as they were when it was opened. */
struct pages;

/* NULL if the file has none. */
struct pages *pages_open(int fd);
void pages_free(struct pages *pages);
const struct pages_setup *pages_setup(const struct pages *pages);
/* As pread(), in the stream of chunks. A page that is damaged or has been taken reads as zeros. */
ssize_t pages_read(struct pages *pages, void *buffer, size_t size, off_t offset);
/* The latest that is whole, as an array; NULL if there is none. */
u8 *pages_read_snapshot(struct pages *pages);
/* These two take NULL. The first is where what is left of the stream starts. */
off_t pages_first_offset(const struct pages *pages);
off_t pages_end_offset(const struct pages *pages);
/* True if the recorder has taken a page since the file was opened. */
bool pages_were_overtaken(const struct pages *pages);

#endif
