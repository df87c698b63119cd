/* SPDX-License-Identifier: BSD-2-Clause */
/* Shares an inference's excess over the median out among its causes. */
#ifndef INFTRACE_CAUSES_H
#define INFTRACE_CAUSES_H

#include "analysis/baseline.h"

/* Who or what was behind a cause. Members that do not apply are 0. */
struct culprit {
	u32 worker; /* to whom it happened, unless that is the caller */
	u32 tid;    /* who had the CPU, or ended the wait */
	u32 pid;
	u32 cpu;
	u32 khz;
	u32 speed;
	enum thread_state state;
	u32 flags;		  /* enum change_flags */
	const struct label *call; /* a call to a device, or else a command with @is_command */
	u64 is_command;
};

struct finding {
	enum cause cause;
	u64 ns;
	const struct layer *layer; /* where most of it was; NULL outside the layers */
	u32 other_places;	   /* 0 if little of it was elsewhere */
	struct culprit culprit;
	bool has_other_culprits;
	const struct label *function; /* of the kernel, where a call on a node grew; may be NULL */
};

/* An array, largest first, whose times sum to @excess_ns. This uses up the baseline's cells. */
struct finding *findings_of(struct baseline *baseline, u64 excess_ns);

#endif
