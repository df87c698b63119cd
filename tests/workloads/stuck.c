// SPDX-License-Identifier: BSD-2-Clause
/* Two quick inferences, and then one that lasts until there is a file named go. */
#include "workload.h"

#include <pthread.h>
#include <sys/wait.h>

static void *sleep_long(void *unused)
{
	touch("ready");
	close(open("fifo", O_RDONLY));
	return NULL;
}

static void *spin_long(void *unused)
{
	touch("ready");
	while (access("go", F_OK) != 0)
		spin_us(100000);
	return NULL;
}

/* A vfork's parent waits as a thread in a driver does: only a fatal signal wakes it. */
static void *block_long(void *unused)
{
	/* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
	if (!vfork()) {
		meet("ready", "go");
		_exit(0);
	}
	/* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
	wait(NULL);
	return NULL;
}

static void *wait_for_worker(void *unused)
{
	pthread_t worker;

	pthread_create(&worker, NULL, block_long, NULL);
	pthread_join(worker, NULL);
	return NULL;
}

TRACED void infer(void *(*work)(void *))
{
	if (work)
		work(NULL);
	spin_us(10);
}

/* stuck fifo|spin|worker. The first lasts until the FIFO of that name is opened instead. */
int main(int argc, char **argv)
{
	if (argc < 2)
		return 2;
	meet("waiting", "start");
	infer(NULL);
	infer(NULL);
	infer(*argv[1] == 'f' ? sleep_long : *argv[1] == 's' ? spin_long : wait_for_worker);
	return 0;
}
