/* SPDX-License-Identifier: BSD-2-Clause */
/* Writes packets out: as they are if they are few, and otherwise as Perfetto's compressed ones. */
#ifndef INFTRACE_PERFETTO_FILE_H
#define INFTRACE_PERFETTO_FILE_H

#include <pthread.h>

#include "capture/format.h"

/* Perfetto asks that a compressed packet stay under 512 KB. */
#define PERFETTO_BLOCK_BYTES (448 << 10)
/* A packet holds at most one text, and no text is longer than a capture's whole chunk thrice. */
#define PERFETTO_MAX_PACKET (3 * CAPTURE_MAX_PAYLOAD + 1024)

/* Compressing a block takes longer than filling one, so other threads do it, two at a time. */
#define PERFETTO_WORKERS 2

struct perfetto_worker {
	u8 *block;
	size_t size;
	u8 *compressed;
	struct libdeflate_compressor *compressor;
	pthread_t thread;
	bool has_thread;
};

struct perfetto_file {
	u8 *at; /* room for the next packet */
	u8 *block;
	FILE *out;
	size_t block_count;
	struct perfetto_worker workers[PERFETTO_WORKERS];
};

void perfetto_file_open(struct perfetto_file *file, FILE *out);
void perfetto_file_end_block(struct perfetto_file *file);
void perfetto_file_close(struct perfetto_file *file);

/* After a packet of @size has been put at @at. */
static inline void perfetto_file_advance(struct perfetto_file *file, size_t size)
{
	file->at += size;
	if (file->at >= file->block + PERFETTO_BLOCK_BYTES)
		perfetto_file_end_block(file);
}

#endif
