/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Picks the chunks that a flight recorder keeps. It looks inside none: it holds the latest, and
 * lets through every one from the start of a wanted inference's segment to its end.
 */
#ifndef INFTRACE_RETENTION_H
#define INFTRACE_RETENTION_H

#include "analysis/inference.h"
#include "capture/pages.h"

struct retention;

struct retention *retention_new(struct page_writer *pages, const struct pages_setup *setup);
void retention_free(struct retention *retention);

/* For each chunk: this, then what the correlator makes of it, then retention_settle(). */
void retention_add_chunk(struct retention *retention, const struct chunk_header *header,
			 const u8 *payload);
void retention_see_ended(struct retention *retention, const struct inference *inference);
/* Its commands have their times too. */
void retention_see_delivered(struct retention *retention, const struct inference *inference);
/* True if it is slow already. */
bool retention_see_open(struct retention *retention, const struct inference *inference);
/* Writes what is wanted, and drops what cannot come to be. */
int retention_settle(struct retention *retention);

#endif
