// SPDX-License-Identifier: BSD-2-Clause
#include "record/bell.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/door_layout.h"
#include "record/residents.h"
#include "util/containers.h"

/* Anyone may ring, so a search of /proc gets only a part of the time. */
#define REST_PER_SEARCH 10

struct bell {
	const char *name;
	char *path;
	int fd;
	u64 rests_until_ns; /* 0 before the first search */
};

/* A FIFO that has been opened anew tells of no writer that closed it before. */
static bool listen_anew(struct bell *bell)
{
	int fd = open(bell->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0)
		return false;
	close(bell->fd);
	bell->fd = fd;
	return true;
}

/* Recorders share it, so it stays. Nobody else can read it, and so keep a program waiting. */
struct bell *bell_new(const struct gate *gate, const char *name)
{
	const char *gate_path = gate_path_for_residents(gate);
	struct bell *bell = xcalloc(1, sizeof(*bell));

	*bell = (struct bell){ name,
			       xasprintf("%.*s" BELL_PREFIX "%s",
					 (int)(strrchr(gate_path, '/') - gate_path), gate_path,
					 name),
			       -1 };
	if ((mkfifo(bell->path, 0600) == 0 || errno == EEXIST) &&
	    chmod(bell->path, geteuid() ? 0600 : 0622) == 0 && listen_anew(bell))
		return bell;
	say("cannot make %s, by which a program finds the recorder as it starts: %m", bell->path);
	bell_free(bell);
	return NULL;
}

void bell_free(struct bell *bell)
{
	if (!bell)
		return;
	close(bell->fd);
	free(bell->path);
	free(bell);
}

static bool has_name(u32 pid, const char *name)
{
	size_t size = 0;
	char *words = read_file(&size, "/proc/%u/cmdline", pid);
	bool found = false;

	for (int i = 0; words && i < PROCESS_NAMES; i++)
		found |= strcmp(name_of_process(words, size, i) ?: "", name) == 0;
	free(words);
	return found;
}

u32 *bell_answer(struct bell *bell)
{
	u64 start_ns = now_ns();
	u32 *all, *pids = NULL;

	if (!bell || start_ns < bell->rests_until_ns ||
	    (bell->rests_until_ns && poll(&(struct pollfd){ bell->fd }, 1, 0) <= 0))
		return NULL;
	listen_anew(bell);
	all = list_processes();
	array_for_each(pid, all) {
		if (*pid != (u32)getpid() && has_name(*pid, bell->name) && resident_is_in(*pid))
			arrput(pids, *pid);
	}
	arrfree(all);
	bell->rests_until_ns = now_ns() + (now_ns() - start_ns) * REST_PER_SEARCH;
	return pids;
}
