/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The summary of a run that lasts for days. Each process that loads a model adds rows to one, so
 * past a limit the models that come are counted together by name, without their layers.
 */
#ifndef INFTRACE_CENSUS_H
#define INFTRACE_CENSUS_H

#include "analysis/summary.h"

struct census;

/* Of @also, only .ended and .inference are called. */
struct census *census_new(struct reader *reader, const struct sink *also);
void census_free(struct census *census);
struct sink census_sink(struct census *census);
struct summary *census_summary(struct census *census);
/* Sets the limit at what there is now. */
void census_close(struct census *census);
/* True if the limit has cost a model its own row, or a layer. */
bool census_has_merged(const struct census *census);

#endif
