/* SPDX-License-Identifier: BSD-2-Clause */
/* Follows the addresses that take several instructions to work out, such as adrp and then add. */
#ifndef INFTRACE_CONSTANTS_H
#define INFTRACE_CONSTANTS_H

#include "probe/arch.h"

/* Zeroed, it knows nothing. */
struct constants {
	u32 known;  /* a bit for each register that holds its value... */
	u32 loaded; /* ...or the word there */
	u64 values[MAX_REGISTERS];
};

/*
 * Sets the instruction's reference or slot, if it completes one. Code that follows a return is
 * likely to have the registers of the code before, so their restoring is passed over.
 */
void constants_run(struct constants *constants, struct instruction *instruction);

#endif
