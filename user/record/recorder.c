// SPDX-License-Identifier: BSD-2-Clause
/* Opens the sources of events, and runs a recording from its start to its end. */
#include <poll.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "probe/namespaces.h"
#include "record/machine_info.h"
#include "record/recorder_state.h"
#include "record/windows.h"
#include "util/containers.h"

/* A held process cannot call, so rounds come by themselves: often after an event, then less so. */
#define MIN_PAUSE_NS (50 * NSEC_PER_USEC)
#define MAX_PAUSE_NS (100 * NSEC_PER_MSEC)
#define QUIET_TIME_PER_PAUSE 8
/* Nor can an agent call when its channel fills, or it has news. */
#define CHANNEL_PAUSE_NS (4 * NSEC_PER_MSEC)
/* Every moment that a window stays open for too long has to be saved up again. */
#define WINDOW_PAUSE_NS (4 * NSEC_PER_MSEC)
#define FLUSH_INTERVAL_NS (500 * NSEC_PER_MSEC)
#define JOB_BUFFER_BYTES (512 << 10)

static void watch(struct recorder *recorder, int fd, u32 flags)
{
	epoll_ctl(recorder->epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){ EPOLLIN | flags });
}

static bool open_sources(struct recorder *recorder)
{
	const struct recorder_options *options = &recorder->options;
	const struct sources *sources = &options->sources;
	bool agent_only = options->uprobe_kind == UPROBES_NONE;

	recorder->counters = counters_open(sources->counters, !sources->no_npu && !agent_only);
	if (!recorder->counters)
		return false;
	recorder->uprobes = uprobes_new(&(struct uprobes_setup){
		options->uprobe_kind, options->ring_bytes, counters_fds(recorder->counters),
		sources->counts_layers, recorder_on_hit, recorder, sources->no_sched });
	if (!recorder->uprobes ||
	    tracepoints_open(
		    &recorder->user_tracepoints,
		    &(struct tracepoints_setup){ sources->tracepoints, false,
						 MAX(options->ring_bytes / 4, (u32)getpagesize()),
						 recorder_on_tracepoint, recorder_on_lost_samples,
						 recorder }) ||
	    tracepoints_open(&recorder->job_tracepoints,
			     &(struct tracepoints_setup){ job_tracepoints, true, JOB_BUFFER_BYTES,
							  recorder_on_job, recorder_on_lost_jobs,
							  recorder }) ||
	    call_probes_open(
		    &recorder->call_probes,
		    &(struct call_probes_setup){
			    sources->devices, sources->kernel_functions, agent_only,
			    options->whole_system, MAX(options->ring_bytes / 4, (u32)getpagesize()),
			    recorder_on_call, recorder_on_lost_jobs, recorder_add_note, recorder }))
		return false;
	recorder->system_events = system_events_new(uprobes_sched(recorder->uprobes));
	recorder->tasks = (agent_only ? task_events_try : task_events_new)(
		options->whole_system, recorder_on_task_event, recorder);
	if (agent_only && recorder->tasks && !sources->no_sched)
		recorder->switches = switches_new();
	gate_open_lobbies(options->gate, (struct lobbies_setup){ .tells_of_tasks = !recorder->tasks,
								 recorder_on_task_event,
								 recorder_add_note,
								 recorder });
	if (recorder->tasks || agent_only)
		recorder->attachments =
			attachments_new(recorder->uprobes, sources->budget_percent > 0);
	return recorder->attachments;
}

struct recorder *recorder_new(const struct recorder_options *options)
{
	struct recorder *recorder = xcalloc(1, sizeof(*recorder));

	recorder->options = *options;
	recorder->stopped_ns = UINT64_MAX;
	recorder->epoll = epoll_create1(EPOLL_CLOEXEC);
	if (!namespaces_allow_recording() || !open_sources(recorder)) {
		recorder_free(recorder);
		return NULL;
	}
	recorder->budget = (struct budget){ options->sources.budget_percent / 100,
					    recorder_detaches_slowly(recorder) };
	recorder->channels = channels_new(&(struct channels_setup){
		options->gate ? gate_token(options->gate) : 0, options->ring_bytes,
		recorder_queue_event, recorder_on_message, recorder });
	recorder->processes = processes_new(&(struct processes_setup){
		options->plan, recorder->attachments, recorder->channels, options->gate,
		options->whole_system, recorder_detaches_slowly(recorder),
		!options->whole_system && !options->sources.counts_layers, recorder_queue_event,
		recorder_add_note, recorder, options->whole_system ? NULL : recorder->tasks });
	watch(recorder, uprobes_fd(recorder->uprobes), EPOLLET);
	watch(recorder, call_probes_fd(recorder->call_probes), EPOLLET);
	watch(recorder, task_events_fd(recorder->tasks), 0);
	watch(recorder, attachments_fd(recorder->attachments), 0);
	watch(recorder, processes_fd(recorder->processes), 0);
	watch(recorder, tracepoints_fd(recorder->user_tracepoints), 0);
	watch(recorder, tracepoints_fd(recorder->job_tracepoints), 0);
	return recorder;
}

void recorder_free(struct recorder *recorder)
{
	if (!recorder)
		return;
	task_events_free(recorder->tasks);
	processes_free(recorder->processes);
	channels_free(recorder->channels);
	attachments_free(recorder->attachments);
	kernel_calls_free(recorder->calls);
	call_probes_free(recorder->call_probes);
	jobs_free(recorder->jobs);
	spans_free(recorder->spans);
	incidents_free(recorder->incidents);
	names_free(recorder->names);
	budget_release(&recorder->budget);
	writer_free(recorder->writer);
	tracepoints_free(recorder->user_tracepoints);
	tracepoints_free(recorder->job_tracepoints);
	system_events_free(recorder->system_events);
	switches_free(recorder->switches);
	uprobes_free(recorder->uprobes);
	counters_free(recorder->counters);
	close(recorder->epoll);
	strings_free(recorder->early_notes);
	for (size_t i = recorder->next_event; i < arrlenu(recorder->events); i++)
		free(recorder->events[i].area.name);
	arrfree(recorder->events);
	free(recorder);
}

bool recorder_has_switches(const struct recorder *recorder)
{
	return recorder->switches;
}

bool recorder_detaches_slowly(const struct recorder *recorder)
{
	return uprobes_kind(recorder->uprobes) == UPROBES_PERF;
}

static void add_everyone(struct recorder *recorder)
{
	u32 *pids = list_processes();

	array_for_each(pid, pids) {
		if (*pid != (u32)getpid())
			processes_add(recorder->processes, *pid);
	}
	arrfree(pids);
}

int recorder_add(struct recorder *recorder, u32 pid, bool is_running, char *const *expected)
{
	int err;

	if (is_running && recorder_follows(recorder, pid))
		return processes_add(recorder->processes, pid);
	err = recorder->options.whole_system ? 0 : task_events_follow(recorder->tasks, pid);
	if (err)
		return err;
	call_probes_follow(recorder->call_probes, pid, true);
	switches_follow(recorder->switches, pid);
	err = processes_expect(recorder->processes, pid, expected);
	if (!err && !pid)
		add_everyone(recorder);
	else if (!err && is_running)
		err = processes_add(recorder->processes, pid);
	return err && !recorder->writer ? fail(-err, "%s", arrlast(recorder->early_notes)) : err;
}

void recorder_start(struct recorder *recorder, struct writer *writer, const char *target)
{
	recorder->started_ns = recorder->flushed_ns = recorder->last_event_ns = now_ns();
	recorder->writer = writer;
	recorder->names = names_new(recorder->writer);
	recorder->spans = spans_new(recorder->writer, recorder->names, recorder->counters,
				    &recorder->budget, recorder->options.joins_late);
	spans_watch(recorder->spans, recorder->switches);
	recorder->jobs = jobs_new(recorder->writer, recorder->names, recorder->spans);
	recorder->calls = kernel_calls_new(recorder->call_probes, writer, recorder->spans,
					   recorder->options.whole_system);
	recorder->incidents =
		incidents_new(writer, recorder->spans, recorder_queue_event, recorder);
	incidents_drain(recorder->incidents, recorder->options.sources.devices ||
						     recorder->options.sources.kernel_functions);
	writer_add_info(recorder->writer, "target", target);
	machine_info_write(recorder->writer);
	counters_describe(recorder->counters, recorder->writer);
	array_for_each(format, tracepoints_formats(recorder->user_tracepoints))
		writer_add_format(recorder->writer, *format);
	array_for_each(note, recorder->early_notes)
		writer_add_note(recorder->writer, *note);
	writer_flush(recorder->writer, recorder->flushed_ns);
	call_probes_enable(recorder->call_probes, true);
	uprobes_enable(recorder->uprobes, true);
}

static void pause_for_events(struct recorder *recorder, int wake_fd, u64 until_ns)
{
	struct pollfd fds[] = { { recorder->epoll, POLLIN }, { wake_fd, POLLIN } };
	u64 now = now_ns(),
	    pause = channels_are_open(recorder->channels) || gate_lobbies(recorder->options.gate) ?
			    CHANNEL_PAUSE_NS :
			    MAX_PAUSE_NS;
	struct epoll_event ready[8];

	if (recorder->budget.share > 0 && budget_is_open(&recorder->budget))
		pause = MIN(pause, WINDOW_PAUSE_NS);
	if (gate_has_guests(recorder->options.gate))
		pause = MIN(pause, MAX(MIN_PAUSE_NS,
				       (now - recorder->last_event_ns) / QUIET_TIME_PER_PAUSE));
	pause = MIN(pause, until_ns > now ? until_ns - now : 0);
	if (ppoll(fds, ARRAY_SIZE(fds), &(struct timespec){ .tv_nsec = (long)pause }, NULL) > 0)
		epoll_wait(recorder->epoll, ready, ARRAY_SIZE(ready), 0);
}

int recorder_step(struct recorder *recorder, int wake_fd, u64 until_ns)
{
	u64 horizon_ns;

	pause_for_events(recorder, wake_fd, until_ns);
	recorder_follow_tasks(recorder);
	horizon_ns = recorder->horizon_ns;
	if (uprobes_consume(recorder->uprobes)) {
		recorder_catch_up(recorder, horizon_ns);
		windows_follow(&recorder->budget, recorder->attachments, recorder->options.gate,
			       recorder->writer);
	}
	recorder_count_losses(recorder);

	if (recorder->next_event > arrlenu(recorder->events) / 2) {
		arrdeln(recorder->events, 0, recorder->next_event);
		recorder->next_event = 0;
	}
	if (recorder->horizon_ns - recorder->flushed_ns < FLUSH_INTERVAL_NS)
		return 0;
	recorder->flushed_ns = recorder->horizon_ns;
	incidents_settle(recorder->incidents, false);
	return writer_flush(recorder->writer, recorder->horizon_ns);
}

void recorder_stop(struct recorder *recorder)
{
	uprobes_enable(recorder->uprobes, false);
	call_probes_enable(recorder->call_probes, false);
	recorder->stopped_ns = now_ns();
	recorder_follow_tasks(recorder);
	recorder_count_forks(recorder, 0);
	while (!uprobes_consume(recorder->uprobes))
		;
	recorder_catch_up(recorder, UINT64_MAX);
	incidents_settle(recorder->incidents, true);
	kernel_calls_finish(recorder->calls, recorder->stopped_ns);
	jobs_free(recorder->jobs);
	spans_free(recorder->spans);
	recorder->jobs = NULL;
	recorder->spans = NULL;
	recorder_count_losses(recorder);
	recorder_note_lacks(recorder);
	processes_finish(recorder->processes);
}

int recorder_finish(struct recorder *recorder)
{
	return writer_finish(recorder->writer, recorder->stopped_ns);
}

bool recorder_follows(struct recorder *recorder, u32 pid)
{
	return processes_contain(recorder->processes, pid);
}

struct recorder_totals recorder_totals(const struct recorder *recorder)
{
	return (struct recorder_totals){ processes_met_functions(recorder->processes),
					 recorder->saw_call || kernel_calls_seen(recorder->calls),
					 processes_with_functions(recorder->processes) };
}
