// SPDX-License-Identifier: BSD-2-Clause
#include "doctor/trial.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_OUTPUT_BYTES 16384
#define POLL_US 2000
#define MESSAGE_PREFIX "inftrace: "

static _Noreturn void be_child(int (*attempt)(void *data), void *data, int output)
{
	int err;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	setrlimit(RLIMIT_CORE, &(struct rlimit){});
	dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
	dup2(output, STDOUT_FILENO);
	dup2(output, STDERR_FILENO);
	err = attempt(data);
	fflush(stdout);
	_exit(-err);
}

/* It polls, because the kernels that most need a doctor have no pidfd. */
static bool await(pid_t child, u64 patience_ns, int *status)
{
	for (u64 end_ns = now_ns() + patience_ns; now_ns() < end_ns; usleep(POLL_US)) {
		if (waitpid(child, status, WNOHANG) == child)
			return true;
	}
	/* One that is stuck in a driver would never be reaped. */
	kill(child, SIGKILL);
	return false;
}

static char *first_message(const struct trial *trial)
{
	const char *message = strstr(trial->output, MESSAGE_PREFIX);

	if (!message)
		return xstrdup(strerror(-trial->err));
	message += strlen(MESSAGE_PREFIX);
	return xstrndup(message, strcspn(message, "\n"));
}

bool trial_run(struct trial *trial, int (*attempt)(void *data), u64 patience_ns)
{
	size_t size = MAX(trial->size, 1);
	void *shared = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int output = memfd_create("trial", MFD_CLOEXEC), status = 0;
	pid_t child = -1;

	signal(SIGCHLD, SIG_DFL);
	fflush(stdout);
	if (shared != MAP_FAILED && output >= 0) {
		memcpy(shared, trial->data ?: "", trial->size);
		child = fork();
	}
	if (!child)
		be_child(attempt, shared, output);

	trial->err = -ECHILD;
	if (child < 0)
		trial->why = xasprintf("no process could be started to try it: %m");
	else if (!await(child, patience_ns, &status))
		trial->why = xasprintf("no answer in %g s", (double)patience_ns / NSEC_PER_SEC);
	else if (WIFSIGNALED(status))
		trial->why = xasprintf("a crash (%s)", strsignal(WTERMSIG(status)));
	else
		trial->err = -WEXITSTATUS(status);

	trial->output = xcalloc(1, MAX_OUTPUT_BYTES + 1);
	if (pread(output, trial->output, MAX_OUTPUT_BYTES, 0) < 0)
		*trial->output = '\0';
	if (trial->err && !trial->why)
		trial->why = first_message(trial);
	if (child > 0 && trial->data)
		memcpy(trial->data, shared, trial->size);
	munmap(shared, size);
	close(output);
	return !trial->err;
}

void trial_release(struct trial *trial)
{
	free(trial->output);
	free(trial->why);
}
