/* SPDX-License-Identifier: BSD-2-Clause */
/* The page through which the recorder holds a process. Only the recorder can write to it. */
#ifndef INFTRACE_GATE_LAYOUT_H
#define INFTRACE_GATE_LAYOUT_H

#include <linux/futex.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#include "agent/bypass_layout.h"

#define GATE_VARIABLE "INFTRACE_GATE"
#define MAX_GATE_PATH 128
#define AGENT_HOOK "__gmon_start__"
#define MAX_HOLD_SECONDS 10
/*
 * A library that holds this name is an OpenCL loader. One is small, and a driver too large to
 * search.
 */
#define LAYERS_VARIABLE "OPENCL_LAYERS"
#define MAX_LOADER_SEGMENT (1 << 20)

/* Within these, the agent's file has its build id. */
#define AGENT_MARKED_BYTES 1024

/* An installed agent can be of another version than the recorder. Stripping changes the header. */
static inline uint64_t agent_mark(const void *file)
{
	return identity_add(0, (const char *)file + sizeof(Elf64_Ehdr),
			    AGENT_MARKED_BYTES - sizeof(Elf64_Ehdr));
}

struct gate_page {
	uint64_t agent_mark; /* the one field that every version has here */
	/* Odd while the recorder probes all that was mapped or forked before the round began. */
	uint32_t round;
	uint32_t holds_forks;
	uint32_t has_no_uprobes;	/* so what a stub cannot send is lost */
	uint32_t flags;			/* enum gate_flags */
	volatile uint32_t skips_layers; /* between the windows of a budget */
	/* For the channels that processes open. */
	uint64_t token;
	uint64_t ring_bytes;
	/* Robust, so the kernel clears its owner when the recorder dies. */
	pthread_mutex_t recorder;
	volatile uint64_t facts_lost_ns;
	struct bypasses bypasses;
};

static inline bool gate_has_recorder(const struct gate_page *page)
{
	return __atomic_load_n(&page->recorder.__data.__lock, __ATOMIC_RELAXED) & FUTEX_TID_MASK;
}

#endif
