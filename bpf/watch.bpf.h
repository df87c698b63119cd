/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Decides which threads are watched: all those of a process, while any of them is in an inference.
 * Their states are followed at other times too, but nothing is sent.
 */
#include "sched_records.h"

#define MAX_WATCHED_THREADS 8192
#define MAX_WATCHED_PROCESSES 2048
/* Page faults or interrupts within this time share an event. */
#define BURST_NS 100000
/* The frame of an inference whose first call has returned. No return is that high in a stack. */
#define PAUSED (~0ULL)

const volatile __u32 watched_cpu_count; /* 0 turns all this off */
const volatile __u64 lingering_facts;

__u32 missing_sources;
__u32 open_inferences;
__u64 lost_sched_events;
__u64 sched_lost_ns;
struct watched_cpu cpus[MAX_WATCHED_CPUS] __attribute__((aligned(64)));

struct burst {
	__u64 start_ns;
	__u64 end_ns;
	__u64 busy_ns;
	__u64 count;
};

struct watched_thread {
	__u64 since;
	__u64 frame; /* of its open inference, or 0 */
	__u64 return_address;
	__u64 opened_ns;
	__u64 waking_ns;
	__u64 fault_ns; /* 0 unless it is in one */
	struct burst faults;
	struct burst interrupts;
	__u32 pid;
	__u32 tid;
	__u32 cpu;
	__u32 waker_pid;
	__u32 waker_tid;
	char waker_name[COMM_SIZE];
	__u8 state;
	__u8 is_caller;
	__u8 lingers;
	__u8 is_waiter; /* counted among those of its CPU */
	__u8 woken_by_interrupt;
};

/* By the address of the task. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_WATCHED_THREADS);
	__type(key, __u64);
	__type(value, struct watched_thread);
} watched_threads SEC(".maps");

/* How many inferences are open, in each process that has ever begun one. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, MAX_WATCHED_PROCESSES);
	__type(key, __u32);
	__type(value, __u32);
} watched_processes SEC(".maps");

/* Apart from the hits, so that a storm of switches costs no layer. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} sched_events SEC(".maps");

static const struct watched_thread no_thread;

static __always_inline struct watched_cpu *cpu_at(__u64 index)
{
	/* Keeps the check and the access in one register, for the verifier. */
	barrier_var(index);
	return &cpus[index & (MAX_WATCHED_CPUS - 1)];
}

static __always_inline struct watched_cpu *this_cpu(void)
{
	return cpu_at(bpf_get_smp_processor_id());
}

static __always_inline struct watched_thread *thread_at(__u64 task)
{
	return bpf_map_lookup_elem(&watched_threads, &task);
}

static __always_inline __u32 *open_count_of(__u32 pid)
{
	return bpf_map_lookup_elem(&watched_processes, &pid);
}

static __always_inline int is_watched(const struct watched_thread *thread)
{
	const __u32 *open = open_inferences ? open_count_of(thread->pid) : NULL;

	return thread->frame || (open && *open);
}

static __always_inline struct bpf_pidns_info anyones_ids(void)
{
	struct bpf_pidns_info ids = current_ids();
	__u32 global = bpf_get_current_pid_tgid();

	if (!ids.pid && global)
		ids.pid = ids.tgid = global | TID_OUTSIDE;
	return ids;
}

/* A thread tells its ids only while it runs, so that is when it becomes known. */
static __noinline struct watched_thread *current_thread(void)
{
	__u64 task = bpf_get_current_task();
	struct watched_thread *thread = thread_at(task);
	struct watched_cpu *cpu = this_cpu();
	struct bpf_pidns_info ids;

	if (thread)
		return thread;
	ids = current_ids();
	if (!open_count_of(ids.tgid))
		return NULL;
	bpf_map_update_elem(&watched_threads, &task, &no_thread, BPF_NOEXIST);
	thread = thread_at(task);
	if (!thread)
		return NULL;
	thread->since = cpu->since ?: bpf_ktime_get_boot_ns();
	thread->cpu = bpf_get_smp_processor_id();
	thread->tid = ids.pid;
	thread->pid = cpu->pid = ids.tgid;
	cpu->task = task;
	return thread;
}

/* The recorder comes often enough by itself. */
static __noinline void send_event(struct sched_event *event)
{
	if (!enabled || !bpf_ringbuf_output(&sched_events, event, sizeof(*event), BPF_RB_NO_WAKEUP))
		return;
	__sync_fetch_and_add(&lost_sched_events, 1);
	sched_lost_ns = bpf_ktime_get_boot_ns();
}

static __always_inline struct sched_event event_of(const struct watched_thread *thread, __u32 kind,
						   __u64 start_ns, __u64 end_ns)
{
	return (struct sched_event){ .time = end_ns,
				     .duration = end_ns > start_ns ? end_ns - start_ns : 0,
				     .kind = kind,
				     .cpu = thread->cpu,
				     .tid = thread->tid,
				     .pid = thread->pid };
}

static __always_inline struct sched_event change_of(const struct watched_thread *thread,
						    __u32 state, __u64 time)
{
	struct sched_event event = event_of(thread, SYSTEM_STATE, thread->since, time);

	event.detail = thread->state | state << STATE_BITS;
	if (thread->is_caller)
		event.detail |= CHANGE_OF_CALLER;
	if (thread->state == STATE_BLOCKED && thread->fault_ns)
		event.detail |= CHANGE_IN_FAULT;
	if (thread->state == STATE_RUNNING)
		event.khz = cpu_at(thread->cpu)->khz;
	return event;
}

/* Its parts are sent as one, from where the first began. */
static __noinline void send_burst(const struct watched_thread *thread, struct burst *burst,
				  __u32 kind, __u64 limit_ns)
{
	__u64 end_ns = burst->start_ns + burst->busy_ns;
	struct sched_event event =
		event_of(thread, kind, burst->start_ns, end_ns < limit_ns ? end_ns : limit_ns);

	event.detail = burst->count;
	*burst = (struct burst){};
	if (event.duration)
		send_event(&event);
}

static __always_inline void send_bursts(struct watched_thread *thread, __u64 time)
{
	if (thread->faults.start_ns)
		send_burst(thread, &thread->faults, SYSTEM_FAULTS, time);
	if (thread->interrupts.start_ns)
		send_burst(thread, &thread->interrupts, SYSTEM_INTERRUPTS, time);
}

static __always_inline void count_open(const struct watched_thread *thread, int change)
{
	__u32 *open = open_count_of(thread->pid);

	if (open && (change > 0 || *open))
		__sync_fetch_and_add(open, change);
	__sync_fetch_and_add(&open_inferences, change);
}

static __always_inline void close_watch(struct watched_thread *thread)
{
	if (thread->frame)
		count_open(thread, -1);
	thread->frame = 0;
}

static __always_inline void open_watch(__u32 watch, __u32 pid, __u64 frame, __u64 return_address,
				       __u64 time)
{
	struct watched_thread *thread;
	__u32 none = 0;

	if (!open_count_of(pid))
		bpf_map_update_elem(&watched_processes, &pid, &none, BPF_NOEXIST);
	thread = current_thread();
	if (!thread ||
	    (frame < thread->frame && !(thread->frame == PAUSED && watch & WATCH_LINGERS)))
		return;
	thread->lingers = watch & WATCH_LINGERS;
	thread->return_address = return_address;
	if (thread->frame) {
		thread->frame = frame;
		return;
	}
	thread->is_caller = 1;
	thread->fault_ns = 0;
	thread->frame = frame;
	count_open(thread, 1);
	/* This program can be preempted, and a switch since @time would have gone unsent. */
	thread->opened_ns = thread->since > time && this_cpu()->since > time ? thread->since : time;
}

/* A worker that spins through a whole inference has no change of state to show for it. */
__noinline int send_if_running(__u32 index, __u32 pid, __u64 time)
{
	const struct watched_cpu *cpu = cpu_at(index);
	const struct watched_thread *worker = cpu->pid == pid ? thread_at(cpu->task) : NULL;
	struct sched_event event;

	if (!worker || worker->is_caller || worker->state != STATE_RUNNING)
		return 0;
	event = change_of(worker, STATE_RUNNING, time);
	if (event.duration && (event.detail & STATE_MASK) == STATE_RUNNING)
		send_event(&event);
	return 0;
}

static __always_inline void end_watch(struct watched_thread *thread, __u64 time)
{
	__u32 own = bpf_get_smp_processor_id();
	struct sched_event event;

	send_bursts(thread, time);
	for (__u32 i = 0; i < watched_cpu_count; i++) {
		if (i != own)
			send_if_running(i, thread->pid, time);
	}
	event = event_of(thread, SYSTEM_WATCHED,
			 thread->opened_ns > sched_lost_ns ? thread->opened_ns : sched_lost_ns,
			 time);
	event.detail = missing_sources;
	event.khz = this_cpu()->khz;
	/* Or else its return to the CPU went unseen. */
	if (thread->state == STATE_RUNNING)
		send_event(&event);
	if (thread->lingers)
		thread->frame = PAUSED;
	else
		close_watch(thread);
}

/* An inference ends at its own return, or at a return or catch that has passed it in the stack. */
__noinline int watch_site(__u32 watch, __u32 pid, __u64 frame, __u64 return_address, __u64 time)
{
	struct watched_thread *thread;

	if (watch & WATCH_BEGINS)
		open_watch(watch, pid, frame, return_address, time);
	thread = thread_at(bpf_get_current_task());
	if (!thread || !thread->frame)
		return 0;
	if (watch & WATCH_RESUMES && thread->frame == PAUSED) {
		thread->frame = frame;
		thread->return_address = return_address;
		thread->lingers = 0;
	}
	if (!(watch & (WATCH_MAY_END | WATCH_UNWINDS)) || frame < thread->frame)
		return 0;
	if (frame > thread->frame || watch & WATCH_UNWINDS ||
	    return_address == thread->return_address)
		end_watch(thread, time);
	return 0;
}
