/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Statistics of a stream of durations, in memory that depends on their range and not their count.
 */
#ifndef INFTRACE_STATS_H
#define INFTRACE_STATS_H

#include "analysis/samples.h"

/* Zeroed is empty. All but the percentiles are exact. */
struct stats {
	u64 count;
	u64 sum;
	u64 min;
	u64 max;
	u32 first_bucket;
	u32 bucket_count;
	void *buckets; /* of counts that are just wide enough for @count */
	/* NULL unless its owner adds them. They do not merge. */
	struct samples *samples;
	struct samples *unhindered; /* less the time spent waiting for a CPU */
};

/* The figures of a report's row, in the order of its columns. */
enum statistic {
	STAT_COUNT,
	STAT_AVG,
	STAT_MIN,
	STAT_P50,
	STAT_P99,
	STAT_MAX,
	STAT_SUM,
	NR_STATISTICS,
};

extern const char *const statistic_names[NR_STATISTICS];

/* Both ends are in it, and its count is exact. */
struct bin {
	u64 from;
	u64 to;
	u64 count;
};

void stats_add(struct stats *stats, u64 value);
/* In place of stats_add(): it keeps no histogram, and of the figures only the count. */
void stats_add_sample(struct stats *stats, struct sampler *sampler, u64 value);
/* Percentiles are by nearest rank, within 0.8%. Only the count means anything while it is 0. */
u64 stats_get(const struct stats *stats, enum statistic which);
u64 stats_percentile(const struct stats *stats, u64 percent);
/* A value within 0.8% of @limit may count on the wrong side. */
u64 stats_count_above(const struct stats *stats, u64 limit);
/* A new array of a few bins, without the empty ones. Those above p99 are wider. */
struct bin *stats_histogram(const struct stats *stats);
/*
 * For a stored histogram. @index counts from the first bucket, and the other fields are set first.
 */
void stats_make_buckets(struct stats *stats);
u64 stats_bucket(const struct stats *stats, size_t index);
void stats_set_bucket(struct stats *stats, size_t index, u64 count);
void stats_release(struct stats *stats);

#endif
