/* SPDX-License-Identifier: BSD-2-Clause */
/* Restates what a site reads in the registers at another place along straight code. */
#ifndef INFTRACE_REGISTERS_H
#define INFTRACE_REGISTERS_H

#include "probe/arch.h"

/* For each register: the register that it came from, at the start of a straight run. */
struct registers {
	struct origin {
		bool known;
		u8 reg;
		s32 addend;
	} of[MAX_REGISTERS];
};

struct registers registers_at_start(void);
void registers_run(struct registers *registers, const struct instruction *instruction);
/* From a path that holds at the start of the run, one that holds at its end. */
bool move_later(struct read_path *path, const void *run);
/* The other way, across one instruction, which may load the path's register. */
bool move_before(struct read_path *path, const void *run);
bool move_reads(struct site_reads *reads, const void *run,
		bool (*move)(struct read_path *, const void *));

#endif
