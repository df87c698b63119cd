/* SPDX-License-Identifier: BSD-2-Clause */
/* The page through which the recorder holds a process. Only the recorder can write to it. */
#ifndef INFTRACE_GATE_LAYOUT_H
#define INFTRACE_GATE_LAYOUT_H

#include <linux/futex.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#define GATE_VARIABLE "INFTRACE_GATE"
#define MAX_GATE_PATH 128
#define AGENT_HOOK "__gmon_start__"
#define MAX_HOLD_SECONDS 10
/* A library that holds this name is an OpenCL loader. One is small, and a driver too large to
 * search. */
#define LAYERS_VARIABLE "OPENCL_LAYERS"
#define MAX_LOADER_SEGMENT (1 << 20)

#define MAX_BYPASSES 1024
#define BUILD_ID_SIZE 16 /* of its start */

enum bypass_kind {
	BYPASS_PLAIN,
	BYPASS_WITH_FACTS, /* the first call for each object takes the uprobe, which reads them */
	BYPASS_DESTRUCTOR, /* of such objects */
};

/* A function whose calls the agent can take round its uprobe. */
struct bypass {
	uint8_t build_id[BUILD_ID_SIZE];
	uint64_t function; /* its address in the file */
	uint16_t site;
	uint8_t kind;
	uint8_t argument; /* the number of the one that is its object */
	uint8_t pushed;	  /* the register that the probed instruction pushes, as it is encoded */
	uint8_t skipped;  /* bytes up to the end of that */
};

struct gate_page {
	/* Odd while the recorder probes all that was mapped or forked before the round began. */
	uint32_t round;
	uint32_t holds_forks;
	uint32_t has_no_uprobes; /* so what a stub cannot send is lost */
	uint32_t flags;		 /* enum gate_flags */
	volatile uint32_t skips_layers; /* between the windows of a budget */
	/* For the channels that processes open. */
	uint64_t token;
	uint64_t ring_bytes;
	/* Robust, so the kernel clears its owner when the recorder dies. */
	pthread_mutex_t recorder;
	volatile uint64_t facts_lost_ns;
	uint32_t bypass_count;
	struct bypass bypasses[MAX_BYPASSES];
};

static inline bool gate_has_recorder(const struct gate_page *page)
{
	return __atomic_load_n(&page->recorder.__data.__lock, __ATOMIC_RELAXED) & FUTEX_TID_MASK;
}

#endif
