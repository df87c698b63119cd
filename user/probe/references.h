/* SPDX-License-Identifier: BSD-2-Clause */
/* All that a search needs to know of an instruction set. One file implements it for each. */
#ifndef INFTRACE_REFERENCES_H
#define INFTRACE_REFERENCES_H

#include "probe/constants.h"

enum reference_kind {
	REFERENCE_ADDRESS, /* the code works the address out */
	REFERENCE_CALL,
	REFERENCE_JUMP,
	REFERENCE_BRANCH, /* a jump on a condition */
};

/* Bytes that look like a reference. Only decoding can tell whether they are one. */
struct reference {
	u64 place; /* within the instruction that completes the address */
	u64 target;
	enum reference_kind kind;
};

struct reference_scan {
	u64 lowest; /* of the targets to report */
	u64 highest;
	bool is_fixed;	 /* the code may hold absolute addresses */
	bool wants_flow; /* calls and jumps that can reach another section, and not addresses */
	void (*visit)(const struct reference *reference, void *context);
	void *context;
	struct constants constants; /* from one piece of the code to the next */
};

static inline void reference_report(const struct reference_scan *scan, u64 place, u64 target,
				    enum reference_kind kind)
{
	if (target - scan->lowest <= scan->highest - scan->lowest)
		scan->visit(&(struct reference){ place, target, kind }, scan->context);
}

struct arch_relocations {
	u32 relative;
	u32 absolute; /* a symbol's address, in data */
	u32 got;      /* the same in the GOT */
};

extern const struct arch_relocations arch_relocations;

/*
 * Reports the references that start in the first @size bytes of @code, which is at @address. It may
 * look ahead as far as @available, for the rest of an instruction.
 */
void arch_scan_references(struct reference_scan *scan, const u8 *code, size_t size,
			  size_t available, u64 address);

#endif
