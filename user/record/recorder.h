/* SPDX-License-Identifier: BSD-2-Clause */
/* Joins the kernel's hits and task events, in the order of their times, into a capture. */
#ifndef INFTRACE_RECORDER_H
#define INFTRACE_RECORDER_H

#include "capture/writer.h"
#include "probe/plan.h"
#include "probe/uprobes.h"
#include "record/gate.h"

struct recorder;

/* What is recorded beside the probes. */
struct sources {
	char **counters;    /* an array */
	char **tracepoints; /* ends with NULL; NULL if there are none */
	char **devices;	    /* arrays, from --device and --kernel */
	char **kernel_functions;
	bool no_npu;
	bool no_sched;
	bool counts_layers;
	double budget_percent; /* of the inferences' time; 0 for no limit */
};

struct recorder_options {
	struct plan *plan;
	struct gate *gate; /* may be NULL */
	enum uprobe_kind uprobe_kind;
	u32 ring_bytes;
	struct sources sources;
	bool whole_system;
	bool joins_late; /* some of what it traces is already running */
};

/* Every function here that can fail says why. */
struct recorder *recorder_new(const struct recorder_options *options);
/* Waits until the probes are out. */
void recorder_free(struct recorder *recorder);
/* Thread states come from perf, for want of BPF. */
bool recorder_has_switches(const struct recorder *recorder);
bool recorder_detaches_slowly(const struct recorder *recorder);

/*
 * Traces a process and all that it starts, or everything for 0. @expected are files that it may
 * map.
 */
int recorder_add(struct recorder *recorder, u32 pid, bool is_running, char *const *expected);
/* A sentence for the report, on what the capture may lack. */
void recorder_note(struct recorder *recorder, const char *format, ...) PRINTF_LIKE(2, 3);

/* Takes over @writer. */
void recorder_start(struct recorder *recorder, struct writer *writer, const char *target);
/* Records for a short while, or until @wake_fd is readable. Returns a write error, in silence. */
int recorder_step(struct recorder *recorder, int wake_fd, u64 until_ns);
/* Takes in the last hits. Notes can still be added. */
void recorder_stop(struct recorder *recorder);
int recorder_finish(struct recorder *recorder);

bool recorder_follows(struct recorder *recorder, u32 pid);

struct recorder_totals {
	bool met_functions; /* a traced process has mapped a function to trace... */
	bool saw_call;	    /* ...and one of them has run */
	u32 running;	    /* processes with such functions that have not ended */
};

struct recorder_totals recorder_totals(const struct recorder *recorder);

#endif
