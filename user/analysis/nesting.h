/* SPDX-License-Identifier: BSD-2-Clause */
/* Which layer of an inference encloses which. Layers nest only within one call stack. */
#ifndef INFTRACE_NESTING_H
#define INFTRACE_NESTING_H

#include "analysis/inference.h"

/* Zeroed is ready. It works an inference out at the first question about a nested layer. */
struct nesting {
	const struct inference *inference;
	const struct layer **parents;
	const struct layer **latest; /* of each call stack */
};

void nesting_reset(struct nesting *nesting, const struct inference *inference);
void nesting_release(struct nesting *nesting);
/* Fills @parents, whatever depths the layers have. They must be in order. */
void nesting_find_parents(struct nesting *nesting);
/* The innermost layer around @layer, or NULL. */
const struct layer *nesting_parent(struct nesting *nesting, const struct layer *layer);

#endif
