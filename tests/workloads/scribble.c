// SPDX-License-Identifier: BSD-2-Clause
/* Preloaded, it keeps writing over the start of all shared memory, and soon makes the file
 * "scribbled". */
#include "workload.h"

#include <pthread.h>

#define HEADER_WORDS 17
#define WORDS 4096

static long writes;

static void scribble_over(volatile unsigned long *words)
{
	for (int i = 0; i < 20; i++) {
		volatile unsigned long *word = &words[lrand48() % (i ? WORDS : HEADER_WORDS)];

		*word = lrand48() % 2 ? *word ^ 1UL << lrand48() % 64 : mrand48() * (lrand48() % 2);
		__atomic_add_fetch(&writes, 1, __ATOMIC_RELAXED);
	}
}

static void *scribble(void *unused)
{
	char line[512], access[5];
	void *start, *end;

	srand48(strtol(getenv("SEED") ?: "1", NULL, 10));
	for (;; usleep(200)) {
		FILE *maps = fopen("/proc/self/maps", "re");

		while (fgets(line, sizeof(line), maps)) {
			if (sscanf(line, "%p-%p %4s", &start, &end, access) == 3 &&
			    strcmp(access, "rw-s") == 0 &&
			    (char *)end - (char *)start >= WORDS * (long)sizeof(long))
				scribble_over(start);
		}
		fclose(maps);
		if (writes >= 1000)
			touch("scribbled");
	}
	return NULL;
}

__attribute__((constructor)) static void start(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, scribble, NULL);
}
