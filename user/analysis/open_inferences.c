// SPDX-License-Identifier: BSD-2-Clause
/* Looks over the inferences that are open between two chunks, and bounds what they hold. */
#include "analysis/correlate_state.h"
#include "util/containers.h"

#define MAX_LIVE_BYTES (32 << 20)
/* With this much in open inferences, it is worth reading on to learn whether they ever end. */
#define MAX_UNFORESEEN_BYTES (12 << 20)

#define for_each_open(track, correlator)                                                        \
	map_for_each(entry_, (correlator)->tracks)                                              \
		for (struct track *track = entry_->value; track && track->inference.call.label; \
		     track = NULL)

struct foresight {
	u64 missing;
	struct {
		u64 key;
		struct call value;
	} * ends; /* by id */
};

u64 correlator_oldest_open(const struct correlator *correlator)
{
	u64 oldest = delivery_oldest(correlator->delivery);

	for_each_open(track, correlator) oldest = MIN(oldest, track->inference.id);
	return oldest;
}

void correlator_each_open(const struct correlator *correlator,
			  void (*visit)(void *context, const struct inference *inference),
			  void *context)
{
	for_each_open(track, correlator) visit(context, &track->inference);
}

static size_t bytes_of(const struct track *track)
{
	return kept_inference_bytes(&(struct kept_inference){ track->inference });
}

static void empty(struct correlator *correlator, struct track *track)
{
	delivery_forget(correlator->delivery, &track->inference);
	inference_release(&track->inference);
	array_clear(track->inner_calls);
	track->since = meanwhile_now(&correlator->meanwhile);
}

void correlator_give_up(struct correlator *correlator, u64 before_ns)
{
	u64 now = meanwhile_now(&correlator->meanwhile).positions[HAPPENING_TRACEPOINT];

	delivery_give_up(correlator->delivery, before_ns);
	for_each_open(track, correlator)
	{
		if (bytes_of(track) + now - track->since.positions[HAPPENING_TRACEPOINT] <=
		    MAX_LIVE_BYTES)
			continue;
		empty(correlator, track);
		track->inference.call.flags |= CALL_HAS_GAPS;
	}
}

static bool wants_none(void *context, const struct inference *inference, bool has_ended)
{
	return false;
}

static void note_end(void *context, const struct inference *inference)
{
	struct foresight *foresight = context;
	ptrdiff_t at = hmgeti(foresight->ends, inference->id);

	if (at < 0 || foresight->ends[at].value.end_ns)
		return;
	foresight->ends[at].value = inference->call;
	foresight->missing--;
}

/* An end that it cannot find stays zeroed. */
static void find_ends(struct foresight *foresight, const struct reader *like, u64 first_id)
{
	struct sink sink = {
		.context = foresight, .ignores_events = true, .ended = note_end, .wants = wants_none
	};
	struct reader *reader = reader_clone(like);
	struct correlator *ahead;

	if (!reader)
		return;
	reader_seek(reader, first_id, UINT64_MAX);
	ahead = correlator_new(reader, &sink);
	foresight->missing = hmlenu(foresight->ends);
	while (foresight->missing && correlator_step(ahead) > 0)
		;
	correlator_free(ahead);
	reader_free(reader);
}

/* Its later layers are not among these, so the positions of these are not known. */
static void hand_on_early(struct correlator *correlator, struct track *track,
			  const struct call *end)
{
	struct inference *inference = &track->inference;
	struct call call = inference->call;

	inference->call.end_ns = end->end_ns;
	inference->call.flags = end->flags;
	inference->driver = NULL;
	layers_order(inference, &correlator->nesting);
	layers_measure(inference);
	inference->call.flags |= CALL_HAS_GAPS;
	delivery_forget(correlator->delivery, inference);
	delivery_add_now(correlator->delivery, inference);
	inference->call = call;
}

static void shed_endless(struct correlator *correlator)
{
	struct foresight foresight = {};
	u64 first_id = UINT64_MAX;

	for_each_open(track, correlator)
	{
		if (track->is_foreseen)
			continue;
		hmput(foresight.ends, track->inference.id, (struct call){});
		first_id = MIN(first_id, track->inference.id);
	}
	find_ends(&foresight, correlator->reader, first_id);
	correlator->needed_bytes = 0;
	for_each_open(track, correlator)
	{
		struct inference end = { hmget(foresight.ends, track->inference.id) };

		track->is_foreseen = true;
		if (status_of(end.call.flags) <= STATUS_FAILED) {
			correlator->needed_bytes += bytes_of(track);
			continue;
		}
		track->holding = HOLDS_NOTHING;
		if (correlator->sink.endless == ENDLESS_STREAMED) {
			hand_on_early(correlator, track, &end.call);
			track->holding = WAS_HANDED_ON;
		}
		empty(correlator, track);
	}
	hmfree(foresight.ends);
}

void correlator_bound_memory(struct correlator *correlator)
{
	struct bookmark oldest = meanwhile_now(&correlator->meanwhile);
	size_t unforeseen_bytes = 0;

	for_each_open(track, correlator)
	{
		for (int i = 0; track->holding == HOLDS_ALL && i < NR_HAPPENINGS; i++)
			oldest.positions[i] = MIN(oldest.positions[i], track->since.positions[i]);
		unforeseen_bytes += track->is_foreseen ? 0 : bytes_of(track);
	}
	meanwhile_forget_before(&correlator->meanwhile, &oldest);
	if (correlator->sink.endless != ENDLESS_HELD &&
	    unforeseen_bytes > MAX(MAX_UNFORESEEN_BYTES, 2 * correlator->needed_bytes))
		shed_endless(correlator);
}
