// SPDX-License-Identifier: BSD-2-Clause
#include "analysis/stats.h"

#include "util/containers.h"

/* 64 buckets for each power of two: the middle of one is within 1/128 of all that it holds. */
#define PRECISION_BITS 6
#define BUCKETS_PER_OCTAVE (1U << PRECISION_BITS)
#define BODY_BINS 8
#define TAIL_BINS 3

const char *const statistic_names[NR_STATISTICS] = {
	"count", "avg", "min", "p50", "p99", "max", "sum",
};

static u32 bucket_of(u64 value)
{
	u32 shift = 63 - __builtin_clzll(value | BUCKETS_PER_OCTAVE) - PRECISION_BITS;

	return shift * BUCKETS_PER_OCTAVE + (value >> shift);
}

static u64 start_of(u32 bucket)
{
	u32 shift = MAX(bucket / BUCKETS_PER_OCTAVE, 1) - 1;

	return (u64)(bucket - shift * BUCKETS_PER_OCTAVE) << shift;
}

static u64 middle_of(u32 bucket)
{
	return start_of(bucket) + (start_of(bucket + 1) - start_of(bucket)) / 2;
}

/* Most of a report's memory is buckets, and a capture with many rows has few values in each. */
static size_t bucket_bytes(u64 count)
{
	return count <= UINT8_MAX ? 1 : count <= UINT16_MAX ? 2 : 8;
}

void stats_make_buckets(struct stats *stats)
{
	stats->buckets = xcalloc(stats->bucket_count, bucket_bytes(stats->count));
}

u64 stats_bucket(const struct stats *stats, size_t index)
{
	switch (bucket_bytes(stats->count)) {
	case 1:
		return ((const u8 *)stats->buckets)[index];
	case 2:
		return ((const u16 *)stats->buckets)[index];
	default:
		return ((const u64 *)stats->buckets)[index];
	}
}

void stats_set_bucket(struct stats *stats, size_t index, u64 count)
{
	switch (bucket_bytes(stats->count)) {
	case 1:
		((u8 *)stats->buckets)[index] = count;
		break;
	case 2:
		((u16 *)stats->buckets)[index] = count;
		break;
	default:
		((u64 *)stats->buckets)[index] = count;
	}
}

static void add_buckets(struct stats *stats, const struct stats *more)
{
	size_t shift = more->first_bucket - stats->first_bucket;

	for (size_t i = 0; i < more->bucket_count; i++)
		stats_set_bucket(stats, shift + i,
				 stats_bucket(stats, shift + i) + stats_bucket(more, i));
}

/* Makes room for one more value, in @bucket, and counts it. */
static __attribute__((noinline)) void grow(struct stats *stats, u32 bucket)
{
	struct stats old = *stats;

	stats->first_bucket = old.count ? MIN(old.first_bucket, bucket) : bucket;
	stats->bucket_count =
		MAX(old.first_bucket + old.bucket_count, bucket + 1) - stats->first_bucket;
	stats->count++;
	stats_make_buckets(stats);
	if (bucket_bytes(old.count) != bucket_bytes(stats->count))
		add_buckets(stats, &old);
	else if (old.count)
		memcpy((u8 *)stats->buckets +
			       (old.first_bucket - stats->first_bucket) * bucket_bytes(old.count),
		       old.buckets, old.bucket_count * bucket_bytes(old.count));
	free(old.buckets);
}

void stats_add(struct stats *stats, u64 value)
{
	u32 bucket = bucket_of(value);

	stats->min = stats->count ? MIN(stats->min, value) : value;
	stats->max = MAX(stats->max, value);
	stats->sum += value;
	if (bucket - stats->first_bucket >= stats->bucket_count || stats->count == UINT8_MAX ||
	    stats->count == UINT16_MAX)
		grow(stats, bucket);
	else
		stats->count++;
	bucket -= stats->first_bucket;
	stats_set_bucket(stats, bucket, stats_bucket(stats, bucket) + 1);
}

void stats_add_sample(struct stats *stats, struct sampler *sampler, u64 value)
{
	stats->count += value != SAMPLE_UNKNOWN;
	samples_add(&stats->samples, sampler, value);
}

static u64 value_in(const struct stats *stats, u32 index)
{
	return MIN(MAX(middle_of(stats->first_bucket + index), stats->min), stats->max);
}

u64 stats_count_above(const struct stats *stats, u64 limit)
{
	u64 count = 0;

	if (!stats->count || limit >= stats->max)
		return 0;
	if (limit < stats->min)
		return stats->count;
	for (u32 i = 0; i < stats->bucket_count; i++)
		count += value_in(stats, i) > limit ? stats_bucket(stats, i) : 0;
	return MIN(MAX(count, 1), stats->count - 1);
}

u64 stats_percentile(const struct stats *stats, u64 percent)
{
	u64 rank = (stats->count * percent + 99) / 100, seen = 0;

	if (rank == stats->count)
		return stats->max;
	if (rank == 1)
		return stats->min;
	for (u32 i = 0; i < stats->bucket_count; i++) {
		seen += stats_bucket(stats, i);
		if (seen >= rank)
			return value_in(stats, i);
	}
	return stats->max;
}

u64 stats_get(const struct stats *stats, enum statistic which)
{
	switch (which) {
	case STAT_AVG:
		return stats->count ? (stats->sum + stats->count / 2) / stats->count : 0;
	case STAT_MIN:
		return stats->min;
	case STAT_P50:
		return stats_percentile(stats, 50);
	case STAT_P99:
		return stats_percentile(stats, 99);
	case STAT_MAX:
		return stats->max;
	case STAT_SUM:
		return stats->sum;
	default:
		return stats->count;
	}
}

static void add_bins(struct bin **bins, const struct stats *stats, u32 first, u32 end, u32 most)
{
	u32 width;

	while (first < end && !stats_bucket(stats, first - stats->first_bucket))
		first++;
	width = howmany(end - first, most);
	for (u32 at = first; at < end; at += width) {
		u32 next = MIN(at + width, end);
		struct bin bin = { MAX(start_of(at), stats->min),
				   MIN(start_of(next) - 1, stats->max) };

		for (u32 i = at; i < next; i++)
			bin.count += stats_bucket(stats, i - stats->first_bucket);
		if (bin.count)
			arrput(*bins, bin);
	}
}

struct bin *stats_histogram(const struct stats *stats)
{
	u32 end = stats->first_bucket + stats->bucket_count;
	u32 tail = MAX(MIN(bucket_of(stats_percentile(stats, 99)) + 1, end), stats->first_bucket);
	struct bin *bins = NULL;

	if (!stats->count)
		return NULL;
	add_bins(&bins, stats, stats->first_bucket, tail, BODY_BINS);
	add_bins(&bins, stats, tail, end, TAIL_BINS);
	return bins;
}

void stats_release(struct stats *stats)
{
	samples_free(stats->samples);
	samples_free(stats->unhindered);
	free(stats->buckets);
	*stats = (struct stats){};
}
