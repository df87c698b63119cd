// SPDX-License-Identifier: BSD-2-Clause
/* The little runtime of docs/runtimes/descriptions.md, with ways to run it that real ones have. */
#include <pthread.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "workload.h"

#define OP_COUNT 3
#define NAME_SPACING 131072

struct op {
	unsigned int magic;
	int kind;
	const char *name;
	int rank;
	int shape[4];
};

struct net {
	struct op ops[OP_COUNT];
	int error;
	bool on_worker;
	struct net *inner; /* run from within the second op */
};

struct job {
	struct net *net;
	struct op *op;
};

static pthread_barrier_t *overlap;

TRACED void other_op(struct op *op)
{
	spin_us(300);
}

TRACED int other_run(struct net *net)
{
	for (int i = 0; i < OP_COUNT; i++)
		other_op(&net->ops[i]);
	return net->error;
}

TRACED void op_run(struct op *op, const struct job *job)
{
	spin_us(200);
	if (job->net->inner && op == &job->net->ops[1]) {
		other_run(job->net->inner);
		spin_us(2000);
	}
}

static void *work(void *job)
{
	op_run(((struct job *)job)->op, job);
	return NULL;
}

TRACED int net_run(struct net *net)
{
	if (overlap)
		pthread_barrier_wait(overlap);
	for (int i = 0; i < OP_COUNT; i++) {
		struct job job = { net, &net->ops[i] };
		pthread_t worker;

		if (!net->on_worker)
			work(&job);
		else if (pthread_create(&worker, NULL, work, &job) || pthread_join(worker, NULL))
			abort();
	}
	if (overlap)
		pthread_barrier_wait(overlap);
	return net->error;
}

static struct net make_net(const char *first, const char *second, const char *third)
{
	return (struct net){ { { 0x7e57, 0, first, 4, { 1, 8, 8, 3 } },
			       { 0x7e57, 1, second, 2, { 1, 192 } },
			       { 0x7e57, 2, third, 0 } } };
}

static void *run_thrice(void *net)
{
	for (int i = 0; i < 3; i++)
		net_run(net);
	return NULL;
}

static void run_side_by_side(struct net *net, struct net *other)
{
	pthread_barrier_t barrier;
	pthread_t thread;

	pthread_barrier_init(overlap = &barrier, NULL, 2);
	net->on_worker = other->on_worker = true;
	pthread_create(&thread, NULL, run_thrice, other);
	run_thrice(net);
	pthread_join(thread, NULL);
	overlap = NULL;
}

/* Its names are on pages that the process never touches, and it is gone at once. */
static void run_mapped(const char *path)
{
	const char *file =
		mmap(NULL, 3UL * NAME_SPACING, PROT_READ, MAP_PRIVATE, open(path, O_RDONLY), 0);
	struct net net = make_net(file, file + NAME_SPACING, file + 2L * NAME_SPACING);

	if (!fork()) {
		net_run(&net);
		_exit(0);
	}
	wait(NULL);
	munmap((void *)file, 3UL * NAME_SPACING);
}

int main(int argc, char **argv)
{
	struct net net = make_net("conv", "relu", "out"), other = make_net("a", "b", "c");
	const char *mode = argc > 1 ? argv[1] : "";

	for (int i = 2; strcmp(mode, "mapped") == 0 && i < argc; i++)
		run_mapped(argv[i]);
	if (strcmp(mode, "side-by-side") == 0)
		run_side_by_side(&net, &other);
	if (strcmp(mode, "mapped") == 0 || strcmp(mode, "side-by-side") == 0)
		return 0;
	net.on_worker = strcmp(mode, "workers") == 0;
	net.inner = strcmp(mode, "nested") == 0 ? &other : NULL;
	for (int i = 0; i < 3; i++) {
		net.error = i == 1 && strcmp(mode, "failing") == 0;
		net.ops[0].shape[0] += i && strcmp(mode, "growing") == 0;
		for (int op = 0; op < OP_COUNT && strcmp(mode, "other-version") == 0; op++)
			net.ops[op].magic = 1;
		net_run(&net);
	}
	return 0;
}
