// SPDX-License-Identifier: BSD-2-Clause
#include "analysis/excerpts.h"

/* A smaller capture is read whole in about a second. */
#define MIN_CAPTURE_BYTES (128 << 20)
#define EXCERPTS 64
/* An excerpt takes the inferences that begin in it, until it has this many or is this long. */
#define TAKEN_IN_EXCERPT 32
#define EXCERPT_BYTES (1 << 20)
/* It then reads on to their ends, or else the short ones would count for too much. */
#define MAX_EXCERPT_BYTES (8 << 20)
#define MIN_TAKEN 100
#define TAKEN_PER_UNFINISHED 100

struct excerpt {
	const struct sink *sink;
	bool is_closed;
	u64 first_id;
	u64 end_id;
	u64 unfinished;
};

static bool holds(const struct excerpt *excerpt, const struct inference *inference)
{
	return inference->id >= excerpt->first_id && inference->id < excerpt->end_id;
}

static bool wants(void *context, const struct inference *inference, bool has_ended)
{
	struct excerpt *excerpt = context;
	const struct sink *sink = excerpt->sink;

	if (!has_ended && !excerpt->is_closed && inference->id == excerpt->end_id) {
		excerpt->end_id++;
		excerpt->unfinished++;
	}
	return holds(excerpt, inference) &&
	       (!sink->wants || sink->wants(sink->context, inference, has_ended));
}

static void pass_on(void *context, const struct inference *inference)
{
	struct excerpt *excerpt = context;

	if (!holds(excerpt, inference))
		return;
	excerpt->unfinished--;
	excerpt->sink->inference(excerpt->sink->context, inference);
}

/* From where the reader is. Returns a negative errno, or else 0. */
static int read_excerpt(struct reader *reader, struct excerpt *excerpt, const u64 *taken)
{
	u64 start = reader_position(reader), enough = *taken + TAKEN_IN_EXCERPT, bytes;
	struct sink sink = *excerpt->sink;
	struct correlator *correlator;
	int more;

	sink.inference = pass_on;
	sink.wants = wants;
	sink.context = excerpt;
	correlator = correlator_new(reader, &sink);
	do {
		more = correlator_step(correlator);
		bytes = reader_position(reader) - start;
		excerpt->is_closed |= *taken >= enough || bytes >= EXCERPT_BYTES;
	} while (more > 0 && (!excerpt->is_closed || excerpt->unfinished) &&
		 bytes < MAX_EXCERPT_BYTES);
	correlator_free(correlator);
	return MIN(more, 0);
}

bool correlate_excerpts(struct reader *reader, const struct sink *sink, const u64 *taken)
{
	u64 size = reader_size(reader), unfinished = 0, places = 0, end_id = 0;

	if (size < MIN_CAPTURE_BYTES || reader_facts(reader)->kept.has_statistics)
		return false;
	for (u64 i = 0; i < EXCERPTS; i++) {
		u64 id = reader_seek_bytes(reader, size / EXCERPTS * i + size / EXCERPTS / 2);
		struct excerpt excerpt = { sink, .first_id = id, .end_id = id };

		/* Seek points can be further apart than the excerpts. */
		if (excerpt.first_id < end_id)
			continue;
		if (read_excerpt(reader, &excerpt, taken))
			return false;
		end_id = excerpt.end_id;
		unfinished += excerpt.unfinished;
		places++;
	}
	return places >= EXCERPTS / 4 &&
	       *taken >= MAX(MIN_TAKEN, unfinished * TAKEN_PER_UNFINISHED);
}
