// SPDX-License-Identifier: BSD-2-Clause
#include "analysis/baseline.h"

#include "analysis/device.h"
#include "util/containers.h"

#define NR_GUESSES (1 << 16)

static struct cell_key key_of(const struct inference *inference, const struct layer *layer,
			      u32 cause)
{
	if (!layer)
		return (struct cell_key){ .cause = cause };
	return (struct cell_key){
		layer->label->id,
		layer->label->flags & LABEL_BY_POSITION ? layer - inference->layers : 0, cause
	};
}

static struct cell *make_cell(struct baseline *baseline, struct cell_key key,
			      const struct layer *layer)
{
	if (hmgeti(baseline->cells, key) < 0)
		hmputs(baseline->cells, ((struct cell){ key, layer }));
	return hmgetp(baseline->cells, key);
}

struct cell *baseline_cell(struct baseline *baseline, const struct layer *layer, u32 cause)
{
	return make_cell(baseline, key_of(baseline->inference, layer, cause), layer);
}

struct cell *baseline_total(struct baseline *baseline, enum cause cause)
{
	return make_cell(baseline, (struct cell_key){ ANYWHERE, 0, cause }, NULL);
}

u64 baseline_device_excess(struct baseline *baseline, const struct label *label)
{
	return cell_excess(
		make_cell(baseline, (struct cell_key){ label->id, 0, ON_THE_DEVICE }, NULL));
}

/* The map's own hash would be most of the cost of a comparison. NULL if there is no such cell. */
static inline struct cell *find_cell(struct baseline *baseline, struct cell_key key)
{
	u32 *guess =
		&baseline->guesses[((key.label + key.position * 61) * 13 + key.cause) % NR_GUESSES];
	struct cell *cell = &baseline->cells[*guess];

	if (memcmp(&cell->key, &key, sizeof(key)) == 0)
		return cell;
	cell = hmgetp_null(baseline->cells, key);
	*guess = cell ? cell - baseline->cells : *guess;
	return cell;
}

static inline void count(struct baseline *baseline, const struct parts *parts, struct cell_key key,
			 const struct layer *layer, u64 ns)
{
	struct cell *cell;

	if (parts == &baseline->own) {
		make_cell(baseline, key, layer)->own_ns += ns;
		return;
	}
	cell = find_cell(baseline, key);
	if (cell)
		cell->current_ns += ns;
}

static void count_all(struct baseline *baseline, const struct parts *parts,
		      const struct inference *inference)
{
	u64 totals[NR_CAUSES] = {};

	array_for_each(part, parts->all) {
		u64 ns = part->end_ns - part->start_ns;

		count(baseline, parts, key_of(inference, part->layer, part->cause), part->layer,
		      ns);
		count(baseline, parts, key_of(inference, part->layer, ANY_CAUSE), part->layer, ns);
		totals[part->cause] += ns;
	}
	for (u32 cause = 0; cause < NR_CAUSES; cause++)
		count(baseline, parts, (struct cell_key){ ANYWHERE, 0, cause }, NULL,
		      totals[cause]);
	array_for_each(call, inference->calls) {
		if (call_is_timed(call) || call_is_on_node(call))
			count(baseline, parts,
			      (struct cell_key){ call->label->id, 0, ON_THE_DEVICE }, NULL,
			      call_is_timed(call) ? call_device_ns(call) :
						    call->host.end_ns - call->host.start_ns);
	}
	array_for_each(span, inference->spans) {
		if (span_is_in_driver(inference, span))
			count(baseline, parts,
			      (struct cell_key){ span->label->id, 0, ON_THE_DEVICE }, NULL,
			      span->end_ns - span->start_ns);
	}
}

void baseline_init(struct baseline *baseline, const struct inference *inference)
{
	*baseline = (struct baseline){ inference, .guesses = xcalloc(NR_GUESSES, sizeof(u32)) };
	parts_cut(&baseline->own, inference, true);
	count_all(baseline, &baseline->own, inference);
}

static void add_speed(struct baseline *baseline)
{
	double ns = 0, speed = 0, khz = 0;
	bool knows_clock = true;

	array_for_each(part, baseline->current.all) {
		double length = (double)(part->end_ns - part->start_ns);

		if (!cause_is_work(part->cause) || !part->stretch || !part->stretch->speed)
			continue;
		ns += length;
		speed += length * part->stretch->speed;
		khz += length * part->stretch->khz;
		knows_clock &= part->stretch->khz != 0;
	}
	if (ns > 0)
		stats_add(&baseline->speeds, (u64)(speed / ns + 0.5));
	if (ns > 0 && knows_clock)
		stats_add(&baseline->clocks, (u64)(khz / ns + 0.5));
}

void baseline_add(struct baseline *baseline, const struct inference *other)
{
	stats_add(&baseline->durations, call_duration(&other->call));
	parts_cut(&baseline->current, other, baseline->own.has_states);
	/* Its waits would count as work. */
	if (baseline->current.has_states != baseline->own.has_states)
		return;
	count_all(baseline, &baseline->current, other);
	map_for_each(cell, baseline->cells) {
		stats_add(&cell->others, cell->current_ns);
		cell->current_ns = 0;
	}
	add_speed(baseline);
}

void baseline_release(struct baseline *baseline)
{
	map_for_each(cell, baseline->cells)
		stats_release(&cell->others);
	hmfree(baseline->cells);
	free(baseline->guesses);
	stats_release(&baseline->durations);
	stats_release(&baseline->speeds);
	stats_release(&baseline->clocks);
	parts_release(&baseline->own);
	parts_release(&baseline->current);
}
