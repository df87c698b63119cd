/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The small programs that descriptions are compiled to, which read facts from a traced process. */
#ifndef INFTRACE_FACTS_H
#define INFTRACE_FACTS_H

#include <linux/types.h>

#define MAX_OPS 16384
#define MAX_TEXT 1024
#define MAX_ELEMENTS 8
#define FACTS_SIZE 4096

/* The registers that pass arguments come first. */
#define REG_STACK 8
#define REG_ZERO 9
#define NR_REGISTERS 128

/* A is a register's value. B is another's plus a constant. */
enum op_code {
	OP_END,
	OP_DROP,	/* the hit */
	OP_TRY,		/* a failure from here on forgets what was put since, and jumps */
	OP_EXPECT,	/* fails if B is 0 */
	OP_JUMP_UNLESS, /* B */
	OP_LOAD,	/* from B; fails if that cannot be read */
	OP_CUT,		/* B */

	OP_PUT_NUMBER, /* B */
	OP_PUT_TEXT,   /* at B, unless that is 0 */
	OP_PUT_STRING, /* at B; fails unless its length is A */
	OP_PUT_ARRAY,  /* of A numbers at B */

	OP_ADD,
	OP_SUBTRACT,
	OP_MULTIPLY,
	OP_DIVIDE,
	OP_AND,
	OP_OR,
	OP_LEFT,
	OP_RIGHT,
	OP_EQUAL,
	OP_UNEQUAL,
	OP_LESS,
	OP_GREATER,
	OP_AT_LEAST,
	OP_AT_MOST,
};

/* A type is its size in bytes, and this. */
#define TYPE_SIGNED 16

#define WORD_TYPE (8 | TYPE_SIGNED)

static inline __s64 cut_to_type(__s64 value, __u8 type)
{
	int unused = 64 - 8 * (type % TYPE_SIGNED);

	value = (__s64)((__u64)value << unused);
	return type & TYPE_SIGNED ? value >> unused : (__s64)((__u64)value >> unused);
}

struct op {
	__u8 code;
	__u8 to;
	__u8 a;
	__u8 b;
	__u8 type;
	__u8 fact;   /* the recorder's */
	__u16 where; /* of a jump, from the program's start; otherwise the recorder's */
	__s64 constant;
};

/* What an op puts starts with this, unaligned. */
struct item {
	__u16 op : 15;
	__u16 is_address : 1; /* of a text on a page that the process has not touched */
	__u16 size;
} __attribute__((packed));

#endif
