/* SPDX-License-Identifier: BSD-2-Clause */
/* Which file is at an address of a process, as of the hit being handled. */
#ifndef INFTRACE_AREAS_H
#define INFTRACE_AREAS_H

#include "probe/mappings.h"

/* Zeroed is empty. */
struct areas {
	u32 pid;
	struct mapping *all; /* an array; none overlap */
	u64 version;	     /* no other state of any process has the same */
};

/* One with no inode takes the place of what was there. */
void areas_add(struct areas *areas, const struct mapping *mapping);
void areas_copy(struct areas *to, const struct areas *from);
void areas_release(struct areas *areas);

/* The path of the file at @address, or NULL. */
const char *areas_file(const struct areas *areas, u64 address);
/* The C string that the file has there, to free; NULL if that cannot be told. */
char *areas_text(const struct areas *areas, u64 address);

#endif
