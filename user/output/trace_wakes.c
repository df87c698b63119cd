// SPDX-License-Identifier: BSD-2-Clause
#include "output/trace_wakes.h"

#include "analysis/wake_ups.h"
#include "util/containers.h"

struct waking_thread {
	u32 key;
	u64 track;
	u64 drawn_until_ns;
	u64 woken_ns;
	struct wake_chain chain; /* the steps before that, until it runs */
};

static void put_slice(struct trace_wakes *wakes, struct waking_thread *thread, const char *name,
		      u64 start_ns, u64 end_ns)
{
	struct slice slice = { thread->track, MAX(start_ns, thread->drawn_until_ns),
			       .category = trace_ids_text(wakes->ids, INTERN_CATEGORY, "wake_up"),
			       .name = trace_ids_text(wakes->ids, INTERN_NAME, name) };

	slice.end_ns = thread->drawn_until_ns = MAX(end_ns, slice.start_ns);
	wakes->format->add_slice(wakes->stream, &slice);
}

static void put_link(struct trace_wakes *wakes, struct waking_thread *thread,
		     const struct wake_link *link, u64 end_ns)
{
	const char *name = link->tid ? reader_thread_name(wakes->reader, link->tid) : NULL;
	char *title = link_is_interrupt(link) ?
			      interrupt_title(link, name) :
			      concat(name ?: "a thread",
				     link->step == WAKE_WOKEN ? " woken" : " running", NULL);

	put_slice(wakes, thread, title, link->time, end_ns);
	free(title);
}

static void put_chain(struct trace_wakes *wakes, struct waking_thread *thread,
		      const struct system_event *run)
{
	struct wake_chain *chain = &thread->chain;

	if (!thread->track) {
		char *name = xasprintf("Wake-ups of thread %u", run->tid);

		thread->track = trace_ids_add_track(
			wakes->ids, trace_ids_process(wakes->ids, system_event_pid(run)), name);
		free(name);
	}
	wake_chain_sort(chain);
	for (size_t i = 0; i < chain->count; i++)
		put_link(wakes, thread, &chain->links[i],
			 i + 1 < chain->count ? chain->links[i + 1].time : thread->woken_ns);
	put_link(wakes, thread,
		 &(struct wake_link){ WAKE_WOKEN, thread->woken_ns, .tid = run->tid }, run->time);
}

static void add_link(struct trace_wakes *wakes, const struct system_event *event,
		     const struct wake_link *link)
{
	struct waking_thread *thread;

	if (hmgeti(wakes->threads, event->tid) < 0)
		hmputs(wakes->threads, ((struct waking_thread){ event->tid }));
	thread = hmgetp(wakes->threads, event->tid);
	if (thread->woken_ns != event->time)
		thread->chain.count = 0;
	thread->woken_ns = event->time;
	if (thread->chain.count < MAX_WAKE_LINKS)
		thread->chain.links[thread->chain.count++] = *link;
}

void trace_wakes_add(struct trace_wakes *wakes, const struct system_event *event)
{
	struct waking_thread *thread;
	struct state_change change;
	struct wake_link link;

	if (wake_link_of(&link, event))
		add_link(wakes, event, &link);
	thread = event->kind == SYSTEM_STATE && wakes->threads ?
			 hmgetp_null(wakes->threads, event->tid) :
			 NULL;
	if (!thread || !thread->chain.count || event->time <= thread->woken_ns)
		return;
	change = state_change_of(event);
	if (change.from == STATE_RUNNABLE && change.to == STATE_RUNNING)
		put_chain(wakes, thread, event);
	/* It may first move to another CPU. */
	if (change.from != STATE_RUNNABLE || change.to != STATE_RUNNABLE)
		thread->chain.count = 0;
}

void trace_wakes_release(struct trace_wakes *wakes)
{
	hmfree(wakes->threads);
}
