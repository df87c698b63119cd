/* SPDX-License-Identifier: BSD-2-Clause */
/* Loads the BPF program, attaches it to sites, and hands out its hits. */
#ifndef INFTRACE_UPROBES_H
#define INFTRACE_UPROBES_H

#include "probe/sched_probes.h"

struct uprobes;

enum uprobe_kind {
	UPROBES_AUTO,
	UPROBES_MULTI,
	UPROBES_PERF,
	NR_UPROBE_KINDS,
	UPROBES_NONE, /* sites get their numbers, for the agent, and no probes */
};

enum site_choice {
	SITES_ALWAYS_ON = 1 << 0,
	SITES_OF_LAYERS = 1 << 1,
	ALL_SITES = SITES_ALWAYS_ON | SITES_OF_LAYERS,
};

/* Returns false to end uprobes_consume() early. @counts may be NULL. */
typedef bool hit_handler(void *context, const struct site *site, const struct hit *hit,
			 const struct hit_counts *counts);

struct counter_fds {
	const int *fds; /* an array: MAX_COUNTERS for each CPU, negative where there is none */
	u32 count;
	u32 thread_count;
};

struct uprobes_setup {
	enum uprobe_kind kind;
	u32 ring_bytes; /* a power of two, and at least a page */
	struct counter_fds counters;
	bool counts_layers;
	hit_handler *handle;
	void *context;
	bool no_sched;
};

/* Says why when it returns NULL. */
struct uprobes *uprobes_new(const struct uprobes_setup *setup);
/* Waits until every detached probe is out. */
void uprobes_free(struct uprobes *uprobes);
enum uprobe_kind uprobes_kind(const struct uprobes *uprobes);
/* NULL if thread states are not recorded. */
struct sched_probes *uprobes_sched(const struct uprobes *uprobes);

/*
 * Probes @set in process @pid, or in all for 0, and appends to the array @links. Returns a negative
 * errno, in silence: E2BIG past MAX_SITES, and ENOSPC past MAX_OPS.
 */
int uprobes_attach(struct uprobes *uprobes, struct site_set *set, enum site_choice choice, u32 pid,
		   int **links);
/* Frees @links and returns at once. */
void uprobes_detach(struct uprobes *uprobes, int *links);

/* Waits until no detached probe can fire beside a new one for the same process. */
void uprobes_settle(struct uprobes *uprobes);

/* NULL if no site has that number. */
const struct site *uprobes_site(const struct uprobes *uprobes, u32 id);

/* The nanoseconds that a hit takes from its thread; 0 if they are not known. */
u32 uprobes_cost(const struct uprobes *uprobes, u32 id);

/* Hits are dropped until this is true. */
void uprobes_enable(struct uprobes *uprobes, bool enabled);
/* Signals an edge when the ring is filling up, once after each uprobes_consume(). */
int uprobes_fd(const struct uprobes *uprobes);
/* True if every hit that had begun before the call has now been handed out. */
bool uprobes_consume(struct uprobes *uprobes);

u64 uprobes_lost(const struct uprobes *uprobes);
/* The time of the last lost hit that would have named a layer or a kernel, or 0. */
u64 uprobes_name_lost_ns(const struct uprobes *uprobes);

#endif
