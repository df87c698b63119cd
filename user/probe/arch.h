/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * All that the choice of sites needs to know of an instruction set. One file implements it for
 * each.
 */
#ifndef INFTRACE_ARCH_H
#define INFTRACE_ARCH_H

#include "records.h"
#include "util/util.h"

#define MAX_INSTRUCTION_SIZE 15
#define MAX_REGISTERS 32
#define MAX_ARGUMENTS 8

enum flow {
	FLOW_NEXT,
	FLOW_CALL,
	FLOW_BRANCH, /* to its target or to the next */
	FLOW_JUMP,
	FLOW_RETURN,
	FLOW_TRAP,
};

/* What a uprobe on an instruction costs, cheapest first. */
enum probe_cost {
	COST_EMULATED,
	COST_STEPPED,
	COST_UNSAFE, /* the kernel refuses it, or is not known to get it right */
};

/* @to = the word at @from + @offset. */
struct load {
	u8 to;
	u8 from;
	s32 offset;
};

/* Registers are numbered as the words of struct pt_regs. */
struct instruction {
	u64 address;
	u64 target;    /* of a direct call, branch or jump */
	u64 slot;      /* the fixed word that an indirect call or jump goes through */
	u64 table;     /* the fixed array of addresses that an indirect jump indexes */
	u64 reference; /* an address that it puts in a register */
	u64 base;      /* if @has_base, one that it puts in @to, for later ones to add to */
	u64 literal;   /* one among the code, that it loads from */
	u32 sums;      /* a bit for each register that was last set to the sum of two */
	u32 restores;  /* the same for those that calls keep, and that it takes off the stack */
	u32 clobbers;  /* a bit for each register that it writes */
	/* If @assigns, one of those writes is: @to = @from + @addend. */
	s32 addend;
	u8 to;
	u8 from;
	bool has_base;
	bool assigns;
	bool loads; /* then another is @load */
	struct load load;
	u8 pushed;	     /* 1 more than the element of bypass_pushes that can stand in for it */
	bool calls_register; /* @from, which is also that of an indirect jump on arm64 */
	/* It tests whether @from is 0. A branch that does so is taken if @is_taken_on_zero says. */
	bool tests_zero;
	bool is_taken_on_zero;
	u8 size;
	u8 flow;		   /* enum flow */
	u8 cost;		   /* enum probe_cost */
	bool may_linger;	   /* it can take longer than a few cycles */
	bool does_work;		   /* it computes on vectors, or touches memory through a pointer */
	bool is_marker;		   /* a landing pad for indirect branches, which does nothing */
	bool is_switch;		   /* an indirect jump with the shape of a jump table's */
	bool takes_return_address; /* it may copy, change or sign the register that holds it */
	/* Emulated, it leaves the check of an indirect call's landing to the next instruction. */
	bool defers_landing;
	char mnemonic[11];
};

struct arch {
	u16 elf_machine;
	u32 irelative_relocation;
	const char *loader;
	u8 argument_count;
	u8 arguments[MAX_ARGUMENTS];
	bool copies_structures_to_stack; /* or else it passes the address of a copy */
	u8 result;
	u8 result_address; /* at the entry, of a result in memory */
	bool returns_result_address;
	u16 context_stack_pointer; /* its offset in a ucontext_t */
	u32 linker_registers;	   /* a bit for each that a PLT stub may write */
	u8 stack_pointer;
	u8 instruction_pointer;
	u8 dwarf_stack_pointer;
	/* Both hold at a function's first instruction and at its return. */
	struct read_path frame;
	struct read_path return_address;
};

extern const struct arch arch;

/*
 * False if the bytes are no instruction. @previous ran just before it, and may be NULL. Not
 * thread-safe.
 */
bool arch_decode(const u8 *code, size_t size, u64 address, const struct instruction *previous,
		 struct instruction *out);

#endif
