// SPDX-License-Identifier: BSD-2-Clause
#include "output/schedule_text.h"

#include "output/table.h"
#include "output/wake_ups.h"
#include "util/containers.h"

#define MAX_WAITS 3

void append_task(char **text, const struct inference *inference, u32 tid, u32 pid)
{
	const char *name = inference_thread_name(inference, tid);

	if (tid == inference->call.track.tid)
		append_text(text, "the calling thread");
	else if (tid & TID_OUTSIDE)
		append_text(text, "%s (in another pid namespace)", name ?: "a task");
	else if (pid == inference->call.track.pid)
		append_text(text, "%s (thread %u)", name ?: "a thread", tid);
	else
		append_text(text, "%s (pid %u)", name ?: "a process", pid);
}

static void print_wait(const struct schedule *schedule, const struct stretch *wait, FILE *out)
{
	struct holder *holders =
		wait->state == STATE_RUNNABLE ? schedule_holders(schedule, wait) : NULL;
	char *line = xasprintf(
		"At %s: %s for %s",
		duration_text(wait->start_ns - schedule->inference->call.start_ns).text,
		thread_state_names[wait->state], duration_text(wait->end_ns - wait->start_ns).text);

	if (wait->flags & CHANGE_IN_FAULT)
		append_text(&line, " in a page fault");
	if (wait->flags & CHANGE_BY_INTERRUPT)
		append_text(&line, ", woken by an interrupt");
	if (wait->waker) {
		append_text(&line, ", woken by ");
		append_task(&line, schedule->inference, wait->waker, wait->waker_pid);
	}
	if (holders) {
		append_text(&line, ", preempted by ");
		append_task(&line, schedule->inference, holders->tid, holders->pid);
	}
	if (arrlen(holders) > 1)
		append_text(&line, " and %td more", arrlen(holders) - 1);
	print_line(out, "%s", line);
	free(line);
	arrfree(holders);
}

static int compare_lengths(const void *left, const void *right)
{
	const struct stretch *a = left, *b = right;

	return COMPARE(b->end_ns - b->start_ns, a->end_ns - a->start_ns) ?:
		       COMPARE(a->start_ns, b->start_ns);
}

static void print_longest_waits(const struct schedule *schedule, FILE *out)
{
	struct stretch *waits = NULL;

	thread_for_each_stretch(stretch, schedule, schedule->threads) {
		if (stretch->state != STATE_RUNNING)
			arrput(waits, *stretch);
	}
	array_sort(waits, compare_lengths);
	for (size_t i = 0; i < arrlenu(waits) && i < MAX_WAITS; i++) {
		print_wait(schedule, &waits[i], out);
		wake_up_text(schedule,
			     schedule_stretch_at(schedule, schedule->threads, waits[i].start_ns),
			     out);
	}
	arrfree(waits);
}

static void append_bursts(char **line, const struct schedule *schedule, enum system_kind kind,
			  const char *noun)
{
	struct burst_total total;

	if (!schedule_bursts(schedule, kind, &total))
		append_text(line, ", %ss unknown", noun);
	else
		append_text(line, ", %" PRIu64 " %s%s", total.count, noun, plural(total.count));
	if (total.ns)
		append_text(line, " (%s)", duration_text(total.ns).text);
}

static void append_clocks(char **line, const struct schedule *schedule)
{
	u32 lowest = UINT32_MAX, highest = 0;

	thread_for_each_stretch(stretch, schedule, schedule->threads) {
		lowest = MIN(lowest, stretch->khz ?: lowest);
		highest = MAX(highest, stretch->khz);
	}
	if (lowest < highest)
		append_text(line, ", at %u to %u MHz", lowest / 1000, highest / 1000);
	else if (highest)
		append_text(line, ", at %u MHz", highest / 1000);
}

void schedule_text(const struct schedule *schedule, FILE *out)
{
	const struct schedule_thread *caller = schedule->threads;
	u32 thermal = 0;
	char *line;

	if (!arrlen(schedule->threads))
		return;
	line = xasprintf("Calling thread: %u migration%s", caller->migrations,
			 plural(caller->migrations));
	append_bursts(&line, schedule, SYSTEM_FAULTS, "page fault");
	append_bursts(&line, schedule, SYSTEM_INTERRUPTS, "interrupt");
	append_clocks(&line, schedule);
	array_for_each(event, schedule->inference->system_events)
		thermal += system_event_is_thermal(event);
	if (thermal)
		append_text(&line, ", %u thermal event%s", thermal, plural(thermal));
	print_line(out, "%s", line);
	free(line);
	print_longest_waits(schedule, out);
}
