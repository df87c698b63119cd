// SPDX-License-Identifier: BSD-2-Clause
/*
 * Probes what each process has mapped. A process keeps its probes across exec and dlclose, so that
 * they are in if the same file comes back.
 */
#include "record/processes.h"

#include <sys/epoll.h>
#include <sys/pidfd.h>
#include <unistd.h>

#include "probe/mappings.h"
#include "probe/namespaces.h"
#include "record/offers.h"
#include "record/processes_state.h"

void processes_note(struct processes *processes, const char *format, ...)
{
	char *text = format_arguments(format);

	processes->setup.note(processes->setup.context, text);
	free(text);
}

void processes_announce(struct processes *processes, struct task_event event)
{
	processes->setup.announce(processes->setup.context, &event);
}

static void process_release(struct process *process)
{
	array_for_each(binary, process->binaries)
		plan_put(*binary);
	arrfree(process->binaries);
	hmfree(process->mapped);
	arrfree(process->late);
}

void processes_note_late_files(struct processes *processes, struct process *process)
{
	array_for_each(binary, process->late)
		processes_note(
			processes,
			"%s was probed only after a process had started with it or loaded it, so its first inferences and its layer names may be missing.",
			(*binary)->path);
	array_clear(process->late);
}

void processes_drop(struct processes *processes, u32 pid)
{
	struct process *process = hmget(processes->all, pid);

	if (!process)
		return;
	processes_note_late_files(processes, process);
	attachments_drop_process(processes->setup.attachments, pid);
	residents_forget(processes->residents, pid);
	close(process->pidfd);
	process_release(process);
	free(process);
	(void)hmdel(processes->all, pid);
}

struct processes *processes_new(const struct processes_setup *setup)
{
	struct processes *processes = xcalloc(1, sizeof(*processes));

	processes->setup = *setup;
	processes->epoll = epoll_create1(EPOLL_CLOEXEC);
	processes->residents = residents_new(&(struct residents_setup){
		setup->gate, setup->may_bypass, setup->note, setup->context });
	return processes;
}

void processes_free(struct processes *processes)
{
	if (!processes)
		return;
	residents_dismiss(processes->residents);
	while (hmlen(processes->all))
		processes_drop(processes, processes->all->key);
	residents_free(processes->residents);
	hmfree(processes->all);
	hmfree(processes->changes);
	hmfree(processes->leaders);
	process_release(&processes->everyone);
	close(processes->epoll);
	free(processes);
}

/* NULL and errno if it has ended. */
struct process *processes_find_or_add(struct processes *processes, u32 pid)
{
	struct process *process = hmget(processes->all, pid);
	int pidfd;

	if (process)
		return process;
	pidfd = pidfd_open((pid_t)pid, 0);
	if (pidfd < 0)
		return NULL;
	epoll_ctl(processes->epoll, EPOLL_CTL_ADD, pidfd,
		  &(struct epoll_event){ .events = EPOLLIN, .data.u32 = pid });
	process = xcalloc(1, sizeof(*process));
	process->pid = pid;
	process->pidfd = pidfd;
	process->added_ns = now_ns();
	hmput(processes->all, pid, process);
	return process;
}

static struct binary *add_binary(struct processes *processes, struct process *process,
				 const char *path, const char *name)
{
	struct binary *binary = plan_get(processes->setup.plan, path, name);

	if (binary && array_contains(process->binaries, binary))
		plan_put(binary);
	else if (binary)
		arrput(process->binaries, binary);
	return binary;
}

static void note_tail_callee(struct processes *processes, const struct site_set *set)
{
	map_for_each(callee, set->binary->tail_callees) {
		if (callee->value == set)
			processes_note(
				processes,
				"A traced function ends in a tail call to %s in %s, so every return from that is probed too. If it is called often, that inflates the times; building with -fno-optimize-sibling-calls avoids it.",
				callee->key, set->binary->path);
	}
}

static bool has_spans(const struct site_set *set)
{
	return set == &set->binary->main || set == &set->binary->opencl;
}

/* The process whose probes serve @process. Nobody else pays for the C library's. */
static u32 owner_of(const struct processes *processes, const struct process *process,
		    const struct site_set *set)
{
	return processes->setup.whole_system && has_spans(set) ? 0 : process->pid;
}

/*
 * A program can change OPENCL_LAYERS, so a loader keeps its probes until the agent shows up. Only
 * where taking them out again would take seconds is the agent taken on trust.
 */
static bool agent_records(const struct processes *processes, const struct process *process,
			  const struct site_set *set)
{
	return set == &set->binary->opencl &&
	       (process->has_channel || (processes->setup.detaches_slowly &&
					 process->agent.is_layer && set->binary->takes_layers));
}

/* Returns the first error, which it has noted. */
static int attach(struct processes *processes, struct process *process)
{
	struct site_set **sets = plan_sets(process->binaries);
	int first_error = 0;

	array_for_each(each, sets) {
		struct site_set *set = *each;
		u32 owner = owner_of(processes, process, set);
		int err;

		if (owner && agent_records(processes, process, set)) {
			attachments_drop(processes->setup.attachments, set, owner);
			continue;
		}
		if (attachments_time(processes->setup.attachments, set, owner) ||
		    (!owner && !has_spans(set)))
			continue;
		gate_hold_forks(processes->setup.gate);
		note_tail_callee(processes, set);
		if (!owner && !array_contains(processes->everyone.binaries, set->binary)) {
			set->binary->users++;
			arrput(processes->everyone.binaries, set->binary);
		}
		err = attachments_add(processes->setup.attachments, set, owner);
		if (!err && processes->setup.may_bypass &&
		    !offers_add(gate_page(processes->setup.gate), set))
			processes_note(
				processes,
				"Cannot hook %s: the agent takes at most %d functions. Name fewer.",
				set->binary->path, MAX_BYPASSES);
		if (err == -E2BIG)
			processes_note(
				processes,
				"Cannot probe %s: its %td sites would pass the limit of %d. Name fewer functions.",
				set->binary->path, hmlen(set->sites), MAX_SITES - 1);
		else if (err == -ENOSPC)
			processes_note(
				processes,
				"Cannot probe %s: the facts of all descriptions together take more than %d steps to read.",
				set->binary->path, MAX_OPS - 1);
		else if (err && err != -ESRCH)
			processes_note(processes, "Cannot probe %s: %s.", set->binary->path,
				       strerror(-err));
		first_error = first_error ?: err == -ESRCH ? 0 : err;
	}
	arrfree(sets);
	return first_error;
}

static void mark_late(struct processes *processes, struct process *process,
		      const struct binary *binary, const struct change *change)
{
	u32 owner = owner_of(processes, process, &binary->main);
	u64 probed_ns = MAX(attachments_time(processes->setup.attachments, &binary->main, owner),
			    attachments_time(processes->setup.attachments, &binary->opencl, owner));
	bool held = process->agent.holds && (change->forked || binary->calls_agent) &&
		    probed_ns - change->since_ns < HOLD_NS;

	if (probed_ns <= change->since_ns)
		return;
	/* A bare clone() passes the agent by, and a held child has nothing to spoil. */
	if (!held || change->forked)
		processes_announce(processes,
				   (struct task_event){ change->since_ns, TASK_BLIND, process->pid,
							.until_ns = probed_ns });
	if (!held)
		arrput(process->late, binary);
	else
		process->last_held = binary;
}

static void find_agent(struct processes *processes, struct process *process,
		       struct mapping *mappings)
{
	bool had_agent = process->agent.holds;

	/* It has ended. */
	if (!mappings)
		return;

	process->agent = gate_find_agent(processes->setup.gate, process->pid, mappings);
	process->has_channel = false;
	array_for_each(mapping, mappings) {
		const struct binary *binary = hmget(process->mapped, mapping->id);

		/*
		 * A program that is built for gprof, or uses dlmopen(), has hooks that the agent
		 * lacks.
		 */
		if (binary && (binary->takes_agents_hook ||
			       (binary->supporting.functions && mapping->is_repeat)))
			process->agent.holds = false;
		if (gate_locate_channel(processes->setup.gate, process->pid, mapping))
			process->has_channel |=
				channels_adopt(processes->setup.channels, process->pid, mapping);
	}
	/* dlmopen() shows only after the library that it was called for. */
	if (process->last_held && !process->agent.holds) {
		arrput(process->late, process->last_held);
		process->last_held = NULL;
	}
	/* The agent is mapped after the program, and holds it before any of its code runs. */
	for (ptrdiff_t i = arrlen(process->late) - 1; process->agent.holds && !had_agent && i >= 0;
	     i--) {
		if (process->late[i]->calls_agent)
			arrdel(process->late, i);
	}
}

/* For any recorder. This one may have chosen sites that no stub stands in for. */
static bool has_bypasses(const struct binary *binary)
{
	array_for_each(function, binary->main.functions) {
		if ((*function)->rule->is_hooked)
			return true;
	}
	return false;
}

/* Those that no event will tell of. */
void processes_announce_areas(struct processes *processes, u32 pid, const struct mapping *mappings,
			      u64 time)
{
	array_for_each(mapping, mappings)
		processes_announce(processes, (struct task_event){ time, TASK_AREA, pid,
								   .area = mapping_copy(mapping) });
}

static void note_namespaces(struct processes *processes, u32 pid)
{
	bool has_bpf = !processes->setup.gate || !gate_page(processes->setup.gate)->has_no_uprobes;

	if (has_hidden_ids(pid, has_bpf))
		processes_note(
			processes,
			"A process is in a PID namespace within that of inftrace, so its calls are missing. Run inftrace in that namespace, or on the host with uprobes.");
	if (!has_bpf && has_shifted_clock(pid))
		processes_note(
			processes,
			"A process is in a time namespace with a clock of its own, so its calls are missing. Record it with uprobes.");
}

/* @change is NULL for a process that was running before the recording. */
int processes_scan(struct processes *processes, struct process *process,
		   const struct change *change)
{
	struct mapping *mappings = mappings_read(process->pid);
	struct binary **new = NULL;
	int err;

	residents_greet(processes->residents, process->pid, mappings);
	array_for_each(mapping, mappings) {
		struct binary *binary = hmget(process->mapped, mapping->id);

		if (!mapping->is_code || (binary && plan_is_current(binary)))
			continue;
		binary = add_binary(processes, process, mapping->path, mapping->name);
		hmput(process->mapped, mapping->id, binary);
		if (!binary && errno != ENOENT && errno != ESRCH && errno != ENOEXEC)
			processes_note(processes, "Cannot read %s, so it is not probed: %m.",
				       mapping->name);
		if (binary && (hmlen(binary->main.sites) || hmlen(binary->opencl.sites)))
			arrput(new, binary);
	}
	find_agent(processes, process, mappings);
	err = attach(processes, process);
	residents_visit(processes->residents, process->pid, mappings, process->binaries);
	array_for_each(binary, new) {
		processes->met_functions = process->has_functions = true;
		if (has_bypasses(*binary) && gate_finds_another(processes->setup.gate, mappings))
			processes_note(
				processes,
				"Another inftrace launched process %u, and its agent takes most layers round the probes, so they are missing here. Give that one --no-agent.",
				process->pid);
		if (change)
			mark_late(processes, process, *binary, change);
	}
	if (new)
		note_namespaces(processes, process->pid);
	if (!change && new)
		processes_announce_areas(processes, process->pid, mappings, 0);
	arrfree(new);
	mappings_free(mappings);
	return err;
}

int processes_add(struct processes *processes, u32 pid)
{
	struct process *process = processes_find_or_add(processes, pid);

	return process ? processes_scan(processes, process, NULL) : 0;
}

int processes_expect(struct processes *processes, u32 pid, char *const *paths)
{
	struct process *process =
		pid ? processes_find_or_add(processes, pid) : &processes->everyone;

	if (!process)
		return 0;
	array_for_each(path, paths) {
		char *real = realpath(*path, NULL);

		if (real)
			add_binary(processes, process, real, real);
		free(real);
	}
	return attach(processes, process);
}

int processes_fd(const struct processes *processes)
{
	return processes->epoll;
}

bool processes_contain(struct processes *processes, u32 pid)
{
	return hmgeti(processes->all, pid) >= 0;
}

void processes_finish(struct processes *processes)
{
	residents_dismiss(processes->residents);
	map_for_each(entry, processes->all)
		processes_note_late_files(processes, entry->value);
}

u32 processes_with_functions(const struct processes *processes)
{
	u32 count = 0;

	map_for_each(entry, processes->all)
		count += entry->value->has_functions;
	return count;
}

bool processes_met_functions(const struct processes *processes)
{
	return processes->met_functions;
}
