// SPDX-License-Identifier: BSD-2-Clause
#include <unistd.h>

#include "capture/fields.h"
#include "capture/pages.h"

/* A reader looks at each when it opens the file. */
#define MAX_PAGES (1 << 14)

struct page_writer {
	int fd;
	struct spool *spool;
	struct page_header header; /* what all pages share */
	u32 page_count;		   /* in the file so far */
	u32 *chunk_pages;	   /* where the stream's pages are, the oldest first */
	u64 stream_bytes;
	u32 sequence;
	u32 *snapshot_pages[2];
	u64 snapshot_count;
	u8 *buffer;
};

struct page_writer *page_writer_new(int fd, const struct pages_setup *setup)
{
	struct page_writer *pages = xcalloc(1, sizeof(*pages));
	u64 page_bytes = MIN_PAGE_BYTES;

	while (setup->max_bytes / page_bytes > MAX_PAGES)
		page_bytes *= 2;
	pages->fd = fd;
	pages->spool = setup->spool;
	pages->header = (struct page_header){
		{ .version = CAPTURE_PAGED_VERSION,
		  .flags = CHUNK_PAGE,
		  .size = sizeof(struct page_fields),
		  .capture_id = arc4random(),
		  .begin_ns = setup->start_ns,
		  .end_ns = setup->start_ns },
		{ page_bytes, .max_bytes = setup->max_bytes,
		  .slower_than_ns = setup->slower_than_ns },
	};
	memcpy(pages->header.chunk.magic, CAPTURE_MAGIC, CAPTURE_MAGIC_SIZE);
	return pages;
}

void page_writer_free(struct page_writer *pages)
{
	if (!pages)
		return;
	arrfree(pages->chunk_pages);
	arrfree(pages->snapshot_pages[0]);
	arrfree(pages->snapshot_pages[1]);
	arrfree(pages->buffer);
	free(pages);
}

static size_t capacity(const struct page_writer *pages)
{
	return pages->header.fields.page_bytes - sizeof(struct page_header);
}

static int put_at(struct page_writer *pages, const void *bytes, size_t size, off_t offset)
{
	return pages->spool ? spool_write(pages->spool, bytes, size, offset) :
			      write_at(pages->fd, bytes, size, offset);
}

static int write_header(struct page_writer *pages, off_t start, u64 stream, u64 number, u64 used)
{
	struct page_header header = pages->header;

	header.fields.stream = stream;
	header.fields.number = number;
	header.fields.used = used;
	header.fields = page_fields_swap(header.fields);
	header.chunk = chunk_seal(header.chunk, &header.fields);
	return put_at(pages, &header, sizeof(header), start);
}

/* The snapshots take half at most, so there is always a page of chunks to give up. */
static u32 take_page(struct page_writer *pages)
{
	struct page_fields *fields = &pages->header.fields;
	u32 page;

	if (pages->page_count < fields->max_bytes / fields->page_bytes)
		return pages->page_count++;
	page = pages->chunk_pages[0];
	arrdel(pages->chunk_pages, 0);
	fields->oldest++;
	return page;
}

/*
 * Writes the buffer from @offset of a stream on. A header never claims bytes that are not there:
 * a page is emptied before it is used again, and its new bytes are counted once they are written.
 */
static int write_stream(struct page_writer *pages, u64 stream, u64 offset)
{
	u32 **own = stream ? &pages->snapshot_pages[stream % 2] : &pages->chunk_pages;
	int err = 0;

	for (size_t done = 0, size; done < arrlenu(pages->buffer) && !err; done += size) {
		u64 number = (offset + done) / capacity(pages),
		    used = (offset + done) % capacity(pages);
		off_t start;

		if (stream ? number == arrlenu(*own) : !used) {
			u32 page = take_page(pages);

			arrput(*own, page);
		}
		start = (off_t)((stream ? (*own)[number] : arrlast(*own)) *
				pages->header.fields.page_bytes);
		size = MIN(arrlenu(pages->buffer) - done, capacity(pages) - used);
		err = used ? 0 : write_header(pages, start, stream, number, 0);
		err = err   ?:
			      put_at(pages, pages->buffer + done, size,
				     start + (off_t)(sizeof(struct page_header) + used));
		err = err ?: write_header(pages, start, stream, number, used + size);
	}
	array_clear(pages->buffer);
	return err;
}

int page_writer_add_chunk(struct page_writer *pages, struct chunk_header header, const u8 *payload)
{
	u64 offset = pages->stream_bytes;
	size_t size = header.size;

	header.sequence = pages->sequence++;
	header = chunk_seal(header, payload);
	append_bytes(&pages->buffer, &header, sizeof(header));
	append_bytes(&pages->buffer, payload, size);
	pages->stream_bytes += arrlenu(pages->buffer);
	return write_stream(pages, 0, offset);
}

int page_writer_add_snapshot(struct page_writer *pages, const u8 *bytes)
{
	struct snapshot_header header = { htole64(arrlenu(bytes)),
					  htole64(XXH3_64bits(bytes, arrlenu(bytes))) };

	if (arrlenu(bytes) > max_snapshot_bytes(pages->header.fields.max_bytes))
		return -EFBIG;
	append_bytes(&pages->buffer, &header, sizeof(header));
	append_bytes(&pages->buffer, bytes, arrlenu(bytes));
	return write_stream(pages, ++pages->snapshot_count, 0);
}
