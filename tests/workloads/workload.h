/* SPDX-License-Identifier: BSD-2-Clause */
/* What the traced test programs share. It compiles as C and as C++. */
#ifndef INFTRACE_WORKLOAD_H
#define INFTRACE_WORKLOAD_H

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* A real call every time, under its own name. */
#ifdef __clang__
#define TRACED __attribute__((noinline))
#else
#define TRACED __attribute__((noipa))
#endif

struct scenario {
	const char *name;
	void (*run)(int count);
};

static inline long long clock_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_BOOTTIME, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static inline void spin_us(long long microseconds)
{
	long long end = clock_ns() + microseconds * 1000;

	while (clock_ns() < end)
		;
}

static inline void touch(const char *path)
{
	close(open(path, O_WRONLY | O_CREAT, 0644));
}

/* Tells the test that it has got this far, and waits for its word. */
static inline void meet(const char *ready, const char *go)
{
	touch(ready);
	for (int i = 0; i < 60000 && access(go, F_OK) != 0; i++)
		usleep(2000);
}

/* Each of four rounds waits for the test's word: ready-1 and go-1, and so on. */
static inline void serve_rounds(void (*run)(int count), int count)
{
	char ready[] = "ready-1", go[] = "go-1";

	for (int round = 0; round < 4; round++, ready[6]++, go[3]++) {
		meet(ready, go);
		run(count);
	}
}

/* PROGRAM SCENARIO [COUNT] */
static inline int run_scenario(const struct scenario *scenarios, int argc, char **argv)
{
	for (; argc > 1 && scenarios->name; scenarios++) {
		if (strcmp(scenarios->name, argv[1]) == 0) {
			scenarios->run(argc > 2 ? (int)strtol(argv[2], NULL, 10) : 3);
			return 0;
		}
	}
	fprintf(stderr, "%s: name a scenario\n", argv[0]);
	return 2;
}

#endif
