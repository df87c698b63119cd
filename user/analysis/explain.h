/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds an inference in a capture, and compares it with the others of its model. */
#ifndef INFTRACE_EXPLAIN_H
#define INFTRACE_EXPLAIN_H

#include "analysis/causes.h"

struct explanation {
	struct kept_inference *kept; /* NULL if there is no such inference */
	/* How many the median is of. With 0, or an unknown duration, there is no more to it. */
	u64 compared;
	bool is_sampled; /* those are from excerpts of the capture */
	u64 median_ns;
	u64 excess_ns; /* 0 if it was no slower */
	struct finding *findings;
	struct baseline baseline;
};

/*
 * For an @id of 0, the slowest. Unless @is_exact, an @id in a huge capture is compared with a
 * sample. The explanation points into @reader.
 */
int explain(struct explanation *explanation, struct reader *reader, u64 id, u64 warmup,
	    bool is_exact);
void explanation_release(struct explanation *explanation);

#endif
