// SPDX-License-Identifier: BSD-2-Clause
#include "analysis/meanwhile.h"

#include "analysis/surroundings.h"
#include "capture/fields.h"

/* Room for a million system events. An inference that outlasts it has no thread states. */
#define MAX_JOURNAL_BYTES (28 << 20)
#define MAX_THREADS 16384
#define MAX_KEPT_ROOM 64

/* Whom a system event may concern. A key is one of these, and a process or a thread. */
enum audience {
	FOR_ALL,
	FOR_WAITERS,
	FOR_PROCESS,
	FOR_THREAD,
};

struct giving {
	struct inference *inference;
	struct reader *names; /* may be NULL */
};

static u64 key_for(enum audience audience, u32 id)
{
	return (u64)audience << 32 | id;
}

/*
 * A thread that runs inferences of its own takes no part in its neighbours'. They need only the
 * first event that shows it to be such a one.
 */
static u64 key_of(struct meanwhile *meanwhile, const struct system_event *event)
{
	bool gives_state = event->kind == SYSTEM_STATE || event->kind == SYSTEM_WATCHED;
	bool was_caller, is_caller;

	if (event->kind == SYSTEM_HOLDER)
		return key_for(FOR_WAITERS, 0);
	if (!event->tid || (!gives_state && event->kind != SYSTEM_FAULTS &&
			    event->kind != SYSTEM_INTERRUPTS && event->kind != SYSTEM_WAKE_STEP))
		return key_for(FOR_ALL, 0);
	if (hmlen(meanwhile->is_caller) > MAX_THREADS)
		hmfree(meanwhile->is_caller);
	was_caller = hmget(meanwhile->is_caller, event->tid);
	is_caller = gives_state ? state_change_of(event).flags & CHANGE_OF_CALLER : was_caller;
	if (is_caller != was_caller)
		hmput(meanwhile->is_caller, event->tid, is_caller);
	return was_caller && is_caller ? key_for(FOR_THREAD, event->tid) :
					 key_for(FOR_PROCESS, system_event_pid(event));
}

void meanwhile_add_event(struct meanwhile *meanwhile, const struct system_event *event)
{
	u8 bytes[sizeof(*event) / sizeof(u32) * MAX_VARINT], *at = bytes;

	put_number(&at, event->time);
	put_number(&at, event->kind);
	put_number(&at, event->cpu);
	put_number(&at, event->tid);
	put_number(&at, event->other);
	for (int i = 0; i < SYSTEM_EVENT_VALUES; i++)
		put_number(&at, event->values[i]);
	memcpy(journal_add(&meanwhile->journals[HAPPENING_SYSTEM_EVENT], key_of(meanwhile, event),
			   at - bytes),
	       bytes, at - bytes);
}

static void give_event(void *context, struct fields entry)
{
	struct system_event event = { get_number(&entry) };
	const struct giving *giving = context;

	get_system_event(&entry, &event);
	surroundings_offer_event(giving->inference, giving->names, &event);
}

void meanwhile_add_span(struct meanwhile *meanwhile, u32 pid, const struct layer *span)
{
	memcpy(journal_add(&meanwhile->journals[HAPPENING_SPAN], pid, sizeof(*span)), span,
	       sizeof(*span));
}

static void give_span(void *context, struct fields entry)
{
	struct inference *inference = context;
	struct layer span;

	memcpy(&span, entry.at, sizeof(span));
	surroundings_offer_span(inference, inference->call.track.pid, &span);
}

void meanwhile_add_tracepoint(struct meanwhile *meanwhile, const struct kernel_event *event)
{
	u8 *at = journal_add(&meanwhile->journals[HAPPENING_TRACEPOINT], 0,
			     sizeof(*event) + event->size);

	memcpy(mempcpy(at, event, sizeof(*event)), event->data, event->size);
}

static void give_tracepoint(void *context, struct fields entry)
{
	struct inference *inference = context;
	struct kernel_event event;

	memcpy(&event, entry.at, sizeof(event));
	event.data = entry.at + sizeof(event);
	if (event.time >= inference->call.start_ns)
		inference_add_event(inference, &event);
}

struct bookmark meanwhile_now(const struct meanwhile *meanwhile)
{
	struct bookmark now;

	for (int i = 0; i < NR_HAPPENINGS; i++)
		now.positions[i] = journal_end(&meanwhile->journals[i]);
	return now;
}

static u64 *keys_of_events(struct meanwhile *meanwhile, const struct inference *inference,
			   bool with_holders)
{
	u32 tid = inference->call.track.tid;

	array_clear(meanwhile->keys);
	arrput(meanwhile->keys, key_for(FOR_ALL, 0));
	if (with_holders)
		arrput(meanwhile->keys, key_for(FOR_WAITERS, 0));
	arrput(meanwhile->keys, key_for(FOR_PROCESS, inference->call.track.pid));
	arrput(meanwhile->keys, key_for(FOR_THREAD, tid));
	array_for_each(layer, inference->layers) {
		if (layer->tid != tid)
			arrput(meanwhile->keys, key_for(FOR_THREAD, layer->tid));
		tid = layer->tid;
	}
	return meanwhile->keys;
}

void meanwhile_give(struct meanwhile *meanwhile, const struct bookmark *since,
		    struct inference *inference, const struct sink *sink, struct reader *reader)
{
	struct journal *events = &meanwhile->journals[HAPPENING_SYSTEM_EVENT];
	struct journal *spans = &meanwhile->journals[HAPPENING_SPAN];
	bool with_others = sink->wants_schedule && !sink->ignores_holders;
	u64 from = since->positions[HAPPENING_SYSTEM_EVENT];

	if (from < journal_end(events) && journal_reaches(events, from))
		journal_replay(
			events, from,
			sink->wants_neighbours ? NULL :
						 keys_of_events(meanwhile, inference, with_others),
			give_event, &(struct giving){ inference, with_others ? reader : NULL });
	if (since->positions[HAPPENING_SPAN] < journal_end(spans)) {
		array_clear(meanwhile->keys);
		arrput(meanwhile->keys, inference->call.track.pid);
		journal_replay(spans, since->positions[HAPPENING_SPAN], meanwhile->keys, give_span,
			       inference);
	}
	journal_replay(&meanwhile->journals[HAPPENING_TRACEPOINT],
		       since->positions[HAPPENING_TRACEPOINT], NULL, give_tracepoint, inference);
}

void meanwhile_take_back(struct inference *inference)
{
	if (arrlen(inference->system_events) + arrlen(inference->spans) +
		    arrlen(inference->events) >
	    MAX_KEPT_ROOM)
		inference_release(inference);
}

void meanwhile_forget_before(struct meanwhile *meanwhile, const struct bookmark *oldest)
{
	for (int i = 0; i < NR_HAPPENINGS; i++) {
		u64 end = journal_end(&meanwhile->journals[i]);
		u64 room = i == HAPPENING_TRACEPOINT ? end : MIN(end, MAX_JOURNAL_BYTES);

		journal_forget_before(&meanwhile->journals[i],
				      MAX(oldest->positions[i], end - room));
	}
}

void meanwhile_release(struct meanwhile *meanwhile)
{
	for (int i = 0; i < NR_HAPPENINGS; i++)
		journal_release(&meanwhile->journals[i]);
	hmfree(meanwhile->is_caller);
	arrfree(meanwhile->keys);
}
