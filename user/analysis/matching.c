// SPDX-License-Identifier: BSD-2-Clause
#include "analysis/matching.h"

#include "util/containers.h"
#include "util/text.h"

#define MAX_ALIGNMENT_CELLS (1 << 24)

struct matching {
	const struct subject *from;
	const struct subject *to;
	ptrdiff_t *partners;
	bool *is_taken; /* of @to */
};

/* 0 for a subject that is not to be paired this way. */
typedef u64 key_maker(const struct subject *subject);

static void pair(struct matching *matching, size_t from, size_t to)
{
	matching->partners[from] = (ptrdiff_t)to;
	matching->is_taken[to] = true;
}

/* Pairs the first that is left of each key with the other side's first, and so on. */
static void pair_in_order(struct matching *matching, key_maker *key_of)
{
	struct {
		u64 key;
		size_t *value; /* an array, the first at its end */
	} *waiting = NULL;

	for (ptrdiff_t i = arrlen(matching->to) - 1; i >= 0; i--) {
		u64 key = matching->is_taken[i] ? 0 : key_of(&matching->to[i]);
		size_t *queue = hmget(waiting, key);

		arrput(queue, i);
		hmput(waiting, key, queue);
	}
	for (size_t i = 0; i < arrlenu(matching->from); i++) {
		u64 key = matching->partners[i] < 0 ? key_of(&matching->from[i]) : 0;
		size_t *queue = key ? hmget(waiting, key) : NULL;

		if (arrlen(queue))
			pair(matching, i, arrpop(queue));
	}
	map_for_each(entry, waiting)
		arrfree(entry->value);
	hmfree(waiting);
}

static u64 same_model(const struct subject *subject)
{
	return subject->kind == SUBJECT_MODEL ? subject->key + subject->detail : 0;
}

static u64 same_key(const struct subject *subject)
{
	return subject->kind == SUBJECT_MODEL ? 0 : subject->key;
}

/* A layer keeps its name when its type changes, as in a fusion. */
static u64 same_layer_name(const struct subject *subject)
{
	return subject->kind == SUBJECT_LAYER && subject->name && *subject->name ?
		       hash_text(subject->name, 0) :
		       0;
}

struct tally {
	u64 key;
	u32 value;
};

/* How many layers of one key the models of a class have. */
struct posting {
	u32 class;
	u32 count;
};

/*
 * The models of @to that are left. Those of a class have the same layers, as when one is reloaded.
 */
struct model_index {
	struct tally
		*classes; /* by detail: how many layers they share with the model in question */
	u32 *class_of;	  /* by index in @to */
	struct {
		u64 key;
		struct posting *value;
	} * postings;
	u64 question; /* the detail of the model in question */
};

struct candidate {
	double likeness; /* 0 if there is none */
	size_t from;
	size_t to;
};

static struct tally *tally_layers(const struct subject *model)
{
	struct tally *tallies = NULL;

	array_for_each(part, model->parts) {
		u32 count = hmget(tallies, part->key) + 1;

		if (part->kind == SUBJECT_LAYER)
			hmput(tallies, part->key, count);
	}
	return tallies;
}

static void index_model(struct model_index *index, const struct subject *model)
{
	struct tally *tallies;

	if (hmgeti(index->classes, model->detail) >= 0)
		return;
	tallies = tally_layers(model);
	map_for_each(tally, tallies) {
		struct posting *postings = hmget(index->postings, tally->key);

		arrput(postings, ((struct posting){ hmlen(index->classes), tally->value }));
		hmput(index->postings, tally->key, postings);
	}
	hmfree(tallies);
	hmput(index->classes, model->detail, 0);
}

static void count_shared_layers(struct model_index *index, const struct subject *model)
{
	struct tally *tallies;

	if (index->question == model->detail)
		return;
	index->question = model->detail;
	map_for_each(class, index->classes)
		class->value = 0;
	tallies = tally_layers(model);
	map_for_each(tally, tallies) {
		const struct posting *postings = hmget(index->postings, tally->key);

		array_for_each(posting, postings)
			index->classes[posting->class].value += MIN(tally->value, posting->count);
	}
	hmfree(tallies);
}

/* Layers count for more than names, many of which only say in what order models were loaded. */
static double model_likeness(const struct subject *a, const struct subject *b, u32 shared_layers)
{
	size_t most = MAX(arrlenu(a->model->layers), arrlenu(b->model->layers));
	double share = most ? shared_layers / (double)most : 0;

	if ((a->key != b->key && share <= 0.5) ||
	    strcmp(a->model->label->phase ?: "", b->model->label->phase ?: "") != 0)
		return 0;
	return 8 * share + 2 * (a->key == b->key) +
	       (strcmp(a->model->process ?: "", b->model->process ?: "") == 0);
}

static bool is_free_model(const struct matching *matching, size_t to)
{
	return matching->to[to].kind == SUBJECT_MODEL && !matching->is_taken[to];
}

static struct candidate best_for(const struct matching *matching, struct model_index *index,
				 size_t from)
{
	struct candidate best = { 0, from };

	count_shared_layers(index, &matching->from[from]);
	for (size_t to = 0; index->classes && to < arrlenu(matching->to); to++) {
		double likeness =
			is_free_model(matching, to) ?
				model_likeness(&matching->from[from], &matching->to[to],
					       index->classes[index->class_of[to]].value) :
				0;

		if (likeness > best.likeness)
			best = (struct candidate){ likeness, from, to };
	}
	return best;
}

/* The most alike first. Each model has one candidate at a time, and another once that is taken. */
static void pair_similar_models(struct matching *matching)
{
	struct model_index index = { .class_of = xcalloc(arrlenu(matching->to) + 1, sizeof(u32)) };
	struct candidate *candidates = NULL;

	for (size_t to = 0; to < arrlenu(matching->to); to++) {
		if (!is_free_model(matching, to))
			continue;
		index_model(&index, &matching->to[to]);
		index.class_of[to] = hmgeti(index.classes, matching->to[to].detail);
	}
	for (size_t from = 0; index.classes && from < arrlenu(matching->from); from++) {
		if (matching->from[from].kind == SUBJECT_MODEL && matching->partners[from] < 0)
			arrput(candidates, best_for(matching, &index, from));
	}
	while (arrlen(candidates)) {
		struct candidate *best = candidates;

		array_for_each(candidate, candidates)
			best = candidate->likeness > best->likeness ? candidate : best;
		if (best->likeness <= 0)
			break;
		if (matching->is_taken[best->to]) {
			*best = best_for(matching, &index, best->from);
			continue;
		}
		pair(matching, best->from, best->to);
		best->likeness = 0;
	}
	arrfree(candidates);
	map_for_each(entry, index.postings)
		arrfree(entry->value);
	hmfree(index.postings);
	hmfree(index.classes);
	free(index.class_of);
}

/* Any pair with one key beats none. Shapes choose among those, and then times. */
static u32 worth_of_pair(const struct subject *a, const struct subject *b)
{
	double low = (double)MIN(a->level.value, b->level.value);
	double high = (double)MAX(a->level.value, b->level.value);

	if (a->key != b->key || a->kind == SUBJECT_MODEL)
		return 0;
	return 4096 + 2048 * (a->detail == b->detail) + (u32)(1024 * (low + 1) / (high + 1));
}

enum step {
	STEP_PAIR,
	STEP_SKIP_FROM,
	STEP_SKIP_TO,
};

/* Where names repeat, one more layer must not move all that follow to the wrong partners. */
static void align(struct matching *matching)
{
	size_t rows = arrlenu(matching->from), columns = arrlenu(matching->to);
	bool is_same = rows == columns;
	u32 *best; /* the most that the rest is worth, from each column on */
	u8 *steps;

	for (size_t i = 0; is_same && i < rows; i++)
		is_same = matching->from[i].key == matching->to[i].key;
	if (is_same || rows * columns > MAX_ALIGNMENT_CELLS)
		return;
	best = xcalloc(columns + 1, sizeof(*best));
	steps = xmalloc(rows * columns);
	for (size_t i = rows; i-- > 0;) {
		u32 diagonal = 0;

		for (size_t j = columns; j-- > 0;) {
			u32 worth = worth_of_pair(&matching->from[i], &matching->to[j]);
			u32 below = best[j];

			best[j] = MAX(MAX(below, best[j + 1]), diagonal + worth);
			steps[i * columns + j] = worth && best[j] == diagonal + worth ? STEP_PAIR :
						 best[j] == below ? STEP_SKIP_FROM :
								    STEP_SKIP_TO;
			diagonal = below;
		}
	}
	for (size_t i = 0, j = 0; i < rows && j < columns;) {
		enum step step = steps[i * columns + j];

		if (step == STEP_PAIR)
			pair(matching, i, j);
		i += step != STEP_SKIP_TO;
		j += step != STEP_SKIP_FROM;
	}
	free(steps);
	free(best);
}

ptrdiff_t *match_subjects(const struct subject *from, const struct subject *to)
{
	struct matching matching = { from, to, xcalloc(arrlenu(from) + 1, sizeof(ptrdiff_t)),
				     xcalloc(arrlenu(to) + 1, sizeof(bool)) };

	for (size_t i = 0; i < arrlenu(from); i++)
		matching.partners[i] = -1;
	pair_in_order(&matching, same_model);
	pair_similar_models(&matching);
	align(&matching);
	pair_in_order(&matching, same_key);
	pair_in_order(&matching, same_layer_name);
	free(matching.is_taken);
	return matching.partners;
}
