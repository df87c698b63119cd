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

/* Replaces the block by one packet that holds it. */
static void *compress_block(void *context)
{
	Pf__CompressedPacket packet = PF__COMPRESSED_PACKET__INIT;
	Pf__CompressedTrace trace = PF__COMPRESSED_TRACE__INIT;
	struct perfetto_worker *worker = context;
	size_t size = libdeflate_zlib_compress(worker->compressor, worker->block, worker->size,
					       worker->compressed, PERFETTO_BLOCK_BYTES);

	packet.compressed_packets = (ProtobufCBinaryData){ size, worker->compressed };
	trace.packet = &packet;
	/* It gives no size for what does not fit. */
	if (size)
		worker->size = pf__compressed_trace__pack(&trace, worker->block);
	return NULL;
}

/* Writes the oldest block that is with a worker, and returns that worker. */
static struct perfetto_worker *free_worker(struct perfetto_file *file)
{
	struct perfetto_worker *worker = &file->workers[file->block_count++ % PERFETTO_WORKERS];

	if (worker->has_thread)
		pthread_join(worker->thread, NULL);
	if (worker->block)
		fwrite(worker->block, 1, worker->size, file->out);
	return worker;
}

void perfetto_file_end_block(struct perfetto_file *file)
{
	struct perfetto_worker *worker = free_worker(file);
	u8 *spare = worker->block ?: xmalloc(ROOM);

	if (!worker->compressor) {
		worker->compressed = xmalloc(PERFETTO_BLOCK_BYTES);
		worker->compressor = libdeflate_alloc_compressor(FASTEST_LEVEL);
	}
	if (!worker->compressor)
		xmalloc_failed(ROOM);
	worker->block = file->block;
	worker->size = file->at - file->block;
	file->at = file->block = spare;
	worker->has_thread = pthread_create(&worker->thread, NULL, compress_block, worker) == 0;
	if (!worker->has_thread)
		compress_block(worker);
}

void perfetto_file_close(struct perfetto_file *file)
{
	if (!file->block_count)
		fwrite(file->block, 1, file->at - file->block, file->out);
	else if (file->at > file->block)
		perfetto_file_end_block(file);
	for (int i = 0; i < PERFETTO_WORKERS; i++) {
		struct perfetto_worker *worker = free_worker(file);

		libdeflate_free_compressor(worker->compressor);
		free(worker->compressed);
		free(worker->block);
	}
	free(file->block);
}
