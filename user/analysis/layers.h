/* SPDX-License-Identifier: BSD-2-Clause */
/* What the correlator does with an inference's layers, once it has them all. */
#ifndef INFTRACE_LAYERS_H
#define INFTRACE_LAYERS_H

#include "analysis/nesting.h"

/* Sorts them, and sets their depths. @nesting only lends its memory. */
void layers_order(struct inference *inference, struct nesting *nesting);
/* Sets layer_ns. They must be in order. */
void layers_measure(struct inference *inference);
/*
 * What the outer runtime adds to a second one: its call, less the calls to the second and less the
 * layers that it runs by itself. False if the end of any of those is unknown.
 */
bool layers_measure_wrapping(const struct inference *inference, const struct layer *inner_calls,
			     u64 *overhead_ns);

#endif
