// SPDX-License-Identifier: BSD-2-Clause
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/fields.h"
#include "capture/pages.h"

/* A recorder may be rewriting what is being read. */
#define ATTEMPTS 3
#define MAX_MISSING_BYTES (4 << 20)

struct page_key {
	u64 stream;
	u64 number;
};

struct page {
	struct page_key key;
	off_t start;
	u64 used;
};

struct pages {
	int fd;
	u32 capture_id;
	u64 page_bytes;
	struct pages_setup setup;
	struct page *map;
	u64 oldest;
	u64 file_bytes;
	u64 stream_bytes;
	u64 latest_snapshot;
	bool overtaken;
};

static bool read_header(int fd, off_t start, struct page_header *header)
{
	for (int i = 0; i < ATTEMPTS; i++) {
		if (pread(fd, header, sizeof(*header), start) != sizeof(*header))
			return false;
		header->chunk = chunk_header_swap(header->chunk);
		if (header->chunk.version != CAPTURE_PAGED_VERSION ||
		    header->chunk.size != sizeof(header->fields))
			return false;
		if (chunk_checksum(&header->chunk, &header->fields) != header->chunk.checksum)
			continue;
		header->fields = page_fields_swap(header->fields);
		return header->fields.page_bytes >= MIN_PAGE_BYTES &&
		       header->fields.page_bytes <= INT64_MAX / 2 &&
		       header->fields.used <= header->fields.page_bytes - sizeof(*header) &&
		       header->fields.number < INT64_MAX / header->fields.page_bytes - 1;
	}
	return false;
}

static bool read_own_header(const struct pages *pages, off_t start, struct page_header *header)
{
	return read_header(pages->fd, start, header) &&
	       header->chunk.capture_id == pages->capture_id &&
	       header->fields.page_bytes == pages->page_bytes;
}

static u64 capacity(const struct pages *pages)
{
	return pages->page_bytes - sizeof(struct page_header);
}

/* Finds the pages of snapshots, and of the chunks too if asked. */
static void scan(struct pages *pages, bool with_chunks)
{
	struct page_header header;
	const struct page_fields *fields = &header.fields;
	struct stat status = {};

	fstat(pages->fd, &status);
	/* On a cold cache, the disk can then fetch thousands of headers at once. */
	for (off_t start = 0; !pages->map && start < status.st_size;
	     start += (off_t)pages->page_bytes)
		posix_fadvise(pages->fd, start, sizeof(header), POSIX_FADV_WILLNEED);
	pages->file_bytes = status.st_size;
	for (off_t start = 0; start < status.st_size; start += (off_t)pages->page_bytes) {
		if (!read_own_header(pages, start, &header) || (!fields->stream && !with_chunks))
			continue;
		header.fields.used = MIN(fields->used, pages->file_bytes + MAX_MISSING_BYTES);
		hmputs(pages->map,
		       ((struct page){ { fields->stream, fields->number }, start, fields->used }));
		pages->latest_snapshot = MAX(pages->latest_snapshot, fields->stream);
		if (with_chunks)
			pages->oldest = MAX(pages->oldest, fields->oldest);
		if (!fields->stream)
			pages->stream_bytes = MAX(pages->stream_bytes,
						  fields->number * capacity(pages) + fields->used);
	}
}

/* Pages that the recorder wrote behind the scan are missing from it, and they are no damage. */
static void end_before_late_pages(struct pages *pages)
{
	u64 end = pages->stream_bytes;

	scan(pages, true);
	pages->stream_bytes = end;
}

/* How many pages before the last are worth stepping through, in a file of this size. */
static u64 longest_run(const struct pages *pages)
{
	return MIN(2 * hmlenu(pages->map) + 64,
		   (2 * pages->file_bytes + MAX_MISSING_BYTES) / pages->page_bytes);
}

struct pages *pages_open(int fd)
{
	struct page_header header;
	struct pages *pages;
	off_t start = 0;
	u64 most;

	/* If the first page is damaged, another starts at a power of two. */
	while (!read_header(fd, start, &header)) {
		start = MAX(2 * start, MIN_PAGE_BYTES);
		if (start > INT32_MAX)
			return NULL;
	}
	pages = xcalloc(1, sizeof(*pages));
	*pages = (struct pages){ fd,
				 header.chunk.capture_id,
				 header.fields.page_bytes,
				 { header.chunk.begin_ns, header.fields.max_bytes,
				   header.fields.slower_than_ns } };
	scan(pages, true);
	end_before_late_pages(pages);
	/* Whatever the headers say, there is no long run of missing pages to step over. */
	most = pages->stream_bytes / capacity(pages);
	pages->oldest = MIN(MAX(pages->oldest, most - MIN(most, longest_run(pages))), most);
	return pages;
}

void pages_free(struct pages *pages)
{
	if (!pages)
		return;
	hmfree(pages->map);
	free(pages);
}

const struct pages_setup *pages_setup(const struct pages *pages)
{
	return &pages->setup;
}

/* Within one page. What it does not hold stays as it is. */
static void read_part(struct pages *pages, struct page_key key, u64 within, u8 *bytes, size_t size)
{
	const struct page *page = hmgetp_null(pages->map, key);
	struct page_header header;

	if (!page || within >= page->used)
		return;
	size = MIN(size, page->used - within);
	if (pread(pages->fd, bytes, size, page->start + (off_t)(sizeof(header) + within)) > 0 &&
	    read_own_header(pages, page->start, &header) &&
	    (header.fields.stream != key.stream || header.fields.number != key.number)) {
		memset(bytes, 0, size);
		pages->overtaken |= !key.stream;
	}
}

static void read_stream(struct pages *pages, u64 stream, void *buffer, size_t size, u64 offset)
{
	memset(buffer, 0, size);
	for (size_t done = 0, part; done < size; done += part) {
		u64 within = (offset + done) % capacity(pages);

		part = MIN(size - done, capacity(pages) - within);
		read_part(pages, (struct page_key){ stream, (offset + done) / capacity(pages) },
			  within, (u8 *)buffer + done, part);
	}
}

ssize_t pages_read(struct pages *pages, void *buffer, size_t size, off_t offset)
{
	size = MIN(size, pages->stream_bytes - MIN((u64)offset, pages->stream_bytes));
	read_stream(pages, 0, buffer, size, offset);
	return (ssize_t)size;
}

static u8 *read_snapshot(struct pages *pages, u64 stream)
{
	struct snapshot_header header;
	struct stat status = {};
	u8 *bytes = NULL;
	u64 size;

	if (!stream)
		return NULL;
	read_stream(pages, stream, &header, sizeof(header), 0);
	size = le64toh(header.size);
	fstat(pages->fd, &status);
	if (!size || size > (u64)status.st_size)
		return NULL;
	read_stream(pages, stream, arraddnptr(bytes, size), size, sizeof(header));
	if (XXH3_64bits(bytes, size) != le64toh(header.checksum))
		arrfree(bytes);
	return bytes;
}

u8 *pages_read_snapshot(struct pages *pages)
{
	for (int i = 0; i < ATTEMPTS && pages->latest_snapshot; i++) {
		u8 *bytes = read_snapshot(pages, pages->latest_snapshot) ?:
				    read_snapshot(pages, pages->latest_snapshot - 1);

		if (bytes)
			return bytes;
		scan(pages, false);
	}
	return NULL;
}

off_t pages_first_offset(const struct pages *pages)
{
	return pages ? (off_t)(pages->oldest * capacity(pages)) : 0;
}

off_t pages_end_offset(const struct pages *pages)
{
	return (off_t)pages->stream_bytes;
}

bool pages_were_overtaken(const struct pages *pages)
{
	return pages && pages->overtaken;
}
