// SPDX-License-Identifier: BSD-2-Clause
#include "output/trace_sched.h"

#include "output/trace_incidents.h"
#include "output/trace_wakes.h"
#include "util/containers.h"

/* What a thread's next event will show to be true, or else leave unknown. */
struct thread {
	u32 key;
	u64 until_ns;
	bool is_on_cpu;
	struct system_event last;
};

struct cpu {
	u32 key;
	u64 busy_until_ns;
	u64 clock_ns;
	struct system_event first_clock;
	u64 bursts_until_ns[2];
	u64 burst_tracks[2];
};

struct trace_sched {
	struct reader *reader;
	struct trace_ids *ids;
	const struct trace_format *format;
	void *stream;
	struct thread *threads; /* maps */
	struct cpu *cpus;
	struct system_event *selected;
	u64 thermal_track;
	struct trace_incidents incidents;
	struct trace_wakes wakes;
};

struct trace_sched *trace_sched_new(struct reader *reader, struct trace_ids *ids,
				    const struct trace_format *format, void *stream)
{
	struct trace_sched *sched = xmalloc(sizeof(*sched));

	*sched = (struct trace_sched){ reader,
				       ids,
				       format,
				       stream,
				       .incidents = { ids, format, stream },
				       .wakes = { reader, ids, format, stream } };
	return sched;
}

static struct cpu *find_cpu(struct trace_sched *sched, u32 index)
{
	if (hmgeti(sched->cpus, index) < 0)
		hmputs(sched->cpus, ((struct cpu){ index }));
	return hmgetp(sched->cpus, index);
}

static void put(struct trace_sched *sched, enum sched_mark_kind kind, u64 time,
		const struct system_event *event, u32 value)
{
	sched->format->add_sched(
		sched->stream,
		&(struct sched_mark){ kind, time, event->cpu, event->tid,
				      reader_thread_name(sched->reader, event->tid), value });
}

static void leave_cpu(struct trace_sched *sched, struct thread *thread, enum thread_state state)
{
	if (thread->is_on_cpu)
		put(sched, MARK_SWITCH_OUT, thread->until_ns, &thread->last, state);
	thread->is_on_cpu = false;
}

static void introduce(struct trace_sched *sched, u32 pid, u32 tid)
{
	if (tid && !(tid & TID_OUTSIDE))
		trace_ids_stack(sched->ids, (struct track_id){ pid, tid });
}

static void put_waking(struct trace_sched *sched, const struct thread *thread, u64 start_ns,
		       bool follows)
{
	const struct system_event *last = &thread->last;
	u32 waker = follows ? last->other : 0;

	if (follows && state_change_of(last).from <= STATE_RUNNABLE)
		return;
	introduce(sched, last->values[SYSTEM_OTHER_PID] ?: waker, waker);
	put(sched, MARK_WAKING, start_ns, last, waker);
}

/* A state is written only once its end is known, so that none seems to last into the unseen. */
static void add_change(struct trace_sched *sched, const struct system_event *event,
		       struct state_change change)
{
	struct thread *thread = hmgetp_null(sched->threads, event->tid);
	struct cpu *cpu = find_cpu(sched, event->cpu);
	u64 start_ns = system_event_start(event);
	bool follows;

	if (!thread) {
		introduce(sched, system_event_pid(event), event->tid);
		hmputs(sched->threads, ((struct thread){ event->tid, .last = *event }));
		thread = hmgetp(sched->threads, event->tid);
	}
	if (event->time < thread->until_ns)
		return;
	follows = thread->until_ns && start_ns <= thread->until_ns;
	start_ns = MAX(start_ns, thread->until_ns);
	if (!follows || change.from != STATE_RUNNING || event->cpu != thread->last.cpu)
		leave_cpu(sched, thread,
			  follows && change.from != STATE_RUNNING ? change.from : STATE_UNKNOWN);
	if (change.from == STATE_RUNNABLE)
		put_waking(sched, thread, start_ns, follows);
	/* After lost events, two threads can seem to have had one CPU. */
	if (change.from == STATE_RUNNING && !thread->is_on_cpu)
		start_ns = MAX(start_ns, cpu->busy_until_ns + 1);
	if (change.from == STATE_RUNNING && !thread->is_on_cpu && start_ns < event->time) {
		put(sched, MARK_SWITCH_IN, start_ns, event, 0);
		thread->is_on_cpu = true;
	}
	if (thread->is_on_cpu)
		cpu->busy_until_ns = MAX(cpu->busy_until_ns, event->time);
	thread->until_ns = event->time;
	thread->last = *event;
}

static void put_clock(struct trace_sched *sched, const struct system_event *clock, u64 start_ns)
{
	if (clock->values[SYSTEM_KHZ] && start_ns < clock->time)
		put(sched, MARK_CLOCK, start_ns, clock, clock->values[SYSTEM_KHZ]);
}

/* A clock's event comes as its time ends. The first of a run waits to learn when that began. */
static void add_clock(struct trace_sched *sched, const struct system_event *event)
{
	struct cpu *cpu = find_cpu(sched, event->cpu);

	if (cpu->first_clock.kind)
		put_clock(sched, event, cpu->clock_ns);
	else
		cpu->first_clock = *event;
	cpu->clock_ns = event->time;
}

static void end_clocks(struct trace_sched *sched, const struct system_event *run)
{
	struct cpu *cpu = find_cpu(sched, run->cpu);

	if (cpu->first_clock.kind)
		put_clock(sched, &cpu->first_clock,
			  MAX(system_event_start(run), cpu->busy_until_ns));
	cpu->first_clock.kind = 0;
}

static struct slice named_slice(struct trace_sched *sched, const char *category, const char *name)
{
	return (struct slice){ .category = trace_ids_text(sched->ids, INTERN_CATEGORY, category),
			       .name = trace_ids_text(sched->ids, INTERN_NAME, name) };
}

static void add_number(struct trace_sched *sched, struct slice *slice, const char *name, u64 number)
{
	slice->arguments[slice->argument_count++] =
		(struct slice_argument){ trace_ids_text(sched->ids, INTERN_ARGUMENT_NAME, name),
					 .number = number };
}

static void add_burst(struct trace_sched *sched, const struct system_event *event)
{
	bool is_fault = event->kind == SYSTEM_FAULTS;
	const char *name = is_fault ? "Page faults" : "Interrupts";
	struct slice slice = named_slice(sched, is_fault ? "page_faults" : "interrupts", name);
	struct cpu *cpu = find_cpu(sched, event->cpu);

	if (!cpu->burst_tracks[is_fault]) {
		char *title = xasprintf("%s on CPU %u", name, event->cpu);

		cpu->burst_tracks[is_fault] = trace_ids_add_track(sched->ids, 0, title);
		free(title);
	}
	slice.track = cpu->burst_tracks[is_fault];
	slice.start_ns = MAX(system_event_start(event), cpu->bursts_until_ns[is_fault]);
	slice.end_ns = cpu->bursts_until_ns[is_fault] = MAX(event->time, slice.start_ns);
	add_number(sched, &slice, "count", event->values[SYSTEM_DETAIL]);
	add_number(sched, &slice, "tid", event->tid);
	sched->format->add_slice(sched->stream, &slice);
}

static void add_thermal(struct trace_sched *sched, const struct system_event *event)
{
	struct slice slice = named_slice(sched, "thermal", thermal_name(event));

	if (!sched->thermal_track)
		sched->thermal_track = trace_ids_add_track(sched->ids, 0, "Thermal events");
	slice.track = sched->thermal_track;
	slice.start_ns = slice.end_ns = event->time;
	add_number(sched, &slice, "level", event->values[SYSTEM_LEVEL]);
	sched->format->add_slice(sched->stream, &slice);
}

void trace_sched_add(struct trace_sched *sched, const struct system_event *event)
{
	trace_wakes_add(&sched->wakes, event);
	if (event->kind == SYSTEM_STATE || event->kind == SYSTEM_WATCHED) {
		if (state_change_of(event).from == STATE_RUNNING)
			end_clocks(sched, event);
		add_change(sched, event, state_change_of(event));
	} else if (event->kind == SYSTEM_HOLDER) {
		/* A watched thread has events of its own. */
		if (!(event->values[SYSTEM_DETAIL] & HOLDER_IS_WATCHED))
			add_change(sched, event,
				   (struct state_change){ STATE_RUNNING, STATE_UNKNOWN });
	} else if (event->kind == SYSTEM_CLOCK) {
		add_clock(sched, event);
	} else if (event->kind == SYSTEM_FAULTS || event->kind == SYSTEM_INTERRUPTS) {
		add_burst(sched, event);
	} else if (system_event_is_thermal(event)) {
		add_thermal(sched, event);
	}
}

void trace_sched_add_incident(struct trace_sched *sched, const struct incident *incident)
{
	trace_incidents_add(&sched->incidents, incident);
}

void trace_sched_add_inference(struct trace_sched *sched, const struct inference *inference)
{
	array_for_each(event, inference->system_events)
		arrput(sched->selected, *event);
	trace_incidents_add_inference(&sched->incidents, inference);
}

static int compare_events(const void *left, const void *right)
{
	const struct system_event *a = left, *b = right;

	return COMPARE(a->time, b->time) ?: COMPARE(b->kind, a->kind) ?: memcmp(a, b, sizeof(*a));
}

void trace_sched_finish(struct trace_sched *sched)
{
	array_sort(sched->selected, compare_events);
	array_for_each(event, sched->selected) {
		if (event == sched->selected || compare_events(event - 1, event) != 0)
			trace_sched_add(sched, event);
	}
	map_for_each(thread, sched->threads)
		leave_cpu(sched, thread, STATE_UNKNOWN);
	trace_incidents_finish(&sched->incidents);
	trace_wakes_release(&sched->wakes);
	arrfree(sched->selected);
	hmfree(sched->threads);
	hmfree(sched->cpus);
	free(sched);
}
