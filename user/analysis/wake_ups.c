// SPDX-License-Identifier: BSD-2-Clause
#include "analysis/wake_ups.h"

#include "util/containers.h"

/* Threads can rename themselves without end. */
#define MAX_ROWS 32
#define OTHER_WAYS "(other ways)"

const char *const wake_figure_names[NR_WAKE_FIGURES] = { "until_woken", "until_running" };

bool wake_link_of(struct wake_link *link, const struct system_event *event)
{
	if (event->kind != SYSTEM_WAKE_STEP || event->values[SYSTEM_DETAIL] > WAKE_RUNNING)
		return false;
	*link = (struct wake_link){ event->values[SYSTEM_DETAIL], system_event_start(event),
				    event->cpu, event->other, event->values[SYSTEM_OTHER_PID] };
	if (!link_is_interrupt(link) && !link->number)
		link->number = link->tid;
	return true;
}

static int compare_links(const void *left, const void *right)
{
	const struct wake_link *a = left, *b = right;

	return COMPARE(a->time, b->time) ?: COMPARE(a->step, b->step);
}

void wake_chain_sort(struct wake_chain *chain)
{
	qsort(chain->links, chain->count, sizeof(*chain->links), compare_links);
}

static const struct stretch *next_run(const struct schedule *schedule, const struct stretch *wait)
{
	const struct stretch *end = schedule->stretches + schedule->threads->count;

	do
		wait++;
	while (wait < end && wait->state == STATE_RUNNABLE);
	return wait < end && wait->state == STATE_RUNNING ? wait : NULL;
}

bool wake_chain_of(struct wake_chain *chain, const struct schedule *schedule,
		   const struct stretch *wait)
{
	const struct track_id *caller = &schedule->inference->call.track;
	const struct system_event *const *events;
	const struct stretch *run;
	size_t count;

	chain->count = 0;
	if (wait->state < STATE_SLEEPING || wait >= schedule->stretches + schedule->threads->count)
		return false;
	events = schedule_events_at(schedule, SYSTEM_WAKE_STEP, caller->tid, wait->end_ns, &count);
	run = count ? next_run(schedule, wait) : NULL;
	if (!run || count > MAX_WAKE_LINKS - 2)
		return false;
	for (size_t i = 0; i < count; i++)
		chain->count += wake_link_of(&chain->links[chain->count], events[i]);
	wake_chain_sort(chain);
	if (!chain->count || !link_is_interrupt(chain->links) ||
	    chain->links->time < wait->start_ns)
		return false;
	chain->links[chain->count++] =
		(struct wake_link){ WAKE_WOKEN, wait->end_ns, 0, caller->tid, caller->pid };
	chain->links[chain->count++] = (struct wake_link){ WAKE_RUNNING, run->start_ns, run->cpu,
							   caller->tid, caller->pid };
	return true;
}

const char *soft_interrupt_name(u32 number)
{
	static const char *const names[] = { "HI",	 "TIMER",   "NET_TX", "NET_RX",	 "BLOCK",
					     "IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU" };

	return number < ARRAY_SIZE(names) ? names[number] : NULL;
}

char *interrupt_title(const struct wake_link *link, const char *name)
{
	if (link->step == WAKE_TIMER)
		return xstrdup("timer interrupt");
	if (link->step == WAKE_IPI)
		return xstrdup("inter-processor interrupt");
	if (link->step == WAKE_SOFT)
		name = soft_interrupt_name(link->number);
	return xasprintf("%sinterrupt %u%s%s%s", link->step == WAKE_SOFT ? "soft " : "",
			 link->number, name ? " (" : "", name ?: "", name ? ")" : "");
}

static char *name_of(const struct wake_chain *chain, struct reader *reader)
{
	char *name = NULL;

	for (const struct wake_link *link = chain->links; link < chain->links + chain->count - 2;
	     link++) {
		const char *own = link->tid ? reader_thread_name(reader, link->tid) : NULL;
		char *title;

		if (link->step == WAKE_RUNNING)
			continue;
		/* Any of the kernel's workers may take the work. */
		title = link_is_interrupt(link)		    ? interrupt_title(link, own) :
			own && starts_with(own, "kworker/") ? xstrdup("kworker") :
							      xstrdup(own ?: "a thread");
		name = reconcat(name, name ?: "", name ? ", then " : "", title, NULL);
		free(title);
	}
	return name;
}

static struct wake_row *find_row(struct wake_row **rows, const char *name)
{
	size_t count = arrlenu(*rows);

	array_for_each(row, *rows) {
		if (strcmp(row->name, name) == 0)
			return row;
	}
	if (count <= MAX_ROWS)
		arrput(*rows, ((struct wake_row){ xstrdup(count < MAX_ROWS ? name : OTHER_WAYS) }));
	return &(*rows)[MIN(count, MAX_ROWS)];
}

void wake_rows_add(struct wake_row **rows, const struct schedule *schedule, struct reader *reader)
{
	thread_for_each_stretch(stretch, schedule, schedule->threads) {
		struct wake_chain chain;
		struct wake_row *row;
		char *name;

		if (!wake_chain_of(&chain, schedule, stretch))
			continue;
		name = name_of(&chain, reader);
		row = find_row(rows, name);
		free(name);
		for (int i = 0; i < NR_WAKE_FIGURES; i++)
			stats_add(&row->figures[i],
				  chain.links[chain.count - NR_WAKE_FIGURES + i].time -
					  chain.links->time);
	}
}

void wake_rows_free(struct wake_row *rows)
{
	array_for_each(row, rows) {
		free(row->name);
		for (int i = 0; i < NR_WAKE_FIGURES; i++)
			stats_release(&row->figures[i]);
	}
	arrfree(rows);
}
