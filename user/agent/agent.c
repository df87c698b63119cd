// SPDX-License-Identifier: BSD-2-Clause
/*
 * Preloaded into a launched command, to hold it until new code has its probes. The recorder learns
 * of that code from the kernel, so a hold only has to wait. It spins, because a seccomp filter can
 * make any system call fatal. Mapping the gate takes only calls that the loader has just made.
 */
#include <errno.h>
#include <link.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "agent/bypass.h"
#include "agent/door.h"
#include "agent/news.h"

/* Where the linker has put this file's own start. */
extern const char __ehdr_start[] __attribute__((visibility("hidden")));

/* The loader binds this name to the first copy of the agent. */
EXPORTED const void *inftrace_agent = __ehdr_start;

/* One that has been left stays mapped, for threads that are in it. */
static const struct gate_page *entered;
static bool looked_for_gate;
static unsigned long long objects_held_for;
static uint32_t stalled_round = UINT32_MAX;

/* The coarse clock is the one that the vDSO reads without a system call on every machine. */
static time_t seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return now.tv_sec;
}

static uint32_t round_of(const struct gate_page *gate)
{
	return __atomic_load_n(&gate->round, __ATOMIC_ACQUIRE);
}

/* Waits for the end of a round that has not begun yet. A stopped recorder costs one wait. */
static void hold(void)
{
	const struct gate_page *gate = agent_gate();
	uint32_t first = gate ? round_of(gate) : stalled_round, wanted = (first + 3) & ~1U;
	time_t limit = seconds() + MAX_HOLD_SECONDS;

	if (!gate || first == stalled_round)
		return;
	while (gate_has_recorder(gate) && (int32_t)(round_of(gate) - wanted) < 0) {
		cpu_relax();
		if (seconds() >= limit) {
			stalled_round = round_of(gate);
			return;
		}
	}
}

static void hold_child(void)
{
	const struct gate_page *gate = agent_gate();

	door_forked();
	news_post(NEWS_FORK);
	if (gate && __atomic_load_n(&gate->holds_forks, __ATOMIC_RELAXED))
		hold();
}

bool agent_is_first(void)
{
	return inftrace_agent == __ehdr_start;
}

bool agent_enter_gate(const char *path, uint32_t uid)
{
	const struct gate_page *gate = map_shared_file(path, sizeof(*gate), false);

	if (gate && gate->agent_mark != agent_mark(__ehdr_start)) {
		munmap((void *)gate, sizeof(*gate));
		return false;
	}
	if (gate)
		news_open(gate, path, uid);
	stalled_round = UINT32_MAX;
	__atomic_store_n(&entered, gate, __ATOMIC_RELEASE);
	return gate;
}

void agent_leave_gate(void)
{
	__atomic_store_n(&entered, NULL, __ATOMIC_RELEASE);
	news_close();
}

static void enter_given_gate(void)
{
	/* A gate can redirect calls, and /etc/ld.so.preload reaches set-user-ID programs too. */
	const char *path = getauxval(AT_SECURE) ? NULL : getenv(GATE_VARIABLE);

	/* The first objects can be initialised before the C library has its environment. */
	if (!path)
		return;
	looked_for_gate = true;
	if (agent_is_first() && agent_enter_gate(path, getauxval(AT_EUID)))
		news_post(NEWS_EXEC);
}

/* What pthread_atfork() calls. A descendant with another C library has to be able to start. */
extern int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
			     void *object) __attribute__((weak));

bool agent_at_fork(void (*in_child)(void))
{
	return __register_atfork && __register_atfork(NULL, NULL, in_child, NULL) == 0;
}

const struct gate_page *agent_gate(void)
{
	const struct gate_page *gate;

	if (!looked_for_gate)
		enter_given_gate();
	gate = __atomic_load_n(&entered, __ATOMIC_ACQUIRE);
	return gate && gate_has_recorder(gate) ? gate : NULL;
}

/* The kernel tells the recorder of any executable mapping. */
void agent_summon_recorder(void)
{
	void *page = news_post(NEWS_MAPPINGS) ? MAP_FAILED :
						mmap(NULL, 1, PROT_READ | PROT_EXEC,
						     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (page != MAP_FAILED)
		munmap(page, 1);
	hold();
}

/* Anonymous if it can be, which takes no descriptor and cannot be truncated under the recorder. */
void *agent_map_channel(size_t bytes)
{
	const struct gate_page *gate = agent_gate();
	uint32_t ticket;

	if (!gate)
		return MAP_FAILED;
	if (!(gate->flags & GATE_HANDS_OUT_CHANNELS))
		return mmap(NULL, bytes, PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	ticket = news_post(NEWS_WANTS_CHANNEL);
	hold();
	return news_map_answer(gate, ticket, bytes);
}

static int count_objects(struct dl_phdr_info *info, size_t size, void *count)
{
	*(unsigned long long *)count = info->dlpi_adds;
	return 1;
}

static void hold_for_new_objects(void)
{
	unsigned long long objects = 0;
	int saved_errno = errno;

	if (agent_gate()) {
		dl_iterate_phdr(count_objects, &objects);
		if (objects != objects_held_for) {
			news_post(NEWS_MAPPINGS);
			hold();
		}
		objects_held_for = objects;
	}
	errno = saved_errno;
}

/* Each object's _init() calls this gprof hook, after relocation and before its constructors. */
EXPORTED void __gmon_start__(void)
{
	int saved_errno = errno;

	agent_attend();
	hold_for_new_objects();
	bypass_install(__builtin_return_address(0));
	errno = saved_errno;
}

/* Without this, ASan refuses to start behind a preloaded library. */
EXPORTED const char *__asan_default_options(void)
{
	return "verify_asan_link_order=0";
}

__attribute__((constructor)) static void start(void)
{
	int saved_errno = errno;

	hold_for_new_objects();
	looked_for_gate = true;
	if (entered || agent_is_resident())
		agent_at_fork(hold_child);
	door_open();
	errno = saved_errno;
}
