/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Traces a wake-up back to its interrupt. Each task that is woken inherits the history of what woke
 * it, so the chain passes through soft interrupts, threaded handlers and workers alike.
 */
#define CHAIN_SLOT_BITS 9
#define SOFT_VECTORS 16
#define ACTION_WORDS 8
#define FIBONACCI 0x9e3779b97f4a7c15ULL

/* A handler's start. Each time here is 0 if there was no such step. */
struct origin {
	__u64 time;
	__u32 number;
	__u16 cpu;
	__u16 step; /* enum wake_step */
};

struct hop {
	__u64 woken_ns;
	__u64 running_ns;
	__u32 cpu;
	__u32 tid; /* the ids and the name are known once it wakes another */
	__u32 pid;
	char name[COMM_SIZE];
};

struct chain {
	__u64 task;
	struct origin hard;
	struct origin soft;
	struct hop hops[MAX_WAKE_RELAYS + 1]; /* @task's first, then back in time */
};

struct origins {
	struct origin hard;
	__u64 action; /* its struct irqaction, until the first wake-up after it */
	struct origin soft;
	struct origin soft_raiser;
	struct origin raisers[SOFT_VECTORS];
};

/* Anyone may be woken, and most of those matter to nobody. A collision only loses a chain. */
static struct chain chains[1 << CHAIN_SLOT_BITS];

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct origins);
} cpu_origins SEC(".maps");

static __always_inline struct chain *slot_of(__u64 task)
{
	__u64 index = task * FIBONACCI >> (64 - CHAIN_SLOT_BITS);

	barrier_var(index);
	return &chains[index & ((1 << CHAIN_SLOT_BITS) - 1)];
}

static __always_inline struct origins *own_origins(void)
{
	__u32 key = 0;

	return open_inferences ? bpf_map_lookup_elem(&cpu_origins, &key) : NULL;
}

static __always_inline void note_hard_origin(__u32 step, __u32 number, __u64 action, __u64 time)
{
	struct origins *origins = own_origins();

	if (!origins)
		return;
	origins->hard = (struct origin){ time, number, bpf_get_smp_processor_id(), step };
	origins->action = action;
}

/*
 * A handler's thread is woken only after its exit. The action points to that thread, near its
 * start.
 */
static __always_inline int is_handlers_thread(struct origins *origins, __u64 task)
{
	__u64 words[ACTION_WORDS];
	int is_found = 0;

	if (!origins->action)
		return 0;
	bpf_probe_read_kernel(words, sizeof(words), (void *)origins->action);
	origins->action = 0;
	for (int i = 0; i < ACTION_WORDS; i++)
		is_found |= words[i] == task;
	return is_found;
}

/* If several interrupts raise it before it runs, the last one counts. */
static __always_inline void note_raiser(__u32 vector)
{
	struct origins *origins = own_origins();
	if (origins && this_cpu()->hard_irq_ns == origins->hard.time)
		origins->raisers[vector % SOFT_VECTORS] = origins->hard;
}

static __always_inline void note_soft_origin(__u32 vector, __u64 time)
{
	struct origins *origins = own_origins();
	struct origin *raiser;

	if (!origins)
		return;
	raiser = &origins->raisers[vector % SOFT_VECTORS];
	origins->soft = (struct origin){ time, vector, bpf_get_smp_processor_id(), WAKE_SOFT };
	origins->soft_raiser = *raiser;
	raiser->time = 0;
}

static __always_inline void note_running(__u64 task, __u64 time)
{
	struct chain *chain = slot_of(task);

	if (chain->task != task || chain->hops->running_ns)
		return;
	chain->hops->running_ns = time;
	chain->hops->cpu = bpf_get_smp_processor_id();
}

/* False if the current task was not woken by an interrupt, or through too many others. */
static __always_inline int inherit(struct chain *chain)
{
	__u64 task = bpf_get_current_task();
	const struct chain *own = slot_of(task);
	struct bpf_pidns_info ids;

	if (own->task != task || own->hops[MAX_WAKE_RELAYS].woken_ns)
		return 0;
	chain->hard = own->hard;
	chain->soft = own->soft;
	__builtin_memcpy(chain->hops + 1, own->hops, MAX_WAKE_RELAYS * sizeof(struct hop));
	ids = anyones_ids();
	chain->hops[1].tid = ids.pid;
	chain->hops[1].pid = ids.tgid;
	bpf_get_current_comm(chain->hops[1].name, COMM_SIZE);
	return *(volatile __u64 *)&own->task == task;
}

/* @time may be 0, for now. */
static __noinline void pass_chain(__u64 task, __u64 time)
{
	const struct watched_cpu *cpu = this_cpu();
	struct origins *origins = own_origins();
	struct chain chain = {}, *slot = slot_of(task);
	int is_known;

	if (!origins)
		return;
	if (cpu->hard_irq_ns) {
		chain.hard = origins->hard;
		is_known = chain.hard.time == cpu->hard_irq_ns;
	} else if (is_handlers_thread(origins, task)) {
		chain.hard = origins->hard;
		is_known = 1;
	} else if (cpu->soft_irq_ns) {
		chain.hard = origins->soft_raiser;
		chain.soft = origins->soft;
		is_known = chain.soft.time == cpu->soft_irq_ns;
	} else {
		is_known = inherit(&chain);
	}
	if (is_known || slot->task == task)
		*(volatile __u64 *)&slot->task = 0;
	if (!is_known)
		return;
	chain.hops->woken_ns = time ?: bpf_ktime_get_boot_ns();
	*slot = chain;
	*(volatile __u64 *)&slot->task = task;
}

static __noinline void send_origin(struct sched_event *event, const struct origin *origin)
{
	if (!origin->time)
		return;
	event->duration = event->time - origin->time;
	event->cpu = origin->cpu;
	event->detail = origin->step;
	event->other_pid = origin->number;
	send_event(event);
}

static __noinline void send_hop(struct sched_event *event, const struct hop *hop)
{
	if (!hop->woken_ns)
		return;
	event->other = hop->tid;
	event->other_pid = hop->pid;
	event->cpu = hop->cpu;
	__builtin_memcpy(event->name, hop->name, COMM_SIZE);
	event->duration = event->time - hop->woken_ns;
	event->detail = WAKE_WOKEN;
	send_event(event);
	/* It has none if it was woken before it had left its CPU. */
	if (!hop->running_ns)
		return;
	event->duration = event->time - hop->running_ns;
	event->detail = WAKE_RUNNING;
	send_event(event);
}

/* An interrupt from before the thread slept is no more than something that its waker once had. */
static __noinline void send_chain(const struct watched_thread *thread, __u64 task, __u64 time)
{
	struct sched_event event = event_of(thread, SYSTEM_WAKE_STEP, time, time);
	const struct chain *chain = slot_of(task);

	if (chain->task != task || chain->hops->woken_ns != time ||
	    (chain->soft.time ?: chain->hard.time) < thread->since)
		return;
	if (chain->hard.time >= thread->since)
		send_origin(&event, &chain->hard);
	send_origin(&event, &chain->soft);
	for (int i = MAX_WAKE_RELAYS; i > 0; i--)
		send_hop(&event, &chain->hops[i]);
}
