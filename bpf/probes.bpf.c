// SPDX-License-Identifier: GPL-2.0
/*
 * Runs at every site, and writes one hit. What a site means is the recorder's business. Nothing
 * here depends on the architecture or on the kernel's types, so it loads without BTF.
 */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#define read_bytes bpf_probe_read_user
#define read_text bpf_probe_read_user_str
#include "machine.h"

#include "counters.bpf.h"
#include "ids.bpf.h"
#include "kept.bpf.h"

#define LOSS_BUCKETS 4096
/* A uprobe's program can be preempted by another, but stays on its CPU. */
#define MACHINES_PER_CPU 8
#define STEPS_PER_ROUND 64
#define MAX_ROUNDS 128

char LICENSE[] SEC("license") = "GPL";

const volatile __u64 wakeup_bytes;

__u32 enabled;
__u32 recorder_asleep;
__u64 lost_hits;
__u64 name_lost_ns;
__u32 losses[LOSS_BUCKETS];
struct site_reads sites[MAX_SITES];
struct mean run_times[MAX_SITES];
struct op ops[MAX_OPS];

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, MACHINES_PER_CPU);
	__type(key, __u32);
	__type(value, struct machine);
} machines SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} hits SEC(".maps");

static __always_inline __u64 follow_with(const __u64 *regs, const struct read_path *path,
					 __u64 kept)
{
	__u64 value = kept;

	if (!path->used)
		return 0;
	/* The verifier allows only constant offsets into the context. */
	if (path->reg != KEPT_REGISTER)
		bpf_probe_read_kernel(&value, sizeof(value), regs + path->reg);
	/* A fault costs more than all the rest, and OpenCL passes many a NULL. */
	if (!value)
		return 0;
	value += path->offsets[0];
	for (int i = 0; i < MAX_LOADS && i < path->loads; i++) {
		if (bpf_probe_read_user(&value, sizeof(value), (void *)value))
			return 0;
		value += path->offsets[i + 1];
	}
	return value;
}

static __always_inline __u64 follow(const __u64 *regs, const struct read_path *path)
{
	return follow_with(regs, path, 0);
}

#include "sched.bpf.h"

/* A wake-up costs the traced thread more than the hit, so the recorder mostly comes by itself. */
static __always_inline __u64 wakeup_flag(void)
{
	if (!recorder_asleep || bpf_ringbuf_query(&hits, BPF_RB_AVAIL_DATA) < wakeup_bytes)
		return BPF_RB_NO_WAKEUP;
	recorder_asleep = 0;
	return BPF_RB_FORCE_WAKEUP;
}

static __always_inline void read_more(const __u64 *regs, const struct site_reads *site,
				      __u64 *values)
{
	for (int i = 0; i < HIT_MORE_VALUES; i++)
		values[i] = follow(regs, &site->more[i]);
}

static __always_inline void read_values(const __u64 *regs, const struct site_reads *site,
					struct hit *hit)
{
	__u64 kept = 0;

	hit->frame = follow(regs, &site->frame);
	hit->return_address = (__u32)follow(regs, &site->return_address);
	if (site->kept.used)
		keep_word(hit->pid, hit->frame, follow(regs, &site->kept));
	if (site->values[0].reg == KEPT_REGISTER)
		kept = take_kept_word(hit->pid, hit->frame);
	for (int i = 0; i < HIT_VALUES; i++)
		hit->values[i] = follow_with(regs, &site->values[i], kept);
}

static __always_inline __u32 counts_size(const struct site_reads *site)
{
	return counter_count && site->has_counts ? HIT_COUNTS_SIZE(counter_count) : 0;
}

/* Before the hit is sent, so that an inference's events are there when its end is read. */
static __always_inline void watch_hit(const __u64 *regs, const struct site_reads *site,
				      const struct hit *start, __u64 true_facts)
{
	if (watched_cpu_count && site->watch)
		watch_site(site->watch | (true_facts & lingering_facts ? WATCH_LINGERS : 0),
			   start->pid, follow(regs, &site->frame),
			   (__u32)follow(regs, &site->return_address), start->time);
}

/* False if the hit is lost. */
static __always_inline int send_values(const __u64 *regs, const struct site_reads *site,
				       const struct hit *start)
{
	__u32 more = site->has_more ? sizeof(struct hit_more) : 0, counts = counts_size(site);
	struct hit *hit;

	watch_hit(regs, site, start, 0);
	/* The verifier follows each size apart, as the constant that it needs. */
	barrier_var(more);
	barrier_var(counts);
	hit = bpf_ringbuf_reserve(&hits, sizeof(*hit) + more + counts, 0);
	if (!hit)
		return 0;
	if (counts)
		read_counters((void *)(hit + 1) + more);
	if (more)
		read_more(regs, site, (void *)(hit + 1));
	*hit = *start;
	read_values(regs, site, hit);
	bpf_ringbuf_submit(hit, wakeup_flag());
	return 1;
}

/* The verifier checks a global function once, and not again at each turn of a loop. */
__noinline int run_step(struct machine *machine)
{
	return machine ? (int)machine_step(machine, ops) : MACHINE_DROPS;
}

__noinline int run_round(struct machine *machine)
{
	int state = MACHINE_RUNS;

	for (int i = 0; i < STEPS_PER_ROUND && state == MACHINE_RUNS; i++)
		state = run_step(machine);
	return state;
}

static __always_inline struct machine *take_machine(void)
{
	for (__u32 i = 0; i < MACHINES_PER_CPU; i++) {
		__u32 key = i;
		struct machine *machine = bpf_map_lookup_elem(&machines, &key);

		if (!machine)
			break;
		__sync_fetch_and_add(&machine->users, 1);
		if (*(volatile __u32 *)&machine->users == 1)
			return machine;
		__sync_fetch_and_add(&machine->users, -1);
	}
	return NULL;
}

static __always_inline int send_facts(const __u64 *regs, const struct site_reads *site,
				      const struct hit *start)
{
	struct machine *machine = take_machine();
	int state = MACHINE_RUNS, sent;
	__u64 size, flag;

	if (!machine)
		return 0;
	machine->first = site->program;
	machine->next = machine->size = 0;
	machine->true_facts = 0;
	read_more(regs, site, (__u64 *)machine->registers);
	for (int i = 0; i < MAX_ROUNDS && state == MACHINE_RUNS; i++)
		state = run_round(machine);
	sent = state == MACHINE_DROPS;
	if (state == MACHINE_ENDS)
		watch_hit(regs, site, start, machine->true_facts);
	size = ((__u64)machine->size + 7) & ~7ULL;
	if (state == MACHINE_ENDS && size <= FACTS_SIZE + MAX_TEXT + 8) {
		__u32 counts = counts_size(site);

		if (counts)
			read_counters((void *)machine->facts + size);
		machine->hit = *start;
		machine->hit.facts_size = machine->size;
		read_values(regs, site, &machine->hit);
		flag = wakeup_flag();
		size += sizeof(*start) + counts;
		/*
		 * Linux 6.1 forgets the bound of a value that was put on the stack before its
		 * check.
		 */
		barrier_var(size);
		sent = size <= sizeof(*start) + sizeof(machine->facts) &&
		       !bpf_ringbuf_output(&hits, &machine->hit, size, flag);
	}
	__sync_fetch_and_add(&machine->users, -1);
	return sent;
}

SEC("uprobe")
int on_site(void *regs)
{
	/* Taken before the reservation, so that a hit is in the ring before any that is later. */
	__u64 time = bpf_ktime_get_boot_ns();
	__u64 cookie = bpf_get_attach_cookie(regs);
	__u32 wanted_pid = cookie >> COOKIE_PID_SHIFT, index = cookie % MAX_SITES;
	struct bpf_pidns_info ids = current_ids();
	const struct site_reads *site = &sites[index];
	__u32 *own_losses = &losses[ids.tgid % LOSS_BUCKETS];
	struct hit start = { time, .pid = ids.tgid, .tid = ids.pid, .site = index,
			     .losses = *own_losses };

	/* The kernel filters by address space, which a vfork() child shares. */
	if (!enabled || !ids.tgid || ids.tgid == recorder_pid ||
	    (wanted_pid && wanted_pid != ids.tgid))
		return 0;
	if (site->guard.used && !follow(regs, &site->guard))
		return 0;
	if (site->program ? send_facts(regs, site, &start) : send_values(regs, site, &start)) {
		if (mean_wants(&run_times[index], time))
			mean_add(&run_times[index], bpf_ktime_get_boot_ns() - time);
		return 0;
	}
	__sync_fetch_and_add(&lost_hits, 1);
	__sync_fetch_and_add(own_losses, 1);
	if (site->gives_a_name)
		name_lost_ns = time;
	return 0;
}
