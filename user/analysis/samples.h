/* SPDX-License-Identifier: BSD-2-Clause */
/* A bounded sample of a row's totals for each inference, exact and in the order they came. */
#ifndef INFTRACE_SAMPLES_H
#define INFTRACE_SAMPLES_H

#include "util/util.h"

#define SAMPLE_UNKNOWN UINT64_MAX

struct samples;

/* What the samples of one summary share. */
struct sampler {
	u64 inference; /* the id of the one being counted, or 0 */
	u64 series;
};

/*
 * Values that come in a row with the same inference are one sum, unless that is 0. A sum with an
 * unknown part is left out. Allocates *@samples if it is NULL.
 */
void samples_add(struct samples **samples, struct sampler *sampler, u64 value);
/* A new array. */
u64 *samples_values(const struct samples *samples);
void samples_free(struct samples *samples);

#endif
