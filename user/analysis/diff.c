// SPDX-License-Identifier: BSD-2-Clause
#include "analysis/diff.h"

#include <math.h>

#include "analysis/matching.h"
#include "util/containers.h"

/* Where its code and data happen to lie moves a whole run, and no one run shows by how much. */
#define RUN_NOISE_PERCENT 4.0
#define REPEATED_RUN_NOISE_PERCENT 1.0
/* A probe's own time varies by this much, and that of filling the caches by up to the next. */
#define PROBE_NOISE_NS 250.0
#define CACHE_NOISE_NS 5000.0
#define CACHE_NOISE_OF_MODEL 0.005
#define MIN_LAYERS_FOR_SCATTER 5
#define SCATTER_MULTIPLE 4

/* What one model's rows have in common. */
struct background {
	double scatter; /* of its layers' changes, as a share */
	double floor_ns;
	bool lacks_layers; /* on one side, where a budget left no inference any */
};

static bool is_measured(const struct subject *subject)
{
	return subject->level.count >= MIN_SAMPLES;
}

static int compare_doubles(const void *left, const void *right)
{
	return COMPARE(*(const double *)left, *(const double *)right);
}

/* Most layers do not change, so the least of their disagreement is noise between the runs. */
static double scatter_of(const struct subject *old, const struct subject *new,
			 const ptrdiff_t *partners)
{
	double *shares = NULL, middle, scatter = 0;

	array_for_each(part, old) {
		const struct subject *partner =
			partners[part - old] < 0 ? NULL : &new[partners[part - old]];

		if (partner && part->kind == SUBJECT_LAYER && is_measured(part) &&
		    is_measured(partner) && (double)part->level.value > CACHE_NOISE_NS)
			arrput(shares, (double)partner->level.value / (double)part->level.value);
	}
	if (arrlen(shares) >= MIN_LAYERS_FOR_SCATTER) {
		array_sort(shares, compare_doubles);
		middle = shares[arrlen(shares) / 2];
		array_for_each(share, shares)
			*share = fabs(*share - middle) / MAX(middle, 1);
		array_sort(shares, compare_doubles);
		scatter = shares[arrlen(shares) / 4];
	}
	arrfree(shares);
	return scatter;
}

/* What no capture can show to be smaller. A stricter limit is the user's word for the machine. */
static double least_noise(const struct diff *diff, const struct change *change,
			  const struct background *background)
{
	const struct level *old = &change->sides[SIDE_OLD]->level;
	const struct level *new = &change->sides[SIDE_NEW]->level;
	double percent = MIN(old->runs, new->runs) < MIN_REPEATS ? RUN_NOISE_PERCENT :
								   REPEATED_RUN_NOISE_PERCENT;

	if (diff->options.has_limit)
		percent = MIN(percent, diff->options.limit_percent);
	return MAX((double)old->value * percent / 100,
		   change_is_time(change) ? background->floor_ns : 0);
}

static bool passes_limit(const struct diff *diff, const struct change *change, u64 old, u64 new)
{
	return diff->options.has_limit && change_is_time(change) && new > old &&
	       100 * (double)(new - old) > diff->options.limit_percent *(double)old;
}

static void judge(const struct diff *diff, struct change *change,
		  const struct background *background)
{
	const struct level *old = &change->sides[SIDE_OLD]->level;
	const struct level *new = &change->sides[SIDE_NEW]->level;
	const struct level *lower = old->value <= new->value ? old : new;
	const struct level *higher = lower == old ? new : old;
	double least = least_noise(diff, change, background);
	double seen = (double)(lower->high - lower->value) + (double)(higher->value - higher->low);
	double medians_apart = fabs((double)new->median - (double)old->median);

	change->delta = (double)new->value - (double)old->value;
	change->noise =
		MAX(least, seen + SCATTER_MULTIPLE * background->scatter * (double)old->value);
	if (!is_measured(change->sides[SIDE_OLD]) || !is_measured(change->sides[SIDE_NEW]))
		change->verdict = VERDICT_TOO_FEW;
	else if (fabs(change->delta) > change->noise)
		change->verdict = change->delta > 0 ? VERDICT_HIGHER : VERDICT_LOWER;
	else if (fabs(change->delta) > least ||
		 medians_apart > 2 * MAX(least, (double)old->median * RUN_NOISE_PERCENT / 100))
		change->verdict = VERDICT_UNCLEAR;
	else
		change->verdict = VERDICT_SAME;
	change->is_regression = change->verdict == VERDICT_HIGHER &&
				passes_limit(diff, change, old->value, new->value);
}

bool diff_may_hide_regression(const struct diff *diff, const struct change *change)
{
	const struct level *old = &change->sides[SIDE_OLD]->level;
	const struct level *new = &change->sides[SIDE_NEW]->level;

	return change->verdict == VERDICT_UNCLEAR &&
	       (passes_limit(diff, change, old->value, new->value) ||
		passes_limit(diff, change, old->median, new->median));
}

static void add_change(struct diff *diff, const struct subject *old, const struct subject *new,
		       const struct background *background)
{
	struct change change = { { old, new }, .order = arrlenu(diff->changes) };
	bool has_models = diff->summaries[SIDE_OLD]->models || diff->summaries[SIDE_NEW]->models;

	judge(diff, &change, background);
	diff->regressions += change.is_regression;
	diff->is_conclusive |=
		change.verdict != VERDICT_TOO_FEW && (!has_models || new->kind == SUBJECT_MODEL);
	arrput(diff->changes, change);
}

static bool lacks_layers(const struct model_row *model)
{
	return model->without_layers && !model->outside_layers.count;
}

static void add_unmatched(struct diff *diff, int side, const struct subject *part,
			  const struct background *background)
{
	if (!background->lacks_layers ||
	    (part->kind != SUBJECT_LAYER && part->kind != SUBJECT_RUNTIME))
		arrput(diff->unmatched[side], part);
}

/* NOLINTNEXTLINE(misc-no-recursion): the tree is three deep. */
static void compare_parts(struct diff *diff, const struct subject *old, const struct subject *new,
			  struct background background)
{
	ptrdiff_t *partners = match_subjects(old, new);
	bool *is_taken = xcalloc(arrlenu(new) + 1, sizeof(*is_taken));

	background.scatter = scatter_of(old, new, partners);
	array_for_each(part, old) {
		ptrdiff_t partner = partners[part - old];
		struct background inner = background;

		if (partner < 0 || !new) {
			add_unmatched(diff, SIDE_OLD, part, &background);
			continue;
		}
		is_taken[partner] = true;
		if (part->kind != SUBJECT_LAYER)
			inner.scatter = 0;
		add_change(diff, part, &new[partner], &inner);
		if (part->kind == SUBJECT_MODEL) {
			inner.floor_ns = MAX(MIN(CACHE_NOISE_OF_MODEL * (double)part->level.value,
						 CACHE_NOISE_NS),
					     PROBE_NOISE_NS);
			inner.lacks_layers =
				lacks_layers(part->model) || lacks_layers(new[partner].model);
		}
		compare_parts(diff, part->parts, new[partner].parts, inner);
	}
	array_for_each(part, new) {
		if (!is_taken[part - new])
			add_unmatched(diff, SIDE_NEW, part, &background);
	}
	free(is_taken);
	free(partners);
}

/* Times rank by what they add to an inference. Counters have no unit in common. */
static double weight_of(const struct change *change)
{
	u64 unit = change_is_time(change) ? 1 : MAX(change->sides[SIDE_OLD]->level.value, 1);

	return change->verdict == VERDICT_TOO_FEW ? 0 : fabs(change->delta) / (double)unit;
}

static int compare_changes(const void *left, const void *right)
{
	const struct change *a = left, *b = right;
	int order = COMPARE(MAX(a->verdict, VERDICT_LOWER), MAX(b->verdict, VERDICT_LOWER));

	order = order ?: COMPARE(change_is_time(b), change_is_time(a));
	order = order ?: COMPARE(weight_of(b), weight_of(a));
	return order ?: COMPARE(a->order, b->order);
}

static const char *info_value(const struct capture_facts *facts, const char *key)
{
	array_for_each(info, facts->infos) {
		if (strcmp(info->key, key) == 0)
			return info->value;
	}
	return NULL;
}

static void compare_fact(struct diff *diff, const char *key, const char *old, const char *new)
{
	if (strcmp(old ?: "", new ?: "") != 0)
		arrput(diff->machine, ((struct machine_change){ key, { old, new } }));
}

static void compare_machines(struct diff *diff, const struct capture_facts *old,
			     const struct capture_facts *new)
{
	compare_fact(diff, "host", old->host, new->host);
	compare_fact(diff, "kernel", old->kernel, new->kernel);
	array_for_each(info, old->infos)
		compare_fact(diff, info->key, info->value, info_value(new, info->key));
	array_for_each(info, new->infos) {
		if (!info_value(old, info->key))
			compare_fact(diff, info->key, NULL, info->value);
	}
}

void diff_build(struct diff *diff, const struct summary *old, const struct summary *new,
		const struct diff_options *options)
{
	*diff = (struct diff){ *options, { old, new } };
	diff->from_samples = !old->facts->kept.has_statistics && !new->facts->kept.has_statistics;
	for (int side = 0; side < NR_SIDES; side++) {
		diff->subjects[side] = subjects_of(diff->summaries[side], diff->from_samples);
		if (options->joins_repeats)
			subjects_join_repeats(&diff->subjects[side], diff->from_samples);
	}
	compare_parts(diff, diff->subjects[SIDE_OLD], diff->subjects[SIDE_NEW],
		      (struct background){ .floor_ns = PROBE_NOISE_NS });
	array_sort(diff->changes, compare_changes);
	compare_machines(diff, old->facts, new->facts);
}

void diff_release(struct diff *diff)
{
	for (int side = 0; side < NR_SIDES; side++) {
		subjects_free(diff->subjects[side]);
		arrfree(diff->unmatched[side]);
	}
	arrfree(diff->changes);
	arrfree(diff->machine);
}

const char *verdict_name(const struct change *change)
{
	static const char *const names[] = { "higher", "lower", "unclear", "same", "too_few" };

	if (change->verdict <= VERDICT_LOWER && change_is_time(change))
		return change->verdict == VERDICT_HIGHER ? "slower" : "faster";
	return names[change->verdict];
}
