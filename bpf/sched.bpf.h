/* SPDX-License-Identifier: GPL-2.0 */
/* What the kernel does to watched threads: switches, wake-ups, page faults and interrupts. */
#include "watch.bpf.h"

#include "wakes.bpf.h"

/* Bits of a task's state, which have had these values since Linux 4.14. */
#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_DEAD 0x80
#define TASK_NOLOAD 0x400
#define TASK_RTLOCK_WAIT 0x1000

/*
 * No tracepoint covers the way into and out of the kernel, which is all that a gap this short is.
 */
#define TRAP_NS 2500
/* However often other tasks switch, a wait brings a bounded number of events each second. */
#define FIRST_HOLDERS 4
#define LEAST_HOLD_NS 100000
#define HOLD_REPORT_NS 1000000

static __always_inline void stop_waiting(struct watched_thread *thread)
{
	if (thread->is_waiter)
		__sync_fetch_and_add(&cpu_at(thread->cpu)->waiters, -1);
	thread->is_waiter = 0;
}

static __always_inline void start_waiting(struct watched_thread *thread, __u64 time)
{
	struct watched_cpu *cpu = cpu_at(thread->cpu);

	if (!cpu->waiters && !cpu->owed_ns) {
		cpu->wanted_ns = time;
		cpu->holders = 0;
	}
	__sync_fetch_and_add(&cpu->waiters, 1);
	thread->is_waiter = 1;
}

static __noinline void change_state(struct watched_thread *thread, struct sched_event *event)
{
	__u32 state = event->detail >> STATE_BITS & STATE_MASK;

	stop_waiting(thread);
	thread->since = event->time;
	thread->state = state;
	if (!is_watched(thread))
		return;
	send_event(event);
	if (state == STATE_RUNNABLE)
		start_waiting(thread, event->time);
}

/* The task that has the CPU can be named only from within: at an interrupt, or as it leaves. */
static __noinline void send_holder(__u64 now, __u64 least_ns)
{
	struct watched_cpu *cpu = this_cpu();
	__u64 start_ns = cpu->since > cpu->wanted_ns ? cpu->since : cpu->wanted_ns;
	__u64 end_ns = cpu->waiters ? now : cpu->owed_ns;
	struct sched_event event = { end_ns, end_ns - start_ns, SYSTEM_HOLDER };
	struct bpf_pidns_info ids;

	cpu->owed_ns = 0;
	if (end_ns <= start_ns + (cpu->waiters ? least_ns : 0))
		return;
	ids = anyones_ids();
	if (!ids.pid)
		return;
	event.cpu = bpf_get_smp_processor_id();
	event.tid = ids.pid;
	event.pid = ids.tgid;
	event.detail = cpu->pid ? HOLDER_IS_WATCHED : 0;
	bpf_get_current_comm(event.name, sizeof(event.name));
	send_event(&event);
	cpu->since = end_ns;
	cpu->holders++;
}

static __always_inline void add_to_burst(struct watched_thread *thread, struct burst *burst,
					 __u32 kind, __u64 start_ns, __u64 end_ns)
{
	if (start_ns - burst->end_ns <= TRAP_NS)
		start_ns = burst->end_ns;
	else if (burst->start_ns &&
		 (start_ns - burst->start_ns > BURST_NS || burst->start_ns < thread->opened_ns))
		send_burst(thread, burst, kind, end_ns);
	if (!burst->start_ns)
		burst->start_ns = start_ns;
	burst->busy_ns += end_ns - start_ns;
	burst->end_ns = end_ns;
}

static __always_inline __u32 state_after(__u64 preempted, __u32 task_state)
{
	if (preempted || !task_state)
		return STATE_RUNNABLE;
	if (task_state & TASK_DEAD)
		return STATE_UNKNOWN;
	if (task_state & (TASK_UNINTERRUPTIBLE | TASK_RTLOCK_WAIT) && !(task_state & TASK_NOLOAD))
		return STATE_BLOCKED;
	return STATE_SLEEPING;
}

static __always_inline void forget_current(struct watched_thread *thread)
{
	__u64 task = bpf_get_current_task();

	close_watch(thread);
	this_cpu()->pid = 0;
	bpf_map_delete_elem(&watched_threads, &task);
}

static __always_inline void switch_out(struct watched_thread *thread, __u32 state, __u64 now)
{
	struct sched_event event;

	if (thread->state != STATE_RUNNING)
		thread->state = STATE_UNKNOWN;
	event = change_of(thread, state, now);
	/* A fault that fails has no end to be seen, so only one that blocks is known to go on. */
	if (thread->fault_ns && state == STATE_BLOCKED && is_watched(thread))
		add_to_burst(thread, &thread->faults, SYSTEM_FAULTS, thread->fault_ns, now);
	send_bursts(thread, now);
	bpf_get_current_comm(event.name, sizeof(event.name));
	change_state(thread, &event);
	if (state == STATE_UNKNOWN)
		forget_current(thread);
}

static __always_inline void switch_in(struct watched_thread *thread, __u64 now)
{
	struct sched_event event;

	/* An event was skipped, or it had a signal pending and never slept. */
	if (thread->state != STATE_RUNNABLE)
		thread->state = STATE_UNKNOWN;
	stop_waiting(thread);
	thread->cpu = bpf_get_smp_processor_id();
	if (thread->fault_ns)
		thread->fault_ns = now;
	event = change_of(thread, STATE_RUNNING, now);
	change_state(thread, &event);
}

static __always_inline void arrive(struct watched_cpu *cpu, __u64 task, __u64 now)
{
	struct watched_thread *thread = thread_at(task);

	cpu->since = now;
	cpu->task = task;
	cpu->pid = thread ? thread->pid : 0;
	cpu->hard_irq_ns = cpu->soft_irq_ns = 0;
	if (open_inferences)
		note_running(task, now);
	if (thread)
		switch_in(thread, now);
}

SEC("raw_tp/sched_switch")
int sched_switch(struct bpf_raw_tracepoint_args *context)
{
	struct watched_thread *previous = current_thread();
	struct watched_cpu *cpu = this_cpu();
	__u64 now = bpf_ktime_get_boot_ns();

	if (cpu->waiters || cpu->owed_ns)
		send_holder(now, cpu->holders < FIRST_HOLDERS ? 0 : LEAST_HOLD_NS);
	if (previous)
		switch_out(previous, state_after(context->args[0] & 1, context->args[3]), now);
	/* A nanosecond later, so that times alone put the two in order. */
	arrive(cpu, context->args[2], now + 1);
	return 0;
}

/* A switch can pass without its program. From Linux 6.16, this follows it in the new task. */
SEC("raw_tp/sched_exit_tp")
int sched_exit_tp(void *context)
{
	struct watched_cpu *cpu = this_cpu();
	__u64 task = bpf_get_current_task();

	if (cpu->task != task)
		arrive(cpu, task, bpf_ktime_get_boot_ns());
	return 0;
}

/* This runs in the waker, but can come before its thread has even left the CPU. */
SEC("raw_tp/sched_waking")
int sched_waking(struct bpf_raw_tracepoint_args *context)
{
	struct watched_thread *thread = open_inferences ? thread_at(context->args[0]) : NULL;
	const struct watched_cpu *cpu = this_cpu();
	__u64 now = thread ? bpf_ktime_get_boot_ns() : 0;
	struct bpf_pidns_info ids;

	if (open_inferences)
		pass_chain(context->args[0], now);
	if (!thread)
		return 0;
	ids = anyones_ids();
	thread->waking_ns = now;
	thread->woken_by_interrupt = cpu->hard_irq_ns || cpu->soft_irq_ns || !ids.pid;
	thread->waker_tid = missing_sources & MISSING_INTERRUPTS ? 0 : ids.pid;
	thread->waker_pid = ids.tgid;
	bpf_get_current_comm(thread->waker_name, sizeof(thread->waker_name));
	return 0;
}

SEC("raw_tp/sched_wakeup")
int sched_wakeup(struct bpf_raw_tracepoint_args *context)
{
	struct watched_thread *thread = thread_at(context->args[0]);
	struct sched_event event;
	__u64 waking_ns;

	if (!thread)
		return 0;
	waking_ns = thread->waking_ns;
	thread->waking_ns = 0;
	if (thread->state < STATE_SLEEPING)
		return 0;
	event = change_of(thread, STATE_RUNNABLE,
			  waking_ns > thread->since ? waking_ns : bpf_ktime_get_boot_ns());
	if (waking_ns && thread->woken_by_interrupt) {
		event.detail |= CHANGE_BY_INTERRUPT;
	} else if (waking_ns && thread->waker_tid) {
		event.other = thread->waker_tid;
		event.other_pid = thread->waker_pid;
		__builtin_memcpy(event.name, thread->waker_name, sizeof(event.name));
	}
	if (thread->frame && event.time == waking_ns)
		send_chain(thread, context->args[0], waking_ns);
	change_state(thread, &event);
	return 0;
}

SEC("raw_tp/sched_migrate_task")
int sched_migrate_task(struct bpf_raw_tracepoint_args *context)
{
	struct watched_thread *thread = thread_at(context->args[0]);
	struct sched_event event;

	if (!thread)
		return 0;
	if (thread->state != STATE_RUNNABLE) {
		thread->cpu = context->args[1];
		return 0;
	}
	event = change_of(thread, STATE_RUNNABLE, bpf_ktime_get_boot_ns());
	if (thread->is_waiter)
		cpu_at(thread->cpu)->owed_ns = event.time;
	stop_waiting(thread);
	thread->cpu = context->args[1];
	change_state(thread, &event);
	return 0;
}

SEC("raw_tp/sched_process_exec")
int sched_process_exec(struct bpf_raw_tracepoint_args *context)
{
	struct watched_thread *thread = thread_at(context->args[0]);

	if (thread)
		forget_current(thread);
	return 0;
}

static __always_inline struct watched_thread *current_if_watched(void)
{
	struct watched_thread *thread = open_inferences ? current_thread() : NULL;

	return thread && is_watched(thread) ? thread : NULL;
}

static __noinline void end_interrupt(__u64 start_ns)
{
	struct watched_thread *thread = start_ns > 1 ? current_if_watched() : NULL;

	if (!thread)
		return;
	add_to_burst(thread, &thread->interrupts, SYSTEM_INTERRUPTS, start_ns,
		     bpf_ktime_get_boot_ns());
	thread->interrupts.count++;
}

/* While nothing is watched, it is enough to know that there is one. */
static __always_inline __u64 interrupt_start(void)
{
	return open_inferences ? bpf_ktime_get_boot_ns() : 1;
}

/* Hard interrupts come within soft ones, and the kernel skips a program that is already running. */
static __noinline int begin_interrupt(__u32 step, __u32 number, __u64 action)
{
	struct watched_cpu *cpu = this_cpu();

	cpu->hard_irq_ns = interrupt_start();
	note_hard_origin(step, number, action, cpu->hard_irq_ns);
	if (cpu->waiters || cpu->owed_ns)
		send_holder(bpf_ktime_get_boot_ns(), HOLD_REPORT_NS);
	return 0;
}

SEC("raw_tp")
int device_irq_entry(struct bpf_raw_tracepoint_args *context)
{
	return begin_interrupt(WAKE_IRQ, context->args[0], context->args[1]);
}

SEC("raw_tp")
int timer_irq_entry(void *context)
{
	return begin_interrupt(WAKE_TIMER, 0, 0);
}

SEC("raw_tp")
int other_irq_entry(void *context)
{
	return begin_interrupt(WAKE_IPI, 0, 0);
}

SEC("raw_tp")
int hard_irq_exit(void *context)
{
	struct watched_cpu *cpu = this_cpu();

	if (!cpu->soft_irq_ns)
		end_interrupt(cpu->hard_irq_ns);
	cpu->hard_irq_ns = 0;
	return 0;
}

SEC("raw_tp")
int softirq_raise(struct bpf_raw_tracepoint_args *context)
{
	note_raiser(context->args[0]);
	return 0;
}

SEC("raw_tp")
int soft_irq_entry(struct bpf_raw_tracepoint_args *context)
{
	__u64 time = interrupt_start();

	this_cpu()->soft_irq_ns = time;
	note_soft_origin(context->args[0], time);
	return 0;
}

SEC("raw_tp")
int soft_irq_exit(void *context)
{
	struct watched_cpu *cpu = this_cpu();

	end_interrupt(cpu->soft_irq_ns);
	cpu->soft_irq_ns = 0;
	return 0;
}

/* Only perf's software events mark both ends of a fault, and on every architecture. */
SEC("perf_event")
int fault_entry(void *context)
{
	struct watched_thread *thread = current_if_watched();

	if (thread)
		thread->fault_ns = bpf_ktime_get_boot_ns();
	return 0;
}

SEC("perf_event")
int fault_exit(void *context)
{
	struct watched_thread *thread = open_inferences ? thread_at(bpf_get_current_task()) : NULL;

	if (!thread || !thread->fault_ns)
		return 0;
	add_to_burst(thread, &thread->faults, SYSTEM_FAULTS, thread->fault_ns,
		     bpf_ktime_get_boot_ns());
	thread->faults.count++;
	thread->fault_ns = 0;
	return 0;
}

SEC("raw_tp/cpu_frequency")
int cpu_frequency(struct bpf_raw_tracepoint_args *context)
{
	__u32 khz = context->args[0], index = context->args[1];
	struct watched_cpu *cpu = cpu_at(index);
	struct sched_event event = { bpf_ktime_get_boot_ns(), .kind = SYSTEM_CLOCK, .cpu = index,
				     .khz = cpu->khz };

	cpu->khz = khz;
	if (open_inferences && cpu->pid && event.khz != khz)
		send_event(&event);
	return 0;
}

/* These are rare, and what they start lasts into later inferences. */
static __always_inline int send_thermal(__u32 kind, __u32 level)
{
	struct sched_event event = { bpf_ktime_get_boot_ns(), .kind = kind, .detail = level };

	send_event(&event);
	return 0;
}

SEC("raw_tp/thermal_zone_trip")
int thermal_zone_trip(struct bpf_raw_tracepoint_args *context)
{
	return send_thermal(SYSTEM_THERMAL_TRIP, context->args[1]);
}

SEC("raw_tp/cdev_update")
int cdev_update(struct bpf_raw_tracepoint_args *context)
{
	return send_thermal(SYSTEM_COOLING, context->args[1]);
}
