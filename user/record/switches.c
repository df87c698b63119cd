// SPDX-License-Identifier: BSD-2-Clause
#include "record/switches.h"

#include "capture/system_kind.h"
#include "record/perf_ring.h"
#include "util/containers.h"

#define BUFFER_BYTES (256 << 10)
/* A thread can be preempted between reading the clock and sending an inference's start. */
#define PATIENCE_NS (250 * NSEC_PER_MSEC)
/* Of the fields of /proc/PID/stat, counted from the state. */
#define PROCESSOR_FIELD 36

struct change {
	u64 time;
	u32 tid;
	u16 cpu;
	u8 state; /* STATE_UNKNOWN as it ends */
};

struct thread {
	u32 key;
	u32 cpu;
	enum thread_state state;
	bool is_caller;
	u64 since_ns;
	u64 opened_ns;
};

struct process {
	u32 key;
	u32 open_inferences;
	struct thread *threads; /* a hash table */
	struct change *changes; /* by time, from @next on */
	size_t next;
	bool needs_sort;
};

struct switches {
	struct perf_ring *ring;
	struct process *processes; /* a hash table */
	size_t *drained;	   /* bytes, by CPU */
	u64 lost_ns;
};

/* The end of every record. */
struct trailer {
	u32 pid;
	u32 tid;
	u64 time;
};

static struct perf_event_attr attributes(bool reports)
{
	struct perf_event_attr attr = perf_ring_attributes();

	attr.sample_type |= PERF_SAMPLE_TID;
	attr.exclude_kernel = true;
	attr.inherit = attr.context_switch = attr.task = reports;
	return attr;
}

static struct process *find_process(struct switches *switches, u32 pid)
{
	if (hmgeti(switches->processes, pid) < 0)
		hmputs(switches->processes, ((struct process){ pid }));
	return hmgetp(switches->processes, pid);
}

static void add_change(struct switches *switches, u32 pid, struct change change)
{
	struct process *process = find_process(switches, pid);

	process->needs_sort |=
		arrlen(process->changes) && arrlast(process->changes).time > change.time;
	arrput(process->changes, change);
}

static void on_record(void *context, int cpu, const struct perf_event_header *header)
{
	const struct trailer *trailer = (void *)((u8 *)header + header->size - sizeof(*trailer));
	struct switches *switches = context;
	struct change change = { trailer->time, trailer->tid, cpu, STATE_UNKNOWN };

	while (arrlen(switches->drained) <= cpu)
		arrput(switches->drained, 0);
	switches->drained[cpu] += header->size;
	if (header->type == PERF_RECORD_SWITCH)
		change.state = !(header->misc & PERF_RECORD_MISC_SWITCH_OUT)	  ? STATE_RUNNING :
			       header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? STATE_RUNNABLE :
										    STATE_SLEEPING;
	else if (header->type != PERF_RECORD_EXIT)
		return;
	if (change.time > switches->lost_ns)
		add_change(switches, trailer->pid, change);
}

struct switches *switches_new(void)
{
	struct switches *switches = xcalloc(1, sizeof(*switches));
	struct perf_event_attr attr = attributes(false);

	switches->ring = perf_ring_try(&attr, BUFFER_BYTES, on_record, switches);
	if (switches->ring)
		return switches;
	free(switches);
	return NULL;
}

static void forget_states(struct process *process)
{
	hmfree(process->threads);
	arrfree(process->changes);
	process->next = 0;
}

void switches_free(struct switches *switches)
{
	if (!switches)
		return;
	map_for_each(process, switches->processes)
		forget_states(process);
	hmfree(switches->processes);
	arrfree(switches->drained);
	perf_ring_free(switches->ring);
	free(switches);
}

/* A thread that is busy or idle can go for a long time without a switch. */
static void add_first_state(struct switches *switches, u32 pid, u32 tid, u64 time)
{
	char *text = read_file(NULL, "/proc/%u/task/%u/stat", pid, tid);
	const char *state = text ? strrchr(text, ')') : NULL, *field = state;

	for (int i = 0; field && i <= PROCESSOR_FIELD; i++)
		field = strchr(field + 1, ' ');
	if (field && strchr("RSD", state[2]))
		add_change(switches, pid,
			   (struct change){ time, tid, strtoul(field, NULL, 10),
					    state[2] == 'R' ? STATE_RUNNING : STATE_SLEEPING });
	free(text);
}

void switches_follow(struct switches *switches, u32 pid)
{
	u32 *threads = switches ? list_threads(pid) : NULL;
	struct perf_event_attr attr = attributes(true);

	array_for_each(tid, threads) {
		if (perf_ring_add(switches->ring, &attr, (s32)*tid) == 0)
			add_first_state(switches, pid, *tid, now_ns());
	}
	arrfree(threads);
}

static int compare_changes(const void *left, const void *right)
{
	const struct change *a = left, *b = right;

	return COMPARE(a->time, b->time);
}

/* The kernel tells of a loss only with its next record, so a half-full buffer counts as one. */
void switches_drain(struct switches *switches)
{
	bool overflowed = false;

	if (!switches)
		return;
	perf_ring_drain(switches->ring);
	array_for_each(bytes, switches->drained) {
		overflowed |= *bytes >= BUFFER_BYTES / 2 - sizeof(struct trailer) * 4;
		*bytes = 0;
	}
	if (overflowed)
		switches->lost_ns = now_ns();
	map_for_each(process, switches->processes) {
		if (overflowed)
			forget_states(process);
		if (process->next > arrlenu(process->changes) / 2) {
			arrdeln(process->changes, 0, process->next);
			process->next = 0;
		}
		if (process->needs_sort && process->changes)
			qsort(process->changes + process->next,
			      arrlenu(process->changes) - process->next, sizeof(struct change),
			      compare_changes);
		process->needs_sort = false;
	}
}

static void write_event(struct writer *writer, u32 pid, const struct thread *thread,
			enum system_kind kind, u64 start_ns, u64 end_ns, u32 detail)
{
	struct system_event event = { end_ns, kind, thread->cpu, thread->key };

	event.values[SYSTEM_DURATION] = end_ns - MIN(start_ns, end_ns);
	event.values[SYSTEM_PID] = pid == thread->key ? 0 : pid;
	event.values[SYSTEM_DETAIL] = detail;
	writer_add_system_event(writer, &event);
}

static void write_change(struct writer *writer, u32 pid, const struct thread *thread,
			 enum thread_state next, u64 time)
{
	write_event(writer, pid, thread, SYSTEM_STATE, thread->since_ns, time,
		    thread->state | next << STATE_BITS |
			    (thread->is_caller ? CHANGE_OF_CALLER : 0));
}

static void apply(struct process *process, struct writer *writer, const struct change *change)
{
	struct thread *thread;

	if (hmgeti(process->threads, change->tid) < 0)
		hmputs(process->threads, ((struct thread){ change->tid, .state = STATE_UNKNOWN,
							   .since_ns = change->time }));
	thread = hmgetp(process->threads, change->tid);
	/* A record is missing, or the first state was a guess. */
	if ((thread->state == STATE_RUNNING) == (change->state == STATE_RUNNING))
		thread->state = STATE_UNKNOWN;
	thread->cpu = change->cpu;
	if (process->open_inferences)
		write_change(writer, process->key, thread, change->state, change->time);
	thread->state = change->state;
	thread->since_ns = change->time;
	if (change->state == STATE_UNKNOWN)
		(void)hmdel(process->threads, change->tid);
}

static void advance(struct process *process, struct writer *writer, u64 time)
{
	while (process->next < arrlenu(process->changes) &&
	       process->changes[process->next].time <= time)
		apply(process, writer, &process->changes[process->next++]);
}

void switches_write(struct switches *switches, struct writer *writer, u64 time)
{
	for (ptrdiff_t i = switches ? hmlen(switches->processes) - 1 : -1; i >= 0; i--) {
		struct process *process = &switches->processes[i];

		advance(process, writer, time - PATIENCE_NS);
		if (hmlen(process->threads) || process->next < arrlenu(process->changes) ||
		    process->open_inferences)
			continue;
		forget_states(process);
		(void)hmdel(switches->processes, (u32){ process->key });
	}
}

void switches_begin(struct switches *switches, struct writer *writer, struct track_id track,
		    u64 time)
{
	struct process *process = switches ? find_process(switches, track.pid) : NULL;
	struct thread *thread;

	if (!process)
		return;
	advance(process, writer, time);
	process->open_inferences++;
	thread = hmgetp_null(process->threads, track.tid);
	if (!thread)
		return;
	thread->is_caller = true;
	thread->opened_ns = MAX(time, thread->since_ns);
}

void switches_end(struct switches *switches, struct writer *writer, struct track_id track, u64 time)
{
	struct process *process = switches ? find_process(switches, track.pid) : NULL;
	const struct thread *thread;

	if (!process)
		return;
	advance(process, writer, time);
	process->open_inferences--;
	thread = hmgetp_null(process->threads, track.tid);
	if (!thread || !thread->opened_ns || thread->state != STATE_RUNNING ||
	    thread->since_ns > time)
		return;
	/* A worker that spins through a whole inference has no change of state to show for it. */
	map_for_each(worker, process->threads) {
		if (!worker->is_caller && worker->state == STATE_RUNNING && worker->since_ns < time)
			write_change(writer, track.pid, worker, STATE_RUNNING, time);
	}
	write_event(writer, track.pid, thread, SYSTEM_WATCHED, thread->opened_ns, time,
		    MISSING_FAULTS | MISSING_INTERRUPTS | MISSING_WAKE_UPS);
}

bool switches_were_lost(const struct switches *switches)
{
	return switches && switches->lost_ns;
}
