// SPDX-License-Identifier: BSD-2-Clause
#include "analysis/subjects.h"

#include <ctype.h>

#include "analysis/matching.h"
#include "util/containers.h"
#include "util/text.h"

#define MIN_ADDRESS_DIGITS 7

const char *const subject_kind_names[NR_SUBJECT_KINDS] = {
	"model",    "layer", "runtime", "device", "kernel",
	"transfer", "job",   "driver",	"span",	  "counter",
};

/* The length of an address or a process's id at @text, as in "kernel 0x55d0c8a4 of pid 7". */
static size_t volatile_length(const char *text)
{
	size_t digits = starts_with(text, "0x") ? strspn(text + 2, "0123456789abcdef") : 0;

	if (digits >= MIN_ADDRESS_DIGITS)
		return strlen("0x") + digits;
	if (starts_with(text, " pid ") && isdigit(text[strlen(" pid ")]))
		return strlen(" pid ") + strspn(text + strlen(" pid "), "0123456789");
	return 0;
}

/* Without the parts that differ from run to run. */
static u64 hash_name(const char *text, u64 seed)
{
	char *stable = xstrdup(text ?: ""), *end = stable;

	while (text && *text) {
		size_t skip = volatile_length(text);

		if (!skip)
			*end++ = *text;
		text += MAX(skip, 1);
	}
	*end = '\0';
	seed = hash_text(stable, seed);
	free(stable);
	return seed;
}

static u64 hash_shapes(const struct label *shapes)
{
	u64 hash = 0;

	array_for_each(tensor, shapes ? shapes->tensors : NULL)
		hash = XXH3_64bits_withSeed(tensor->dimensions, sizeof(tensor->dimensions), hash);
	return hash;
}

/* The pointer lasts until @whole gets another part. */
static struct subject *add_part(struct subject *whole, enum subject_kind kind, const char *name,
				const struct stats *stats)
{
	struct subject part = { kind, name, whole->model, whole->layer, hash_name(name, kind) };

	arrput(part.runs, stats);
	arrput(whole->parts, part);
	return &arrlast(whole->parts);
}

static void add_counters(struct subject *whole, const struct summary *summary,
			 const struct stats *counters)
{
	for (size_t i = 0; i < MIN(arrlenu(counters), arrlenu(summary->facts->counters)); i++)
		add_part(whole, SUBJECT_COUNTER, summary->facts->counters[i].name, &counters[i]);
}

static void add_rows(struct subject *whole, const struct summary *summary,
		     const struct model_row *model)
{
	static const enum subject_kind kinds[NR_DEVICE_TABLES] = {
		[TABLE_KERNELS] = SUBJECT_KERNEL,
		[TABLE_TRANSFERS] = SUBJECT_TRANSFER,
		[TABLE_JOBS] = SUBJECT_JOB,
	};

	array_for_each(row, model->layers) {
		struct subject *layer =
			add_part(whole, SUBJECT_LAYER, row->label->name, &row->stats);

		layer->layer = row;
		layer->key = hash_name(row->label->type, layer->key);
		layer->detail = hash_shapes(row->shapes);
		if (row->has_commands)
			add_part(layer, SUBJECT_DEVICE, NULL, &row->device);
		add_counters(layer, summary, row->counters);
	}
	/* The host's calls are left out: they wait for the commands, and would repeat them. */
	for (int table = 0; table < NR_DEVICE_TABLES; table++) {
		array_for_each(row, table == TABLE_CALLS ? NULL : model->device_rows[table])
			add_part(whole, kinds[table], device_row_name(row, table), &row->stats)
				->detail =
				XXH3_64bits(row->first.sizes, row->first.size_count * sizeof(u64));
	}
}

static void add_model(struct subject *root, const struct summary *summary,
		      const struct model_row *row)
{
	struct subject *model = add_part(root, SUBJECT_MODEL, row->label->name, &row->stats);

	model->model = row;
	model->key = hash_name(row->label->phase, hash_name(row->label->runtime, model->key));
	add_rows(model, summary, row);
	if (row->layers)
		add_part(model, SUBJECT_RUNTIME, NULL, &row->outside_layers);
	add_counters(model, summary, row->counters);
	array_for_each(driver, summary->drivers) {
		if (driver->model == row->label)
			add_part(model, SUBJECT_DRIVER, driver->label->name, &driver->overhead);
	}
	/* A sum, since the layers of worker threads start in any order. */
	model->detail = hash_name(row->process, 0);
	array_for_each(part, model->parts)
		model->detail += part->kind == SUBJECT_LAYER ? part->key + part->detail : 0;
}

/* NOLINTBEGIN(misc-no-recursion): the tree is three deep. */
static void find_levels(struct subject *subjects, bool from_samples)
{
	array_for_each(subject, subjects) {
		subject->level = level_of(subject->runs, from_samples);
		find_levels(subject->parts, from_samples);
	}
}

static void subject_release(struct subject *subject)
{
	arrfree(subject->runs);
	array_for_each(part, subject->parts)
		subject_release(part);
	arrfree(subject->parts);
}

/* Takes what @repeat has. The caller still releases it. */
static void join(struct subject *first, struct subject *repeat)
{
	ptrdiff_t *partners = match_subjects(repeat->parts, first->parts);

	arrput(first->runs, repeat->runs[0]);
	array_for_each(part, repeat->parts) {
		ptrdiff_t partner = partners[part - repeat->parts];

		if (partner >= 0 && first->parts) {
			join(&first->parts[partner], part);
			continue;
		}
		arrput(first->parts, *part);
		*part = (struct subject){};
	}
	free(partners);
}
/* NOLINTEND(misc-no-recursion) */

struct subject *subjects_of(const struct summary *summary, bool from_samples)
{
	struct subject root = {};

	array_for_each(model, summary->models)
		add_model(&root, summary, model);
	add_rows(&root, summary, &summary->loose);
	array_for_each(span, summary->spans)
		add_part(&root, SUBJECT_SPAN, span->label->name, &span->stats);
	find_levels(root.parts, from_samples);
	return root.parts;
}

void subjects_join_repeats(struct subject **subjects, bool from_samples)
{
	struct subject *joined = NULL;
	struct {
		u64 key;
		size_t value;
	} *firsts = NULL;

	array_for_each(subject, *subjects) {
		u64 key = subject->key + subject->detail;

		if (joined && subject->kind == SUBJECT_MODEL && hmgeti(firsts, key) >= 0) {
			join(&joined[hmget(firsts, key)], subject);
			subject_release(subject);
			continue;
		}
		hmput(firsts, key, arrlenu(joined));
		arrput(joined, *subject);
	}
	find_levels(joined, from_samples);
	hmfree(firsts);
	arrfree(*subjects);
	*subjects = joined;
}

void subjects_free(struct subject *subjects)
{
	subject_release(&(struct subject){ .parts = subjects });
}
