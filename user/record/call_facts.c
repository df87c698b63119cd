// SPDX-License-Identifier: BSD-2-Clause
#include "record/call_facts.h"

#include "probe/plan.h"
#include "util/containers.h"

struct decoder {
	struct call_facts *facts;
	const struct function *function;
	const struct areas *areas;
};

/* @bytes are little-endian, as the machine is. */
static s64 number_at(const u8 *bytes, u8 type)
{
	s64 number = 0;

	memcpy(&number, bytes, type % TYPE_SIGNED);
	return cut_to_type(number, type);
}

static char *type_of_class(const struct rule *rule, const char *mangled)
{
	/* A star marks a class that is local to its file. */
	char *symbol = xasprintf("_Z%s", mangled + (*mangled == '*'));
	char *type = rule_type_of(rule, symbol) ?: symbol_readable(symbol, false);

	free(symbol);
	return type;
}

static char *text_of(const struct decoder *decoder, const struct op *op, const struct item *item)
{
	const struct rule *rule = decoder->function->rule;
	const u8 *bytes = (const u8 *)(item + 1);
	char *text, *type;

	if (op->code == OP_PUT_NUMBER)
		return strdup_or_null(binary_name_in_table(decoder->function->set->binary,
							   rule->tables[op->where],
							   number_at(bytes, WORD_TYPE)));
	/* Only a file's pages are absent until they are touched. */
	if (item->is_address && !areas_file(decoder->areas, number_at(bytes, WORD_TYPE)))
		decoder->facts->mismatch = true;
	text = item->is_address ? areas_text(decoder->areas, number_at(bytes, WORD_TYPE)) :
				  xstrndup((const char *)bytes, item->size);
	if (!text || op->where != TEXT_IS_CLASS)
		return text;
	type = type_of_class(rule, text);
	free(text);
	return type;
}

static void set_text(char **field, char *text)
{
	if (*field || !text || !*text)
		free(text);
	else
		*field = text;
}

static void set_dimensions(struct tensor *tensor, const struct op *op, const struct item *item)
{
	size_t width = op->type % TYPE_SIGNED;

	tensor->rank = item->size / width;
	for (u32 i = 0; i < tensor->rank; i++)
		tensor->dimensions[i] = number_at((const u8 *)(item + 1) + i * width, op->type);
}

/* A name that a model lacks can point to a default in the runtime's own file. */
static char *model_file(const struct decoder *decoder, u64 address)
{
	const char *path = areas_file(decoder->areas, address);

	return path && strcmp(path, decoder->function->set->binary->path) != 0 ? xstrdup(path) :
										 NULL;
}

static void set_number(const struct decoder *decoder, enum fact fact, s64 number)
{
	struct call_facts *facts = decoder->facts;

	if (fact == FACT_FILE)
		set_text(&facts->file, model_file(decoder, number));
	else if (fact == FACT_TOKENS)
		facts->tokens = facts->tokens ?: (u64)MAX(number, 0);
	else if (fact == FACT_CALLER)
		facts->caller = facts->caller ?: (u64)number;
	else if (fact == FACT_CONTINUES)
		facts->continues |= number != 0;
	else if (fact == FACT_MISMATCH)
		facts->mismatch = true;
	else
		arrput(facts->tensors,
		       ((struct tensor){ NULL, fact == FACT_OUTPUT, RANK_UNKNOWN }));
}

static void take_item(const struct decoder *decoder, const struct item *item)
{
	const struct op *op = &decoder->function->rule->program[item->op];
	struct call_facts *facts = decoder->facts;

	if (op->fact == FACT_ELEMENT)
		set_text(&arrlast(facts->tensors).element, text_of(decoder, op, item));
	else if (op->fact < FACT_ELEMENT)
		set_text(&facts->texts[op->fact], text_of(decoder, op, item));
	else if (op->fact == FACT_DIMENSIONS)
		set_dimensions(&arrlast(facts->tensors), op, item);
	else
		set_number(decoder, op->fact, number_at((const u8 *)(item + 1), WORD_TYPE));
}

static bool item_fits(const struct op *op, const struct item *item)
{
	size_t width = op->type % TYPE_SIGNED;

	if (op->code == OP_PUT_ARRAY)
		return item->size % width == 0 && item->size / width <= MAX_ELEMENTS;
	if (op->code == OP_PUT_TEXT || op->code == OP_PUT_STRING)
		return !item->is_address || item->size == sizeof(u64);
	return op->code == OP_PUT_NUMBER && item->size == sizeof(u64);
}

bool call_facts_are_sound(const struct function *function, const struct hit *hit)
{
	const u8 *at = (const u8 *)(hit + 1), *end = at + hit->facts_size;
	bool has_tensor = false;

	while (at + sizeof(struct item) <= end) {
		const struct item *item = (const struct item *)at;
		const struct op *op;

		if (item->op >= arrlenu(function->rule->program) ||
		    item->size > end - (at + sizeof(*item)))
			return false;
		op = &function->rule->program[item->op];
		has_tensor |= op->fact == FACT_INPUT || op->fact == FACT_OUTPUT;
		if (!item_fits(op, item) ||
		    (!has_tensor && (op->fact == FACT_ELEMENT || op->fact == FACT_DIMENSIONS)))
			return false;
		at += sizeof(*item) + item->size;
	}
	return at == end;
}

void call_facts_read(struct call_facts *facts, const struct function *function,
		     const struct hit *hit, const struct areas *areas)
{
	const struct decoder decoder = { facts, function, areas };
	const u8 *at = (const u8 *)(hit + 1), *end = at + hit->facts_size;

	*facts = (struct call_facts){};
	for (; at < end; at += sizeof(struct item) + ((const struct item *)at)->size)
		take_item(&decoder, (const struct item *)at);
	while (arrlen(facts->tensors) > CAPTURE_MAX_TENSORS)
		free(arrpop(facts->tensors).element);
}

void call_facts_release(struct call_facts *facts)
{
	for (size_t i = 0; i < ARRAY_SIZE(facts->texts); i++)
		free(facts->texts[i]);
	free(facts->file);
	array_for_each(tensor, facts->tensors)
		free(tensor->element);
	arrfree(facts->tensors);
}

u64 call_facts_key(const struct function *function, const struct hit *hit,
		   const struct areas *areas)
{
	u64 setting[] = { (uintptr_t)function, hit->facts_size ? areas->version : 0 };

	return XXH3_64bits_withSeed(hit + 1, hit->facts_size,
				    XXH3_64bits(setting, sizeof(setting)));
}
