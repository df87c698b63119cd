// SPDX-License-Identifier: BSD-2-Clause
/* An idle agent has no thread, timer or signal handler. It looks at its door when it is called. */
#include "agent/door.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "agent/bypass_state.h"
#include "agent/door_layout.h"
#include "agent/news.h"
#include "agent/objects.h"
#include "agent/opencl.h"

/* For a recorder that is there, and cannot or does not answer. */
#define LONGEST_WAIT_NS UINT64_C(2000000000)
#define RING_INTERVAL_NS 50000000

OLDEST(dladdr);
#pragma weak _r_debug

_Static_assert(FIRST_DOOR_STUB + DOOR_STUBS == MAX_STUBS, "the door has the last stubs");

static volatile struct door door = { DOOR_MAGIC };
static bool is_attending;

static bool has_news(void)
{
	return __atomic_load_n(&door.serial, __ATOMIC_ACQUIRE) != door.attended;
}

static void attend(enum news news)
{
	struct invitation invitation;

	door.attended = __atomic_load_n(&door.serial, __ATOMIC_ACQUIRE);
	memcpy(&invitation, (void *)&door.invitation, sizeof(invitation));
	invitation.gate_path[MAX_GATE_PATH - 1] = '\0';
	agent_leave_gate();
	objects_keep_steady(bypass_reset);
	sender_close();
	if (!*invitation.gate_path || !agent_enter_gate(invitation.gate_path, invitation.uid))
		return;
	news_post(news);
	agent_summon_recorder();
	objects_keep_steady(bypass_install_all);
}

static void attend_if_free(enum news news)
{
	int saved_errno = errno;

	if (__atomic_test_and_set(&is_attending, __ATOMIC_ACQUIRE))
		return;
	if (has_news())
		attend(news);
	__atomic_clear(&is_attending, __ATOMIC_RELEASE);
	errno = saved_errno;
}

void agent_attend(void)
{
	if (has_news() && door.state == DOOR_RUNNING)
		attend_if_free(NEWS_MAPPINGS);
}

uintptr_t door_enter(uint32_t number)
{
	uintptr_t function = door.functions[number];

	agent_attend();
	for (const struct stub *stub = stubs.all; stub < stubs.all + stubs.count; stub++) {
		if (stub->function == function && __atomic_load_n(&stub->offer, __ATOMIC_ACQUIRE))
			return address_of_stub(stub);
	}
	return function;
}

/* Forked while a library came or went, a child may find the loader's list locked for good. */
void door_forked(void)
{
	is_attending = &_r_debug && _r_debug.r_state != RT_CONSISTENT;
}

static const char *own_path(void)
{
	Dl_info file;

	return dladdr((void *)own_path, &file) ? file.dli_fname : "";
}

bool agent_is_resident(void)
{
	static int known = -1;

	if (known < 0)
		known = agent_is_first() && !getauxval(AT_SECURE) &&
			strncmp(basename(own_path()), RESIDENT_FILE, strlen(RESIDENT_FILE)) == 0;
	return known;
}

/* Not by setenv(), which a shell replaces with one that cannot be called this early. */
static void become_first_layer(void)
{
	const char *rest = getenv(LAYERS_VARIABLE);
	char **variables, *own;
	size_t count = 0, kept = 0;

	if (!environ || (rest && strstr(rest, own_path())) ||
	    asprintf(&own, LAYERS_VARIABLE "=%s%s%s", own_path(), rest ? ":" : "", rest ?: "") < 0)
		return;
	while (environ[count])
		count++;
	variables = calloc(count + 2, sizeof(*variables));
	if (!variables) {
		free(own);
		return;
	}
	for (size_t i = 0; i < count; i++) {
		if (strncmp(environ[i], LAYERS_VARIABLE "=", sizeof(LAYERS_VARIABLE)) != 0)
			variables[kept++] = environ[i];
	}
	variables[kept] = own;
	environ = variables;
}

/* Nothing is written, so a recorder that dies meanwhile raises no SIGPIPE. */
static bool ring(int folder, const char *name)
{
	char file[NAME_MAX + 2];
	int fd;

	if (snprintf(file, sizeof(file), BELL_PREFIX "%s", name) >= (int)sizeof(file))
		return false;
	fd = openat(folder, file + 1, O_WRONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
	return fd >= 0 && close(fd) == 0;
}

static bool ring_bells(const char *path, int flags)
{
	int folder = open(path, O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC | flags);
	char words[PATH_MAX];
	bool is_heard;
	size_t size;

	if (folder < 0)
		return false;
	size = read_small_file("/proc/self/cmdline", words, sizeof(words));
	is_heard = ring(folder, "");
	for (int i = 0; i < PROCESS_NAMES && name_of_process(words, size, i); i++)
		is_heard |= ring(folder, name_of_process(words, size, i));
	close(folder);
	return is_heard;
}

/* Anyone could have made the user's folder, but only its owner may open it with O_NOATIME. */
static bool is_awaited(void)
{
	unsigned int uid = getauxval(AT_EUID);
	char own[MAX_GATE_PATH];

	snprintf(own, sizeof(own), USER_FOLDER, uid);
	return ring_bells(ROOT_FOLDER, O_RDONLY) || (uid && ring_bells(own, O_RDONLY | O_NOATIME));
}

static void wait_for_invitation(void)
{
	uint64_t limit = agent_now() + LONGEST_WAIT_NS;

	while (!has_news() && agent_now() < limit && is_awaited()) {
		for (uint64_t end = agent_now() + RING_INTERVAL_NS;
		     !has_news() && agent_now() < end;)
			cpu_relax();
	}
}

void door_open(void)
{
	if (agent_is_resident())
		become_first_layer();
	layers_remember();
	if (!agent_is_resident()) {
		door.state = DOOR_UNUSED;
		return;
	}
	door.first_stub = (uintptr_t)bypass_stubs + (size_t)FIRST_DOOR_STUB * STUB_SIZE;
	door.stub_size = STUB_SIZE;
	door.sandbox = first_sandbox();
	__atomic_store_n(&door.state, DOOR_STARTING, __ATOMIC_SEQ_CST);
	if (!agent_gate())
		wait_for_invitation();
	/* A recorder that still finds the state before can rely on the look that follows. */
	__atomic_store_n(&door.state, DOOR_RUNNING, __ATOMIC_SEQ_CST);
	attend_if_free(NEWS_EXEC);
}
