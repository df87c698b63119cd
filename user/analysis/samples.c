// SPDX-License-Identifier: BSD-2-Clause
#include "analysis/samples.h"

#include "capture/fields.h"

#define MAX_SAMPLES 1024
/* Thousands of rows share this many, and each then keeps fewer. */
#define SAMPLES_IN_ALL (3 << 20)
#define MIN_SAMPLES_KEPT 64

struct samples {
	u8 *values; /* numbers as a capture has them: one out of each run of 2^@halvings sums */
	u32 kept;
	u32 halvings;
	u64 count;
	u64 pick; /* the number of the next sum to keep */
	u64 inference;
	u64 sum;
};

/* Every Nth value would be blind to work that comes round every other frame. */
static u64 scatter(u64 number)
{
	return XXH3_64bits(&number, sizeof(number));
}

static struct fields numbers_of(const struct samples *samples)
{
	return (struct fields){ samples->values, samples->values ?
							 samples->values + arrlen(samples->values) :
							 NULL };
}

static void halve(struct samples *samples)
{
	struct fields numbers = numbers_of(samples);
	u8 *values = NULL;

	samples->kept /= 2;
	samples->halvings++;
	for (u64 i = 0; i < samples->kept; i++) {
		u64 first = get_number(&numbers), second = get_number(&numbers);

		append_number(&values, scatter(samples->count + i) % 2 ? second : first);
	}
	arrfree(samples->values);
	samples->values = values;
}

static void keep_sum(struct samples *samples, u64 series)
{
	u64 run;

	if (samples->sum == SAMPLE_UNKNOWN || samples->count++ != samples->pick)
		return;
	append_number(&samples->values, samples->sum);
	samples->kept++;
	if (samples->kept == MAX_SAMPLES ||
	    (samples->kept % 2 == 0 && samples->kept >= MIN_SAMPLES_KEPT &&
	     samples->kept * series >= SAMPLES_IN_ALL))
		halve(samples);
	run = UINT64_C(1) << samples->halvings;
	samples->pick = samples->kept * run + (run > 1 ? scatter(samples->count) % run : 0);
}

void samples_add(struct samples **samples, struct sampler *sampler, u64 value)
{
	struct samples *to = *samples;
	u64 inference = sampler->inference;

	if (to && inference && to->inference == inference) {
		if (__builtin_add_overflow(to->sum, value, &to->sum))
			to->sum = SAMPLE_UNKNOWN;
		return;
	}
	sampler->series += !to;
	if (to)
		keep_sum(to, sampler->series);
	else
		to = *samples = xcalloc(1, sizeof(*to));
	to->inference = inference;
	to->sum = value;
}

u64 *samples_values(const struct samples *samples)
{
	struct fields numbers = numbers_of(samples);
	u64 *values = NULL;

	while (numbers.at != numbers.end)
		arrput(values, get_number(&numbers));
	if (samples->sum != SAMPLE_UNKNOWN)
		arrput(values, samples->sum);
	return values;
}

void samples_free(struct samples *samples)
{
	if (samples)
		arrfree(samples->values);
	free(samples);
}
