// SPDX-License-Identifier: BSD-2-Clause
#include "analysis/layers.h"

#include "util/containers.h"

/* Layers are stored as they end, so they arrive out of order only if they nest or overlap. */
void layers_order(struct inference *inference, struct nesting *nesting)
{
	array_sort(inference->layers, compare_layer_times);
	nesting_reset(nesting, inference);
	nesting_find_parents(nesting);
	array_for_each(layer, inference->layers) {
		const struct layer *parent = nesting->parents[layer - inference->layers];

		layer->depth = parent ? parent->depth + 1 : 0;
	}
}

void layers_measure(struct inference *inference)
{
	u64 covered_until = inference->call.start_ns;

	inference->layer_ns = 0;
	array_for_each(layer, inference->layers) {
		/* The layer that really came next may be one of those missing. */
		if (layer->end == LAYER_END_NEXT && (inference->call.flags & CALL_HAS_GAPS)) {
			layer->end = LAYER_END_UNKNOWN;
			layer->counts_at = 0;
		}
		if (layer_is_timed(layer) && layer->end_ns > covered_until) {
			inference->layer_ns += layer->end_ns - MAX(layer->start_ns, covered_until);
			covered_until = layer->end_ns;
		}
	}
}

bool layers_measure_wrapping(const struct inference *inference, const struct layer *inner_calls,
			     u64 *overhead_ns)
{
	const struct layer *call = inner_calls, *end = call + arrlen(inner_calls);
	u64 work_ns = 0, until_ns = 0;
	bool known = !layers_were_off(inference);

	array_for_each(inner, inner_calls) {
		work_ns += inner->end_ns - inner->start_ns;
		known &= layer_is_timed(inner);
	}
	array_for_each(layer, inference->layers) {
		if (layer->tid != inference->call.track.tid || layer->start_ns < until_ns)
			continue;
		while (call < end && call->end_ns <= layer->start_ns)
			call++;
		if (call < end && call->start_ns < layer->end_ns)
			continue;
		work_ns += layer->end_ns - layer->start_ns;
		until_ns = layer->end_ns;
		known &= layer_is_timed(layer);
	}
	*overhead_ns = call_duration(&inference->call) - work_ns;
	return known && work_ns <= call_duration(&inference->call);
}
