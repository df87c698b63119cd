/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Takes a capture to the disk on threads of its own, so that a panic loses little and slow storage
 * does not hold up the recorder. The first error sticks, and nothing is written after it.
 */
#ifndef INFTRACE_CAPTURE_SPOOL_H
#define INFTRACE_CAPTURE_SPOOL_H

#include "util/util.h"

struct spool;

/*
 * @fd stays the caller's. @folder holds the file's entry, and is taken over; it may be -1.
 * Says why when it returns NULL.
 */
struct spool *spool_new(int fd, int folder);
/* Waits until all is on the disk. */
void spool_free(struct spool *spool);

/* Copies the bytes, and waits only if very many are queued. The error is an earlier write's. */
int spool_write(struct spool *spool, const void *bytes, size_t size, off_t offset);
/* Waits until a reader of the file would see all. Takes NULL. */
int spool_wait(struct spool *spool);

/* The same write with no spool. */
int write_at(int fd, const void *bytes, size_t size, off_t offset);

#endif
