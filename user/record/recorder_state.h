/* SPDX-License-Identifier: BSD-2-Clause */
/* What the recorder's files share. */
#ifndef INFTRACE_RECORDER_STATE_H
#define INFTRACE_RECORDER_STATE_H

#include "record/incidents.h"
#include "record/jobs.h"
#include "record/kernel_calls.h"
#include "record/offers.h"
#include "record/processes.h"
#include "record/recorder.h"
#include "record/system_events.h"
#include "record/tracepoints.h"

struct recorder {
	struct recorder_options options;
	struct uprobes *uprobes;
	struct task_events *tasks;
	struct counters *counters;
	struct tracepoints *user_tracepoints;
	struct tracepoints *job_tracepoints;
	struct system_events *system_events;
	struct call_probes *call_probes;
	struct switches *switches;
	u64 lost_samples;
	struct attachments *attachments;
	struct channels *channels;
	struct processes *processes;
	int epoll;

	struct writer *writer;
	struct names *names;
	struct spans *spans;
	struct jobs *jobs;
	struct budget budget;
	struct kernel_calls *calls;
	struct incidents *incidents;
	char **early_notes;
	bool saw_call;

	struct task_event *events; /* by time; from @next_event on, no hit has passed them yet */
	size_t next_event;
	bool needs_sort;
	u64 previous_horizon_ns;
	u64 horizon_ns; /* every event before it has been read */
	u64 last_event_ns;
	u64 last_fork_ns;
	u32 recent_forks;
	u64 flushed_ns;
	u64 started_ns;
	u64 stopped_ns;
};

void recorder_queue_event(void *context, const struct task_event *event);
void recorder_on_tracepoint(void *recorder, struct kernel_event *sample);
void recorder_on_job(void *recorder, struct kernel_event *sample);
void recorder_on_call(void *recorder, const struct call_event *call);
void recorder_on_lost_samples(void *recorder, u64 count);
void recorder_on_lost_jobs(void *context, u64 count);
void recorder_count_forks(struct recorder *recorder, u32 recent);
void recorder_on_task_event(void *context, const struct task_event *event);
void recorder_follow_tasks(struct recorder *recorder);
void recorder_on_message(void *context, u32 pid, const struct message *message, u32 cost);
void recorder_catch_up(struct recorder *recorder, u64 until_ns);
void recorder_count_losses(struct recorder *recorder);
bool recorder_on_hit(void *context, const struct site *site, const struct hit *hit,
		     const struct hit_counts *counts);
void recorder_add_note(void *context, const char *note);
void recorder_note_lacks(struct recorder *recorder);

#endif
