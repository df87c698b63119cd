// SPDX-License-Identifier: BSD-2-Clause
#include "session/retention.h"

#include "util/containers.h"

#define NEIGHBOURS 8
/* How far back neighbours are held, and how much is held for an inference that is not yet slow. */
#define MAX_LOOKBACK_BYTES (1 << 20)
#define MAX_HELD_BYTES (16 << 20)
/* One that never ends must not rotate its own start away. */
#define CAPTURE_SHARE_PER_INFERENCE 8
/* Where slow ones come in long runs, their neighbours are slow too, so others are kept as well. */
#define FIRST_SAMPLE_NS (10 * NSEC_PER_SEC)
#define SAMPLE_INTERVAL_NS (600 * NSEC_PER_SEC)
#define NO_ID UINT64_MAX

struct held_chunk {
	struct chunk_header header;
	u8 payload[];
};

struct model {
	u32 key;		/* its label */
	u64 recent[NEIGHBOURS]; /* ids, in a ring; 0 where there is none yet */
	u32 next;
	u32 owed; /* how many more are neighbours of one that was kept */
	u64 sample_ns;
};

/* An inference that is wanted, and of which more is to come. */
struct followed {
	u64 key;	   /* its id */
	u64 written_bytes; /* when it was first wanted */
};

struct retention {
	struct page_writer *pages;
	struct pages_setup setup;
	/* An array. The first is a seek point, or follows the last one written. */
	struct held_chunk **held;
	size_t held_bytes;
	bool has_dropped; /* since the last one written */
	u64 written_bytes;
	u64 now_ns;
	u64 swept_ns;
	struct model *models;
	struct followed *followed;
	bool wants_next_chunk;

	/* Of the latest chunk: the first id that is wanted, and the first that may come to be. */
	u64 wanted;
	u64 undecided;
};

struct retention *retention_new(struct page_writer *pages, const struct pages_setup *setup)
{
	struct retention *retention = xcalloc(1, sizeof(*retention));

	*retention = (struct retention){ pages, *setup, .wants_next_chunk = true };
	return retention;
}

static void forget(struct retention *retention, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		retention->held_bytes -= retention->held[i]->header.size;
		free(retention->held[i]);
	}
	if (count)
		arrdeln(retention->held, 0, count);
}

void retention_free(struct retention *retention)
{
	if (!retention)
		return;
	forget(retention, arrlenu(retention->held));
	arrfree(retention->held);
	hmfree(retention->models);
	hmfree(retention->followed);
	free(retention);
}

static void want(struct retention *retention, u64 id)
{
	retention->wanted = MIN(retention->wanted, id);
}

void retention_add_chunk(struct retention *retention, const struct chunk_header *header,
			 const u8 *payload)
{
	struct held_chunk *chunk = xmalloc(sizeof(*chunk) + header->size);

	chunk->header = *header;
	memcpy(chunk->payload, payload, header->size);
	arrput(retention->held, chunk);
	retention->held_bytes += header->size;
	retention->now_ns = header->end_ns;
	retention->wanted = retention->undecided = NO_ID;
	if (retention->wants_next_chunk || header->flags & CHUNK_LAST)
		want(retention, header->next_inference);
	retention->wants_next_chunk = false;
}

static struct model *find_model(struct retention *retention, const struct call *call)
{
	struct model *model = hmgetp_null(retention->models, call->label->id);

	if (model)
		return model;
	hmputs(retention->models,
	       ((struct model){ call->label->id, .sample_ns = call->start_ns + FIRST_SAMPLE_NS }));
	return hmgetp(retention->models, call->label->id);
}

/* While a slow one runs, other threads end many, so a model's latest are not those before it. */
static u64 first_neighbour(u64 id)
{
	return id - MIN(id, NEIGHBOURS);
}

static void want_neighbours(struct retention *retention, struct model *model, u64 id)
{
	want(retention, first_neighbour(id));
	for (int i = 0; i < NEIGHBOURS; i++)
		want(retention, model->recent[i] ?: NO_ID);
	memset(model->recent, 0, sizeof(model->recent));
	model->owed = NEIGHBOURS;
}

static void follow(struct retention *retention, u64 id)
{
	hmputs(retention->followed, ((struct followed){ id, retention->written_bytes }));
}

void retention_see_ended(struct retention *retention, const struct inference *inference)
{
	const struct call *call = &inference->call;
	struct model *model = find_model(retention, call);
	bool is_slow = call_duration(call) > retention->setup.slower_than_ns ||
		       call->flags & CALL_END_UNSEEN;

	if (hmlen(retention->followed))
		(void)hmdel(retention->followed, inference->id);
	if (is_slow) {
		want_neighbours(retention, model, inference->id);
		/* Its driver call ends a little later. */
		retention->wants_next_chunk = true;
	} else if (call->end_ns >= model->sample_ns) {
		want_neighbours(retention, model, inference->id);
		model->sample_ns = call->end_ns + SAMPLE_INTERVAL_NS;
	} else if (model->owed) {
		model->owed--;
	} else {
		model->recent[model->next++ % NEIGHBOURS] = inference->id;
		return;
	}
	want(retention, inference->id);
	if (inference->awaited)
		follow(retention, inference->id);
}

void retention_see_delivered(struct retention *retention, const struct inference *inference)
{
	if (hmlen(retention->followed) && hmdel(retention->followed, inference->id))
		want(retention, inference->id);
}

static bool has_had_its_share(const struct retention *retention, const struct followed *followed)
{
	return retention->written_bytes - followed->written_bytes >
	       retention->setup.max_bytes / CAPTURE_SHARE_PER_INFERENCE;
}

bool retention_see_open(struct retention *retention, const struct inference *inference)
{
	const struct followed *followed = hmgetp_null(retention->followed, inference->id);

	if (retention->now_ns < inference->call.start_ns + retention->setup.slower_than_ns) {
		retention->undecided = MIN(retention->undecided, first_neighbour(inference->id));
		return false;
	}
	if (!followed) {
		want_neighbours(retention, find_model(retention, &inference->call), inference->id);
		follow(retention, inference->id);
	}
	return true;
}

/* The last seek point from before inference @id began, or else the first chunk. */
static size_t find_start(const struct retention *retention, u64 id)
{
	for (size_t i = arrlenu(retention->held) - 1; i > 0; i--) {
		const struct chunk_header *header = &retention->held[i]->header;

		if (header->flags & CHUNK_SEEK_POINT && header->next_inference <= id)
			return i;
	}
	return 0;
}

static void drop(struct retention *retention, size_t count)
{
	retention->has_dropped |= count > 0;
	forget(retention, count);
}

static int write_held(struct retention *retention)
{
	int err = 0;

	array_for_each(chunk, retention->held) {
		struct chunk_header header = (*chunk)->header;

		header.flags |= retention->has_dropped ? CHUNK_AFTER_OMISSION : 0;
		retention->has_dropped = false;
		retention->written_bytes += sizeof(header) + header.size;
		err = err ?: page_writer_add_chunk(retention->pages, header, (*chunk)->payload);
	}
	forget(retention, arrlenu(retention->held));
	return err;
}

/* Drops whole segments, of those that no open inference needs unless there are too many. */
static void trim(struct retention *retention, size_t needed)
{
	size_t lookback = MIN(MAX_LOOKBACK_BYTES, retention->setup.max_bytes / 16);
	size_t spare = retention->held_bytes, bytes = 0, count = 0;

	for (size_t i = needed; i < arrlenu(retention->held); i++)
		spare -= retention->held[i]->header.size;
	for (size_t i = 1; i < arrlenu(retention->held); i++) {
		bytes += retention->held[i - 1]->header.size;
		if (bytes + lookback > spare && bytes + MAX_HELD_BYTES > retention->held_bytes)
			break;
		if (retention->held[i]->header.flags & CHUNK_SEEK_POINT)
			count = i;
	}
	drop(retention, count);
}

static void forget_idle_models(struct retention *retention)
{
	retention->swept_ns = retention->now_ns;
	for (ptrdiff_t i = hmlen(retention->models) - 1; i >= 0; i--) {
		u32 label = retention->models[i].key;

		if (retention->models[i].sample_ns + SAMPLE_INTERVAL_NS < retention->now_ns)
			(void)hmdel(retention->models, label);
	}
}

int retention_settle(struct retention *retention)
{
	size_t first;

	map_for_each(followed, retention->followed) {
		if (!has_had_its_share(retention, followed))
			want(retention, followed->key);
	}
	if (retention->now_ns > retention->swept_ns + SAMPLE_INTERVAL_NS)
		forget_idle_models(retention);
	/* The file takes chunks only in order, so those of what is undecided cannot wait. */
	first = find_start(retention, MIN(retention->wanted, retention->undecided));
	if (retention->wanted == NO_ID) {
		trim(retention, first);
		return 0;
	}
	drop(retention, first);
	return write_held(retention);
}
