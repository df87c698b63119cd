// SPDX-License-Identifier: BSD-2-Clause
/* Very many of something. Trace it with --inference own_infer --layer own_layer. */
#include "workload.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define FORKERS 4
#define REUSED_PID 500

static char *program;
static pthread_barrier_t *all_inside;
static volatile int effect;

/* It calls itself until @depth calls are open. */
TRACED int own_layer(int depth, const char *name)
{
	effect = depth > 1 ? own_layer(depth - 1, name) : 0;
	return depth;
}

TRACED int own_infer(int layers, int depth, const char *name)
{
	int sum = 0;

	if (all_inside)
		pthread_barrier_wait(all_inside);
	while (layers--)
		sum += own_layer(depth, name);
	return sum;
}

static void plain(int layers)
{
	dprintf(STDOUT_FILENO, "%d\n", own_infer(layers, 1, NULL));
}

static void burst(int count)
{
	int sum = 0;

	plain(4);
	meet("ready", "go");
	while (count--)
		sum += own_infer(4, 1, NULL);
	meet("done", "resumed");
	dprintf(STDOUT_FILENO, "%d\n", sum + own_infer(4, 1, NULL));
}

static void deep(int depth)
{
	printf("%d\n", own_infer(1, depth, NULL));
	plain(2);
}

/* Nothing but the tracer reads the name, which is in the file "names". */
static void mapped(int count)
{
	const char *name = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, open("names", O_RDONLY), 0);

	meet("ready", "go");
	own_infer(count, 1, name);
	meet("done", "resumed");
}

static void *join_crowd(void *unused)
{
	pthread_barrier_wait(all_inside);
	own_infer(2, 1, NULL);
	return NULL;
}

/* Every thread is in an inference at the same time. */
static void crowd(int count)
{
	static pthread_barrier_t barrier;
	pthread_t *threads = calloc(count, sizeof(*threads));
	pthread_attr_t small;

	all_inside = &barrier;
	pthread_barrier_init(all_inside, NULL, count);
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 256 << 10);
	for (int i = 1; i < count; i++) {
		if (pthread_create(&threads[i], &small, join_crowd, NULL))
			exit(3);
	}
	meet("ready", "go");
	join_crowd(NULL);
	for (int i = 1; i < count; i++)
		pthread_join(threads[i], NULL);
	free(threads);
}

static void reap(void)
{
	int status;

	while (wait(&status) > 0) {
		if (status)
			exit(4);
	}
}

/* Each child infers, and then infers again as a new program. */
static void storm(int count)
{
	for (int i = 0; i < FORKERS; i++) {
		if (fork())
			continue;
		for (int j = 0; j < count / FORKERS; j++) {
			if (!fork()) {
				plain(2);
				execl(program, program, "plain", "2", NULL);
				_exit(5);
			}
			reap();
		}
		_exit(0);
	}
	reap();
}

/* Only the first process of a PID namespace, or its near descendant, may choose the next id. */
static void choose_next_pid(void)
{
	int fd = getpid() < 100 ? open("/proc/sys/kernel/ns_last_pid", O_WRONLY) : -1;

	if (dprintf(fd, "%d", REUSED_PID - 1) < 0)
		exit(6);
	close(fd);
}

/* Children of one id. The Nth is named N, has N layers, and lives until the parent reaps it. */
static void reuse(int count)
{
	char name[16];

	meet("ready", "go");
	for (int i = 1; i <= count; i++) {
		snprintf(name, sizeof(name), "%d", i);
		choose_next_pid();
		if (!fork()) {
			prctl(PR_SET_NAME, name);
			printf("%d\n", getpid());
			own_infer(i, 1, NULL);
			exit(0);
		}
		reap();
	}
	meet("done", "resumed");
}

static void *outlast(void *unused)
{
	meet("ready", "go");
	exit(0);
}

static void leaderless(int count)
{
	pthread_t thread;

	plain(count);
	pthread_create(&thread, NULL, outlast, NULL);
	pthread_exit(NULL);
}

static void whoami(int count)
{
	printf("%d %d\n", getuid(), geteuid());
	fflush(stdout);
	plain(count);
	meet("ready", "go");
	plain(count);
	if (!fork()) {
		meet("done", "resumed");
		plain(count);
		_exit(0);
	}
	reap();
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "plain", plain },   { "burst", burst },
		{ "deep", deep },     { "mapped", mapped },
		{ "crowd", crowd },   { "storm", storm },
		{ "reuse", reuse },   { "leaderless", leaderless },
		{ "whoami", whoami }, {},
	};

	program = argv[0];
	return run_scenario(scenarios, argc, argv);
}
