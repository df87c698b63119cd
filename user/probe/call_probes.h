/* SPDX-License-Identifier: BSD-2-Clause */
/* Loads and attaches calls.bpf.c. All but the first of these do nothing for NULL. */
#ifndef INFTRACE_CALL_PROBES_H
#define INFTRACE_CALL_PROBES_H

#include "probe/device_nodes.h"
#include "probe/kernel_functions.h"

struct call_probes;

struct call_probes_setup {
	char *const *devices; /* arrays, from --device and --kernel */
	char *const *functions;
	bool only_if_named; /* without either of those, known nodes are not followed */
	bool whole_system;
	u32 ring_bytes;
	void (*handle)(void *context, const struct call_event *event);
	void (*lose)(void *context, u64 count);
	void (*note)(void *context, const char *note);
	void *context;
};

/*
 * Sets *@probes to NULL if there is nothing to follow. What the user has named must work, and it
 * says why that fails. The known nodes are left out with a note.
 */
int call_probes_open(struct call_probes **probes, const struct call_probes_setup *setup);
void call_probes_free(struct call_probes *probes);

void call_probes_follow(struct call_probes *probes, u32 pid, bool is_traced);
void call_probes_enable(struct call_probes *probes, bool enabled);
/* Signals an edge when the ring is filling up, once after each drain. -1 for NULL. */
int call_probes_fd(const struct call_probes *probes);
/* Hands out all that has been sent so far, in order for each thread. */
void call_probes_drain(struct call_probes *probes);

/* By an event's index. */
const char *call_probes_device(const struct call_probes *probes, u32 index);
const struct kernel_function *call_probes_function(const struct call_probes *probes, u32 index);

#endif
