/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* How long handling an event takes, as BPF and the agent each measure it on a sample of events. */
#ifndef INFTRACE_MEAN_H
#define INFTRACE_MEAN_H

#include <linux/types.h>

#define MEAN_SAMPLES 16
#define MEAN_OUTLIER 4
#define MEAN_MOST_NS 10000000

/* Writers may race, which loses a sample. */
struct mean {
	__u32 ns;
	__u32 count;
};

/* The first few, and then about one in 64. @time is mixed because a clock may tick coarsely. */
static inline int mean_wants(const struct mean *mean, __u64 time)
{
	return mean->count < MEAN_SAMPLES || !(time * 0x9e3779b97f4a7c15 >> 58);
}

/* A sample that was preempted is cut short. */
static inline void mean_add(struct mean *mean, __u64 ns)
{
	__u64 count = mean->count + (mean->count < MEAN_SAMPLES), before = mean->ns;
	__u64 most = before && before < MEAN_MOST_NS ? before * MEAN_OUTLIER : MEAN_MOST_NS;

	mean->ns = (before * (count - 1) + (ns < most ? ns : most) + count / 2) / count;
	mean->count = count;
}

#endif
