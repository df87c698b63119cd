/* SPDX-License-Identifier: BSD-2-Clause */
/* Many growing lists of numbers, in bounded memory: what does not fit goes to a temporary file. */
#ifndef INFTRACE_COLUMNS_H
#define INFTRACE_COLUMNS_H

#include "capture/format.h"

/* Zeroed is empty. */
struct number_column {
	u64 count;
	u64 last;
	u64 stored_end; /* of its latest piece in the file; 0 if it has none */
	u8 *tail;
};

/* What the columns share. Zeroed is ready. */
struct column_store {
	size_t columns;
	size_t added_bytes;
	FILE *file;
	u64 file_bytes;
	int error; /* it has been said, and the columns lack numbers */

	/* Of the column that is being read. */
	struct column_piece *pieces;
	const u8 *tail;
	u8 *piece;
	struct fields numbers;
	u64 last;
};

/* A number that is near the one before takes little room. */
void column_add(struct column_store *store, struct number_column *column, u64 value);
/* One is read at a time, and none is added to from then on. */
void column_begin_reading(struct column_store *store, const struct number_column *column);
u64 column_next(struct column_store *store);

void column_release(struct number_column *column);
void column_store_release(struct column_store *store);

#endif
