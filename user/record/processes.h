/* SPDX-License-Identifier: BSD-2-Clause */
/* Keeps each traced process probed, as it maps files, forks and execs. */
#ifndef INFTRACE_PROCESSES_H
#define INFTRACE_PROCESSES_H

#include "record/attachments.h"
#include "record/channels.h"
#include "record/gate.h"
#include "record/task_events.h"

struct processes;

struct processes_setup {
	struct plan *plan;
	struct attachments *attachments;
	struct channels *channels;
	struct gate *gate;
	bool whole_system;
	bool detaches_slowly;
	bool may_bypass;	/* layers need nothing that only their uprobes can read */
	task_handler *announce; /* gets TASK_BLIND and TASK_GONE */
	void (*note)(void *context, const char *note);
	void *context;
	struct task_events *tasks; /* NULL unless processes are followed one by one */
};

struct processes *processes_new(const struct processes_setup *setup);
void processes_free(struct processes *processes);

/* Probes what a running process has mapped. Each of these two notes why it fails. */
int processes_add(struct processes *processes, u32 pid);
/* Probes files that process @pid, or any for 0, has yet to map. */
int processes_expect(struct processes *processes, u32 pid, char *const *paths);

void processes_notice(struct processes *processes, const struct task_event *event);
/* Acts on the events noticed since the last call. */
void processes_update(struct processes *processes);
/* Readable when processes_update() has an ended process to drop. */
int processes_fd(const struct processes *processes);

bool processes_contain(struct processes *processes, u32 pid);
/* Adds the notes that only the end can tell. */
void processes_finish(struct processes *processes);
/* How many of those that still run have a function to trace. */
u32 processes_with_functions(const struct processes *processes);
/* True if a traced process has mapped a file with a function to trace. */
bool processes_met_functions(const struct processes *processes);

#endif
