/* SPDX-License-Identifier: BSD-2-Clause */
/* The agent's end of one channel. Its user keeps writers apart. */
#ifndef INFTRACE_RING_H
#define INFTRACE_RING_H

#include <time.h>

#include "agent/agent.h"
#include "agent/channel_layout.h"

/* Zeroed is closed. */
struct ring {
	struct channel_header *header;
	uint64_t *words;
	uint64_t size;
	uint64_t head;
	uint64_t known_tail;
};

/* Holds until the recorder has seen it. It stays closed if there is none. */
void ring_open(struct ring *ring, enum channel_kind kind, uint64_t flags);
/* In a child, which must not write to its parent's. */
void ring_forget(struct ring *ring);
/* The same with no system call, so it stays mapped. */
void ring_abandon(struct ring *ring);
/* The same, if a writer may be under way. It then finds zeros, which are the child's own. */
void ring_blank(struct ring *ring);

/* The rest is inline, because a stub's cost is mostly theirs. */
extern __thread uint32_t thread_id __attribute__((tls_model("initial-exec")));
/* Right even in a child that has not forgotten its parent's. */
uint32_t read_thread_id(void);

static inline uint32_t agent_thread(void)
{
	if (!thread_id)
		thread_id = read_thread_id();
	return thread_id;
}

static inline uint64_t agent_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_BOOTTIME, &now);
	return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

/* _Fork() and clone() call no handlers. Their children show by a new id, or by having written. */
static inline bool ring_is_shared(const struct ring *ring)
{
	return agent_thread() != read_thread_id() || ring->head != ring->header->head;
}

/* Sends the first @words of @message, as from this thread. False if there is no room. */
static inline bool ring_send(struct ring *ring, const struct message *message, size_t words)
{
	uint64_t head = ring->head;

	if (head + words - ring->known_tail > ring->size)
		ring->known_tail = __atomic_load_n(&ring->header->tail, __ATOMIC_ACQUIRE);
	if (head + words - ring->known_tail > ring->size)
		return false;
	/* Put together here, because a load has to wait for several narrower stores. */
	ring->words[head & (ring->size - 1)] =
		message_first_word(message->type, words, message->site, agent_thread());
#pragma GCC unroll 4
	for (size_t i = 1; i < words; i++)
		__builtin_memcpy(&ring->words[(head + i) & (ring->size - 1)],
				 (const char *)message + i * sizeof(uint64_t), sizeof(uint64_t));
	ring->head = head + words;
	__atomic_store_n(&ring->header->head, ring->head, __ATOMIC_RELEASE);
	return true;
}

/* Samples the cost of a message whose work began at @since_ns, and ends now. */
static inline void ring_time(struct ring *ring, uint64_t since_ns)
{
	if (mean_wants(&ring->header->call_cost, since_ns))
		mean_add(&ring->header->call_cost, agent_now() - since_ns);
}

#endif
