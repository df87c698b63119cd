/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Lays the steps from an interrupt to a thread's running end to end, on a track beside the thread.
 */
#ifndef INFTRACE_TRACE_WAKES_H
#define INFTRACE_TRACE_WAKES_H

#include "output/trace_ids.h"

/* Set all but @threads. */
struct trace_wakes {
	struct reader *reader;
	struct trace_ids *ids;
	const struct trace_format *format;
	void *stream;
	struct waking_thread *threads; /* a map */
};

/* Takes events of any kind, in order. */
void trace_wakes_add(struct trace_wakes *wakes, const struct system_event *event);
void trace_wakes_release(struct trace_wakes *wakes);

#endif
