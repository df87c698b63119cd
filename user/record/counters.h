/* SPDX-License-Identifier: BSD-2-Clause */
/* The perf counters that are read at sites, and what a span made of them. */
#ifndef INFTRACE_COUNTERS_H
#define INFTRACE_COUNTERS_H

#include "capture/writer.h"
#include "probe/uprobes.h"

struct counters;

/* The names of their PMUs, for strings_free(). */
char **counters_list_npus(void);
/* Opens the array @events, and with @with_npus the usual ones of every NPU. Says why it fails. */
struct counters *counters_open(char *const *events, bool with_npus);
void counters_free(struct counters *counters);

/* For uprobes_new(). It points into @counters. */
struct counter_fds counters_fds(const struct counters *counters);
/* Defines them in the capture, and notes what opening them has changed. */
void counters_describe(const struct counters *counters, struct writer *writer);

/* A copy of a hit's, to free.  */
struct hit_counts *counters_copy(const struct counters *counters, const struct hit_counts *counts);
/* Empty if either is NULL. */
void counters_subtract(const struct counters *counters, const struct hit_counts *start,
		       const struct hit_counts *end, struct counts *out);

/* What tells whether two inferences were open at once, and so shared the devices' counters. */
u64 counters_begin_inference(struct counters *counters);
bool counters_end_inference(struct counters *counters, u64 mark);

#endif
