/* SPDX-License-Identifier: BSD-2-Clause */
/* What the threads of an inference did, moment by moment, worked out from its system events. */
#ifndef INFTRACE_SCHEDULE_H
#define INFTRACE_SCHEDULE_H

#include "analysis/inference.h"

extern const char *const thread_state_names[NR_THREAD_STATES + 1];

/* A time in one state, on one CPU, at one clock. */
struct stretch {
	u64 start_ns;
	u64 end_ns;
	enum thread_state state;
	u32 cpu;
	u32 flags; /* enum change_flags */
	u32 waker; /* 0 if there was none, or it is unknown */
	u32 waker_pid;
	u32 khz; /* this and @speed are 0 if unknown */
	u32 speed;
};

/* Its stretches tile the inference. */
struct schedule_thread {
	u32 tid;
	u32 migrations;
	size_t first;
	size_t count;
};

/* Zeroed is ready. It points into the inference that it was last built from. */
struct schedule {
	const struct inference *inference;
	struct schedule_thread *threads; /* an array: the caller, then its workers */
	struct stretch *stretches;
	const struct system_event **index;
	u32 missing; /* enum missing_source */
};

struct thread_states {
	u64 ns[NR_THREAD_STATES + 1]; /* the last is STATE_UNKNOWN's */
	bool lacks_blocked;	      /* that time is in STATE_SLEEPING */
};

/* False, and it has no threads, if the states are not known. */
bool schedule_build(struct schedule *schedule, const struct inference *inference);
void schedule_release(struct schedule *schedule);

/* NULL unless it is the caller or a worker. */
const struct schedule_thread *schedule_thread(const struct schedule *schedule, u32 tid);
/* The one that holds @time, or else the thread's last. */
const struct stretch *schedule_stretch_at(const struct schedule *schedule,
					  const struct schedule_thread *thread, u64 time);

#define thread_for_each_stretch(stretch, schedule, thread)                            \
	for (const struct stretch *stretch = (schedule)->stretches + (thread)->first; \
	     (stretch) < (schedule)->stretches + (thread)->first + (thread)->count; (stretch)++)

/* Splits a part of the inference. False if any of it is unknown. */
bool schedule_states(const struct schedule *schedule, u32 tid, u64 start_ns, u64 end_ns,
		     struct thread_states *states);

/*
 * The first event of a kind that ends after @time, or NULL. @id is the CPU of a holder or a clock,
 * and otherwise the thread.
 */
const struct system_event *schedule_event_after(const struct schedule *schedule,
						enum system_kind kind, u32 id, u64 time);

/* All that end at @time, which is not 0. */
const struct system_event *const *schedule_events_at(const struct schedule *schedule,
						     enum system_kind kind, u32 id, u64 time,
						     size_t *count);

struct burst_total {
	u64 ns;
	u64 count;
};

/* The caller's SYSTEM_FAULTS or SYSTEM_INTERRUPTS. False if they were not recorded. */
bool schedule_bursts(const struct schedule *schedule, enum system_kind kind,
		     struct burst_total *total);

struct holder {
	u32 tid;
	u32 pid;
	u64 ns;
};

/* Who was seen on the CPU during a runnable stretch, longest first. The caller frees the array. */
struct holder *schedule_holders(const struct schedule *schedule, const struct stretch *stretch);

static inline u64 overlap_ns(u64 start_a, u64 end_a, u64 start_b, u64 end_b)
{
	u64 start = MAX(start_a, start_b), end = MIN(end_a, end_b);

	return end > start ? end - start : 0;
}

#endif
