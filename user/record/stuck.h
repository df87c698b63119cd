/* SPDX-License-Identifier: BSD-2-Clause */
/* Records where the threads of an inference wait, once it has lasted long. */
#ifndef INFTRACE_STUCK_H
#define INFTRACE_STUCK_H

#include "record/spans.h"

/* Zeroed is empty. */
struct stuck {
	struct stuck_inference *inferences;
};

/* Writes what has changed since the last look, or with @is_last all. */
void stuck_look(struct stuck *stuck, struct spans *spans, struct writer *writer, bool is_last);
void stuck_release(struct stuck *stuck);

#endif
