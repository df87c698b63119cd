// SPDX-License-Identifier: BSD-2-Clause
#include "analysis/nesting.h"

#include "util/containers.h"

void nesting_reset(struct nesting *nesting, const struct inference *inference)
{
	nesting->inference = inference;
	array_clear(nesting->parents);
	array_clear(nesting->latest);
}

void nesting_release(struct nesting *nesting)
{
	arrfree(nesting->parents);
	arrfree(nesting->latest);
}

static const struct layer **latest_beside(struct nesting *nesting, const struct layer *layer)
{
	array_for_each(latest, nesting->latest) {
		if ((*latest)->tid == layer->tid && (*latest)->lane == layer->lane)
			return latest;
	}
	arrput(nesting->latest, NULL);
	return &arrlast(nesting->latest);
}

void nesting_find_parents(struct nesting *nesting)
{
	const struct layer *layers = nesting->inference->layers;

	array_for_each(layer, layers) {
		const struct layer **latest = latest_beside(nesting, layer);
		const struct layer *parent = *latest;

		while (parent &&
		       (parent->end_ns <= layer->start_ns || parent->end_ns < layer->end_ns))
			parent = nesting->parents[parent - layers];
		arrput(nesting->parents, parent);
		*latest = layer;
	}
}

const struct layer *nesting_parent(struct nesting *nesting, const struct layer *layer)
{
	size_t index = layer - nesting->inference->layers;

	if (!layer->depth)
		return NULL;
	if (!arrlen(nesting->parents))
		nesting_find_parents(nesting);
	return index < arrlenu(nesting->parents) ? nesting->parents[index] : NULL;
}
