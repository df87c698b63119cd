// SPDX-License-Identifier: BSD-2-Clause
#include "probe/expression.h"

#include <ctype.h>

#include "probe/arch.h"
#include "util/containers.h"

#define MAX_DEPTH 200
#define CONTEXT_STACK "ucontext_sp"

enum {
	OP_EITHER = OP_AT_MOST + 1,
	OP_BOTH
};

/* C's, with the longer of two that start alike first. */
static const struct binary_operator {
	const char *token;
	u8 code;
	int precedence;
} operators[] = {
	{ "||", OP_EITHER, 1 },	  { "&&", OP_BOTH, 2 },	   { "|", OP_OR, 3 },
	{ "&", OP_AND, 4 },	  { "==", OP_EQUAL, 5 },   { "!=", OP_UNEQUAL, 5 },
	{ "<<", OP_LEFT, 7 },	  { ">>", OP_RIGHT, 7 },   { "<=", OP_AT_MOST, 6 },
	{ ">=", OP_AT_LEAST, 6 }, { "<", OP_LESS, 6 },	   { ">", OP_GREATER, 6 },
	{ "+", OP_ADD, 8 },	  { "-", OP_SUBTRACT, 8 }, { "*", OP_MULTIPLY, 9 },
	{ "/", OP_DIVIDE, 9 },
};

static const char *const register_names[FIRST_FREE_REGISTER] = {
	"arg0", "arg1",	 "arg2", "arg3", "arg4",   "arg5",   "arg6",
	"arg7", "stack", "0",	 "i",	 "tensor", "result",
};

void compiler_fail(struct compiler *compiler, const char *format, ...)
{
	if (!compiler->error)
		compiler->error = format_arguments(format);
	compiler->at = "";
}

size_t compiler_emit(struct compiler *compiler, struct op op, struct value b)
{
	if (arrlen(compiler->ops) >= MAX_PROGRAM_OPS)
		compiler_fail(compiler, "this function's facts take more than %d steps to read",
			      MAX_PROGRAM_OPS);
	op.b = b.reg;
	op.constant = b.constant;
	arrput(compiler->ops, op);
	return arrlenu(compiler->ops) - 1;
}

void compiler_land(struct compiler *compiler, size_t jump)
{
	compiler->ops[jump].where = arrlen(compiler->ops);
}

static struct value emit_to_new(struct compiler *compiler, struct op op, struct value b)
{
	if (compiler->next_register == NR_REGISTERS)
		compiler_fail(
			compiler,
			"this needs more than %d values at once: shorten it, or use fewer lets",
			NR_REGISTERS - FIRST_FREE_REGISTER);
	else
		op.to = compiler->next_register++;
	compiler_emit(compiler, op, b);
	return (struct value){ op.to };
}

static struct value copy(struct compiler *compiler, struct value value)
{
	return emit_to_new(compiler, (struct op){ OP_ADD, .a = REG_ZERO }, value);
}

u8 compiler_register(struct compiler *compiler, struct value value)
{
	return value.constant ? copy(compiler, value).reg : value.reg;
}

struct value compiler_load(struct compiler *compiler, struct value address, u8 type)
{
	return emit_to_new(compiler, (struct op){ OP_LOAD, .type = type }, address);
}

struct value compiler_compute(struct compiler *compiler, u8 code, struct value a, struct value b)
{
	bool adds = code == OP_ADD || code == OP_SUBTRACT;
	s64 constant =
		(s64)((u64)a.constant + (code == OP_ADD ? (u64)b.constant : -(u64)b.constant));

	/* Sums carry their constant on, to the load that will add it for nothing. */
	if (adds && b.reg == REG_ZERO)
		return (struct value){ a.reg, constant };
	if (code == OP_ADD && a.reg == REG_ZERO)
		return (struct value){ b.reg, constant };
	if (adds)
		return (struct value){ emit_to_new(compiler, (struct op){ code, .a = a.reg },
						   (struct value){ b.reg })
					       .reg,
				       constant };
	if (code == OP_MULTIPLY && a.reg == REG_ZERO && b.reg == REG_ZERO)
		return (struct value){ REG_ZERO, (s64)((u64)a.constant * b.constant) };
	if (code == OP_MULTIPLY && a.reg == REG_ZERO)
		return compiler_compute(compiler, code, b, a);
	return emit_to_new(compiler, (struct op){ code, .a = compiler_register(compiler, a) }, b);
}

size_t identifier_size(const char *text)
{
	size_t size = 0;

	while (isalnum((u8)text[size]) || text[size] == '_')
		size++;
	return size;
}

static bool is_next(struct compiler *compiler, const char *token)
{
	size_t size = strlen(token);

	compiler->at += strspn(compiler->at, " \t");
	return strncasecmp(compiler->at, token, size) == 0 &&
	       (!identifier_size(token) || identifier_size(compiler->at) == size);
}

bool compiler_accept(struct compiler *compiler, const char *token)
{
	bool found = is_next(compiler, token);

	compiler->at += found ? strlen(token) : 0;
	return found;
}

static void fail_here(struct compiler *compiler, const char *wanted)
{
	if (*compiler->at)
		compiler_fail(compiler, "expected %s at '%s'", wanted, compiler->at);
	else
		compiler_fail(compiler, "expected %s at the end", wanted);
}

void compiler_require(struct compiler *compiler, const char *token)
{
	if (!compiler_accept(compiler, token) || (!*token && *compiler->at))
		fail_here(compiler, *token ? token : "an operator");
}

u8 compiler_accept_type(struct compiler *compiler)
{
	static const char *const names[] = { "u8", "u16", "u32", "u64", "s8", "s16", "s32", "s64" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (compiler_accept(compiler, names[i]))
			return 1 << i % 4 | (i >= 3 ? TYPE_SIGNED : 0);
	}
	return 0;
}

bool is_reserved_name(const char *name)
{
	struct compiler compiler = { .at = name };

	for (int reg = 0; reg < FIRST_FREE_REGISTER; reg++) {
		if (is_next(&compiler, register_names[reg]))
			return true;
	}
	return isdigit((u8)*name) || is_next(&compiler, CONTEXT_STACK) ||
	       compiler_accept_type(&compiler);
}

static struct value expand(struct compiler *compiler, const struct variable *variable)
{
	size_t hidden = compiler->hidden_variables;
	const char *at = compiler->at;
	struct value value;

	if (!variable->text)
		return variable->value;
	compiler->hidden_variables = compiler->variables + arrlen(compiler->variables) - variable;
	value = compile_value(compiler, variable->text);
	compiler->hidden_variables = hidden;
	compiler->at = compiler->error ? "" : at;
	return value;
}

static struct value read_register(struct compiler *compiler, int reg)
{
	struct argument_place place = { reg };
	struct value value;

	if (reg < REG_STACK && !signature_find(&compiler->signature, reg, &place))
		compiler_fail(compiler,
			      "arg%d follows a structure on the stack: read it through stack", reg);
	compiler->registers_read |= 1 << place.reg;
	value = (struct value){ place.reg, place.offset };
	return place.is_stored ? compiler_load(compiler, value, WORD_TYPE) : value;
}

static struct value parse_name(struct compiler *compiler)
{
	for (int reg = 0; reg < FIRST_FREE_REGISTER; reg++) {
		if (compiler_accept(compiler, register_names[reg]))
			return read_register(compiler, reg);
	}
	if (compiler_accept(compiler, CONTEXT_STACK))
		return (struct value){ REG_ZERO, arch.context_stack_pointer };
	for (size_t i = arrlenu(compiler->variables) - compiler->hidden_variables; i--;) {
		if (compiler_accept(compiler, compiler->variables[i].name))
			return expand(compiler, &compiler->variables[i]);
	}
	if (identifier_size(compiler->at) && compiler->at[identifier_size(compiler->at)] == '[')
		compiler_fail(
			compiler,
			"'%.*s' is not a type such as s32, or a table of [names] that gives a text",
			(int)identifier_size(compiler->at), compiler->at);
	else if (identifier_size(compiler->at))
		compiler_fail(compiler,
			      "'%.*s' is not arg0 to arg7, stack, a type or an earlier let",
			      (int)identifier_size(compiler->at), compiler->at);
	fail_here(compiler, "a value");
	return ZERO;
}

static struct value parse_number(struct compiler *compiler)
{
	const char *text = compiler->at;
	size_t size = identifier_size(text);
	struct value value = ZERO;
	char *end;

	errno = 0;
	value.constant = (s64)strtoull(text, &end, tolower(text[1]) == 'x' ? 16 : 10);
	compiler->at = end;
	if (errno || end != text + size)
		compiler_fail(compiler, "'%.*s' is not a 64-bit number", (int)size, text);
	return value;
}

static struct value parse_until(struct compiler *compiler, const char *token)
{
	struct value value = compiler_value(compiler);

	compiler_require(compiler, token);
	return value;
}

static struct value parse_term(struct compiler *compiler)
{
	u8 type = compiler_accept_type(compiler);

	if (compiler_accept(compiler, "["))
		return compiler_load(compiler, parse_until(compiler, "]"), type ?: WORD_TYPE);
	if (compiler_accept(compiler, "(")) {
		struct value value = parse_until(compiler, ")");

		return type ? emit_to_new(compiler, (struct op){ OP_CUT, .type = type }, value) :
			      value;
	}
	if (type)
		fail_here(compiler, "[ or (");
	if (compiler_accept(compiler, "-"))
		return compiler_compute(compiler, OP_SUBTRACT, ZERO, parse_term(compiler));
	if (compiler_accept(compiler, "!"))
		return compiler_compute(compiler, OP_EQUAL, parse_term(compiler), ZERO);
	return isdigit((u8)*compiler->at) ? parse_number(compiler) : parse_name(compiler);
}

static void assign(struct compiler *compiler, struct value to, struct value from)
{
	compiler_emit(compiler, (struct op){ OP_ADD, to.reg, REG_ZERO }, from);
}

static struct value parse_binary(struct compiler *compiler, int precedence);

/* As in C, the right side is not worked out, and so cannot fail, if the left one decides. */
static struct value parse_logical(struct compiler *compiler, const struct binary_operator *found,
				  struct value left)
{
	struct value result = compiler_compute(compiler, OP_UNEQUAL, left, ZERO);
	size_t jump = compiler_emit(compiler, (struct op){ OP_JUMP_UNLESS },
				    (struct value){ result.reg, found->code == OP_BOTH ? 0 : -1 });

	compiler_emit(compiler, (struct op){ OP_UNEQUAL, result.reg, REG_ZERO },
		      parse_binary(compiler, found->precedence + 1));
	compiler_land(compiler, jump);
	return result;
}

static struct value parse_binary(struct compiler *compiler, int precedence)
{
	struct value left = parse_term(compiler);

	for (;;) {
		const struct binary_operator *found = operators;

		while (found < operators + ARRAY_SIZE(operators) &&
		       !is_next(compiler, found->token))
			found++;
		if (found == operators + ARRAY_SIZE(operators) || found->precedence < precedence)
			return left;
		compiler_accept(compiler, found->token);
		left = found->code >= OP_EITHER ?
			       parse_logical(compiler, found, left) :
			       compiler_compute(compiler, found->code, left,
						parse_binary(compiler, found->precedence + 1));
	}
}

static struct value parse_choice(struct compiler *compiler, struct value condition)
{
	size_t to_second = compiler_emit(compiler, (struct op){ OP_JUMP_UNLESS }, condition);
	struct value result = copy(compiler, parse_until(compiler, ":"));
	size_t to_end = compiler_emit(compiler, (struct op){ OP_JUMP_UNLESS }, ZERO);

	compiler_land(compiler, to_second);
	assign(compiler, result, compiler_value(compiler));
	compiler_land(compiler, to_end);
	return result;
}

struct value compiler_value(struct compiler *compiler)
{
	struct value value = ZERO;

	if (compiler->depth++ < MAX_DEPTH)
		value = parse_binary(compiler, 0);
	else
		compiler_fail(compiler, "this is nested too deeply");
	if (compiler_accept(compiler, "?"))
		value = parse_choice(compiler, value);
	compiler->depth--;
	return value;
}

struct value compile_value(struct compiler *compiler, const char *text)
{
	compiler->at = compiler->error ? "" : text;
	return parse_until(compiler, "");
}

struct read_path path_of_register(u8 reg)
{
	return reg == REG_STACK ? arch.frame : (struct read_path){ true, arch.arguments[reg] };
}

static bool make_path(const struct compiler *compiler, struct value value, struct read_path *path)
{
	const struct op *ops = compiler->ops;
	size_t loads = arrlenu(ops);
	u8 reg = loads ? ops->b : value.reg;

	if (loads > MAX_LOADS || (reg > REG_STACK && reg != REG_RESULT))
		return false;
	*path = reg == REG_RESULT ? signature_result(&compiler->signature) : path_of_register(reg);
	path->loads = loads;
	for (size_t i = 0; i <= loads; i++) {
		struct value next = i < loads ? (struct value){ ops[i].b, ops[i].constant } : value;

		if (next.reg != reg ||
		    (i < loads && (ops[i].code != OP_LOAD || ops[i].type != WORD_TYPE)) ||
		    __builtin_add_overflow(path->offsets[i], next.constant, &path->offsets[i]))
			return false;
		reg = i < loads ? ops[i].to : 0;
	}
	return true;
}

char *compile_path(const struct signature *signature, const char *text, struct read_path *path,
		   bool *at_exit)
{
	struct compiler compiler = { .signature = *signature,
				     .next_register = FIRST_FREE_REGISTER };
	struct value value = compile_value(&compiler, text);

	if (!make_path(&compiler, value, path))
		compiler_fail(
			&compiler,
			"this key takes only an argument or result, with added numbers and up to %d word loads, as in [arg1 + 8]",
			MAX_LOADS);
	*at_exit = compiler.registers_read >> REG_RESULT & 1;
	arrfree(compiler.ops);
	return compiler.error;
}
