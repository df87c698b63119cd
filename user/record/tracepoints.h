/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Kernel tracepoints, on every CPU and for every task: a job ends in an interrupt, or in a worker.
 */
#ifndef INFTRACE_TRACEPOINTS_H
#define INFTRACE_TRACEPOINTS_H

#include "capture/event_format.h"

struct tracepoints;

struct tracepoints_setup {
	char *const *patterns; /* SYSTEM:EVENT globs, ending with NULL */
	bool are_optional;     /* recording goes on without them */
	size_t buffer_bytes;
	/* Takes over @event, which is one allocation. */
	void (*handle)(void *context, struct kernel_event *event);
	void (*lose)(void *context, u64 count);
	void *context;
};

/* Says why it fails. *@out is NULL if there is nothing to record. */
int tracepoints_open(struct tracepoints **out, const struct tracepoints_setup *setup);
void tracepoints_free(struct tracepoints *tracepoints);

/* An array. */
struct event_format *const *tracepoints_formats(const struct tracepoints *tracepoints);
/* Readable when a buffer is half full. */
int tracepoints_fd(const struct tracepoints *tracepoints);
void tracepoints_drain(struct tracepoints *tracepoints);

#endif
