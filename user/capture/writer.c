// SPDX-License-Identifier: BSD-2-Clause
/* Cuts the records into chunks and segments, and sends those on. */
#include <unistd.h>

#include "capture/writer_state.h"

/* A chunk is cut once it passes this. The rest of CAPTURE_MAX_PAYLOAD is room for one event. */
#define CHUNK_TARGET (1 << 16)
/* Seek points repeat the definitions, so they are spaced to keep those a small share. */
#define MIN_SEEK_SPACING (1 << 18)
#define SEEK_SPACING_PER_DEFINITION_BYTE 16
/* Short segments let a flight recorder keep little more than it wants. */
#define MIN_SHORT_SPACING (1 << 11)
#define SHORT_SPACING_PER_DEFINITION_BYTE 3

static size_t chunk_bytes(const struct writer *writer)
{
	return writer->at - writer->chunk.payload;
}

static int append_to_file(struct writer *writer)
{
	writer->chunk.header = chunk_seal(writer->header, writer->chunk.payload);
	if (writer->spool) {
		size_t size = writer->at - (u8 *)&writer->chunk;

		writer->spooled += size;
		return spool_write(writer->spool, &writer->chunk, size,
				   (off_t)(writer->spooled - size));
	}
	for (const u8 *at = (u8 *)&writer->chunk; at < writer->at;) {
		ssize_t written = write(writer->fd, at, writer->at - at);

		if (written >= 0)
			at += written;
		else if (errno != EINTR)
			return -errno;
	}
	return 0;
}

static void write_chunk(struct writer *writer)
{
	const struct writer_output *output = &writer->output;
	struct chunk_header *header = &writer->header;

	header->size = chunk_bytes(writer);
	if (!writer->error)
		writer->error = output->take ? output->take(output->context, header,
							    writer->chunk.payload) :
					       append_to_file(writer);
	writer->segment_bytes += header->size;

	header->flags = 0;
	header->sequence++;
	header->begin_ns = header->end_ns;
	header->next_inference = writer->next_inference;
	writer->time = header->begin_ns;
	writer->track_count = 0;
	writer->command_declared = false;
	writer->at = writer->chunk.payload;
}

static size_t seek_spacing(const struct writer *writer)
{
	size_t definitions = writer->definition_bytes;
	size_t spacing =
		writer->output.has_short_segments ?
			MAX(MIN_SHORT_SPACING, definitions * SHORT_SPACING_PER_DEFINITION_BYTE) :
			MAX(MIN_SEEK_SPACING, definitions * SEEK_SPACING_PER_DEFINITION_BYTE);

	return MIN(spacing, writer->output.max_segment_bytes ?: SIZE_MAX);
}

static void next_chunk(struct writer *writer, bool ends_segment)
{
	write_chunk(writer);
	if (!ends_segment && writer->segment_bytes < seek_spacing(writer))
		return;
	writer->header.flags = CHUNK_SEEK_POINT;
	writer->segment++;
	writer->segment_bytes = 0;
	writer->definition_bytes = 0;
	writer_repeat_facts(writer);
}

void writer_make_room(struct writer *writer)
{
	if (chunk_bytes(writer) >= CHUNK_TARGET ||
	    (writer->output.has_short_segments &&
	     writer->segment_bytes + chunk_bytes(writer) >= seek_spacing(writer)))
		next_chunk(writer, false);
}

void writer_make_room_in_segment(struct writer *writer)
{
	if (chunk_bytes(writer) >= CHUNK_TARGET)
		write_chunk(writer);
}

struct writer *writer_new(int fd, u64 start_ns)
{
	struct writer *writer = xcalloc(1, sizeof(*writer));

	writer->fd = fd;
	writer->header = (struct chunk_header){
		.version = CAPTURE_VERSION,
		.flags = CHUNK_SEEK_POINT,
		.capture_id = arc4random(),
		.begin_ns = start_ns,
		.end_ns = start_ns,
		.next_inference = 1,
	};
	memcpy(writer->header.magic, CAPTURE_MAGIC, CAPTURE_MAGIC_SIZE);
	writer->time = start_ns;
	writer->next_inference = 1;
	writer->segment = 1;
	writer->at = writer->chunk.payload;
	return writer;
}

struct writer *writer_new_stream(const struct writer_output *output, u64 start_ns)
{
	struct writer *writer = writer_new(-1, start_ns);

	writer->output = *output;
	return writer;
}

struct writer *writer_new_spooled(struct spool *spool, u64 start_ns)
{
	struct writer *writer = writer_new(-1, start_ns);

	writer->spool = spool;
	return writer;
}

void writer_free(struct writer *writer)
{
	if (!writer)
		return;
	writer_release_definitions(writer);
	free(writer);
}

int writer_flush(struct writer *writer, u64 time)
{
	if (chunk_bytes(writer)) {
		writer->header.end_ns = MAX(writer->header.end_ns, time);
		next_chunk(writer, writer->output.has_short_segments);
	}
	return writer->error;
}

int writer_finish(struct writer *writer, u64 time)
{
	writer->header.end_ns = MAX(writer->header.end_ns, time);
	write_chunk(writer);

	writer_repeat_facts(writer);
	/* In a bounded capture, the names of all that is gone would push out what is left. */
	if (!writer->output.take)
		writer_repeat_labels(writer);
	writer->header.flags |= CHUNK_LAST;
	write_chunk(writer);
	return writer->error;
}
