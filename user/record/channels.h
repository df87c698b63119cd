/* SPDX-License-Identifier: BSD-2-Clause */
/* The recorder's end of each agent's shared memory. Nothing that is read there is trusted. */
#ifndef INFTRACE_CHANNELS_H
#define INFTRACE_CHANNELS_H

#include "agent/channel_layout.h"
#include "probe/mappings.h"
#include "record/task_events.h"

struct channels;

struct channels_setup {
	u64 token;
	u32 ring_bytes;
	task_handler *announce; /* gets TASK_CHANNEL, and TASK_BLIND for lost messages */
	/* @cost is the nanoseconds that the agent finds such a message to take, or 0. */
	void (*receive)(void *context, u32 pid, const struct message *message, u32 cost);
	void *context;
};

struct channels *channels_new(const struct channels_setup *setup);
void channels_free(struct channels *channels);

/*
 * If the mapping is a channel of process @pid, reads it from now on. True for that of OpenCL calls.
 */
bool channels_adopt(struct channels *channels, u32 pid, const struct mapping *mapping);
/* Drops those that process @pid had before @time. */
void channels_close(struct channels *channels, u32 pid, u64 time);
bool channels_are_open(const struct channels *channels);

/* Learns how much has been sent so far. */
void channels_refresh(struct channels *channels);
/* Hands out messages, up to the first of each channel that is later than @time. */
void channels_drain(struct channels *channels, u64 time);

u64 channels_lost(const struct channels *channels);
/* The enum channel_flags of all, together. */
u64 channels_flags(const struct channels *channels);

#endif
