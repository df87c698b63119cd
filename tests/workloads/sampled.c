// SPDX-License-Identifier: BSD-2-Clause
/*
 * Runs a long and a short model in turns until the file "stop" exists. Each inference prints its
 * own times, and a sum of the first bytes of its layer's code, which a probe changes.
 */
#include "workload.h"

#define CODE_BYTES 16

static long long layer_ns;

TRACED int layer(int microseconds)
{
	long long start = clock_ns();

	spin_us(microseconds);
	layer_ns += clock_ns() - start;
	return microseconds;
}

static inline int run_layers(int count, int microseconds)
{
	int sum = 0;

	for (int i = 0; i < count; i++)
		sum += layer(microseconds);
	return sum;
}

TRACED int infer_long(void)
{
	return run_layers(40, 100);
}

TRACED int infer_short(void)
{
	return run_layers(10, 50);
}

static unsigned int code_sum(void)
{
	unsigned int sum = 0;

	for (int i = 0; i < CODE_BYTES; i++)
		sum = sum * 31 + ((const volatile unsigned char *)layer)[i];
	return sum;
}

int main(void)
{
	if (getenv("WAIT"))
		meet("ready", "go");
	for (int i = 0; access("stop", F_OK) != 0; i++) {
		long long start = clock_ns();

		layer_ns = 0;
		(i % 2 ? infer_short : infer_long)();
		printf("{\"ns\": %lld, \"layer_ns\": %lld, \"code\": %u}\n", clock_ns() - start,
		       layer_ns, code_sum());
	}
	printf("{\"code\": %u}\n", code_sum());
	return 0;
}
