/* SPDX-License-Identifier: BSD-2-Clause */
/* What each fuzzer gives libFuzzer, or replay.c in its place. They run in the checkout's root. */
#ifndef INFTRACE_FUZZ_H
#define INFTRACE_FUZZ_H

#include <sys/mman.h>
#include <unistd.h>

#include "util/containers.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

bool is_replay __attribute__((weak));

static inline void require(bool holds, const char *what)
{
	if (!holds) {
		say("it is not so that %s", what);
		abort();
	}
}

/* The path, to free, of a file that has these bytes until the next call. */
static inline char *file_of(const u8 *data, size_t size)
{
	static int fd = -1;

	fd = fd < 0 ? memfd_create("input", 0) : fd;
	require(!ftruncate(fd, (off_t)size) && pwrite(fd, data, size, 0) == (ssize_t)size,
		"the input is in a file");
	return xasprintf("/proc/self/fd/%d", fd);
}

#endif
