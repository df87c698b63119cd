/* SPDX-License-Identifier: BSD-2-Clause */
/* Every time of every run, by layer and kernel. */
#ifndef INFTRACE_PROFILE_H
#define INFTRACE_PROFILE_H

#include "analysis/columns.h"
#include "analysis/nesting.h"

#define NO_TIME UINT64_MAX
#define PROFILE_MAX_DEPTH 32

/* The first events of a profile. One for each layer follows. */
enum {
	EVENT_INFERENCE,
	EVENT_ALL_LAYERS, /* from the first's start to the last's end */
	EVENT_FIRST_LAYER,
};

struct profile_run {
	u64 start_ns;
	u64 end_ns; /* NO_TIME if it was not seen */
};

struct profile_kernel {
	const struct label *label;
	struct host_call first;
	struct number_column device_ns; /* by run: 0 if it was not launched, or NO_TIME */
};

struct profile_event {
	const struct label *label;
	const struct label *shapes; /* the first that were known */
	u32 parent;		    /* these are indexes of events */
	u32 *children;
	u32 depth;
	struct number_column runs; /* the start and then the end of each */
	struct profile_kernel *kernels;
	size_t kernels_run; /* so many at their start have run in the inference being added */
};

/* The inferences of one model that ran the same layers in the same order. */
struct profile {
	u64 key;
	struct profile_event *events;
};

/* Zeroed is empty. */
struct profiles {
	struct profile *all; /* a map, in the order they first ran */
	struct nesting nesting;
	struct column_store store;
};

static inline u64 run_count(const struct profile_event *event)
{
	return event->runs.count / 2;
}

void profiles_add(struct profiles *profiles, const struct inference *inference);
void profiles_release(struct profiles *profiles);

#endif
