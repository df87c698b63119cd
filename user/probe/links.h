/* SPDX-License-Identifier: BSD-2-Clause */
/* Attaches BPF programs to tracepoints and perf events. Each link joins an array of descriptors. */
#ifndef INFTRACE_LINKS_H
#define INFTRACE_LINKS_H

#include <bpf/libbpf.h>
#include <linux/perf_event.h>

#include "util/util.h"

struct interrupt_programs {
	const struct bpf_program *device_entry;
	const struct bpf_program *timer_entry;
	const struct bpf_program *other_entry;
	const struct bpf_program *hard_exit;
	const struct bpf_program *soft_entry;
	const struct bpf_program *soft_exit;
};

/* Each is false, with errno, if it fails. This one takes the tracepoint that has its name. */
bool link_namesake(int **links, const struct bpf_program *program);
bool link_interrupts(int **links, const struct interrupt_programs *programs);
bool link_perf_event(int **links, const struct bpf_program *program, struct perf_event_attr *attr,
		     int cpu, u64 cookie);

void links_close(int *links);

#endif
