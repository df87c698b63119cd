/* SPDX-License-Identifier: BSD-2-Clause */
/* What processes.c and processes_events.c share. */
#ifndef INFTRACE_PROCESSES_STATE_H
#define INFTRACE_PROCESSES_STATE_H

#include "agent/gate_layout.h"
#include "record/leaders.h"
#include "record/processes.h"
#include "record/residents.h"
#include "util/containers.h"

/* The agent surely waits this long. */
#define HOLD_NS ((MAX_HOLD_SECONDS - 1) * NSEC_PER_SEC)

struct process {
	u32 pid;
	int pidfd;
	u64 added_ns;
	struct binary **binaries;
	struct {
		struct file_id key;
		struct binary *value;
	} * mapped;
	/* Probed after they were mapped. That is harmless if the agent turns out to hold it. */
	const struct binary **late;
	const struct binary *last_held;
	bool has_functions;
	struct agent_state agent;
	bool has_channel;
	bool has_lost_leader;
};

struct change {
	u32 key;
	u64 since_ns;
	bool forked;
};

struct processes {
	struct processes_setup setup;
	int epoll;
	struct {
		u32 key;
		struct process *value;
	} * all;
	struct change *changes;
	struct leader *leaders;
	struct process everyone; /* holds the files that are probed in every process */
	struct residents *residents;
	bool met_functions;
};

void processes_note(struct processes *processes, const char *format, ...) PRINTF_LIKE(2, 3);
void processes_announce(struct processes *processes, struct task_event event);
void processes_note_late_files(struct processes *processes, struct process *process);
void processes_drop(struct processes *processes, u32 pid);
struct process *processes_find_or_add(struct processes *processes, u32 pid);
void processes_announce_areas(struct processes *processes, u32 pid, const struct mapping *mappings,
			      u64 time);
int processes_scan(struct processes *processes, struct process *process,
		   const struct change *change);

#endif
