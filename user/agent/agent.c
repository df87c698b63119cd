// SPDX-License-Identifier: BSD-2-Clause
/*
 * Preloaded into a launched command, to hold it until new code has its probes. The recorder learns
 * of that code from the kernel, so a hold only has to wait. It spins, because a seccomp filter can
 * make any system call fatal. Mapping the gate takes only calls that the loader has just made.
 */
#include <errno.h>
#include <link.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "agent/bypass.h"
#include "agent/news.h"

static const struct gate_page *gate;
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

static uint32_t current_round(void)
{
	return __atomic_load_n(&gate->round, __ATOMIC_ACQUIRE);
}

/* Waits for the end of a round that has not begun yet. A stopped recorder costs one wait. */
static void hold(void)
{
	uint32_t first = current_round(), wanted = (first + 3) & ~1U;
	time_t limit = seconds() + MAX_HOLD_SECONDS;

	if (first == stalled_round)
		return;
	while (gate_has_recorder(gate) && (int32_t)(current_round() - wanted) < 0) {
		cpu_relax();
		if (seconds() >= limit) {
			stalled_round = current_round();
			return;
		}
	}
}

static void hold_child(void)
{
	news_post(NEWS_FORK);
	if (__atomic_load_n(&gate->holds_forks, __ATOMIC_RELAXED))
		hold();
}

static void map_gate(void)
{
	const char *path = getenv(GATE_VARIABLE);

	/* The first objects can be initialised before the C library has its environment. */
	if (!path)
		return;
	looked_for_gate = true;
	gate = map_shared_file(path, sizeof(*gate), false);
	if (gate)
		news_open(gate, path);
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
	if (!looked_for_gate)
		map_gate();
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
	uint32_t ticket;

	if (!(gate->flags & GATE_HANDS_OUT_CHANNELS))
		return mmap(NULL, bytes, PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	ticket = news_post(NEWS_WANTS_CHANNEL);
	hold();
	return news_map_answer(gate, ticket, bytes);
}

void agent_attend(void)
{
}

uintptr_t door_enter(uint32_t number)
{
	return 0;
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
	hold_for_new_objects();
	if (gate)
		agent_at_fork(hold_child);
}
