// SPDX-License-Identifier: BSD-2-Clause
#include "analysis/surroundings.h"

#include "analysis/device.h"
#include "util/containers.h"

/* An inference that never ends, or a thread that runs none, must not fill the memory. */
#define MAX_EVENTS (1 << 20)
#define MAX_NAMES 1024
#define MAX_SPANS_BETWEEN 2048
#define MAX_THREADS 1024
/* A thermal event this long before an inference may still bear on it. */
#define THERMAL_REACH_NS NSEC_PER_SEC

struct between {
	u32 key; /* the thread */
	u64 since_ns;
	struct layer *spans;
};

void surroundings_clear(struct surroundings *surroundings)
{
	map_for_each(thread, surroundings->threads)
		arrfree(thread->spans);
	hmfree(surroundings->threads);
	surroundings->thermal.kind = 0;
}

void surroundings_add_event(struct surroundings *surroundings, const struct system_event *event)
{
	if (system_event_is_thermal(event))
		surroundings->thermal = *event;
}

static u64 last_seen(const struct between *thread)
{
	return arrlen(thread->spans) ? arrlast(thread->spans).end_ns : thread->since_ns;
}

static struct between *find_thread(struct surroundings *surroundings, u32 tid)
{
	struct between *found = hmgetp_null(surroundings->threads, tid), *oldest;

	if (found)
		return found;
	if (hmlen(surroundings->threads) == MAX_THREADS) {
		oldest = surroundings->threads;
		map_for_each(thread, surroundings->threads)
			oldest = last_seen(thread) < last_seen(oldest) ? thread : oldest;
		arrfree(oldest->spans);
		(void)hmdel(surroundings->threads, (u32){ oldest->key });
	}
	hmputs(surroundings->threads, ((struct between){ tid }));
	return hmgetp(surroundings->threads, tid);
}

void surroundings_add_span(struct surroundings *surroundings, const struct layer *span)
{
	struct between *thread = find_thread(surroundings, span->tid);

	/* One that began earlier encloses the previous inference. */
	if (span->start_ns < thread->since_ns)
		return;
	if (arrlen(thread->spans) == MAX_SPANS_BETWEEN)
		arrdeln(thread->spans, 0, MAX_SPANS_BETWEEN / 2);
	arrput(thread->spans, *span);
}

static void add_name(struct inference *inference, struct reader *reader, u32 tid)
{
	size_t at = arrlenu(inference->names);
	const char *name;

	if (!tid || arrlen(inference->names) == MAX_NAMES || inference_thread_name(inference, tid))
		return;
	name = reader_thread_name(reader, tid);
	if (!name || strlen(name) >= sizeof(inference->names->name))
		return;
	while (at && inference->names[at - 1].tid > tid)
		at--;
	arrins(inference->names, at, ((struct thread_name){ tid }));
	memcpy(inference->names[at].name, name, strlen(name));
}

void surroundings_offer_event(struct inference *inference, struct reader *reader,
			      const struct system_event *event)
{
	if (event->time <= inference->call.start_ns ||
	    arrlen(inference->system_events) >= MAX_EVENTS)
		return;
	if (event->tid && event->kind != SYSTEM_HOLDER &&
	    system_event_pid(event) != inference->call.track.pid)
		return;
	arrput(inference->system_events, *event);
	if (!reader)
		return;
	if (event->tid != inference->call.track.tid)
		add_name(inference, reader, event->tid);
	add_name(inference, reader, event->other);
}

void surroundings_offer_span(struct inference *inference, u32 pid, const struct layer *span)
{
	if (pid == inference->call.track.pid && span->start_ns >= inference->call.start_ns &&
	    arrlen(inference->spans) < MAX_EVENTS)
		arrput(inference->spans, *span);
}

void surroundings_begin(struct surroundings *surroundings, struct inference *inference)
{
	const struct system_event *thermal = &surroundings->thermal;

	if (thermal->kind && inference->call.start_ns - thermal->time <= THERMAL_REACH_NS)
		arrput(inference->system_events, *thermal);
	if (!surroundings->threads)
		return;
	array_for_each(span, find_thread(surroundings, inference->call.track.tid)->spans) {
		if (span->end_ns <= inference->call.start_ns)
			arrput(inference->spans, *span);
	}
}

void surroundings_end(struct surroundings *surroundings, struct inference *inference)
{
	struct between *thread = find_thread(surroundings, inference->call.track.tid);

	thread->since_ns = inference->call.end_ns;
	array_clear(thread->spans);
	array_sort(inference->spans, compare_layer_times);
	device_nest_spans(inference);
}
