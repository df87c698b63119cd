// SPDX-License-Identifier: BSD-2-Clause
#include "output/perfetto_file.h"

#include <libdeflate.h>

#include "perfetto.pb-c.h"

#define ROOM (PERFETTO_BLOCK_BYTES + PERFETTO_MAX_PACKET)
#define FASTEST_LEVEL 1

void perfetto_file_open(struct perfetto_file *file, FILE *out)
{
	*file = (struct perfetto_file){ .block = xmalloc(ROOM), .out = out };
	file->at = file->block;
}

static void put(struct perfetto_file *file, const u8 *bytes, size_t size)
{
	if (fwrite(bytes, 1, size, file->out) != size)
		file->error = errno;
}

static void *write_full_block(void *context)
{
	Pf__CompressedPacket packet = PF__COMPRESSED_PACKET__INIT;
	Pf__CompressedTrace trace = PF__COMPRESSED_TRACE__INIT;
	struct perfetto_file *file = context;
	size_t size = libdeflate_zlib_compress(file->compressor, file->full_block, file->full_size,
					       file->compressed, PERFETTO_BLOCK_BYTES);

	packet.compressed_packets = (ProtobufCBinaryData){ size, file->compressed };
	trace.packet = &packet;
	/* It gives no size for what does not fit. */
	put(file, file->full_block,
	    size ? pf__compressed_trace__pack(&trace, file->full_block) : file->full_size);
	return NULL;
}

static void await_thread(struct perfetto_file *file)
{
	if (file->has_thread)
		pthread_join(file->thread, NULL);
	file->has_thread = false;
}

void perfetto_file_end_block(struct perfetto_file *file)
{
	u8 *spare = file->full_block ?: xmalloc(ROOM);

	await_thread(file);
	if (!file->compressor) {
		file->compressed = xmalloc(PERFETTO_BLOCK_BYTES);
		file->compressor = libdeflate_alloc_compressor(FASTEST_LEVEL);
	}
	if (!file->compressor)
		xmalloc_failed(ROOM);
	file->full_block = file->block;
	file->full_size = file->at - file->block;
	file->at = file->block = spare;
	file->has_thread = pthread_create(&file->thread, NULL, write_full_block, file) == 0;
	if (!file->has_thread)
		write_full_block(file);
}

void perfetto_file_close(struct perfetto_file *file)
{
	if (!file->compressor)
		put(file, file->block, file->at - file->block);
	else if (file->at > file->block)
		perfetto_file_end_block(file);
	await_thread(file);
	libdeflate_free_compressor(file->compressor);
	free(file->compressed);
	free(file->full_block);
	free(file->block);
	errno = file->error ?: errno;
}
