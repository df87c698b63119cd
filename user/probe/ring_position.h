/* SPDX-License-Identifier: BSD-2-Clause */
/* How far a BPF ring buffer has been written and read, which Debian 12's libbpf does not tell. */
#ifndef INFTRACE_RING_POSITION_H
#define INFTRACE_RING_POSITION_H

#include <bpf/libbpf.h>
#include <sys/mman.h>
#include <unistd.h>

#include "util/util.h"

/* The consumer's, and a page on, the producer's. NULL and errno if they cannot be mapped. */
static inline const unsigned long *ring_positions_map(int fd)
{
	void *pages = mmap(NULL, 2 * getpagesize(), PROT_READ, MAP_SHARED, fd, 0);

	return pages == MAP_FAILED ? NULL : pages;
}

static inline void ring_positions_unmap(const unsigned long *positions)
{
	if (positions)
		munmap((void *)positions, 2 * getpagesize());
}

static inline unsigned long ring_produced(const unsigned long *positions)
{
	return __atomic_load_n(positions + getpagesize() / sizeof(long), __ATOMIC_ACQUIRE);
}

static inline bool ring_has_consumed(const unsigned long *positions, unsigned long position)
{
	return (long)(__atomic_load_n(positions, __ATOMIC_RELAXED) - position) >= 0;
}

/* All that was begun before the call. What another CPU is still writing holds back the rest. */
static inline void ring_drain(struct ring_buffer *ring, const unsigned long *positions)
{
	unsigned long begun = ring_produced(positions);

	while (!ring_has_consumed(positions, begun))
		ring_buffer__consume(ring);
}

#endif
