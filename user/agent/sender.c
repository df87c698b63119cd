// SPDX-License-Identifier: BSD-2-Clause
#include "agent/sender.h"

#include <string.h>

#include "agent/opencl.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;
static const struct gate_page *opened_for;
static struct ring ring;
static uint64_t flags;

static void replace_ring(struct ring new)
{
	sender_lock();
	ring_forget(&ring);
	ring = new;
	queues_forget_names();
	kernels_forget_names();
	sender_unlock();
}

static void open_channel(const struct gate_page *gate)
{
	struct ring new = {};

	pthread_mutex_lock(&opening);
	if (opened_for != gate) {
		ring_open(&new, CHANNEL_OPENCL, flags);
		replace_ring(new);
		__atomic_store_n(&opened_for, gate, __ATOMIC_RELEASE);
	}
	pthread_mutex_unlock(&opening);
}

bool sender_is_ready(void)
{
	const struct gate_page *gate;

	agent_attend();
	gate = agent_gate();
	if (gate && __atomic_load_n(&opened_for, __ATOMIC_ACQUIRE) != gate)
		open_channel(gate);
	return gate && ring.header;
}

void sender_close(void)
{
	if (ring.header)
		replace_ring((struct ring){});
}

void sender_set_flag(enum channel_flags flag)
{
	sender_lock();
	flags |= flag;
	if (ring.header)
		ring.header->flags = flags;
	sender_unlock();
}

void sender_lock(void)
{
	pthread_mutex_lock(&lock);
}

void sender_unlock(void)
{
	pthread_mutex_unlock(&lock);
}

bool sender_send(struct message *message, size_t words)
{
	if (!ring.header)
		return false;
	if (ring_send(&ring, message, words)) {
		if (message->type == MESSAGE_CALL)
			ring_time(&ring, message->time);
		return true;
	}
	__atomic_store_n(&ring.header->lost, ring.header->lost + 1, __ATOMIC_RELAXED);
	return false;
}

bool sender_send_name(struct message *message)
{
	size_t size = strnlen(message->name.text, sizeof(message->name.text) - 1);

	message->name.text[size] = '\0';
	return sender_send(message, WORDS_BEFORE(name.text) + size / sizeof(uint64_t) + 1);
}

void sender_time_times(uint64_t ns)
{
	if (ring.header)
		mean_add(&ring.header->times_cost, ns);
}

void sender_forked(void)
{
	ring_forget(&ring);
	lock = opening = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	opened_for = NULL;
}
