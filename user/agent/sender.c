// SPDX-License-Identifier: BSD-2-Clause
#include "agent/sender.h"

#include <string.h>

OLDEST(pthread_once);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t opened = PTHREAD_ONCE_INIT;
static struct ring ring;
static uint64_t flags;

static void open_channel(void)
{
	ring_open(&ring, CHANNEL_OPENCL, flags);
}

bool sender_is_ready(void)
{
	return agent_gate() && pthread_once(&opened, open_channel) == 0 && ring.header;
}

void sender_set_flag(enum channel_flags flag)
{
	flags |= flag;
	if (ring.header)
		ring.header->flags = flags;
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
	lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	opened = (pthread_once_t)PTHREAD_ONCE_INIT;
}
