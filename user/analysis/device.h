/* SPDX-License-Identifier: BSD-2-Clause */
#ifndef INFTRACE_ANALYSIS_DEVICE_H
#define INFTRACE_ANALYSIS_DEVICE_H

#include "analysis/inference.h"

/* Gives each of an ended inference's calls its layer, and adds them up. */
void device_measure(struct inference *inference);

/* Gives the kernel's functions among the sorted spans their depths, on each thread. */
void device_nest_spans(struct inference *inference);
/* The call on a node within which a span ran, or NULL. */
const struct device_call *device_call_around(const struct inference *inference,
					     const struct layer *span);

/* True for a timed function of the kernel, within one of the inference's calls on a node. */
static inline bool span_is_in_driver(const struct inference *inference, const struct layer *span)
{
	return span->label->traits & LABEL_IN_KERNEL && layer_is_timed(span) &&
	       device_call_around(inference, span);
}

static inline bool call_is_on_node(const struct device_call *call)
{
	return label_kind(call->label) >= DEVICE_IOCTL;
}

static inline bool call_has_ended(const struct device_call *call)
{
	return !call_is_on_node(call) || call->host.size_count > NODE_RESULT;
}

#endif
