/* SPDX-License-Identifier: BSD-2-Clause */
/* The channel for OpenCL calls. */
#ifndef INFTRACE_SENDER_H
#define INFTRACE_SENDER_H

#include "agent/ring.h"

/* Opens the channel if need be. False if nobody would read it. */
bool sender_is_ready(void);
/* When its recorder has left. */
void sender_close(void);
void sender_set_flag(enum channel_flags flag);

/* It also guards the queues. A driver can call back, so it is never held across a call to one. */
void sender_lock(void);
void sender_unlock(void);
/* With the lock held. False if the message was dropped, and counted. */
bool sender_send(struct message *message, size_t words);
/* For a message whose text has been filled in. */
bool sender_send_name(struct message *message);

/* In a child, which gets a channel of its own. */
void sender_forked(void);
/* Reading one command's times has taken this long. */
void sender_time_times(uint64_t ns);

#endif
