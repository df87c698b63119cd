// SPDX-License-Identifier: BSD-2-Clause
#include "analysis/schedule.h"

#include "util/containers.h"

const char *const thread_state_names[NR_THREAD_STATES + 1] = { "running", "runnable", "sleeping",
							       "blocked", "unknown" };

/* The index is in the order of these, and then of time. */
static u64 series(enum system_kind kind, u32 id)
{
	return (u64)(kind == SYSTEM_WATCHED ? SYSTEM_STATE : kind) << 32 | id;
}

static u64 series_of(const struct system_event *event)
{
	bool by_cpu = event->kind == SYSTEM_HOLDER || event->kind == SYSTEM_CLOCK;

	return series(event->kind, by_cpu ? event->cpu : event->tid);
}

static int compare_events(const void *left, const void *right)
{
	const struct system_event *const *a = left, *const *b = right;

	return COMPARE(series_of(*a), series_of(*b))   ?:
		       COMPARE((*a)->time, (*b)->time) ?:
							 COMPARE(*a, *b);
}

static size_t index_after(const struct schedule *schedule, u64 wanted, u64 time)
{
	size_t low = 0, high = arrlenu(schedule->index);

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct system_event *event = schedule->index[middle];

		if ((COMPARE(series_of(event), wanted) ?: COMPARE(event->time, time)) > 0)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

static const struct system_event *event_at(const struct schedule *schedule, u64 wanted, size_t at)
{
	return at < arrlenu(schedule->index) && series_of(schedule->index[at]) == wanted ?
		       schedule->index[at] :
		       NULL;
}

const struct system_event *schedule_event_after(const struct schedule *schedule,
						enum system_kind kind, u32 id, u64 time)
{
	return event_at(schedule, series(kind, id), index_after(schedule, series(kind, id), time));
}

const struct system_event *const *schedule_events_at(const struct schedule *schedule,
						     enum system_kind kind, u32 id, u64 time,
						     size_t *count)
{
	size_t first = index_after(schedule, series(kind, id), time - 1);

	*count = index_after(schedule, series(kind, id), time) - first;
	return schedule->index + first;
}

/* Carries the last thread on from @reached to @end_ns. */
static void extend(struct schedule *schedule, u64 *reached, u64 end_ns, struct stretch stretch)
{
	struct schedule_thread *thread = &arrlast(schedule->threads);

	end_ns = MIN(end_ns, schedule->inference->call.end_ns);
	while (*reached < end_ns) {
		const struct system_event *clock =
			stretch.state == STATE_RUNNING ?
				schedule_event_after(schedule, SYSTEM_CLOCK, stretch.cpu,
						     *reached) :
				NULL;
		struct stretch *last = thread->count ? &arrlast(schedule->stretches) : NULL;

		stretch.start_ns = *reached;
		stretch.end_ns = *reached = clock ? MIN(clock->time, end_ns) : end_ns;
		stretch.khz = clock ? clock->values[SYSTEM_KHZ] : 0;
		stretch.speed = clock ? clock->values[SYSTEM_SPEED] : 0;
		if (last && last->state == STATE_RUNNING && stretch.state == STATE_RUNNING &&
		    last->cpu == stretch.cpu && last->khz == stretch.khz &&
		    last->speed == stretch.speed) {
			last->end_ns = stretch.end_ns;
			continue;
		}
		arrput(schedule->stretches, stretch);
		thread->count++;
	}
}

/* Returns whether it ran or tried to. */
static bool count_migrations(struct schedule *schedule, struct schedule_thread *thread)
{
	const struct stretch *last_run = NULL;
	bool is_active = false;

	thread_for_each_stretch(stretch, schedule, thread) {
		is_active |= stretch->state <= STATE_RUNNABLE;
		if (stretch->state != STATE_RUNNING)
			continue;
		thread->migrations += last_run && last_run->cpu != stretch->cpu;
		last_run = stretch;
	}
	return is_active;
}

static void add_thread(struct schedule *schedule, u32 tid)
{
	const struct call *call = &schedule->inference->call;
	u64 wanted = series(SYSTEM_STATE, tid), reached = call->start_ns;
	struct stretch current = { .state = STATE_UNKNOWN };
	const struct system_event *event;

	arrput(schedule->threads,
	       ((struct schedule_thread){ tid, .first = arrlenu(schedule->stretches) }));
	for (size_t at = index_after(schedule, wanted, reached);
	     (event = event_at(schedule, wanted, at)); at++) {
		struct state_change change = state_change_of(event);

		extend(schedule, &reached, system_event_start(event), current);
		extend(schedule, &reached, event->time,
		       (struct stretch){ .state = change.from,
					 event->cpu,
					 change.flags,
					 event->other,
					 event->values[SYSTEM_OTHER_PID] ?: event->other });
		current = (struct stretch){ .state = change.to, event->cpu };
	}
	extend(schedule, &reached, call->end_ns, current);
	if (!count_migrations(schedule, &arrlast(schedule->threads)) && tid != call->track.tid)
		stbds_header(schedule->stretches)->length = arrpop(schedule->threads).first;
}

static const struct system_event *find_watch(const struct inference *inference)
{
	const struct call *call = &inference->call;

	if (!breakdown_is_known(inference) || !call_duration(call))
		return NULL;
	for (ptrdiff_t i = arrlen(inference->system_events) - 1; i >= 0; i--) {
		const struct system_event *event = &inference->system_events[i];

		if (event->kind == SYSTEM_WATCHED && event->tid == call->track.tid &&
		    event->time >= call->end_ns && system_event_start(event) <= call->start_ns)
			return event;
	}
	return NULL;
}

static bool is_of_other_caller(const struct inference *inference, const struct system_event *event)
{
	return (event->kind == SYSTEM_STATE || event->kind == SYSTEM_WATCHED) &&
	       event->tid != inference->call.track.tid &&
	       state_change_of(event).flags & CHANGE_OF_CALLER;
}

/* A thread that runs inferences of its own is at work on those. A server can have hundreds. */
static void index_events(struct schedule *schedule)
{
	const struct inference *inference = schedule->inference;
	struct {
		u32 key;
		bool value;
	} *is_apart = NULL;

	array_for_each(event, inference->system_events) {
		if (is_of_other_caller(inference, event) && hmgeti(is_apart, event->tid) < 0)
			hmput(is_apart, event->tid,
			      !inference_has_layers_on(inference, event->tid));
	}
	array_for_each(event, inference->system_events) {
		if (!is_apart || event->kind == SYSTEM_HOLDER || !hmget(is_apart, event->tid))
			arrput(schedule->index, event);
	}
	hmfree(is_apart);
	array_sort(schedule->index, compare_events);
}

bool schedule_build(struct schedule *schedule, const struct inference *inference)
{
	const struct system_event *watch = find_watch(inference);
	const struct call *call = &inference->call;
	struct thread_states states;
	u32 last_tid = 0;

	schedule->inference = inference;
	array_clear(schedule->threads);
	array_clear(schedule->stretches);
	array_clear(schedule->index);
	if (!watch)
		return false;
	schedule->missing = watch->values[SYSTEM_DETAIL];
	index_events(schedule);

	add_thread(schedule, call->track.tid);
	if (!schedule_states(schedule, call->track.tid, call->start_ns, call->end_ns, &states)) {
		array_clear(schedule->threads);
		return false;
	}
	array_for_each(each, schedule->index) {
		u32 tid = (*each)->tid;

		if ((*each)->kind != SYSTEM_STATE || tid == last_tid || tid == call->track.tid)
			continue;
		add_thread(schedule, tid);
		last_tid = tid;
	}
	return true;
}

void schedule_release(struct schedule *schedule)
{
	arrfree(schedule->threads);
	arrfree(schedule->stretches);
	arrfree(schedule->index);
}

const struct schedule_thread *schedule_thread(const struct schedule *schedule, u32 tid)
{
	array_for_each(thread, schedule->threads) {
		if (thread->tid == tid)
			return thread;
	}
	return NULL;
}

const struct stretch *schedule_stretch_at(const struct schedule *schedule,
					  const struct schedule_thread *thread, u64 time)
{
	const struct stretch *low = schedule->stretches + thread->first;
	const struct stretch *high = low + thread->count - 1;

	while (low < high) {
		const struct stretch *middle = low + (high - low) / 2;

		if (middle->end_ns > time)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

bool schedule_states(const struct schedule *schedule, u32 tid, u64 start_ns, u64 end_ns,
		     struct thread_states *states)
{
	const struct schedule_thread *thread = schedule_thread(schedule, tid);
	const struct stretch *stretch;

	*states = (struct thread_states){ .ns[STATE_UNKNOWN] = end_ns - start_ns,
					  schedule->missing & MISSING_WAKE_UPS };
	if (!thread)
		return false;
	stretch = schedule_stretch_at(schedule, thread, start_ns);
	for (const struct stretch *end = schedule->stretches + thread->first + thread->count;
	     stretch < end && stretch->start_ns < end_ns; stretch++) {
		u64 ns = overlap_ns(stretch->start_ns, stretch->end_ns, start_ns, end_ns);

		states->ns[STATE_UNKNOWN] -= ns;
		states->ns[stretch->state] += ns;
	}
	return !states->ns[STATE_UNKNOWN];
}

bool schedule_bursts(const struct schedule *schedule, enum system_kind kind,
		     struct burst_total *total)
{
	const struct call *call = &schedule->inference->call;
	const struct system_event *event;

	*total = (struct burst_total){};
	for (u64 at = call->start_ns;
	     (event = schedule_event_after(schedule, kind, call->track.tid, at));
	     at = event->time) {
		total->ns += overlap_ns(system_event_start(event), event->time, at, call->end_ns);
		total->count += event->values[SYSTEM_DETAIL];
	}
	return !(schedule->missing & (kind == SYSTEM_FAULTS ? MISSING_FAULTS : MISSING_INTERRUPTS));
}

static int compare_holders(const void *left, const void *right)
{
	const struct holder *a = left, *b = right;

	return COMPARE(b->ns, a->ns) ?: COMPARE(a->tid, b->tid);
}

static struct holder *holder_for(struct holder **holders, const struct system_event *event)
{
	array_for_each(holder, *holders) {
		if (holder->tid == event->tid)
			return holder;
	}
	arrput(*holders, ((struct holder){ event->tid, system_event_pid(event) }));
	return &arrlast(*holders);
}

struct holder *schedule_holders(const struct schedule *schedule, const struct stretch *stretch)
{
	const struct system_event *event;
	struct holder *holders = NULL;

	for (u64 at = stretch->start_ns;
	     at < stretch->end_ns &&
	     (event = schedule_event_after(schedule, SYSTEM_HOLDER, stretch->cpu, at));
	     at = event->time) {
		u64 ns = overlap_ns(system_event_start(event), event->time, at, stretch->end_ns);

		if (ns)
			holder_for(&holders, event)->ns += ns;
	}
	array_sort(holders, compare_holders);
	return holders;
}
