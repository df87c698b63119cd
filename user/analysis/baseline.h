/* SPDX-License-Identifier: BSD-2-Clause */
/* One inference's time by place and cause, beside that of the others of its model. */
#ifndef INFTRACE_BASELINE_H
#define INFTRACE_BASELINE_H

#include "analysis/parts.h"
#include "analysis/stats.h"

/* The label of a cell that sums all places, and the cause of one that sums all causes. */
#define ANYWHERE UINT32_MAX
#define ANY_CAUSE NR_CAUSES
/* The cause of a cell whose label is a command's, and whose time is the device's. */
#define ON_THE_DEVICE (NR_CAUSES + 1)

struct cell_key {
	u32 label; /* 0 outside the layers */
	u32 position;
	u32 cause;
};

struct cell {
	struct cell_key key;
	const struct layer *layer; /* of the inference; may be NULL */
	u64 own_ns;
	u64 current_ns;
	struct stats others;
};

/* It has cells only where the inference itself spent time, so its memory is bounded. */
struct baseline {
	const struct inference *inference;
	struct parts own;
	struct cell *cells; /* a map */
	u32 *guesses;	    /* where in it a key was last found, by a cheap hash */
	struct stats durations;
	struct stats speeds; /* each inference's mean, where it is known */
	struct stats clocks;
	struct parts current;
	u64 spin_ns; /* of the work, what was taken for a wait for a preempted worker */
};

/* @inference must last as long. */
void baseline_init(struct baseline *baseline, const struct inference *inference);
void baseline_add(struct baseline *baseline, const struct inference *other);
void baseline_release(struct baseline *baseline);

/* Adds it if it is missing, which moves the others. @layer may be NULL. */
struct cell *baseline_cell(struct baseline *baseline, const struct layer *layer, u32 cause);
struct cell *baseline_total(struct baseline *baseline, enum cause cause);
/* Of the commands, calls on a node or kernel functions with this label. */
u64 baseline_device_excess(struct baseline *baseline, const struct label *label);

static inline u64 median_of(const struct stats *stats)
{
	return stats->count ? stats_get(stats, STAT_P50) : 0;
}

static inline u64 cell_excess(const struct cell *cell)
{
	u64 median = median_of(&cell->others);

	return cell->own_ns > median ? cell->own_ns - median : 0;
}

#endif
