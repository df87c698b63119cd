// SPDX-License-Identifier: BSD-2-Clause
#include "record/leaders.h"

#include <signal.h>
#include <unistd.h>

#include "util/containers.h"

/* Threads that outlast the main one by this much are not just being torn down. */
#define SETTLING_NS (200 * NSEC_PER_MSEC)
#define PF_EXITING 4

struct process_state {
	u32 parent;
	u32 flags; /* of its main thread */
	u32 threads;
	u64 start_ns; /* rounded down to a tick */
};

/* Zeroed if there is no such process. */
static struct process_state state_of(u32 pid)
{
	char *text = read_file(NULL, "/proc/%u/stat", pid);
	const char *after_name = text ? strrchr(text, ')') : NULL;
	struct process_state state = {};

	if (after_name)
		sscanf(after_name,
		       ") %*s %u %*s %*s %*s %*s %u %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %u %*s %" SCNu64,
		       &state.parent, &state.flags, &state.threads, &state.start_ns);
	state.start_ns *= NSEC_PER_SEC / sysconf(_SC_CLK_TCK);
	free(text);
	return state;
}

void leaders_notice(struct leader **leaders, const struct task_event *event)
{
	struct leader leader;
	u64 *time = event->type == TASK_FORK ? &leader.fork_ns :
		    event->type == TASK_EXEC ? &leader.exec_ns :
		    event->type == TASK_EXIT ? &leader.exit_ns :
					       NULL;

	if (!time || event->pid != event->tid)
		return;
	leader = hmgets(*leaders, event->pid);
	leader.key = event->pid;
	*time = MAX(*time, event->time);
	hmputs(*leaders, leader);
}

static u64 start_of(const struct leader *leader)
{
	return MAX(leader->fork_ns, leader->exec_ns);
}

bool leaders_have_ended(struct leader **leaders, u32 pid)
{
	struct leader leader = hmgets(*leaders, pid);

	return leader.exit_ns > start_of(&leader);
}

u64 leaders_end_of(struct leader **leaders, u32 pid, u64 seen_ns)
{
	u64 fork_ns = hmgets(*leaders, pid).fork_ns;

	return fork_ns > seen_ns ? fork_ns - 1 : now_ns();
}

/* /proc also answers for a thread that has taken the id. */
static bool is_process(u32 pid)
{
	return tgkill((pid_t)pid, (pid_t)pid, 0) == 0 || errno != ESRCH;
}

static void find_fate(const struct leader *leader, fate_handler *handle, void *context)
{
	struct process_state state = state_of(leader->key);

	if (!state.threads || state.start_ns > leader->exit_ns || !is_process(leader->key))
		return;
	if (!(state.flags & PF_EXITING))
		handle(context, leader, LEADER_WAS_LET_GO);
	else if (state.threads > 1)
		handle(context, leader, LEADER_LEFT_THREADS);
}

void leaders_settle(struct leader **leaders, fate_handler *handle, void *context)
{
	u64 now = now_ns();

	for (ptrdiff_t i = hmlen(*leaders) - 1; *leaders && i >= 0; i--) {
		struct leader leader = (*leaders)[i];

		if (MAX(start_of(&leader), leader.exit_ns) + SETTLING_NS > now)
			continue;
		(void)hmdel(*leaders, leader.key);
		if (leader.exit_ns > start_of(&leader))
			find_fate(&leader, handle, context);
	}
}

u32 *process_family(u32 pid)
{
	u32 *all = list_processes(), *parents = NULL, *family = NULL;

	array_for_each(each, all)
		arrput(parents, state_of(*each).parent);
	arrput(family, pid);
	for (size_t i = 0; i < arrlenu(family); i++) {
		for (size_t j = 0; j < arrlenu(parents); j++) {
			if (parents[j] == family[i] && all[j] != pid)
				arrput(family, all[j]);
		}
	}
	arrfree(all);
	arrfree(parents);
	return family;
}
