/* SPDX-License-Identifier: BSD-2-Clause */
/* Forks, execs, exits, new names and new mappings, from perf's side-band records. */
#ifndef INFTRACE_TASK_EVENTS_H
#define INFTRACE_TASK_EVENTS_H

#include "probe/mappings.h"

#define TASK_NAME_SIZE 16

struct task_events;

enum task_event_type {
	TASK_FORK, /* of a process if @pid is @tid, and otherwise of a thread */
	TASK_EXEC,
	TASK_RENAME,
	TASK_EXIT,
	TASK_MMAP, /* of code */
	TASK_LOST, /* some of the above */
	TASK_AREA, /* any mapping, code too */
	TASK_AREAS_LOST,

	/* These are the recorder's own. */
	TASK_CHANNEL, /* from now on, the agent records its OpenCL calls */
	TASK_BLIND,   /* from now until @until_ns, the process lacked some of its probes */
	TASK_GONE,    /* all threads of the process have ended */
	TASK_TRACEPOINT,
	TASK_INCIDENT,
	TASK_JOB,
	TASK_CALL,
	TASK_JOBS_LOST, /* until @until_ns */
};

struct task_event {
	u64 time;
	enum task_event_type type;
	u32 pid;
	u32 tid;
	u32 parent_pid;
	u32 parent_tid;
	u64 until_ns;
	char name[TASK_NAME_SIZE];
	struct kernel_event *sample; /* of a tracepoint or a job */
	struct call_event *call;
	struct mapping area; /* whoever handles the event frees its name */
};

typedef void task_handler(void *context, const struct task_event *event);

/* Says why when it returns NULL. */
struct task_events *task_events_new(bool whole_system, task_handler *handle, void *context);
/* The same in silence, with errno. The functions below take that NULL, and do nothing. */
struct task_events *task_events_try(bool whole_system, task_handler *handle, void *context);
void task_events_free(struct task_events *events);

/* Follows a process's threads, and all that they start from now on. Says why it fails. */
int task_events_follow(struct task_events *events, u32 pid);
/* Readable when there are events. */
int task_events_fd(const struct task_events *events);
/* Hands out all that has happened so far, a CPU at a time. */
void task_events_drain(struct task_events *events);

/* False if CPUs have come or gone. */
bool task_events_cover_cpus(struct task_events *events);

#endif
