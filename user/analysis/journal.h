/* SPDX-License-Identifier: BSD-2-Clause */
/* A log in memory, which can be read again from any position: all of it, or only some keys. */
#ifndef INFTRACE_JOURNAL_H
#define INFTRACE_JOURNAL_H

#include "capture/format.h"

/* Zeroed is empty. */
struct journal {
	struct journal_block **blocks;
	u64 first_block;
	struct {
		u64 key;
		u64 value; /* the position of its latest entry, plus 1 */
	} * latest;
	u64 *found;
};

typedef void journal_visitor(void *context, struct fields entry);

/* Returns the room for an entry, which is at most a little larger than a chunk. */
u8 *journal_add(struct journal *journal, u64 key, size_t size);
/* The position after the last entry. */
u64 journal_end(const struct journal *journal);
/* False if some entries from @position on have been forgotten. */
bool journal_reaches(const struct journal *journal, u64 position);
/* Visits in the order of adding. @keys is an array, which it sorts, or NULL for all. */
void journal_replay(struct journal *journal, u64 from, u64 *keys, journal_visitor *visit,
		    void *context);
/* It may keep some that are older. */
void journal_forget_before(struct journal *journal, u64 position);
void journal_release(struct journal *journal);

#endif
