/* SPDX-License-Identifier: BSD-2-Clause */
/* Picks inferences out of a capture, each with the whole of its driver call. */
#ifndef INFTRACE_SELECT_H
#define INFTRACE_SELECT_H

#include "analysis/inference.h"
#include "capture/reader.h"

/* Zeroed, it selects every inference. */
struct selection {
	u64 id;
	u64 slowest;	       /* how many, of those that are ok */
	bool ignores_drivers;  /* their calls have not ended then */
	bool wants_only_times; /* of those that are ok: no driver calls, spans or events */
};

typedef void inference_visitor(void *context, const struct inference *inference);

/*
 * Visits the slowest first, and otherwise by id. To bound memory, an inference that stays open
 * while very many later ones end comes after those. Returns how many were visited, or a negative
 * errno.
 */
s64 select_inferences(struct reader *reader, const struct selection *selection,
		      inference_visitor *visit, void *context);

#endif
