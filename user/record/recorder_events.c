// SPDX-License-Identifier: BSD-2-Clause
/* Takes in the events of every source, and hands them on in the order of their times. */
#include <sched.h>

#include "record/recorder_state.h"
#include "util/containers.h"

#define STORM_FORKS 4
#define STORM_CALM_NS (20 * NSEC_PER_MSEC)

void recorder_queue_event(void *context, const struct task_event *event)
{
	struct recorder *recorder = context;

	/* Nothing would tell when another file took its place. */
	if (event->type == TASK_AREA && !recorder->tasks) {
		free(event->area.name);
		return;
	}
	recorder->needs_sort |= arrlenu(recorder->events) > recorder->next_event;
	arrput(recorder->events, *event);
}

static int compare_events(const void *left, const void *right)
{
	const struct task_event *a = left, *b = right;

	return COMPARE(a->time, b->time) ?: COMPARE(a->type, b->type);
}

void recorder_on_tracepoint(void *recorder, struct kernel_event *sample)
{
	recorder_queue_event(
		recorder, &(struct task_event){ sample->time, TASK_TRACEPOINT, .sample = sample });
}

void recorder_on_job(void *recorder, struct kernel_event *sample)
{
	recorder_queue_event(recorder,
			     &(struct task_event){ sample->time, TASK_JOB, .sample = sample });
}

void recorder_on_call(void *recorder, const struct call_event *call)
{
	recorder_queue_event(recorder, &(struct task_event){ call->time, TASK_CALL,
							     .call = xmemdup(call, sizeof(*call),
									     sizeof(*call)) });
}

void recorder_on_lost_samples(void *recorder, u64 count)
{
	((struct recorder *)recorder)->lost_samples += count;
}

void recorder_on_lost_jobs(void *context, u64 count)
{
	struct recorder *recorder = context;

	recorder_on_lost_samples(recorder, count);
	recorder_queue_event(recorder,
			     &(struct task_event){ recorder->previous_horizon_ns, TASK_JOBS_LOST,
						   .until_ns = now_ns() });
}

/*
 * Held children spin, and many would starve the recorder that they wait for. It is real-time only
 * among them, because such a task preempts the target instead of looking for an idle CPU.
 */
void recorder_count_forks(struct recorder *recorder, u32 recent)
{
	bool storm = recent >= STORM_FORKS;

	if (gate_has_guests(recorder->options.gate) &&
	    storm != (recorder->recent_forks >= STORM_FORKS))
		sched_setscheduler(0, storm ? SCHED_FIFO | SCHED_RESET_ON_FORK : SCHED_OTHER,
				   &(struct sched_param){ storm });
	recorder->recent_forks = recent;
}

void recorder_on_task_event(void *context, const struct task_event *event)
{
	struct recorder *recorder = context;

	if (event->type == TASK_FORK && event->pid == event->tid) {
		recorder->last_fork_ns = recorder->horizon_ns;
		recorder_count_forks(recorder, recorder->recent_forks + 1);
		call_probes_follow(recorder->call_probes, event->pid, true);
	}
	if (event->type != TASK_AREA)
		recorder->last_event_ns = UINT64_MAX;
	processes_notice(recorder->processes, event);
	if (event->type != TASK_MMAP)
		recorder_queue_event(recorder, event);
}

void recorder_follow_tasks(struct recorder *recorder)
{
	gate_advance(recorder->options.gate);
	recorder->previous_horizon_ns = recorder->horizon_ns;
	recorder->horizon_ns = now_ns();
	attachments_drop_overwritten(recorder->attachments);
	task_events_drain(recorder->tasks);
	lobbies_drain(gate_lobbies(recorder->options.gate));
	processes_update(recorder->processes);
	gate_advance(recorder->options.gate);
	channels_refresh(recorder->channels);
	tracepoints_drain(recorder->user_tracepoints);
	tracepoints_drain(recorder->job_tracepoints);
	system_events_drain(recorder->system_events);
	incidents_drain(recorder->incidents, kernel_calls_seen(recorder->calls));
	call_probes_drain(recorder->call_probes);
	switches_drain(recorder->switches);
	if (recorder->horizon_ns - recorder->last_fork_ns > STORM_CALM_NS)
		recorder_count_forks(recorder, 0);
	recorder->last_event_ns = MIN(recorder->last_event_ns, now_ns());
}

void recorder_on_message(void *context, u32 pid, const struct message *message, u32 cost)
{
	struct recorder *recorder = context;
	const struct site *site;

	budget_spend(&recorder->budget, message->time, cost + offers_reading_ns(message));
	if (message->type == MESSAGE_HIT || message->type == MESSAGE_WHOLE_HIT) {
		site = uprobes_site(recorder->uprobes, message->site);
		if (site && message->time <= recorder->stopped_ns)
			recorder->saw_call |=
				offers_take_hit(recorder->options.gate, recorder->names,
						recorder->spans, site, pid, message);
		return;
	}
	spans_add_message(recorder->spans, pid, message);
	recorder->saw_call |= message->type == MESSAGE_CALL;
}

static void apply_event(struct recorder *recorder, const struct task_event *event)
{
	if (event->type == TASK_EXEC || event->type == TASK_GONE)
		channels_close(recorder->channels, event->pid, event->time);
	kernel_calls_add(recorder->calls, event);
	if (event->type == TASK_JOBS_LOST)
		jobs_forget(recorder->jobs);
	if (event->type == TASK_JOB)
		jobs_add_event(recorder->jobs, event->sample);
	else if (event->type == TASK_INCIDENT)
		incidents_add(recorder->incidents, event->sample);
	else if (event->type != TASK_TRACEPOINT)
		spans_add_event(recorder->spans, event);
	else if (event->time >= recorder->started_ns && event->time <= recorder->stopped_ns)
		writer_add_kernel_event(recorder->writer, event->sample);
	free(event->sample);
	free(event->call);
	free(event->area.name);
}

/* Applies the events and messages up to a time before which every hit has been handled. */
void recorder_catch_up(struct recorder *recorder, u64 until_ns)
{
	u64 lost = channels_lost(recorder->channels);

	if (recorder->needs_sort)
		qsort(recorder->events + recorder->next_event,
		      arrlenu(recorder->events) - recorder->next_event, sizeof(*recorder->events),
		      compare_events);
	recorder->needs_sort = false;
	while (recorder->next_event < arrlenu(recorder->events) &&
	       recorder->events[recorder->next_event].time <= until_ns) {
		struct task_event event = recorder->events[recorder->next_event++];

		channels_drain(recorder->channels, event.time);
		system_events_write(recorder->system_events, recorder->writer, event.time);
		apply_event(recorder, &event);
	}
	channels_drain(recorder->channels, until_ns);
	system_events_write(recorder->system_events, recorder->writer, until_ns);
	switches_write(recorder->switches, recorder->writer, until_ns);
	/* Damage in a channel shows only as it is read, and has to be known before the next hit. */
	if (channels_lost(recorder->channels) != lost)
		recorder_catch_up(recorder, until_ns);
}

void recorder_count_losses(struct recorder *recorder)
{
	writer_set_lost(recorder->writer, uprobes_lost(recorder->uprobes) +
						  channels_lost(recorder->channels) +
						  recorder->lost_samples);
}

bool recorder_on_hit(void *context, const struct site *site, const struct hit *hit,
		     const struct hit_counts *counts)
{
	struct recorder *recorder = context;
	bool passed_horizon = hit->time > recorder->horizon_ns;

	if (passed_horizon)
		recorder_follow_tasks(recorder);
	recorder_catch_up(recorder, hit->time);
	names_distrust_until(recorder->names, uprobes_name_lost_ns(recorder->uprobes));
	gate_forget_facts(recorder->options.gate, uprobes_name_lost_ns(recorder->uprobes));
	budget_spend(&recorder->budget, hit->time, uprobes_cost(recorder->uprobes, hit->site));
	spans_add_hit(recorder->spans, site, hit, counts);
	recorder->saw_call |= site->entry && (site->entry->rule->role <= ROLE_SPAN ||
					      site->entry->rule->role == ROLE_OPENCL);
	/* However fast the hits come, signals and time limits get their turn. */
	return !passed_horizon;
}
