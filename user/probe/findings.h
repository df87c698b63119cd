/* SPDX-License-Identifier: BSD-2-Clause */
/* What a search of one file has found. */
#ifndef INFTRACE_FINDINGS_H
#define INFTRACE_FINDINGS_H

#include "probe/pattern.h"

enum finder {
	BY_SYMBOL,
	BY_DEBUG_FILE,
	BY_VTABLE,
	BY_STRINGS,
	NR_FINDERS,
};

/* Why a rule has found nothing. The later ones got further, and so say more. */
enum miss {
	MISS_NO_SYMBOL,
	MISS_NO_TEXT,
	MISS_NO_STRING,
	MISS_NO_CLASS,
	MISS_NO_REFERENCE,
	MISS_NO_VTABLE,
	MISS_NO_SLOT,
	MISS_SLOT_ELSEWHERE,
	MISS_NOT_CONFIRMED,
	NR_MISSES,
};

struct finding {
	u64 address;
	char *symbol; /* NULL unless it was found by one */
	enum match match;
	enum finder finder;
	bool has_own_convention;
};

struct rule_findings {
	struct finding *functions; /* an array, which may have a function more than once */
	bool has_match;		   /* even if it led to no function */
	enum miss miss;
	char *near_miss; /* a function that the user may have meant */
};

/* Zeroed is empty. */
struct findings {
	bool imports_hook; /* the agent's */
	bool exports_hook;
	struct rule_findings *rules; /* an array beside rules->all */
	char ***tables; /* an array beside rules->tables; each is an array with NULL for the gaps */
};

static inline void note_miss(struct rule_findings *found, enum miss miss)
{
	found->miss = MAX(found->miss, miss);
}

#endif
