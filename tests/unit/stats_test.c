// SPDX-License-Identifier: BSD-2-Clause
#include "analysis/stats.h"

#include "unit.h"

static int compare(const void *a, const void *b)
{
	return COMPARE(*(const u64 *)a, *(const u64 *)b);
}

static void assert_within_a_percent(u64 found, u64 truth)
{
	assert_in_range(found, truth - truth / 100, truth + truth / 100);
}

static void check_against_sorting(void)
{
	u64 count = 1 + random_below(3000), bits = 1 + random_below(45), sum = 0, *values = NULL;
	struct stats stats = {};
	struct bin *bins;
	u64 binned = 0;

	for (u64 i = 0; i < count; i++) {
		arrput(values, random_below(UINT64_C(2) << random_below(bits)));
		stats_add(&stats, values[i]);
		sum += values[i];
	}
	array_sort(values, compare);
	assert_int_equal(stats_get(&stats, STAT_COUNT), count);
	assert_int_equal(stats_get(&stats, STAT_SUM), sum);
	assert_int_equal(stats_get(&stats, STAT_MIN), values[0]);
	assert_int_equal(stats_get(&stats, STAT_MAX), values[count - 1]);
	assert_in_range(stats_get(&stats, STAT_AVG), sum / count, sum / count + 1);
	assert_within_a_percent(stats_get(&stats, STAT_P50), values[(count + 1) / 2 - 1]);
	assert_within_a_percent(stats_get(&stats, STAT_P99), values[(count * 99 + 99) / 100 - 1]);
	bins = stats_histogram(&stats);
	array_for_each(bin, bins) {
		assert_in_range(values[binned], bin->from, bin->to);
		binned += bin->count;
		assert_in_range(values[binned - 1], bin->from, bin->to);
	}
	assert_int_equal(binned, count);
	arrfree(bins);
	stats_release(&stats);
	arrfree(values);
}

static void statistics_match_a_sorted_list(void **state)
{
	check_property(500, check_against_sorting);
}

int main(void)
{
	const struct CMUnitTest stats[] = { cmocka_unit_test(statistics_match_a_sorted_list) };

	return cmocka_run_group_tests(stats, NULL, NULL);
}
