// SPDX-License-Identifier: BSD-2-Clause
#include "agent/ring.h"

#include <errno.h>
#include <sys/mman.h>
#include <time.h>

OLDEST(pthread_getcpuclockid);

__thread uint32_t thread_id __attribute__((tls_model("initial-exec")));

/* A thread's CPU clock is named after its id, and asking for that takes no system call. */
uint32_t read_thread_id(void)
{
	clockid_t clock;

	return pthread_getcpuclockid(pthread_self(), &clock) ? 0 : ~(clock >> 3);
}

void ring_open(struct ring *ring, enum channel_kind kind, uint64_t flags)
{
	const struct gate_page *gate = agent_gate();
	int saved_errno = errno;
	struct channel_header *header =
		gate ? agent_map_channel(CHANNEL_HEADER_BYTES + gate->ring_bytes) : MAP_FAILED;

	if (header != MAP_FAILED) {
		*header = (struct channel_header){ .flags = flags,
						   .kind = kind,
						   .opened_ns = agent_now(),
						   .opener = read_thread_id() };
		__atomic_store_n(&header->token, gate->token, __ATOMIC_RELEASE);
		*ring = (struct ring){ header, (uint64_t *)((char *)header + CHANNEL_HEADER_BYTES),
				       gate->ring_bytes / sizeof(uint64_t) };
		agent_summon_recorder();
	}
	errno = saved_errno;
}

static size_t size_of(const struct ring *ring)
{
	return CHANNEL_HEADER_BYTES + ring->size * sizeof(uint64_t);
}

void ring_abandon(struct ring *ring)
{
	*ring = (struct ring){};
	thread_id = 0;
}

void ring_forget(struct ring *ring)
{
	if (ring->header)
		munmap(ring->header, size_of(ring));
	ring_abandon(ring);
}

void ring_blank(struct ring *ring)
{
	if (ring->header)
		(void)mmap(ring->header, size_of(ring), PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
	thread_id = 0;
}
