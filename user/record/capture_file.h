/* SPDX-License-Identifier: BSD-2-Clause */
#ifndef INFTRACE_CAPTURE_FILE_H
#define INFTRACE_CAPTURE_FILE_H

#include "capture/spool.h"
#include "record/identity.h"

/*
 * Makes @path, for @owner alone, and keeps a file that is there as PATH.old. Follows no symlink.
 * Returns a descriptor to read and write, or says why it fails.
 */
int capture_file_create(const char *path, const struct identity *owner);

/* For the file that @fd is and @path names. Says why when it returns NULL. */
struct spool *capture_file_spool(int fd, const char *path);

#endif
