// SPDX-License-Identifier: BSD-2-Clause
/*
 * Tells from events which processes have changed or ended. /proc then says what they have mapped.
 */
#include <sys/epoll.h>
#include <unistd.h>

#include "record/processes_state.h"

static void mark_changed(struct processes *processes, u32 pid, u64 time, bool forked)
{
	struct change change = hmgeti(processes->changes, pid) >= 0 ?
				       hmgets(processes->changes, pid) :
				       (struct change){ pid, time };

	/* What came before a fork was done by another process with this id. */
	if (forked)
		change.since_ns = change.forked ? MAX(change.since_ns, time) : time;
	else if (!change.forked)
		change.since_ns = MIN(change.since_ns, time);
	change.forked |= forked;
	hmputs(processes->changes, change);
}

void processes_notice(struct processes *processes, const struct task_event *event)
{
	struct process *process = hmget(processes->all, event->pid);
	bool is_leader = event->pid == event->tid;

	if (event->type == TASK_LOST) {
		processes_note(
			processes,
			"Processes started and loaded libraries faster than they could be followed, so some may have been probed late or not at all.");
		map_for_each(entry, processes->all)
			mark_changed(processes, entry->key, event->time, false);
	}
	map_for_each(entry, event->type == TASK_AREAS_LOST ? processes->all : NULL) {
		struct mapping *mappings =
			entry->value->has_functions ? mappings_read(entry->key) : NULL;

		processes_announce_areas(processes, entry->key, mappings, event->time);
		mappings_free(mappings);
	}
	if (!event->pid || event->pid == (u32)getpid())
		return;
	if (event->type == TASK_MMAP || (event->type == TASK_FORK && is_leader))
		mark_changed(processes, event->pid, event->time, event->type == TASK_FORK);
	leaders_notice(&processes->leaders, event);
	if (event->type == TASK_EXIT && is_leader && process)
		process->has_lost_leader = true;
	if (event->type == TASK_EXEC && process) {
		processes_note_late_files(processes, process);
		process->last_held = NULL;
	}
	/*
	 * Another thread has called exec and taken the pid, and the probes were the old leader's.
	 */
	if (event->type == TASK_EXEC && process && process->has_lost_leader) {
		processes_drop(processes, event->pid);
		attachments_settle(processes->setup.attachments);
	}
}

static void drop_ended(struct processes *processes)
{
	struct epoll_event ended;

	while (epoll_wait(processes->epoll, &ended, 1, 0) == 1) {
		u32 pid = ended.data.u32;
		u64 end_ns = leaders_end_of(&processes->leaders, pid,
					    hmget(processes->all, pid)->added_ns);

		processes_drop(processes, pid);
		processes_announce(processes, (struct task_event){ end_ns, TASK_GONE, pid });
	}
}

static void on_fate(void *context, const struct leader *leader, enum leader_fate fate)
{
	struct processes *processes = context;
	u32 pid = leader->key, *family;

	if (fate == LEADER_LEFT_THREADS && processes_contain(processes, pid))
		processes_note(
			processes,
			"The main thread of process %u ended before the others. The kernel ties probes to it, so later inferences may be missing.",
			pid);
	if (fate != LEADER_WAS_LET_GO || !processes->setup.tasks)
		return;
	processes_note(
		processes,
		"A set-user-ID program was started. What it loaded or started in its first 0.3 s was probed late, or missed.");
	if (processes->setup.detaches_slowly)
		processes_drop(processes, pid);
	else if (processes_contain(processes, pid))
		hmget(processes->all, pid)->has_lost_leader = false;
	family = process_family(pid);
	array_for_each(member, family) {
		if (*member == pid || !processes_contain(processes, *member))
			task_events_follow(processes->setup.tasks, *member);
		mark_changed(processes, *member, leader->exit_ns, false);
	}
	arrfree(family);
}

static void follow_change(struct processes *processes, const struct change *change)
{
	struct process *process = hmget(processes->all, change->key);

	if (processes->setup.gate && now_ns() - change->since_ns > HOLD_NS)
		processes_note(
			processes,
			"inftrace was stopped or starved for longer than the agent waits. What was started or loaded meanwhile may be missing.");
	errno = ESRCH;
	if (!process && !leaders_have_ended(&processes->leaders, change->key))
		process = processes_find_or_add(processes, change->key);
	if (process)
		processes_scan(processes, process, change);
	else if (errno == ESRCH || errno == EINVAL || errno == ENOENT)
		processes_announce(processes,
				   (struct task_event){ now_ns(), TASK_GONE, change->key });
	else
		processes_note(processes, "Some processes could not be followed: %m.");
}

void processes_update(struct processes *processes)
{
	drop_ended(processes);
	map_for_each(change, processes->changes)
		follow_change(processes, change);
	hmfree(processes->changes);
	leaders_settle(&processes->leaders, on_fate, processes);
	for (u32 pid; (pid = residents_take_due(processes->residents));)
		processes_add(processes, pid);
}
