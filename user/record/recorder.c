// SPDX-License-Identifier: BSD-2-Clause
#include "record/recorder.h"

#include <poll.h>
#include <sched.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "probe/namespaces.h"
#include "record/incidents.h"
#include "record/jobs.h"
#include "record/kernel_calls.h"
#include "record/machine_info.h"
#include "record/offers.h"
#include "record/processes.h"
#include "record/system_events.h"
#include "record/tracepoints.h"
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
#define STORM_FORKS 4
#define STORM_CALM_NS (20 * NSEC_PER_MSEC)
#define FLUSH_INTERVAL_NS (500 * NSEC_PER_MSEC)
#define JOB_BUFFER_BYTES (512 << 10)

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

static void add_note(void *context, const char *note)
{
	struct recorder *recorder = context;

	if (recorder->writer)
		writer_add_note(recorder->writer, note);
	else if (!strings_contain(recorder->early_notes, note))
		arrput(recorder->early_notes, xstrdup(note));
}

void recorder_note(struct recorder *recorder, const char *format, ...)
{
	char *note = format_arguments(format);

	add_note(recorder, note);
	free(note);
}

static void queue_event(void *context, const struct task_event *event)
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

static void on_tracepoint(void *recorder, struct kernel_event *sample)
{
	queue_event(recorder,
		    &(struct task_event){ sample->time, TASK_TRACEPOINT, .sample = sample });
}

static void on_job(void *recorder, struct kernel_event *sample)
{
	queue_event(recorder, &(struct task_event){ sample->time, TASK_JOB, .sample = sample });
}

static void on_call(void *recorder, const struct call_event *call)
{
	queue_event(recorder,
		    &(struct task_event){ call->time, TASK_CALL,
					  .call = xmemdup(call, sizeof(*call), sizeof(*call)) });
}

static void on_lost_samples(void *recorder, u64 count)
{
	((struct recorder *)recorder)->lost_samples += count;
}

static void on_lost_jobs(void *context, u64 count)
{
	struct recorder *recorder = context;

	on_lost_samples(recorder, count);
	queue_event(recorder, &(struct task_event){ recorder->previous_horizon_ns, TASK_JOBS_LOST,
						    .until_ns = now_ns() });
}

/*
 * Held children spin, and many would starve the recorder that they wait for. It is real-time only
 * among them, because such a task preempts the target instead of looking for an idle CPU.
 */
static void count_forks(struct recorder *recorder, u32 recent)
{
	bool storm = recent >= STORM_FORKS;

	if (gate_has_guests(recorder->options.gate) &&
	    storm != (recorder->recent_forks >= STORM_FORKS))
		sched_setscheduler(0, storm ? SCHED_FIFO | SCHED_RESET_ON_FORK : SCHED_OTHER,
				   &(struct sched_param){ storm });
	recorder->recent_forks = recent;
}

static void on_task_event(void *context, const struct task_event *event)
{
	struct recorder *recorder = context;

	if (event->type == TASK_FORK && event->pid == event->tid) {
		recorder->last_fork_ns = recorder->horizon_ns;
		count_forks(recorder, recorder->recent_forks + 1);
		call_probes_follow(recorder->call_probes, event->pid, true);
	}
	if (event->type != TASK_AREA)
		recorder->last_event_ns = UINT64_MAX;
	processes_notice(recorder->processes, event);
	if (event->type != TASK_MMAP)
		queue_event(recorder, event);
}

static void follow_tasks(struct recorder *recorder)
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
		count_forks(recorder, 0);
	recorder->last_event_ns = MIN(recorder->last_event_ns, now_ns());
}

static void on_message(void *context, u32 pid, const struct message *message, u32 cost)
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
static void catch_up(struct recorder *recorder, u64 until_ns)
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
		catch_up(recorder, until_ns);
}

static void count_losses(struct recorder *recorder)
{
	writer_set_lost(recorder->writer, uprobes_lost(recorder->uprobes) +
						  channels_lost(recorder->channels) +
						  recorder->lost_samples);
}

static bool on_hit(void *context, const struct site *site, const struct hit *hit,
		   const struct hit_counts *counts)
{
	struct recorder *recorder = context;
	bool passed_horizon = hit->time > recorder->horizon_ns;

	if (passed_horizon)
		follow_tasks(recorder);
	catch_up(recorder, hit->time);
	names_distrust_until(recorder->names, uprobes_name_lost_ns(recorder->uprobes));
	gate_forget_facts(recorder->options.gate, uprobes_name_lost_ns(recorder->uprobes));
	budget_spend(&recorder->budget, hit->time, uprobes_cost(recorder->uprobes, hit->site));
	spans_add_hit(recorder->spans, site, hit, counts);
	recorder->saw_call |= site->entry && (site->entry->rule->role <= ROLE_SPAN ||
					      site->entry->rule->role == ROLE_OPENCL);
	/* However fast the hits come, signals and time limits get their turn. */
	return !passed_horizon;
}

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
		sources->counts_layers, on_hit, recorder, sources->no_sched });
	if (!recorder->uprobes ||
	    tracepoints_open(
		    &recorder->user_tracepoints,
		    &(struct tracepoints_setup){ sources->tracepoints, false,
						 MAX(options->ring_bytes / 4, (u32)getpagesize()),
						 on_tracepoint, on_lost_samples, recorder }) ||
	    tracepoints_open(&recorder->job_tracepoints,
			     &(struct tracepoints_setup){ job_tracepoints, true, JOB_BUFFER_BYTES,
							  on_job, on_lost_jobs, recorder }) ||
	    call_probes_open(
		    &recorder->call_probes,
		    &(struct call_probes_setup){ sources->devices, sources->kernel_functions,
						 agent_only, options->whole_system,
						 MAX(options->ring_bytes / 4, (u32)getpagesize()),
						 on_call, on_lost_jobs, add_note, recorder }))
		return false;
	recorder->system_events = system_events_new(uprobes_sched(recorder->uprobes));
	recorder->tasks = (agent_only ? task_events_try : task_events_new)(options->whole_system,
									   on_task_event, recorder);
	if (agent_only && recorder->tasks && !sources->no_sched)
		recorder->switches = switches_new();
	gate_open_lobbies(options->gate, (struct lobbies_setup){ .tells_of_tasks = !recorder->tasks,
								 on_task_event,
								 add_note,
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
	if (!proc_is_own() || !open_sources(recorder)) {
		recorder_free(recorder);
		return NULL;
	}
	recorder->budget = (struct budget){ options->sources.budget_percent / 100,
					    recorder_detaches_slowly(recorder) };
	recorder->channels = channels_new(
		&(struct channels_setup){ options->gate ? gate_token(options->gate) : 0,
					  options->ring_bytes, queue_event, on_message, recorder });
	recorder->processes = processes_new(&(struct processes_setup){
		options->plan, recorder->attachments, recorder->channels, options->gate,
		options->whole_system, recorder_detaches_slowly(recorder),
		!options->whole_system && !options->sources.counts_layers, queue_event, add_note,
		recorder, options->whole_system ? NULL : recorder->tasks });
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
	char **paths = list_files("/proc/[0-9]*");

	array_for_each(path, paths) {
		u32 pid = strtoul(basename(*path), NULL, 10);

		if (pid != (u32)getpid())
			processes_add(recorder->processes, pid);
	}
	strings_free(paths);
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
	recorder->incidents = incidents_new(writer, recorder->spans, queue_event, recorder);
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
	follow_tasks(recorder);
	horizon_ns = recorder->horizon_ns;
	if (uprobes_consume(recorder->uprobes)) {
		catch_up(recorder, horizon_ns);
		windows_follow(&recorder->budget, recorder->attachments, recorder->options.gate,
			       recorder->writer);
	}
	count_losses(recorder);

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

static void note_missing_states(struct recorder *recorder)
{
	const struct sched_probes *sched = uprobes_sched(recorder->uprobes);

	if (!sched && recorder->options.uprobe_kind != UPROBES_NONE &&
	    !recorder->options.sources.no_sched)
		add_note(
			recorder,
			"Thread states are unknown: they need Linux 5.18 or later, with the scheduler's tracepoints. --no-sched leaves them out without this note.");
	if (switches_were_lost(recorder->switches))
		add_note(
			recorder,
			"Context switches came faster than they could be read, so the thread states of some inferences are unknown.");
	if (sched && sched_probes_lost(sched))
		recorder_note(
			recorder,
			"%" PRIu64
			" of the scheduler's events were lost, so the thread states of some inferences are unknown. Record with a larger --ring-size.",
			sched_probes_lost(sched));
}

void recorder_stop(struct recorder *recorder)
{
	uprobes_enable(recorder->uprobes, false);
	call_probes_enable(recorder->call_probes, false);
	recorder->stopped_ns = now_ns();
	follow_tasks(recorder);
	count_forks(recorder, 0);
	while (!uprobes_consume(recorder->uprobes))
		;
	catch_up(recorder, UINT64_MAX);
	incidents_settle(recorder->incidents, true);
	kernel_calls_finish(recorder->calls, recorder->stopped_ns);
	jobs_free(recorder->jobs);
	spans_free(recorder->spans);
	recorder->jobs = NULL;
	recorder->spans = NULL;
	count_losses(recorder);
	note_missing_states(recorder);
	if (channels_flags(recorder->channels) & CHANNEL_MISSED_LIBRARY)
		add_note(
			recorder,
			"A process used a second OpenCL library or extension function, which the agent does not wrap. Calls that do not pass through the first are missing; --no-agent sees the calls of every library.");
	offers_explain(recorder->writer, channels_flags(recorder->channels));
	if (!task_events_cover_cpus(recorder->tasks))
		add_note(
			recorder,
			"A CPU went offline or came online, as in a suspend. From then on, its jobs, waits, tracepoints and counts are missing, and so may be processes that started on it.");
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
