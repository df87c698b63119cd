// SPDX-License-Identifier: BSD-2-Clause
#include "probe/layout.h"

#include "capture/format.h"
#include "probe/expression.h"
#include "util/containers.h"

#define PER_TENSOR (1 << REG_INDEX | 1 << REG_TENSOR)

static const char *const fact_keys[FACT_MISMATCH] = {
	"name",	  "type",      "backend", "phase", "step",   "element",	   "file",
	"tokens", "continues", "caller",  "input", "output", "dimensions",
};

struct builder {
	struct compiler compiler;
	struct rule *rule;
	struct name_table *const *tables;
	int number;			/* of the line at fault */
	const struct line **per_tensor; /* the layout's lines that wait for its loops */
};

static int fact_of(const char *key)
{
	for (size_t fact = 0; fact < ARRAY_SIZE(fact_keys); fact++) {
		if (strcmp(key, fact_keys[fact]) == 0)
			return (int)fact;
	}
	return -1;
}

static bool is_tensor_key(const char *key)
{
	return fact_of(key) == FACT_ELEMENT || fact_of(key) >= FACT_INPUT ||
	       strcmp(key, "inputs") == 0 || strcmp(key, "outputs") == 0 ||
	       strcmp(key, "rank") == 0;
}

bool layout_has_key(const char *key)
{
	return fact_of(key) >= 0 || is_tensor_key(key) || starts_with(key, "let ") ||
	       strcmp(key, "expect") == 0 || strcmp(key, "when") == 0;
}

bool layout_is_named_by(const char *key)
{
	return strcmp(key, "layout") == 0 || strcmp(key, "on_request") == 0;
}

bool layout_has_name(const struct ini_section *layout, const char *name)
{
	size_t size = strlen(name);

	return strcspn(layout->words, " \t") == size && strncasecmp(layout->words, name, size) == 0;
}

void layout_grant_requests(struct rule *rule)
{
	array_for_each(op, rule->program) {
		if (op->fact != FACT_ON_REQUEST)
			continue;
		op->constant = true;
		/* Shapes can change from call to call. */
		rule->is_hooked = false;
	}
}

static struct compiler *start_line(struct builder *builder, const struct line *line)
{
	struct compiler *compiler = &builder->compiler;

	if (!compiler->error) {
		builder->number = line->number;
		compiler->at = line->value;
	}
	return compiler;
}

static struct value value_of(struct builder *builder, const struct line *line)
{
	return compile_value(start_line(builder, line), line->value);
}

static void put_entry(struct builder *builder, enum fact fact, const struct name_table *table,
		      struct value index)
{
	compiler_emit(
		&builder->compiler,
		(struct op){ OP_PUT_NUMBER, .fact = fact, .where = arrlen(builder->rule->tables) },
		index);
	arrput(builder->rule->tables, table);
}

static void put_literal(struct builder *builder, enum fact fact)
{
	struct compiler *compiler = &builder->compiler;
	struct name_table *table = xcalloc(1, sizeof(*table));
	size_t size = strcspn(compiler->at, "\"");

	arrput(table->entries, xstrndup(compiler->at, size));
	arrput(builder->rule->literals, table);
	compiler->at += size;
	compiler_require(compiler, "\"");
	put_entry(builder, fact, table, ZERO);
}

static struct value enclosed_value(struct compiler *compiler, const char *open, const char *close)
{
	struct value value;

	compiler_require(compiler, open);
	value = compiler_value(compiler);
	compiler_require(compiler, close);
	return value;
}

static struct value load_at(struct compiler *compiler, struct value base, s64 offset)
{
	return compiler_load(
		compiler,
		compiler_compute(compiler, OP_ADD, base, (struct value){ REG_ZERO, offset }),
		WORD_TYPE);
}

static void put_text(struct builder *builder, enum fact fact)
{
	struct compiler *compiler = &builder->compiler;
	struct op op = { OP_PUT_TEXT, .fact = fact };
	struct value address;

	array_for_each(table, builder->tables) {
		const char *at = compiler->at;

		if (compiler_accept(compiler, (*table)->name) &&
		    compiler->at[strspn(compiler->at, " \t")] == '[') {
			put_entry(builder, fact, *table, enclosed_value(compiler, "[", "]"));
			return;
		}
		compiler->at = at;
	}
	if (compiler_accept(compiler, "\"")) {
		put_literal(builder, fact);
		return;
	}
	if (compiler_accept(compiler, "string")) {
		address = enclosed_value(compiler, "(", ")");
		op.code = OP_PUT_STRING;
		op.a = load_at(compiler, address, sizeof(u64)).reg;
		address = load_at(compiler, address, 0);
	} else if (compiler_accept(compiler, "rtti")) {
		/* The word before a vtable is its type_info, whose second word is its name. */
		address = load_at(compiler, enclosed_value(compiler, "(", ")"), 0);
		address = load_at(compiler, load_at(compiler, address, -(s64)sizeof(u64)),
				  sizeof(u64));
		op.where = TEXT_IS_CLASS;
	} else {
		address = compiler_value(compiler);
	}
	compiler_emit(compiler, op, address);
}

static void compile_fact(struct builder *builder, const struct line *line)
{
	struct compiler *compiler = start_line(builder, line);
	u32 next_register = compiler->next_register;
	int fact = fact_of(line->key);

	if (fact < 0)
		compiler_emit(compiler, (struct op){ OP_EXPECT }, compiler_value(compiler));
	else if (fact < NR_TEXT_FACTS)
		put_text(builder, fact);
	else
		compiler_emit(compiler, (struct op){ OP_PUT_NUMBER, .fact = fact },
			      compiler_value(compiler));
	compiler_require(compiler, "");
	compiler->next_register = next_register;
}

/* Its value moves to the first register that was free, so that the others are free again. */
static struct value compile_let(struct builder *builder, const struct line *line)
{
	struct compiler *compiler = &builder->compiler;
	u32 first = compiler->next_register;
	struct value value = value_of(builder, line);

	if (value.reg > first)
		compiler_emit(compiler, (struct op){ OP_ADD, first, REG_ZERO },
			      (struct value){ value.reg });
	compiler->next_register = first + (value.reg >= first);
	return (struct value){ MIN(value.reg, first), value.constant };
}

/* One that turns out to be about a tensor is taken back, and waits for the loops. */
static void compile_line(struct builder *builder, const struct line *line)
{
	struct compiler *compiler = start_line(builder, line);
	struct variable variable = { starts_with(line->key, "let ") ? line->key + strlen("let ") :
								      NULL };
	u32 next_register = compiler->next_register;
	size_t count = arrlenu(compiler->ops);

	if (variable.name &&
	    (variable.name[identifier_size(variable.name)] || is_reserved_name(variable.name)))
		compiler_fail(
			compiler,
			"'%s' cannot be a name: take letters, digits and _, and no word of the language",
			variable.name);
	compiler->registers_read &= ~PER_TENSOR;
	if (variable.name)
		variable.value = compile_let(builder, line);
	else
		compile_fact(builder, line);
	if (compiler->registers_read & PER_TENSOR) {
		arrsetlen(compiler->ops, count);
		compiler->next_register = next_register;
		variable.text = line->value;
		if (!variable.name && strcmp(line->key, "expect") != 0)
			compiler_fail(compiler, "%s cannot use i or tensor", line->key);
		if (!variable.name)
			arrput(builder->per_tensor, line);
	}
	if (variable.name)
		arrput(compiler->variables, variable);
}

static const struct line *tensor_line(const struct builder *builder, const char *key)
{
	array_for_each(line, builder->per_tensor) {
		if (strcmp((*line)->key, key) == 0)
			return *line;
	}
	return NULL;
}

static void compile_dimensions(struct builder *builder, const struct line *line)
{
	const struct line *rank = tensor_line(builder, "rank");
	struct op op = { OP_PUT_ARRAY, .fact = FACT_DIMENSIONS };
	struct compiler *compiler = start_line(builder, line);

	if (!rank) {
		compiler_fail(compiler, "dimensions needs rank in the same section");
		return;
	}
	op.a = compiler_register(compiler, value_of(builder, rank));
	op.type = compiler_accept_type(start_line(builder, line)) ?: WORD_TYPE;
	compiler_emit(compiler, op, enclosed_value(compiler, "[", "]"));
	compiler_require(compiler, "");
}

static void compile_tensor(struct builder *builder, enum fact side)
{
	compiler_emit(&builder->compiler, (struct op){ OP_PUT_NUMBER, .fact = side }, ZERO);
	array_for_each(line, builder->per_tensor) {
		int fact = fact_of((*line)->key);

		if (fact == FACT_DIMENSIONS)
			compile_dimensions(builder, *line);
		else if (fact == FACT_ELEMENT || !is_tensor_key((*line)->key))
			compile_fact(builder, *line);
	}
}

static void compile_loop(struct builder *builder, enum fact side, const char *count_key)
{
	const struct line *count = tensor_line(builder, count_key),
			  *each = tensor_line(builder, fact_keys[side]);
	const struct value index = { REG_INDEX }, limit = { REG_ZERO, CAPTURE_MAX_TENSORS / 2 };
	struct compiler *compiler = &builder->compiler;
	u32 next_register = compiler->next_register;
	size_t top, to_end, to_next;
	struct value end;

	if (!count != !each)
		compiler_fail(start_line(builder, count ?: each), "%s and %s go together",
			      count_key, fact_keys[side]);
	if (!count || !each)
		return;
	compiler->registers_read &= ~PER_TENSOR;
	end = value_of(builder, count);
	if (compiler->registers_read & PER_TENSOR)
		compiler_fail(compiler, "%s cannot use i or tensor", count_key);
	compiler_emit(compiler, (struct op){ OP_ADD, REG_INDEX, REG_ZERO }, ZERO);
	top = arrlenu(compiler->ops);
	to_end = compiler_emit(compiler, (struct op){ OP_JUMP_UNLESS },
			       compiler_compute(compiler, OP_LESS, index, end));
	compiler_emit(compiler, (struct op){ OP_ADD, REG_TENSOR, REG_ZERO },
		      value_of(builder, each));
	to_next = compiler_emit(compiler, (struct op){ OP_JUMP_UNLESS },
				(struct value){ REG_TENSOR });
	compile_tensor(builder, side);
	compiler_land(compiler, to_next);
	compiler_emit(compiler, (struct op){ OP_ADD, REG_INDEX, REG_ZERO },
		      (struct value){ REG_INDEX, 1 });
	compiler_emit(compiler, (struct op){ OP_JUMP_UNLESS, .where = top },
		      compiler_compute(compiler, OP_EQUAL, index, limit));
	compiler_land(compiler, to_end);
	compiler->next_register = next_register;
}

static void compile_lines(struct builder *builder, const struct line *line, const struct line *end)
{
	for (; line < end; line++) {
		const struct line *earlier = tensor_line(builder, line->key);

		if (earlier && is_tensor_key(line->key) && fact_of(line->key) != FACT_ELEMENT)
			compiler_fail(start_line(builder, line), "%s was already given on line %d",
				      line->key, earlier->number);
		if (is_tensor_key(line->key))
			arrput(builder->per_tensor, line);
		else if (layout_has_key(line->key))
			compile_line(builder, line);
	}
}

static void compile_loops(struct builder *builder)
{
	if (arrlen(builder->per_tensor) && !tensor_line(builder, "inputs") &&
	    !tensor_line(builder, "outputs"))
		compiler_fail(start_line(builder, *builder->per_tensor),
			      "this needs inputs or outputs in the same section");
	if (tensor_line(builder, "rank") && !tensor_line(builder, "dimensions"))
		compiler_fail(start_line(builder, tensor_line(builder, "rank")),
			      "rank needs dimensions in the same section");
	compile_loop(builder, FACT_INPUT, "inputs");
	compile_loop(builder, FACT_OUTPUT, "outputs");
	array_clear(builder->per_tensor);
}

struct layout {
	const struct line *lines;
	const struct line *end;
};

static void compile_rivals(struct builder *builder, const struct layout *rivals, size_t count)
{
	struct compiler *compiler = &builder->compiler;
	size_t variables = arrlenu(compiler->variables), *jumps = NULL;
	u32 next_register = compiler->next_register;

	for (size_t i = 0; i < count; i++) {
		size_t try = compiler_emit(compiler, (struct op){ OP_TRY }, ZERO);

		compile_lines(builder, rivals[i].lines, rivals[i].end);
		compile_loops(builder);
		arrput(jumps, compiler_emit(compiler, (struct op){ OP_JUMP_UNLESS }, ZERO));
		compiler_land(compiler, try);
		if (count > 1) {
			arrsetlen(compiler->variables, variables);
			compiler->next_register = next_register;
		}
	}
	/* Putting can fail too, for lack of room. */
	arrput(jumps, compiler_emit(compiler, (struct op){ OP_TRY }, ZERO));
	compiler_emit(compiler, (struct op){ OP_PUT_NUMBER, .fact = FACT_MISMATCH }, ZERO);
	compiler_land(compiler, arrpop(jumps));
	if (arrlenu(compiler->variables) > variables)
		compiler_emit(compiler, (struct op){ OP_END }, ZERO);
	array_for_each(jump, jumps)
		compiler_land(compiler, *jump);
	arrfree(jumps);
}

static void compile_named(struct builder *builder, const struct sections *sections,
			  const struct line *reference)
{
	struct layout *rivals = NULL;

	array_for_each(section, sections->all) {
		if (strcmp(section->kind, "layout") == 0 &&
		    layout_has_name(section, reference->value) && section->lines)
			arrput(rivals,
			       ((struct layout){ section->lines,
						 section->lines + arrlen(section->lines) }));
	}
	if (!rivals)
		compiler_fail(start_line(builder, reference),
			      "there is no [layout %s] with facts in it", reference->value);
	compile_rivals(builder, rivals, arrlenu(rivals));
	arrfree(rivals);
}

/* The lines up to the last "when" decide if there is a hit at all. */
static void compile_own(struct builder *builder, const struct ini_section *own)
{
	struct layout rest = { own->lines, own->lines + arrlen(own->lines) };
	struct compiler *compiler = &builder->compiler;
	bool has_facts = false;

	array_for_each(line, own->lines) {
		has_facts |= layout_has_key(line->key);
		if (strcmp(line->key, "when") == 0) {
			rest.lines = line + 1;
			has_facts = false;
		}
	}
	if (rest.lines != own->lines) {
		size_t try = compiler_emit(compiler, (struct op){ OP_TRY }, ZERO), jump;

		compile_lines(builder, own->lines, rest.lines);
		jump = compiler_emit(compiler, (struct op){ OP_JUMP_UNLESS }, ZERO);
		compiler_land(compiler, try);
		compiler_emit(compiler, (struct op){ OP_DROP }, ZERO);
		compiler_land(compiler, jump);
	}
	if (has_facts || arrlen(builder->per_tensor))
		compile_rivals(builder, &rest, 1);
}

int layout_compile(struct rule *rule, const struct sections *sections,
		   const struct ini_section *own, struct name_table *const *tables)
{
	struct builder builder = {
		{ .signature = rule->signature, .next_register = FIRST_FREE_REGISTER }, rule, tables
	};
	struct compiler *compiler = &builder.compiler;

	compile_own(&builder, own);
	array_for_each(line, own->lines) {
		size_t jump = arrlenu(compiler->ops);
		bool on_request = strcmp(line->key, "on_request") == 0;

		if (on_request)
			compiler_emit(compiler,
				      (struct op){ OP_JUMP_UNLESS, .fact = FACT_ON_REQUEST }, ZERO);
		if (layout_is_named_by(line->key) && !compiler->error)
			compile_named(&builder, sections, line);
		if (on_request)
			compiler_land(compiler, jump);
	}
	if (compiler->ops)
		compiler_emit(compiler, (struct op){ OP_END }, ZERO);
	if (compiler->registers_read >> REG_RESULT & 1)
		compiler_fail(start_line(&builder, own->lines),
			      "facts are read at the entry, so this function's cannot use result");
	for (int reg = 0; reg <= REG_STACK; reg++) {
		if (compiler->registers_read >> reg & 1)
			rule->more[reg] = path_of_register(reg);
	}
	rule->program = compiler->ops;
	arrfree(compiler->variables);
	arrfree(builder.per_tensor);
	return sections_fail(sections, builder.number, compiler->error);
}
