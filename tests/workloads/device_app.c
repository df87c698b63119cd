// SPDX-License-Identifier: BSD-2-Clause
/* Makes system calls on a terminal's master, which stands in for an accelerator's node. */
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/select.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/wait.h>

#include "workload.h"

#define NO_SUCH_REQUEST 0xc0104e01
/* Past the table of descriptors that a process starts with. */
#define HIGH_FD 700
#define WAIT_MS 10

int clFlush(struct pollfd *queue);
int clFinish(struct pollfd *queue);

static int node, quiet_pipe[2], arrived;

TRACED void own_layer(void (*work)(int), int value)
{
	work(value);
	__asm__ volatile("");
}

TRACED void own_infer(void (*work)(int), int value)
{
	own_layer(work, value);
	__asm__ volatile("");
}

static void ask(int fd)
{
	int bytes;

	ioctl(fd, FIONREAD, &bytes);
}

/* The node is neither the first descriptor nor the last. */
static void wait_ms(int milliseconds)
{
	struct pollfd fds[] = { { quiet_pipe[0], POLLIN }, { -1 }, { node, POLLPRI }, { -1 } };

	poll(fds, 4, milliseconds);
}

static void on_signal(int number)
{
}

static void each_kind(int unused)
{
	struct timespec pause = { .tv_nsec = WAIT_MS * 1000000L };
	long long start = clock_ns();
	fd_set set;

	ask(node);
	ioctl(node, NO_SUCH_REQUEST, NULL);
	wait_ms(WAIT_MS);
	ppoll(&(struct pollfd){ node, POLLOUT }, 1, &pause, NULL);
	FD_ZERO(&set);
	FD_SET(quiet_pipe[0], &set);
	FD_SET(HIGH_FD, &set);
	pselect(HIGH_FD + 1, &set, NULL, NULL, &pause, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 10000 }, { 0, 10000 } }, NULL);
	wait_ms(-1);
	setitimer(ITIMER_REAL, &(struct itimerval){}, NULL);
	printf("%lld\n", clock_ns() - start);
	usleep(WAIT_MS * 1000);
}

static void kinds(int count)
{
	signal(SIGALRM, on_signal);
	dup2(node, HIGH_FD);
	own_infer(each_kind, 0);
}

/* One ioctl in each inference: on the node in the 1st, 2nd, 4th and 5th. */
static void reuse(int count)
{
	int copy = dup(node);

	own_infer(ask, node);
	own_infer(ask, copy);
	dup2(quiet_pipe[0], node);
	own_infer(ask, node);
	own_infer(ask, dup2(copy, quiet_pipe[1]));
	if (!fork()) {
		own_infer(ask, copy);
		_exit(0);
	}
	wait(NULL);
	close(copy);
	own_infer(ask, copy);
	own_infer(ask, open("/dev/null", O_RDONLY));
}

/* The poll is the longer call, but the select is the one that grows. */
static void submit_and_wait(int extra_ms)
{
	fd_set set;

	FD_ZERO(&set);
	FD_SET(node, &set);
	select(node + 1, NULL, NULL, &set, &(struct timeval){ .tv_usec = extra_ms * 1000L });
	wait_ms(300);
}

static void stall(int count)
{
	for (int i = 0; i < count; i++)
		own_infer(submit_and_wait, i == 1 ? 200 : 0);
}

static void wait_for_timer(int milliseconds)
{
	int timer = timerfd_create(CLOCK_MONOTONIC, 0);

	timerfd_settime(timer, 0,
			&(struct itimerspec){ .it_value.tv_nsec = milliseconds * 1000000L }, NULL);
	poll(&(struct pollfd){ timer, POLLIN }, 1, -1);
	close(timer);
}

static void anonymous(int count)
{
	own_infer(wait_for_timer, 10 * WAIT_MS);
}

static void ask_often(int count)
{
	while (count--)
		ask(node);
}

static void burst(int count)
{
	own_infer(ask_often, 1);
	meet("ready", "go");
	own_infer(ask_often, count);
	meet("done", "resumed");
	own_infer(ask_often, 1);
}

static void flush_and_finish(int unused)
{
	struct pollfd queue = { node, POLLPRI };

	clFlush(&queue);
	clFinish(&queue);
}

static void opencl(int count)
{
	own_infer(flush_and_finish, 0);
}

static void *join_crowd(void *unused)
{
	__atomic_add_fetch(&arrived, 1, __ATOMIC_RELAXED);
	wait_ms(-1);
	return NULL;
}

/* More threads in one function of the kernel than its return probe has room for. */
static void crowd(int count)
{
	pthread_t threads[count];

	for (int i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, join_crowd, NULL);
	while (__atomic_load_n(&arrived, __ATOMIC_RELAXED) < count)
		usleep(1000);
	usleep(WAIT_MS * 1000);
	close(quiet_pipe[1]);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

static void ask_parent(int unused)
{
	getppid();
}

/* The least of several rounds, in nanoseconds for each call. */
static void print_cost(void (*call)(int), int fd, int count)
{
	long long least = LLONG_MAX;

	for (int round = 0; round < 20; round++) {
		long long start = clock_ns(), ns;

		for (int i = 0; i < count; i++)
			call(fd);
		ns = clock_ns() - start;
		least = ns < least ? ns : least;
	}
	printf("%f\n", (double)least / count);
}

static void costs(int count)
{
	print_cost(ask_parent, 0, count);
	print_cost(ask, quiet_pipe[0], count);
	print_cost(ask, node, count);
}

static void hang(int count)
{
	meet("ready", "go");
	own_infer(wait_ms, 60000);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "kinds", kinds },
		{ "reuse", reuse },
		{ "stall", stall },
		{ "anonymous", anonymous },
		{ "burst", burst },
		{ "hang", hang },
		{ "loose", ask_often },
		{ "opencl", opencl },
		{ "crowd", crowd },
		{ "costs", costs },
		{},
	};

	node = open("/dev/ptmx", O_RDWR | O_NOCTTY);
	if (node < 0 || pipe(quiet_pipe)) {
		perror("/dev/ptmx");
		return 1;
	}
	return run_scenario(scenarios, argc, argv);
}
