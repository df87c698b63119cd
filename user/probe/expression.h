/* SPDX-License-Identifier: BSD-2-Clause */
/* Compiles the values of a description to ops. */
#ifndef INFTRACE_EXPRESSION_H
#define INFTRACE_EXPRESSION_H

#include "probe/signature.h"

#define MAX_PROGRAM_OPS 2048

/* These hold the number and the value of the input or output being read. */
enum {
	REG_INDEX = REG_ZERO + 1,
	REG_TENSOR,
	REG_RESULT,
	FIRST_FREE_REGISTER
};

/* A register plus a constant. */
struct value {
	u8 reg;
	s64 constant;
};

#define ZERO ((struct value){ REG_ZERO })

struct variable {
	const char *name;
	struct value value;
	const char *text; /* instead, of one that is worked out for each tensor */
};

/* Zeroed, with @next_register set to FIRST_FREE_REGISTER, is empty. */
struct compiler {
	struct op *ops;		    /* an array */
	struct variable *variables; /* an array; the last of a name counts */
	size_t hidden_variables;    /* at its end */
	struct signature signature;
	u32 next_register;
	u32 registers_read; /* a bit for each one below FIRST_FREE_REGISTER */
	const char *at;	    /* in the text being read */
	int depth;
	char *error; /* the first, to free */
};

void compiler_fail(struct compiler *compiler, const char *format, ...) PRINTF_LIKE(2, 3);
/* Returns its index. */
size_t compiler_emit(struct compiler *compiler, struct op op, struct value b);
/* Points that jump at the next op. */
void compiler_land(struct compiler *compiler, size_t jump);
u8 compiler_register(struct compiler *compiler, struct value value);
struct value compiler_load(struct compiler *compiler, struct value address, u8 type);
struct value compiler_compute(struct compiler *compiler, u8 code, struct value a, struct value b);

/* These read on from compiler->at. */
bool compiler_accept(struct compiler *compiler, const char *token);
/* @token is "" for the end. */
void compiler_require(struct compiler *compiler, const char *token);
/* 0 if no type's name is next. */
u8 compiler_accept_type(struct compiler *compiler);
struct value compiler_value(struct compiler *compiler);

/* All of @text. */
struct value compile_value(struct compiler *compiler, const char *text);
/* The same for a value that a site reads by itself. Returns an error to free, or NULL. */
char *compile_path(const struct signature *signature, const char *text, struct read_path *path,
		   bool *at_exit);
/* Where register @reg, up to REG_STACK, comes from. */
struct read_path path_of_register(u8 reg);

size_t identifier_size(const char *text);
bool is_reserved_name(const char *name);

#endif
