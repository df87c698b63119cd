// SPDX-License-Identifier: BSD-2-Clause
#include "session/session.h"

#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "agent/door_layout.h"
#include "record/bell.h"
#include "record/capture_file.h"
#include "record/environment.h"
#include "record/launch.h"
#include "record/recorder.h"
#include "record/residents.h"
#include "record/signals.h"
#include "session/abilities.h"
#include "session/flight.h"
#include "util/containers.h"

/* A command that has been told to stop gets this long to end its last inference. */
#define GRACE_NS (250 * NSEC_PER_MSEC)
/* The recorder has to keep up with a target that uses every core. */
#define NICENESS (-10)
/* No event of a thread is still on its way this long after it has ended. */
#define SWEEP_INTERVAL_NS (2 * NSEC_PER_SEC)
/* How long a program that is followed may wait to be noticed. */
#define BELL_INTERVAL_NS (10 * NSEC_PER_MSEC)

struct session {
	const struct session_options *options;
	struct identity caller;
	struct identity runner;
	struct launch launch;
	const char *why_agent_only; /* NULL if there are uprobes */
	struct rules rules;
	struct plan *plan;
	struct gate *gate;
	struct bell *bell;
	bool met_resident;
	struct recorder *recorder;
	char **expected; /* the files to probe before they are mapped */
	struct signals signals;
	int capture;
	struct spool *spool;
	struct flight *flight;
	struct writer *writer; /* the recorder's; NULL until it has started */
	u64 swept_ns;
};

static char *describe_target(const struct session_options *options)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (options->whole_system)
		fputs(options->command ? "the whole system, during " : "the whole system", out);
	if (options->follows)
		fprintf(out, "every %s", options->follows);
	for (char **word = options->command; word && *word; word++)
		fprintf(out, "%s%s", word == options->command ? "" : " ", *word);
	array_for_each(pid, options->pids)
		fprintf(out, "%spid %u", pid == options->pids ? "" : ", ", *pid);
	fclose(out);
	return text;
}

static void expect(struct session *session, char **paths)
{
	array_for_each(path, paths)
		arrput(session->expected, *path);
	arrfree(paths);
}

/* A gate that only residents would use is not worth a recording that can do without. */
static int open_gate(struct session *session)
{
	const struct session_options *options = session->options;
	bool for_residents = options->whole_system || options->follows;

	array_for_each(pid, options->pids)
		for_residents |= resident_is_in(*pid);
	if (options->no_agent || !(options->command || for_residents))
		return 0;
	session->gate = gate_open(options->ring_bytes, options->command, for_residents);
	if (!session->gate)
		return options->command || options->follows || session->why_agent_only ? -EIO : 0;
	gate_page(session->gate)->has_no_uprobes = !!session->why_agent_only;
	return 0;
}

static int prepare_command(struct session *session)
{
	const struct session_options *options = session->options;
	int err;

	if (!options->user)
		identity_of_caller(&session->runner);
	else if (identity_of_user(&session->runner, options->user))
		return -ENOENT;
	array_for_each(assignment, options->assignments)
		environment_set(&session->runner.environment, "%s", *assignment);
	gate_export(session->gate, &session->runner.environment);

	err = launch_prepare(&session->launch, options->command, &session->runner);
	if (err)
		return err;
	arrput(session->expected, xstrdup(session->launch.path));
	if (options->no_agent)
		expect(session, linked_files(session->launch.path, &session->runner));
	return 0;
}

static void raise_limits(void)
{
	struct rlimit files;

	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
	setpriority(PRIO_PROCESS, 0, MIN(NICENESS, getpriority(PRIO_PROCESS, 0)));
}

static int refuse_misses(struct session *session)
{
	char **misses = plan_misses(session->plan, !session->options->pids);
	int err = 0;

	array_for_each(miss, misses)
		err = fail(ENOENT, "%s", *miss);
	strings_free(misses);
	return err;
}

static void note_agent_only(struct session *session)
{
	recorder_note(
		session->recorder,
		"Recorded by the agent alone, because %s. It sees only calls through vtables, function pointers and the GOT; 'inftrace probes --agent-only' lists what is out of its reach. Counters, page faults and interrupts are unknown.",
		session->why_agent_only);
	if (recorder_has_switches(session->recorder))
		recorder_note(
			session->recorder,
			"Thread states come from perf's context switches, so 'sleeping' includes 'blocked', and the wait for a CPU after a wake-up.");
	else if (!session->options->sources.no_sched)
		recorder_note(
			session->recorder,
			"Thread states are unknown: perf events were refused. They need CONFIG_PERF_EVENTS, and root or kernel.perf_event_paranoid at 2 or less.");
}

static int attach(struct session *session)
{
	const struct session_options *options = session->options;
	bool guesses = options->whole_system || (options->command && options->no_agent);
	int err = 0;

	session->recorder = recorder_new(&(struct recorder_options){
		session->plan, session->gate,
		session->why_agent_only ? UPROBES_NONE : options->uprobe_kind, options->ring_bytes,
		options->sources, options->whole_system,
		options->whole_system || !options->command });
	if (!session->recorder ||
	    (options->command && gate_admit(session->gate, session->runner.uid)))
		return -EIO;
	if (session->why_agent_only)
		note_agent_only(session);
	expect(session, plan_likely_files(session->plan, guesses ? NULL : USER_RUNTIME));
	if (options->whole_system)
		err = recorder_add(session->recorder, 0, true, session->expected);
	if (!err && options->command)
		err = recorder_add(session->recorder, session->launch.pid, false,
				   session->expected);
	array_for_each(pid, options->pids)
		err = err ?: recorder_add(session->recorder, *pid, true, session->expected);
	if (!err && gate_path_for_residents(session->gate) && !options->pids) {
		session->bell = bell_new(session->gate, options->follows ?: "");
		err = session->bell || !options->follows ? 0 : -EIO;
	}
	return err ?: refuse_misses(session);
}

static int open_output(struct session *session)
{
	const struct session_options *options = session->options;

	if (options->watcher) {
		session->writer = writer_new_stream(&options->watcher->output, now_ns());
		return 0;
	}
	session->capture = capture_file_create(options->output, &session->caller);
	if (session->capture < 0)
		return session->capture;
	session->spool = capture_file_spool(session->capture, options->output);
	if (!session->spool)
		return -EAGAIN;
	if (options->max_bytes)
		session->flight = flight_new(session->capture,
					     &(struct pages_setup){ now_ns(), options->max_bytes,
								    options->slower_than_ns,
								    session->spool });
	session->writer = session->flight ? flight_writer(session->flight) :
					    writer_new_spooled(session->spool, now_ns());
	return 0;
}

static int start(struct session *session)
{
	const struct session_options *options = session->options;
	int err = choose_agent_only(options, &session->why_agent_only);
	char *target;

	err = err ?: open_gate(session);
	session->rules.agent_only = session->why_agent_only;
	session->rules.has_only_uprobes = !session->gate || options->whole_system;
	session->plan = plan_new(&session->rules);
	if (!err && options->command)
		err = prepare_command(session);
	if (err)
		return err;
	signals_take_over(&session->signals, options->command);
	raise_limits();
	err = attach(session) ?: open_output(session);
	if (err)
		return err;

	target = describe_target(options);
	recorder_start(session->recorder, session->writer, target);
	if (options->command)
		launch_start(&session->launch);
	else if (!options->quiet)
		say("recording %s%s", target, options->duration_ns ? "" : "; Ctrl-C stops");
	free(target);
	return 0;
}

static bool target_has_ended(struct session *session)
{
	if (session->options->command)
		return launch_reap(&session->launch);
	array_for_each(pid, session->options->pids) {
		if (recorder_follows(session->recorder, *pid))
			return false;
	}
	return session->options->pids;
}

static bool thread_is_gone(u32 tid)
{
	return sched_getscheduler((pid_t)tid) < 0 && errno == ESRCH;
}

/* A round comes between, so that a child of a traced process is known to be one. */
static void answer_bell(struct session *session)
{
	u32 *pids = bell_answer(session->bell);

	array_for_each(pid, pids) {
		recorder_step(session->recorder, -1, 0);
		recorder_add(session->recorder, *pid, true, session->expected);
		session->met_resident = true;
	}
	arrfree(pids);
}

/* Returns when it next has work, or 0 to stop. */
static u64 after_round(struct session *session)
{
	const struct watcher *watcher = session->options->watcher;
	u64 due_ns = UINT64_MAX;

	if (now_ns() - session->swept_ns > SWEEP_INTERVAL_NS) {
		writer_sweep_threads(session->writer, thread_is_gone);
		session->swept_ns = now_ns();
	}
	if (watcher)
		due_ns = watcher->step(watcher->output.context, session->recorder, session->writer);
	/* The whole system's new processes are told of by the kernel. */
	if (!session->options->follows)
		return due_ns;
	answer_bell(session);
	return MIN(due_ns, now_ns() + BELL_INTERVAL_NS);
}

static void record(struct session *session)
{
	u64 duration = session->options->duration_ns;
	u64 end_ns = duration ? now_ns() + duration : UINT64_MAX, due_ns;

	while (!target_has_ended(session) && now_ns() < end_ns && (due_ns = after_round(session)) &&
	       !recorder_step(session->recorder, session->signals.fd, MIN(end_ns, due_ns))) {
		if (signals_handle(&session->signals, session->launch.pid))
			end_ns = MIN(end_ns, now_ns() + (session->launch.pid ? GRACE_NS : 0));
	}
	bell_free(session->bell);
	session->bell = NULL;
	recorder_stop(session->recorder);
}

/* The report repeats it, but there may be none. */
static void explain(struct session *session, const char *sentence)
{
	recorder_note(session->recorder, "%s", sentence);
	if (session->options->quiet && !session->options->watcher)
		say("%s", sentence);
}

static void add_last_notes(struct session *session)
{
	const struct session_options *options = session->options;
	struct recorder_totals totals = recorder_totals(session->recorder);
	char **misses = plan_misses(session->plan, false);

	array_for_each(miss, misses)
		explain(session, *miss);
	if (options->follows && !session->met_resident)
		explain(session, "Nothing was traced: no program of that name had " RESIDENT_FILE
				 " in its LD_PRELOAD.");
	else if (!totals.saw_call && !totals.met_functions && !misses)
		explain(session,
			"Nothing was traced: no known runtime was loaded. Name your own functions with --inference and --layer; 'inftrace probes BINARY' shows what would be probed.");
	else if (!totals.saw_call && totals.met_functions)
		explain(session,
			"Nothing was traced: no probed function ran while its probes were in. Record for longer, or see whether the calls are inlined or made in another process.");
	strings_free(misses);

	if (options->command && options->no_agent)
		recorder_note(
			session->recorder,
			"Recorded with --no-agent: child processes and dlopen()ed libraries were probed when seen, so their first inferences may be missing.");
	if (options->command && !session->launch.pid && totals.running && !options->whole_system)
		recorder_note(
			session->recorder,
			"The command ended and left %u traced process%s running. What they did after that is missing; -p traces a daemon.",
			totals.running, totals.running == 1 ? "" : "es");
}

static void wait_for_command(struct session *session)
{
	if (!launch_reap(&session->launch) && !session->options->quiet)
		say("recording has ended; waiting for %s", session->options->command[0]);
	while (!launch_reap(&session->launch)) {
		poll(&(struct pollfd){ session->signals.fd, POLLIN }, 1, -1);
		signals_handle(&session->signals, session->launch.pid);
	}
}

int session_run(const struct session_options *options,
		void (*on_capture)(const struct session_options *options, int fd))
{
	struct session session = { options, .rules = options->rules, .capture = -1 };
	int err, status;

	identity_of_caller(&session.caller);
	err = start(&session);
	status =
		session.launch.pid || !session.launch.status ? EXIT_FAILURE : session.launch.status;
	if (!err) {
		record(&session);
		add_last_notes(&session);
		err = recorder_finish(session.recorder);
		err = spool_wait(session.spool) ?: err;
		if (err && !options->watcher)
			say("cannot write %s: %s. What was written before is readable",
			    options->output, strerror(-err));
	}
	bell_free(session.bell);
	gate_free(session.gate);
	if (session.writer) {
		on_capture(options, session.capture);
		if (!options->quiet && recorder_detaches_slowly(session.recorder))
			say("the capture is complete; removing the probes, which is slow without uprobe_multi");
	}
	recorder_free(session.recorder);
	flight_free(session.flight);
	spool_free(session.spool);
	if (session.capture >= 0)
		close(session.capture);
	if (session.writer)
		wait_for_command(&session);
	launch_release(&session.launch);

	strings_free(session.expected);
	plan_free(session.plan);
	identity_release(&session.runner);
	identity_release(&session.caller);
	if (session.launch.signal == SIGINT)
		signals_die_of_interrupt();
	return err ? status : session.launch.status;
}
