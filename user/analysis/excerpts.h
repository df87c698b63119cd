/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads a few inferences from each of many places in a huge capture, in place of all of it. */
#ifndef INFTRACE_EXCERPTS_H
#define INFTRACE_EXCERPTS_H

#include "analysis/correlate.h"

/*
 * Of @sink, only inferences are passed on. *@taken is how many of them it has had a use for. False
 * if the capture is small, or these are too few to stand for it: the caller must then start afresh.
 */
bool correlate_excerpts(struct reader *reader, const struct sink *sink, const u64 *taken);

#endif
