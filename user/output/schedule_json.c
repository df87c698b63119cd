// SPDX-License-Identifier: BSD-2-Clause
#include "output/schedule_json.h"

#include "output/wake_ups.h"
#include "util/containers.h"

static void put_states(struct json *json, const char *key, const struct thread_states *states)
{
	json_begin_object(json, key);
	for (int state = 0; state <= STATE_UNKNOWN; state++) {
		if (state != STATE_UNKNOWN || states->ns[state])
			json_measured(json, thread_state_names[state],
				      state != STATE_BLOCKED || !states->lacks_blocked,
				      states->ns[state]);
	}
	json_end_object(json);
}

void task_json(struct json *json, const struct schedule *schedule, u32 tid, u32 pid)
{
	json_text(json, "name", inference_thread_name(schedule->inference, tid));
	json_measured(json, "pid", !(tid & TID_OUTSIDE), pid);
	json_measured(json, "tid", !(tid & TID_OUTSIDE), tid);
}

static void put_holders(struct json *json, const struct schedule *schedule,
			const struct stretch *stretch)
{
	struct holder *holders = schedule_holders(schedule, stretch);

	json_begin_array(json, "preempted_by");
	array_for_each(holder, holders) {
		json_begin_object(json, NULL);
		task_json(json, schedule, holder->tid, holder->pid);
		json_number(json, "ns", holder->ns);
		json_end_object(json);
	}
	json_end_array(json);
	arrfree(holders);
}

static void put_stretch(struct json *json, const struct schedule *schedule,
			const struct stretch *stretch)
{
	json_begin_object(json, NULL);
	json_text(json, "state", thread_state_names[stretch->state]);
	json_number(json, "start_ns", stretch->start_ns);
	json_number(json, "duration_ns", stretch->end_ns - stretch->start_ns);
	if (stretch->state <= STATE_RUNNABLE)
		json_number(json, "cpu", stretch->cpu);
	if (stretch->khz)
		json_number(json, "khz", stretch->khz);
	if (stretch->state == STATE_RUNNABLE)
		put_holders(json, schedule, stretch);
	if (stretch->flags & CHANGE_IN_FAULT)
		json_bool(json, "in_page_fault", true);
	if (stretch->flags & CHANGE_BY_INTERRUPT)
		json_bool(json, "woken_by_interrupt", true);
	wake_up_json(json, schedule, stretch);
	if (stretch->waker) {
		json_begin_object(json, "woken_by");
		task_json(json, schedule, stretch->waker, stretch->waker_pid);
		json_end_object(json);
	}
	json_end_object(json);
}

static void put_thread(struct json *json, const struct schedule *schedule,
		       const struct schedule_thread *thread)
{
	const struct call *call = &schedule->inference->call;
	struct thread_states states;

	schedule_states(schedule, thread->tid, call->start_ns, call->end_ns, &states);
	put_states(json, "thread_ns", &states);
	json_number(json, "migrations", thread->migrations);
	json_begin_array(json, "states");
	thread_for_each_stretch(stretch, schedule, thread)
		put_stretch(json, schedule, stretch);
	json_end_array(json);
}

static void put_bursts(struct json *json, const struct schedule *schedule, enum system_kind kind,
		       const char *count_key, const char *ns_key)
{
	struct burst_total total;
	bool known = schedule_bursts(schedule, kind, &total);

	json_measured(json, count_key, known, total.count);
	json_measured(json, ns_key, known, total.ns);
}

static void put_thermal(struct json *json, const struct inference *inference)
{
	bool has_any = false;

	array_for_each(event, inference->system_events) {
		if (!system_event_is_thermal(event))
			continue;
		if (!has_any)
			json_begin_array(json, "thermal");
		has_any = true;
		json_begin_object(json, NULL);
		json_text(json, "event", thermal_name(event));
		json_number(json, "time_ns", event->time);
		json_number(json, "level", event->values[SYSTEM_LEVEL]);
		json_end_object(json);
	}
	if (has_any)
		json_end_array(json);
}

void schedule_json(struct json *json, const struct schedule *schedule)
{
	if (!arrlen(schedule->threads)) {
		json_text(json, "thread_ns", NULL);
		return;
	}
	put_thread(json, schedule, schedule->threads);
	put_bursts(json, schedule, SYSTEM_FAULTS, "page_faults", "page_faults_ns");
	put_bursts(json, schedule, SYSTEM_INTERRUPTS, "interrupts", "interrupts_ns");
	put_thermal(json, schedule->inference);
	json_begin_array(json, "workers");
	for (size_t i = 1; i < arrlenu(schedule->threads); i++) {
		const struct schedule_thread *worker = &schedule->threads[i];

		json_begin_object(json, NULL);
		json_number(json, "tid", worker->tid);
		json_text(json, "name", inference_thread_name(schedule->inference, worker->tid));
		put_thread(json, schedule, worker);
		json_end_object(json);
	}
	json_end_array(json);
}

void schedule_layer_json(struct json *json, const struct schedule *schedule,
			 const struct layer *layer)
{
	struct thread_states states,
		workers = { .lacks_blocked = schedule->missing & MISSING_WAKE_UPS };
	bool has_workers = false;

	if (!layer_is_timed(layer) ||
	    !schedule_states(schedule, layer->tid, layer->start_ns, layer->end_ns, &states))
		return;
	put_states(json, "thread_ns", &states);
	for (size_t i = 1; i < arrlenu(schedule->threads); i++) {
		u32 tid = schedule->threads[i].tid;

		if (tid == layer->tid)
			continue;
		has_workers = true;
		schedule_states(schedule, tid, layer->start_ns, layer->end_ns, &states);
		for (int state = 0; state <= STATE_UNKNOWN; state++)
			workers.ns[state] += states.ns[state];
	}
	if (has_workers)
		put_states(json, "workers_ns", &workers);
}
