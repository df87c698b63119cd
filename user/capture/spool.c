// SPDX-License-Identifier: BSD-2-Clause
/* A write can wait for a sync that is under way, so neither is left to the recorder's thread. */
#include "capture/spool.h"

#include <pthread.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "util/containers.h"

#define MAX_QUEUED_BYTES (32 << 20)
/* Below the recorder's half second between flushes, so that each is synced at once. */
#define SYNC_INTERVAL_NS (400 * NSEC_PER_MSEC)

struct piece {
	off_t offset;
	size_t size;
	u8 bytes[];
};

struct spool {
	int fd;
	int folder;
	pthread_t writer;
	pthread_t syncer;

	pthread_mutex_t lock; /* for all below */
	pthread_cond_t has_work;
	pthread_cond_t has_written;
	pthread_cond_t needs_sync;
	struct piece **queue;
	size_t queued_bytes; /* with those being written */
	int error;
	bool is_dirty;
	bool is_closing;
};

int write_at(int fd, const void *bytes, size_t size, off_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t written =
			pwrite(fd, (const u8 *)bytes + done, size - done, offset + (off_t)done);

		if (written >= 0)
			done += written;
		else if (errno != EINTR)
			return -errno;
	}
	return 0;
}

/* Has the lock, and lets go of it meanwhile. */
static void write_queue(struct spool *spool)
{
	struct piece **pieces = spool->queue;
	int err = spool->error;
	size_t bytes = 0;

	spool->queue = NULL;
	pthread_mutex_unlock(&spool->lock);
	array_for_each(piece, pieces) {
		err = err ?: write_at(spool->fd, (*piece)->bytes, (*piece)->size, (*piece)->offset);
		bytes += (*piece)->size;
		free(*piece);
	}
	arrfree(pieces);
	pthread_mutex_lock(&spool->lock);
	spool->error = spool->error ?: err;
	spool->queued_bytes -= bytes;
	if (!spool->is_dirty)
		pthread_cond_signal(&spool->needs_sync);
	spool->is_dirty = true;
	pthread_cond_signal(&spool->has_written);
}

static void *keep_writing(void *context)
{
	struct spool *spool = context;

	pthread_mutex_lock(&spool->lock);
	while (!spool->is_closing) {
		if (spool->queue)
			write_queue(spool);
		else
			pthread_cond_wait(&spool->has_work, &spool->lock);
	}
	pthread_mutex_unlock(&spool->lock);
	return NULL;
}

/* As write_queue(). Some file systems cannot sync, and still hold a capture. */
static void sync_file(struct spool *spool)
{
	int err;

	spool->is_dirty = false;
	pthread_mutex_unlock(&spool->lock);
	err = fdatasync(spool->fd) && errno != EINVAL ? -errno : 0;
	if (spool->folder >= 0) {
		fsync(spool->folder);
		close(spool->folder);
		spool->folder = -1;
	}
	pthread_mutex_lock(&spool->lock);
	spool->error = spool->error ?: err;
}

static void *keep_syncing(void *context)
{
	struct spool *spool = context;
	struct timespec due;

	pthread_mutex_lock(&spool->lock);
	while (spool->is_dirty || !spool->is_closing) {
		if (!spool->is_dirty) {
			pthread_cond_wait(&spool->needs_sync, &spool->lock);
			continue;
		}
		clock_gettime(CLOCK_MONOTONIC, &due);
		due.tv_nsec += SYNC_INTERVAL_NS;
		due.tv_sec += due.tv_nsec / (long)NSEC_PER_SEC;
		due.tv_nsec %= NSEC_PER_SEC;
		sync_file(spool);
		while (!spool->is_closing &&
		       !pthread_cond_clockwait(&spool->needs_sync, &spool->lock, CLOCK_MONOTONIC,
					       &due))
			;
	}
	pthread_mutex_unlock(&spool->lock);
	return NULL;
}

struct spool *spool_new(int fd, int folder)
{
	struct spool *spool = xmalloc(sizeof(*spool));
	sigset_t all, before;
	int err;

	*spool = (struct spool){ fd,
				 folder,
				 .lock = PTHREAD_MUTEX_INITIALIZER,
				 PTHREAD_COND_INITIALIZER,
				 PTHREAD_COND_INITIALIZER,
				 PTHREAD_COND_INITIALIZER };
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	err = pthread_create(&spool->syncer, NULL, keep_syncing, spool);
	err = err ?: pthread_create(&spool->writer, NULL, keep_writing, spool);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (!err)
		return spool;
	say("cannot start a thread to write the capture: %s", strerror(err));
	spool_free(spool);
	return NULL;
}

void spool_free(struct spool *spool)
{
	if (!spool)
		return;
	spool_wait(spool);
	pthread_mutex_lock(&spool->lock);
	spool->is_closing = true;
	pthread_cond_signal(&spool->has_work);
	pthread_cond_signal(&spool->needs_sync);
	pthread_mutex_unlock(&spool->lock);
	if (spool->writer)
		pthread_join(spool->writer, NULL);
	if (spool->syncer)
		pthread_join(spool->syncer, NULL);
	if (spool->folder >= 0)
		close(spool->folder);
	free(spool);
}

/* Returns with the lock. */
static void wait_until_at_most(struct spool *spool, size_t bytes)
{
	pthread_mutex_lock(&spool->lock);
	while (spool->queued_bytes > bytes)
		pthread_cond_wait(&spool->has_written, &spool->lock);
}

int spool_write(struct spool *spool, const void *bytes, size_t size, off_t offset)
{
	struct piece *piece = xmalloc(sizeof(*piece) + size);
	int err;

	piece->offset = offset;
	piece->size = size;
	memcpy(piece->bytes, bytes, size);
	wait_until_at_most(spool, MAX_QUEUED_BYTES);
	arrput(spool->queue, piece);
	spool->queued_bytes += size;
	err = spool->error;
	pthread_mutex_unlock(&spool->lock);
	pthread_cond_signal(&spool->has_work);
	return err;
}

int spool_wait(struct spool *spool)
{
	int err;

	if (!spool)
		return 0;
	wait_until_at_most(spool, 0);
	err = spool->error;
	pthread_mutex_unlock(&spool->lock);
	return err;
}
