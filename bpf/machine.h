/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Runs a program of facts.h. It compiles for BPF and for the host. Whoever includes it defines
 * read_bytes() and read_text(), which act as bpf_probe_read_user() and its _str() do.
 */
#ifndef INFTRACE_MACHINE_H
#define INFTRACE_MACHINE_H

#include "records.h"

/* Nothing is mapped there, and a fault costs more than all the rest. */
#define LOWEST_ADDRESS 65536

enum machine_state {
	MACHINE_RUNS,
	MACHINE_ENDS,
	MACHINE_DROPS,
};

struct machine {
	__u32 users;
	__u32 first; /* its program's place among all ops */
	__u32 next;
	__u32 on_failure;
	__u32 size;
	__u32 size_at_try;
	__u64 true_facts; /* a bit for each fact that was put as a number other than 0 */
	__s64 registers[NR_REGISTERS];
	struct hit hit;
	/* An item may start at any place below FACTS_SIZE, and the counts come after the last. */
	__u8 facts[FACTS_SIZE + 2 * MAX_TEXT];
};

/* BPF divides only numbers that have no sign. */
static __always_inline __s64 divide(__s64 a, __s64 b)
{
	__u64 quotient = b ? (a < 0 ? -(__u64)a : (__u64)a) / (b < 0 ? -(__u64)b : (__u64)b) : 0;

	return (__s64)((a ^ b) < 0 ? -quotient : quotient);
}

static __always_inline __s64 compute(__u8 code, __s64 a, __s64 b)
{
	switch (code) {
	case OP_ADD:
		return (__s64)((__u64)a + b);
	case OP_SUBTRACT:
		return (__s64)((__u64)a - b);
	case OP_MULTIPLY:
		return (__s64)((__u64)a * b);
	case OP_DIVIDE:
		return divide(a, b);
	case OP_AND:
		return a & b;
	case OP_OR:
		return a | b;
	case OP_LEFT:
		return (__s64)((__u64)a << (b & 63));
	case OP_RIGHT:
		return a >> (b & 63);
	case OP_EQUAL:
		return a == b;
	case OP_UNEQUAL:
		return a != b;
	case OP_LESS:
		return a < b;
	case OP_GREATER:
		return a > b;
	case OP_AT_LEAST:
		return a >= b;
	default:
		return a <= b;
	}
}

/* @size is less than @limit. */
static __always_inline int load(void *to, __u64 size, __u64 limit, __s64 address)
{
	/* Or else the compiler, which knows more than the verifier, would drop the bound. */
	asm volatile("" : "+r"(size));
	return address >= LOWEST_ADDRESS && !read_bytes(to, size % limit, (void *)address);
}

static __always_inline int put(struct machine *machine, const struct op *op, __s64 a, __s64 b)
{
	struct item *item = (struct item *)&machine->facts[machine->size % FACTS_SIZE];
	__s64 size = sizeof(b);
	int is_address = 0;

	if (op->code == OP_PUT_TEXT && !b)
		return 1;
	if (machine->size >= FACTS_SIZE)
		return 0;
	if (op->code == OP_PUT_NUMBER) {
		machine->true_facts |= (__u64)(b != 0) << op->fact % 64;
		__builtin_memcpy(item + 1, &b, sizeof(b));
	} else if (op->code == OP_PUT_ARRAY) {
		if ((__u64)a > MAX_ELEMENTS)
			return 1;
		size = a * (op->type % TYPE_SIGNED);
		if (size && !load(item + 1, size, MAX_TEXT, b))
			return 0;
	} else {
		/* Older kernels do not count the NUL of an empty text. */
		size = read_text(item + 1, MAX_TEXT, (void *)b) ?: 1;
		if (op->code == OP_PUT_STRING &&
		    (size <= 0 || size - 1 != (a < MAX_TEXT ? a : MAX_TEXT - 1)))
			return 0;
		if (size <= 0) {
			is_address = 1;
			size = sizeof(b);
			__builtin_memcpy(item + 1, &b, sizeof(b));
		}
	}
	*item = (struct item){ machine->next - 1, is_address, size };
	machine->size += sizeof(*item) + size;
	return 1;
}

static __always_inline enum machine_state machine_step(struct machine *machine,
						       const struct op *ops)
{
	const struct op *op = &ops[(machine->first + machine->next++) % MAX_OPS];
	__s64 *to = &machine->registers[op->to % NR_REGISTERS];
	__s64 a = machine->registers[op->a % NR_REGISTERS];
	__s64 b = (__s64)((__u64)machine->registers[op->b % NR_REGISTERS] + op->constant);
	int holds = 1;

	if (op->code >= OP_ADD) {
		*to = compute(op->code, a, b);
	} else if (op->code == OP_LOAD) {
		/* Little-endian, so the low bytes come first. */
		holds = load(to, op->type % TYPE_SIGNED, TYPE_SIGNED, b);
		*to = cut_to_type(*to, op->type);
	} else if (op->code >= OP_PUT_NUMBER) {
		holds = put(machine, op, a, b);
	} else if (op->code == OP_JUMP_UNLESS) {
		machine->next = b ? machine->next : op->where;
	} else if (op->code == OP_EXPECT) {
		holds = b != 0;
	} else if (op->code == OP_CUT) {
		*to = cut_to_type(b, op->type);
	} else if (op->code == OP_TRY) {
		machine->on_failure = op->where;
		machine->size_at_try = machine->size;
	} else {
		return op->code == OP_END ? MACHINE_ENDS : MACHINE_DROPS;
	}
	if (!holds) {
		machine->next = machine->on_failure;
		machine->size = machine->size_at_try;
	}
	return MACHINE_RUNS;
}

#endif
