/* SPDX-License-Identifier: BSD-2-Clause */
/* Tells agents which functions to give stubs, and checks what those send. */
#ifndef INFTRACE_OFFERS_H
#define INFTRACE_OFFERS_H

#include "agent/gate_layout.h"
#include "record/gate.h"
#include "record/spans.h"

/* A thread that takes longer to read one call's facts has been off its CPU. */
#define MAX_READING_NS (100 * NSEC_PER_USEC)

/* For a set whose sites have numbers. @page may be NULL. False if it has no room. */
bool offers_add(struct gate_page *page, struct site_set *set);

/* Notes what the enum channel_flags of the stubs say. */
void offers_explain(struct writer *writer, u64 flags);

/* What a message has cost beside the mean of its channel. */
static inline u32 offers_reading_ns(const struct message *message)
{
	return message->type == MESSAGE_WHOLE_HIT ? MIN(message->whole.reading_ns, MAX_READING_NS) :
						    0;
}

/* For a stub's message of either type. True if it began a call that is timed. */
bool offers_take_hit(struct gate *gate, struct names *names, struct spans *spans,
		     const struct site *site, u32 pid, const struct message *message);

#endif
