// SPDX-License-Identifier: BSD-2-Clause
#include "record/names.h"

#include <fnmatch.h>

#include "probe/plan.h"
#include "util/containers.h"

/* Shapes and addresses that keep changing must not fill the memory. */
#define MAX_RECENT_LAYERS (1 << 18)
/* Nor must models that are loaded again and again. A layer that is forgotten gets a second row. */
#define MAX_KNOWN_LABELS (1 << 19)

struct kept_facts {
	u64 key; /* from hash_facts() */
	const struct rule *rule;
	struct call_facts facts;
};

struct names {
	struct writer *writer;
	struct kept_facts *kept;
	struct {
		u64 key; /* from call_facts_key() */
		u32 value;
	} * recent_facts;
	u64 distrusted_until;
	u64 lineage_count;
	u32 serial_count;
	struct {
		u64 key;
		struct layer_names value;
	} * recent_layers;
	struct {
		u64 key; /* a hash of what it says */
		u32 value;
	} * labels;
	struct {
		const struct function *key;
		u32 value;
	} * functions, *explained;
	struct {
		char *key;
		bool value;
	} * files;
};

struct names *names_new(struct writer *writer)
{
	struct names *names = xcalloc(1, sizeof(*names));

	names->writer = writer;
	sh_new_arena(names->files);
	return names;
}

void names_free(struct names *names)
{
	if (!names)
		return;
	map_for_each(kept, names->kept)
		call_facts_release(&kept->facts);
	hmfree(names->kept);
	hmfree(names->recent_facts);
	hmfree(names->recent_layers);
	hmfree(names->labels);
	hmfree(names->functions);
	hmfree(names->explained);
	shfree(names->files);
	free(names);
}

u64 names_lineage(struct names *names, struct name_space *space)
{
	if (!space->lineage)
		space->lineage = ++names->lineage_count;
	return space->lineage;
}

void names_fork(struct names *names, struct name_space *child, struct name_space *parent)
{
	child->lineage = names_lineage(names, parent);
	child->model_count = parent->model_count;
	areas_copy(&child->areas, &parent->areas);
	map_for_each(layer, parent->layers)
		hmputs(child->layers, *layer);
	map_for_each(birth, parent->births)
		hmputs(child->births, *birth);
	map_for_each(name, parent->namesakes)
		hmput(child->namesakes, name->key, name->value);
	map_for_each(model, parent->models)
		hmput(child->models, model->key, model->value);
}

void name_space_release(struct name_space *space)
{
	areas_release(&space->areas);
	hmfree(space->layers);
	hmfree(space->births);
	hmfree(space->recalled);
	hmfree(space->namesakes);
	hmfree(space->models);
}

void names_read_facts(struct names *names, const struct name_space *space,
		      const struct function *function, const struct hit *hit,
		      struct call_facts *facts)
{
	char *note;

	call_facts_read(facts, function, hit, &space->areas);
	if (!facts->mismatch)
		return;
	note = xasprintf(
		"The description of %s does not know the layout of this version. What could not be checked is left out, and layers without a name have their positions.",
		function->rule->runtime);
	writer_add_note(names->writer, note);
	free(note);
}

static u64 hash_number(u64 number, u64 seed)
{
	return XXH3_64bits_withSeed(&number, sizeof(number), seed);
}

static u64 hash_tensors(const struct tensor *tensors, u64 key)
{
	array_for_each(tensor, tensors)
		key = XXH3_64bits_withSeed(
			tensor->dimensions, sizeof(tensor->dimensions),
			hash_text(tensor->element,
				  hash_number((u64)tensor->rank << 1 | tensor->is_output, key)));
	return key;
}

/* Of what names a layer or a model, which is the same each time that one is loaded. */
static u64 hash_facts(const struct kept_facts *kept)
{
	u64 key = hash_text(kept->facts.file, (uintptr_t)kept->rule);

	for (size_t i = 0; i < ARRAY_SIZE(kept->facts.texts); i++)
		key = hash_text(kept->facts.texts[i], key);
	return hash_tensors(kept->facts.tensors, key);
}

u32 names_keep_facts(struct names *names, const struct name_space *space,
		     const struct function *function, const struct hit *hit)
{
	u64 key = call_facts_key(function, hit, &space->areas);
	struct kept_facts kept = { .rule = function->rule };
	u32 number = hmget(names->recent_facts, key);

	if (number)
		return number;
	names_read_facts(names, space, function, hit, &kept.facts);
	kept.key = hash_facts(&kept);
	if (hmgeti(names->kept, kept.key) < 0)
		hmputs(names->kept, kept);
	else
		call_facts_release(&kept.facts);
	number = hmgeti(names->kept, kept.key) + 1;
	if (hmlen(names->recent_facts) == MAX_RECENT_LAYERS)
		hmfree(names->recent_facts);
	hmput(names->recent_facts, key, number);
	return number;
}

void names_add_object(struct names *names, struct name_space *space, const struct rule *rule,
		      const struct hit *hit, u64 time, u32 facts)
{
	struct made made = { hit->values[VALUE_OBJECT], facts, 0, hit->values[VALUE_CHECK], time };

	/* A naming function that is handed its object only sets it up, perhaps again and again. */
	if (rule->role == ROLE_CONSTRUCTOR || rule_needs_exits(rule))
		made.serial = ++names->serial_count;
	if (made.key && rule->role == ROLE_CONSTRUCTOR)
		hmputs(space->births, made);
	else if (made.key)
		hmputs(space->layers, made);
}

const struct call_facts *names_facts(const struct names *names, const struct made *made,
				     const struct rule *rule)
{
	const struct kept_facts *kept = made->facts ? &names->kept[made->facts - 1] : NULL;

	return kept && names_trust(names, made->time) &&
			       strcmp(kept->rule->runtime, rule->runtime) == 0 ?
		       &kept->facts :
		       NULL;
}

void names_distrust_until(struct names *names, u64 time)
{
	names->distrusted_until = MAX(names->distrusted_until, time);
}

bool names_trust(const struct names *names, u64 named_ns)
{
	return named_ns > names->distrusted_until;
}

/* Labels that say the same are one, if they have the same @seed. */
static u32 find_label(struct names *names, const struct label *label, u64 seed)
{
	u64 key =
		hash_text(label->runtime, hash_text(label->type, hash_text(label->backend, seed)));
	u32 id;

	key = hash_tensors(label->tensors, key);
	id = hmget(names->labels, key);
	if (!id) {
		id = writer_add_label(names->writer, label);
		if (hmlen(names->labels) == MAX_KNOWN_LABELS)
			hmfree(names->labels);
		hmput(names->labels, key, id);
	}
	return id;
}

u32 names_share(struct names *names, enum role role, const struct label *label, const char *detail)
{
	return find_label(names, label, hash_text(detail, role));
}

u32 names_of_function(struct names *names, const struct function *function)
{
	const struct rule *rule = function->rule;
	struct label label = { .runtime = rule->runtime };
	u32 id = hmget(names->functions, function);
	char *signature, *detail;

	if (id)
		return id;
	/* A compiler's copies of a function are one, and its overloads are not. */
	label.name = symbol_readable(function->symbol, false);
	label.traits = rule->role == ROLE_SPAN ? LABEL_USER_SPAN : 0;
	if (rule->role == ROLE_INFERENCE)
		label.type = basename(function->set->binary->path);
	signature = symbol_readable(function->symbol, true);
	detail = xasprintf("%p %s", function->set, signature);
	id = names_share(names, rule->role, &label, detail);
	free(detail);
	free(signature);
	free(label.name);
	hmput(names->functions, function, id);
	return id;
}

u32 names_of_inner_call(struct names *names, const char *outer, const char *inner)
{
	struct label label = { .runtime = (char *)outer, .traits = LABEL_INNER_CALL };
	u32 id;

	label.name = xasprintf("%s around %s", outer, inner);
	id = names_share(names, ROLE_DRIVER, &label, label.name);
	free(label.name);
	return id;
}

void names_explain_escape(struct names *names, const struct function *function)
{
	char *name, *note;

	if (hmget(names->explained, function))
		return;
	hmput(names->explained, function, true);
	name = symbol_readable(function->symbol, false);
	note = xasprintf(
		"%s left by a tail call whose end cannot be seen, so those calls have no duration. Name the function that it jumps to, or build with -fno-optimize-sibling-calls.",
		name);
	writer_add_note(names->writer, note);
	free(note);
	free(name);
}

static bool is_cpu(const struct rule *rule, const char *backend)
{
	array_for_each(glob, backend ? rule->cpu_backends : NULL) {
		if (fnmatch(*glob, backend, 0) == 0)
			return true;
	}
	return false;
}

/* What a layer's naming knew of it comes before what its own call says. */
static struct layer_names name_layer(struct names *names, const struct function *function,
				     const struct made *made, const struct call_facts *given,
				     const struct call_facts *own)
{
	const char *name = given->texts[FACT_NAME] ?: own->texts[FACT_NAME],
		   *step = own->texts[FACT_STEP];
	struct label shapes = { .tensors = given->tensors ?: own->tensors };
	struct label label = {
		.runtime = function->rule->runtime,
		.name = (char *)name,
		.type = given->texts[FACT_TYPE]	      ?:
				own->texts[FACT_TYPE] ?:
							function->type,
		.backend = given->texts[FACT_BACKEND] ?: own->texts[FACT_BACKEND],
	};
	struct layer_names layer = { .caller = own->caller };
	char **stepped = name ? &label.name : &label.type, *with_step = NULL;
	u64 identity = made->serial ?: name ? made->key : 0;

	/* The step goes with the name, or else with the type. */
	if (step)
		*stepped = with_step = concat(*stepped ?: "", *stepped ? ":" : "", step, NULL);
	label.flags = identity ? 0 : LABEL_BY_POSITION;
	label.traits = is_cpu(function->rule, label.backend) ? LABEL_ON_CPU : 0;
	layer.label = find_label(names, &label, hash_text(label.name, identity));
	layer.shapes = shapes.tensors ? find_label(names, &shapes, 0) : 0;
	if (own->file) {
		shput(names->files, own->file, true);
		layer.file = shgets(names->files, own->file).key;
	}
	layer.mark = layer.file	  ? hash_text(layer.file, 0) :
		     made->serial ?:
		     name	  ? hash_text(name, 0) :
				    0;
	free(with_step);
	return layer;
}

static struct layer_names read_layer(struct names *names, struct name_space *space,
				     const struct function *function, const struct hit *hit)
{
	static const struct call_facts none;
	const struct rule *rule = function->rule;
	struct made made = hmgets(space->layers, hit->values[VALUE_OBJECT]);
	const struct call_facts *given = names_facts(names, &made, rule);
	struct layer_names layer;
	struct call_facts own;
	u64 key;

	if (rule->from_user)
		return (struct layer_names){ names_of_function(names, function) };
	if (!given || (rule->checks_object && made.check != hit->values[VALUE_CHECK])) {
		made = (struct made){ hit->values[VALUE_OBJECT] };
		given = &none;
	}
	key = XXH3_64bits_withSeed(&made, offsetof(struct made, check),
				   call_facts_key(function, hit, &space->areas));
	layer = hmget(names->recent_layers, key);
	if (layer.label)
		return layer;
	names_read_facts(names, space, function, hit, &own);
	layer = name_layer(names, function, &made, given, &own);
	call_facts_release(&own);
	if (hmlen(names->recent_layers) == MAX_RECENT_LAYERS)
		hmfree(names->recent_layers);
	hmput(names->recent_layers, key, layer);
	return layer;
}

/* Layers mostly come in the order in which they first did. */
static const struct recalled *recall(struct name_space *space, const struct recalled *wanted)
{
	ptrdiff_t at = space->last_recalled + 1;

	if (at >= hmlen(space->recalled) || space->recalled[at].key.object != wanted->key.object ||
	    space->recalled[at].key.function != wanted->key.function)
		at = hmgeti(space->recalled, wanted->key);
	space->last_recalled = at;
	return at < 0 ? NULL : &space->recalled[at];
}

struct layer_names names_of_layer(struct names *names, struct name_space *space,
				  const struct function *function, const struct hit *hit)
{
	struct recalled new = { { function->address, hit->values[function->rule->hooked_value] },
				hit->time };
	const struct recalled *old;

	if (!function->can_be_bypassed || !function->rule->program)
		return read_layer(names, space, function, hit);
	if (hit->site == BYPASSED_SITE) {
		old = recall(space, &new);
		return old && names_trust(names, old->time) ?
			       old->layer :
			       read_layer(names, space, function, hit);
	}
	new.layer = read_layer(names, space, function, hit);
	hmputs(space->recalled, new);
	return new.layer;
}
