/* SPDX-License-Identifier: BSD-2-Clause */
/* A perf buffer on each CPU, which any number of events write to. */
#ifndef INFTRACE_PERF_RING_H
#define INFTRACE_PERF_RING_H

#include <linux/perf_event.h>

#include "util/util.h"

struct perf_ring;

typedef void record_handler(void *context, int cpu, const struct perf_event_header *record);

/* What every event of a ring starts from: records end with a time on the capture's clock. */
struct perf_event_attr perf_ring_attributes(void);

/* @owner is opened on each CPU. Says why when it returns NULL. */
struct perf_ring *perf_ring_new(struct perf_event_attr *owner, size_t bytes, record_handler *handle,
				void *context);
/* The same in silence, with errno. */
struct perf_ring *perf_ring_try(struct perf_event_attr *owner, size_t bytes, record_handler *handle,
				void *context);
void perf_ring_free(struct perf_ring *ring);

/* For a thread, or for all with -1. Returns a negative errno, in silence. */
int perf_ring_add(struct perf_ring *ring, struct perf_event_attr *attr, s32 tid);
int perf_ring_fd(const struct perf_ring *ring);
/* Hands out all that has been written so far, a CPU at a time. */
void perf_ring_drain(struct perf_ring *ring);

/* False if a CPU has gone offline, which ends its events for good, or has come online since. */
bool perf_ring_covers_cpus(struct perf_ring *ring);

#endif
