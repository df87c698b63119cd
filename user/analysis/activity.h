/* SPDX-License-Identifier: BSD-2-Clause */
/* What each process is doing with each model, one interval at a time. */
#ifndef INFTRACE_ACTIVITY_H
#define INFTRACE_ACTIVITY_H

#include "analysis/nesting.h"
#include "analysis/stats.h"

struct hot_layer {
	struct {
		u32 label;
		u32 position; /* 0 unless only that tells it from others */
	} key;
	const struct label *label;
	u64 own_ns; /* less the layers inside it */
};

/* Unknown unless @is_known. */
struct busy_time {
	u64 ns;
	bool applies;
	bool is_known;
};

struct activity_interval {
	struct stats durations;	  /* of those that are ok */
	struct hot_layer *layers; /* a map */
	u64 layered_count;	  /* of those, the ones that a budget left their layers */
	u64 layered_ns;
	struct busy_time gpu;
	struct busy_time
		jobs; /* in the kernel's scheduler, of a model that is not seen to use OpenCL */
	u64 npu_active_cycles;
	u64 npu_total_cycles;
	u64 open_since_ns; /* of the oldest that has not ended; 0 if there is none */
};

struct activity_row {
	struct {
		u32 pid;
		u32 label;
	} key;
	const struct label *label;
	char *process;
	u64 ok;
	u64 not_ok;
	u64 seen_ns;
	struct activity_interval now;
};

/* Zero all but the reader. */
struct activity {
	struct reader *reader;
	struct activity_row *rows; /* a map */
	u64 count;		   /* of inferences in this interval */
	struct nesting nesting;
};

void activity_add(struct activity *activity, const struct inference *inference);
void activity_add_open(struct activity *activity, const struct inference *inference);
/* Starts an interval, without the rows of processes that have ended or of models long idle. */
void activity_restart(struct activity *activity, u64 time, bool (*lives)(void *context, u32 pid),
		      void *context);
void activity_release(struct activity *activity);

#endif
