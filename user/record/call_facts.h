/* SPDX-License-Identifier: BSD-2-Clause */
/* What a function's program has read at one call. */
#ifndef INFTRACE_CALL_FACTS_H
#define INFTRACE_CALL_FACTS_H

#include "capture/format.h"
#include "probe/layout.h"
#include "probe/sites.h"
#include "record/areas.h"

/* Zeroed, nothing is known. */
struct call_facts {
	char *texts[FACT_ELEMENT]; /* by enum fact; none is empty */
	char *file;		   /* its path */
	u64 tokens;
	u64 caller;
	bool continues;
	bool mismatch;
	struct tensor *tensors; /* an array */
};

/*
 * False if the function's program cannot have put what follows @hit. Ask before reading a stub's.
 */
bool call_facts_are_sound(const struct function *function, const struct hit *hit);
void call_facts_read(struct call_facts *facts, const struct function *function,
		     const struct hit *hit, const struct areas *areas);
void call_facts_release(struct call_facts *facts);

/* The same for two hits only if call_facts_read() would make the same of them. */
u64 call_facts_key(const struct function *function, const struct hit *hit,
		   const struct areas *areas);

#endif
