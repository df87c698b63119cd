// SPDX-License-Identifier: BSD-2-Clause
/* A service, which is started by others than inftrace. Its runtime is libplugin.so. */
#include "workload.h"

#include <dlfcn.h>
#include <pthread.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

int plugin_infer(int value);
extern void (*plugin_during_inference)(void);

static void infer(int count)
{
	for (int i = 0; i < count; i++)
		dprintf(STDOUT_FILENO, "%d\n", plugin_infer(i));
}

/* It has run before any recorder comes. */
static void rounds(int count)
{
	infer(1);
	serve_rounds(infer, count);
}

/* The loader binds its calls only after the recorder has come. */
static void unbound(int count)
{
	meet("ready", "go");
	for (int i = 0; i < 60000 && access("stop", F_OK) != 0; i++) {
		infer(1);
		usleep(2000);
	}
}

static void fork_sleepers(void)
{
	for (int i = 0; i < 5; i++) {
		if (fork() == 0) {
			usleep(5000);
			_exit(0);
		}
		usleep(500);
	}
}

static void *reload(void *unused)
{
	while (access("stop", F_OK) != 0) {
		void *library = dlopen("libm.so.6", RTLD_LAZY);

		fork_sleepers();
		dlclose(library);
		fork_sleepers();
	}
	return NULL;
}

/* One thread is woken while another loads a library, forks and unloads it. */
static void churning(int count)
{
	pthread_t thread;

	signal(SIGCHLD, SIG_IGN);
	pthread_create(&thread, NULL, reload, NULL);
	infer(1);
	unbound(count);
	pthread_join(thread, NULL);
}

static void forbid(int call)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

	seccomp_rule_add(filter, SCMP_ACT_KILL_PROCESS, call, 0);
	if (seccomp_load(filter))
		exit(4);
}

static void sealed(int count)
{
	infer(1);
	forbid(SCMP_SYS(openat));
	mkdir("ready", 0755);
	while (access("go", F_OK) != 0)
		usleep(2000);
	infer(count);
}

static void in_child(int count)
{
	int status;

	if (fork() == 0) {
		infer(count);
		_exit(0);
	}
	wait(&status);
	dprintf(STDOUT_FILENO, "status %d\n", status);
}

/* The second child is under the filter. */
static void children(int count)
{
	closefrom(STDERR_FILENO + 1);
	in_child(count);
	forbid(SCMP_SYS(openat));
	in_child(count);
	infer(count);
}

/* The first child has no descriptor to spare, and the second may not unmap memory. */
static void confined(int count)
{
	infer(count);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ STDERR_FILENO + 1, STDERR_FILENO + 1 });
	in_child(count);
	forbid(SCMP_SYS(munmap));
	in_child(count);
}

static void infer_and_count(void (*during)(void))
{
	struct rusage before, after;

	plugin_during_inference = during;
	getrusage(RUSAGE_THREAD, &before);
	plugin_infer(0);
	getrusage(RUSAGE_THREAD, &after);
	dprintf(STDOUT_FILENO, "{\"waits\": %ld, \"preemptions\": %ld}\n",
		after.ru_nvcsw - before.ru_nvcsw, after.ru_nivcsw - before.ru_nivcsw);
}

static void nap(void)
{
	usleep(20000);
	usleep(20000);
}

static void work(void)
{
	spin_us(40000);
}

/* On one CPU: an inference that sleeps, and one that shares the CPU with a child. */
static void states(int count)
{
	pid_t rival;

	infer_and_count(nap);
	rival = fork();
	if (rival == 0) {
		for (;;)
			work();
	}
	infer_and_count(work);
	kill(rival, SIGKILL);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "plain", infer },	  { "rounds", rounds },	    { "sealed", sealed },
		{ "children", children }, { "confined", confined }, { "churning", churning },
		{ "unbound", unbound },	  { "states", states },	    {},
	};

	return run_scenario(scenarios, argc, argv);
}
