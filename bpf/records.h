/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the BPF program and the recorder share. */
#ifndef INFTRACE_RECORDS_H
#define INFTRACE_RECORDS_H

#include "facts.h"
#include "mean.h"

#define MAX_SITES 32768
#define MAX_LOADS 3
#define HIT_VALUES 2
#define HIT_MORE_VALUES (REG_STACK + 1)
#define MAX_COUNTERS 32
/* As the register of a return's first value, and perhaps its second: what the entry has kept. */
#define KEPT_REGISTER 255

/*
 * Start with a register plus offsets[0]. Then, @loads times, load a word and add the next offset.
 */
struct read_path {
	__u8 used;
	__u8 reg; /* counts the words of struct pt_regs */
	__u8 loads;
	__s32 offsets[MAX_LOADS + 1];
};

/* What to read at one probed instruction. */
struct site_reads {
	struct read_path guard; /* if it is used, the site counts only when this is not 0 */
	struct read_path frame;
	struct read_path return_address;
	struct read_path kept; /* for the return */
	struct read_path values[HIT_VALUES];
	/* These follow the hit, or else fill the first registers of its program. */
	struct read_path more[HIT_MORE_VALUES];
	__u32 has_more;
	__u32 program; /* where its ops start; 0 if it has none */
	__u32 has_counts;
	__u16 gives_a_name;
	__u16 watch; /* enum site_watch */
};

/* A value that could not be read is 0. Its site says if more values follow, or else facts. */
struct hit {
	__u64 time;
	__u64 frame; /* the caller's stack pointer: the same from a call's entry to its return */
	__u64 return_address; /* its low half, because the other may hold a signature */
	__u64 values[HIT_VALUES];
	__u32 pid;
	__u32 tid;
	__u16 site;
	__u16 facts_size;
	__u32 losses; /* changes after this process, and rarely another, has lost a hit */
};

struct hit_more {
	__u64 values[HIT_MORE_VALUES];
};

#define COUNT_UNKNOWN (~0ULL)

/* These end the hit of a site that has counts. Only the counters that are open take room. */
struct hit_counts {
	__u64 thread_failures; /* the thread's counters compare only while this is known and the
				  same */
	__u64 values[];
};

#define HIT_COUNTS_SIZE(count) (sizeof(struct hit_counts) + (count) * sizeof(__u64))

/* A probe's cookie: the process that it is for, or 0 for all, and its site. */
#define COOKIE_PID_SHIFT 32

#endif
