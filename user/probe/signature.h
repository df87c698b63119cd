/* SPDX-License-Identifier: BSD-2-Clause */
/* Where a function's declared arguments are, which depends on what it passes in memory. */
#ifndef INFTRACE_SIGNATURE_H
#define INFTRACE_SIGNATURE_H

#include "records.h"
#include "util/util.h"

#define IN_MEMORY_KEY "in_memory"

/* Zeroed, it passes nothing in memory. */
struct signature {
	bool has_result_in_memory;
	bool has_argument_in_memory;
	u8 argument_in_memory;
};

/* A register of a program of facts, plus an offset. The argument is that, or is stored there. */
struct argument_place {
	u8 reg;
	s32 offset;
	bool is_stored;
};

/* Takes the value of an IN_MEMORY_KEY line. Returns an error to free, or NULL. */
char *signature_add(struct signature *signature, const char *text);
/* False if the argument lies on the stack behind a structure, whose size is not known. */
bool signature_find(const struct signature *signature, int number, struct argument_place *out);
/* What the function returns, or else the address of that, at its return. */
struct read_path signature_result(const struct signature *signature);

#endif
