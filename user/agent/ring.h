/* SPDX-License-Identifier: BSD-2-Clause */
/* The agent's end of one channel. Its user keeps writers apart. */
#ifndef INFTRACE_RING_H
#define INFTRACE_RING_H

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
/* The same, if a writer may be under way. It then finds zeros, which are the child's own. */
void ring_blank(struct ring *ring);
/* _Fork() and clone() call no handlers. Their children show by a new id, or by having written. */
bool ring_is_shared(const struct ring *ring);
/* Sends the first @words of @message, as from this thread. False if there is no room. */
bool ring_send(struct ring *ring, struct message *message, size_t words);

uint64_t agent_now(void);
uint32_t agent_thread(void);

/* Samples the cost of a message whose work began at @since_ns, and ends now. */
static inline void ring_time(struct ring *ring, uint64_t since_ns)
{
	if (mean_wants(&ring->header->call_cost, since_ns))
		mean_add(&ring->header->call_cost, agent_now() - since_ns);
}
/* The same, and right even in a child that has not forgotten its parent's. */
uint32_t read_thread_id(void);

#endif
