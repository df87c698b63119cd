// SPDX-License-Identifier: BSD-2-Clause
#include "agent/ring.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

OLDEST(pthread_getcpuclockid);

static __thread uint32_t thread_id __attribute__((tls_model("initial-exec")));

uint64_t agent_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_BOOTTIME, &now);
	return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

/* A thread's CPU clock is named after its id, and asking for that takes no system call. */
uint32_t read_thread_id(void)
{
	clockid_t clock;

	return pthread_getcpuclockid(pthread_self(), &clock) ? 0 : ~(clock >> 3);
}

uint32_t agent_thread(void)
{
	if (!thread_id)
		thread_id = read_thread_id();
	return thread_id;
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
						   .opened_ns = agent_now() };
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

void ring_forget(struct ring *ring)
{
	if (ring->header)
		munmap(ring->header, size_of(ring));
	*ring = (struct ring){};
	thread_id = 0;
}

void ring_blank(struct ring *ring)
{
	if (ring->header)
		(void)mmap(ring->header, size_of(ring), PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
	thread_id = 0;
}

bool ring_is_shared(const struct ring *ring)
{
	return agent_thread() != read_thread_id() || ring->head != ring->header->head;
}

bool ring_send(struct ring *ring, struct message *message, size_t words)
{
	uint64_t head = ring->head;

	if (head + words - ring->known_tail > ring->size)
		ring->known_tail = __atomic_load_n(&ring->header->tail, __ATOMIC_ACQUIRE);
	if (head + words - ring->known_tail > ring->size)
		return false;
	message->words = words;
	message->tid = agent_thread();
	for (size_t i = 0; i < words; i++)
		memcpy(&ring->words[(head + i) & (ring->size - 1)],
		       (char *)message + i * sizeof(uint64_t), sizeof(uint64_t));
	ring->head = head + words;
	__atomic_store_n(&ring->header->head, ring->head, __ATOMIC_RELEASE);
	return true;
}
