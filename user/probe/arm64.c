// SPDX-License-Identifier: BSD-2-Clause
/*
 * What the kernel simulates, steps and refuses is in arch/arm64/kernel/probes/decode-insn.c.
 * Capstone 4 knows neither pointer authentication nor SVE, and the encoding's classes say enough.
 */
#include <elf.h>
#include <sys/auxv.h>
#include <ucontext.h>

#include "agent/assembly_arm64.h"
#include "probe/arch.h"

/* In an instruction, 31 is the stack pointer in some fields and zero in others. */
enum {
	X8 = 8,
	X16 = 16,
	X17,
	X18,
	LINK = 30,
	SP,
	PC
};

#define WORD 8
#define ADRP_SHIFT 12 /* whatever the size of a page */
#define SCRATCH_REGISTERS (((2U << X18) - 1) | 1U << LINK)
#define BTI_CAPABILITY (1 << 17)

const struct arch arch = {
	.elf_machine = EM_AARCH64,
	.irelative_relocation = R_AARCH64_IRELATIVE,
	.loader = "/lib/ld-linux-aarch64.so.1",
	.argument_count = 8,
	.arguments = { 0, 1, 2, 3, 4, 5, 6, 7 },
	.result = 0,
	.result_address = X8,
	.context_stack_pointer = offsetof(ucontext_t, uc_mcontext.sp),
	.linker_registers = 1 << X16 | 1 << X17,
	.stack_pointer = SP,
	.instruction_pointer = PC,
	.dwarf_stack_pointer = 31,
	.frame = { .used = true, .reg = SP },
	.return_address = { .used = true, .reg = LINK },
};

static u32 field(u32 word, int lowest, int count)
{
	return word >> lowest & ((1U << count) - 1);
}

static s64 signed_field(u32 word, int lowest, int count)
{
	return (s32)(word << (32 - lowest - count)) >> (32 - count);
}

#define RD(word) field(word, 0, 5)
#define RN(word) field(word, 5, 5)
#define RT2(word) field(word, 10, 5)
#define RM(word) field(word, 16, 5)
#define IS_WIDE(word) field(word, 31, 1)
#define IS_VECTOR(word) field(word, 26, 1)

/* For a field in which 31 is zero. */
static u32 bit_of(u32 reg)
{
	return reg < SP ? 1U << reg : 0;
}

static void describe(struct instruction *out, const char *mnemonic, enum probe_cost cost)
{
	strncpy(out->mnemonic, mnemonic, sizeof(out->mnemonic) - 1);
	out->cost = cost;
}

static void assign(struct instruction *out, u8 to, u8 from, s64 addend)
{
	out->assigns = true;
	out->to = to;
	out->from = from;
	out->addend = (s32)addend;
	out->clobbers |= 1U << to;
}

static void decode_address(u32 word, struct instruction *out)
{
	u64 distance = signed_field(word, 5, 19) * 4 + field(word, 29, 2);

	describe(out, IS_WIDE(word) ? "adrp" : "adr", COST_EMULATED);
	out->base = IS_WIDE(word) ? ((out->address >> ADRP_SHIFT) + distance) << ADRP_SHIFT :
				    out->address + distance;
	out->reference = IS_WIDE(word) ? 0 : out->base;
	out->has_base = true;
	out->to = RD(word);
}

static void decode_with_immediate(u32 word, struct instruction *out)
{
	static const char *const classes[] = { [3] = "addg", "logic", "mov", "bitfield", "extr" };
	s64 amount = (s64)field(word, 10, 12) << 12 * field(word, 22, 1);
	bool subtracts = field(word, 30, 1), sets_flags = field(word, 29, 1);
	u32 class = field(word, 23, 3);

	out->clobbers = bit_of(RD(word));
	if (class < 2) {
		decode_address(word, out);
	} else if (class == 2) {
		describe(out, subtracts ? "sub" : "add", COST_STEPPED);
		if (IS_WIDE(word) && !sets_flags)
			assign(out, RD(word), RN(word), subtracts ? -amount : amount);
	} else {
		describe(out, classes[class], COST_STEPPED);
		if (class == 3 || (class == 4 && !(subtracts && sets_flags)))
			out->clobbers = 1U << RD(word);
	}
}

static void decode_with_registers(u32 word, struct instruction *out)
{
	bool adds = (word & 0x1f000000) == 0x0b000000, is_extended = adds && field(word, 21, 1);

	describe(out, !adds ? "compute" : field(word, 30, 1) ? "sub" : "add", COST_STEPPED);
	/* A conditional comparison has flags in that field. */
	if ((word & 0x1fe00000) != 0x1a400000)
		out->clobbers =
			is_extended && !field(word, 29, 1) ? 1U << RD(word) : bit_of(RD(word));
	if (adds && field(word, 29, 3) == 4)
		out->sums = bit_of(RD(word));
	/* Whoever moves only the low half has an int there, and only that half is looked at. */
	if ((word & 0x7fe0ffe0) == 0x2a0003e0 && RD(word) != SP && RM(word) != SP) {
		describe(out, "mov", COST_STEPPED);
		assign(out, RD(word), RM(word), 0);
	}
}

static void decode_vector(u32 word, struct instruction *out)
{
	bool converts = (word & 0x5f20fc00) == 0x1e200000 || (word & 0x5f200000) == 0x1e000000;
	bool to_vector = field(word, 17, 2) == 1 || field(word, 16, 3) == 7;
	bool takes_element = (word & 0xbfe0ec00) == 0x0e002c00;

	describe(out, "simd", COST_STEPPED);
	out->does_work = true;
	if ((converts && !to_vector) || takes_element)
		out->clobbers = bit_of(RD(word));
}

/* How an address is formed, in the order of the bits that say so. */
enum indexing {
	UNSCALED,
	POST_INDEXED,
	BY_OFFSET,
	PRE_INDEXED
};

/* Of a load, @to is the register that takes the word which is @skipped bytes further on. */
static void use_address(u32 word, enum indexing indexing, s64 offset, u32 to, int skipped,
			struct instruction *out)
{
	if (indexing == POST_INDEXED || indexing == PRE_INDEXED)
		assign(out, RN(word), RN(word), offset);
	out->loads = to != SP;
	out->load = (struct load){ to, RN(word),
				   (s32)(indexing == POST_INDEXED ? 0 : offset) + skipped };
	if (RN(word) == SP)
		out->restores = out->clobbers & ~SCRATCH_REGISTERS;
}

static void decode_pair(u32 word, struct instruction *out)
{
	u32 size = field(word, 30, 2), loads = field(word, 22, 1);
	s64 scale = IS_VECTOR(word) ? 4 << size : size == 2 ? WORD : 4;

	/* The other encodings set memory tags. */
	if (!IS_VECTOR(word) && size % 2 && !(size == 1 && loads)) {
		out->clobbers = ~0U;
		return;
	}
	describe(out, loads ? "ldp" : "stp", COST_STEPPED);
	loads &= !IS_VECTOR(word);
	if (loads)
		out->clobbers = bit_of(RD(word)) | bit_of(RT2(word));
	use_address(word, field(word, 23, 2), signed_field(word, 15, 7) * scale,
		    loads && size == 2 ? RT2(word) : SP, WORD, out);
}

static void decode_single(u32 word, struct instruction *out)
{
	u32 size = field(word, 30, 2), operation = field(word, 22, 2);
	bool loads = !IS_VECTOR(word) && operation && !(size == 3 && operation == 2);
	u32 to = loads && size == 3 ? RD(word) : SP;

	describe(out, (IS_VECTOR(word) ? operation % 2 : operation) ? "ldr" : "str", COST_STEPPED);
	if (loads)
		out->clobbers = bit_of(RD(word));
	if (field(word, 24, 1))
		use_address(word, BY_OFFSET, (s64)field(word, 10, 12) * WORD, to, 0, out);
	else if (!field(word, 21, 1))
		use_address(word, field(word, 10, 2), signed_field(word, 12, 9), to, 0, out);
}

static void decode_memory(u32 word, struct instruction *out)
{
	out->does_work = RN(word) != SP;
	if ((word & 0x3a000000) == 0x28000000) {
		decode_pair(word, out);
	} else if ((word & 0x3b000000) == 0x39000000 || (word & 0x3b200000) == 0x38000000 ||
		   (word & 0x3b200c00) == 0x38200800) {
		decode_single(word, out);
	} else if ((word & 0x3b000000) == 0x18000000) {
		out->literal = out->address + signed_field(word, 5, 19) * 4;
		out->clobbers = IS_VECTOR(word) ? 0 : bit_of(RD(word));
	} else if ((word & 0xbe000000) == 0x0c000000) {
		describe(out, "simd", COST_STEPPED);
		out->clobbers = field(word, 23, 1) << RN(word);
	} else {
		/*
		 * A trap between an exclusive load and its store would make the store fail forever.
		 */
		out->may_linger = true;
		out->clobbers =
			SCRATCH_REGISTERS | bit_of(RD(word)) | bit_of(RT2(word)) | bit_of(RM(word));
	}
}

/* The signature is in the high half of an address, so these leave it as good as unchanged. */
static void decode_hint(u32 word, struct instruction *out)
{
	u32 hint = field(word, 5, 7);

	if ((hint & ~6) == 32) {
		describe(out, "bti", COST_STEPPED);
		out->is_marker = true;
	} else if (hint >= 24 && hint < 28) {
		describe(out, "pac", COST_STEPPED);
		out->takes_return_address = true;
	} else if (hint == 7 || (hint >= 28 && hint < 32)) { /* xpaclri, aut */
		out->takes_return_address = true;
	} else if (hint == 12 || hint == 14) { /* a PLT stub's aut */
		out->is_marker = true;
	} else if (hint == 0) {
		describe(out, "nop", COST_STEPPED);
	} else {
		out->may_linger = true;
		out->clobbers = arch.linker_registers;
	}
}

static void transfer(struct instruction *out, const char *mnemonic, enum flow flow, s64 distance)
{
	describe(out, mnemonic, COST_EMULATED);
	out->flow = flow;
	out->target = out->address + distance * 4;
}

static void decode_indirect(u32 word, const struct instruction *previous, struct instruction *out)
{
	static const struct {
		const char *mnemonic;
		enum flow flow;
	} kinds[] = { { "br", FLOW_JUMP }, { "blr", FLOW_CALL }, { "ret", FLOW_RETURN } };
	u32 kind = field(word, 21, 3);
	bool authenticates = field(word, 11, 1);

	if (kind >= ARRAY_SIZE(kinds)) {
		out->flow = FLOW_TRAP;
		return;
	}
	describe(out, kinds[kind].mnemonic, authenticates ? COST_UNSAFE : COST_EMULATED);
	out->flow = kinds[kind].flow;
	out->from = RN(word);
	/* This is a jump that BTI does not check. */
	if (out->flow == FLOW_RETURN && !authenticates && out->from != LINK)
		out->flow = FLOW_JUMP;
	out->calls_register = out->flow == FLOW_CALL;
	/* A jump table holds distances, and the code adds one to an address. */
	out->is_switch = out->flow == FLOW_JUMP && previous && previous->sums & bit_of(out->from);
}

static void decode_control(u32 word, const struct instruction *previous, struct instruction *out)
{
	if ((word & 0x7c000000) == 0x14000000) {
		transfer(out, IS_WIDE(word) ? "bl" : "b", IS_WIDE(word) ? FLOW_CALL : FLOW_JUMP,
			 signed_field(word, 0, 26));
	} else if ((word & 0x7e000000) == 0x34000000) {
		out->is_taken_on_zero = !field(word, 24, 1);
		out->tests_zero = IS_WIDE(word);
		out->from = RD(word);
		transfer(out, out->is_taken_on_zero ? "cbz" : "cbnz", FLOW_BRANCH,
			 signed_field(word, 5, 19));
	} else if ((word & 0x7e000000) == 0x36000000) {
		transfer(out, field(word, 24, 1) ? "tbnz" : "tbz", FLOW_BRANCH,
			 signed_field(word, 5, 14));
	} else if ((word & 0xff000000) == 0x54000000) {
		transfer(out, "b.cond", FLOW_BRANCH, signed_field(word, 5, 19));
		/* The kernel does not know bc.cond for a branch, and would step it. */
		out->cost = field(word, 4, 1) ? COST_UNSAFE : COST_EMULATED;
	} else if ((word & 0xfe000000) == 0xd6000000) {
		decode_indirect(word, previous, out);
	} else if ((word & 0xfffff01f) == 0xd503201f) {
		decode_hint(word, out);
	} else if ((word & 0xffe0001f) == 0xd4000001) { /* svc */
		out->may_linger = true;
		out->clobbers = bit_of(0);
	} else if ((word & 0xffc00000) == 0xd5000000) {
		/* Of all the system's registers, only the thread's pointer is read often. */
		out->may_linger = (word & ~31U) != 0xd53bd040;
		out->clobbers = field(word, 21, 1) ? bit_of(RD(word)) : 0;
	} else if ((word & 0xff000000) == 0xd4000000) {
		out->flow = FLOW_TRAP;
	} else {
		out->size = 0;
	}
	if (out->flow == FLOW_CALL)
		out->clobbers = SCRATCH_REGISTERS;
}

static u8 pushed_by(u32 word, const struct instruction *instruction)
{
	bool makes_room = instruction->assigns && instruction->to == SP &&
			  instruction->from == SP && instruction->addend < 0 &&
			  instruction->addend % 16 == 0;
	int steps = -instruction->addend / 16;

	if (word == 0xd503245f || word == 0xd50324df) /* bti c, bti jc */
		return 1 + PUSH_BTI;
	if (word == 0xd503233f || word == 0xd503237f)
		return 1 + (field(word, 6, 1) ? PUSH_PACIBSP : PUSH_PACIASP);
	if (makes_room && (word & 0xffc07fff) == 0xa9807bfd)
		return PUSH_FRAMES + steps;
	if (makes_room && word >> 24 == 0xd1 && steps <= SPACE_PUSHES)
		return PUSH_SPACES + steps;
	return 0;
}

bool arch_decode(const u8 *code, size_t size, u64 address, const struct instruction *previous,
		 struct instruction *out)
{
	u32 word, class;

	*out = (struct instruction){ .address = address,
				     .cost = COST_UNSAFE,
				     .size = sizeof(word) };
	if (size < sizeof(word) || address % sizeof(word))
		return false;
	memcpy(&word, code, sizeof(word));
	class = field(word, 25, 4);
	if (word >> 16 == 0) { /* udf, which is also padding */
		out->flow = FLOW_TRAP;
	} else if (class == 2 || (class == 0 && IS_WIDE(word))) { /* SVE and SME */
		out->does_work = true;
		out->clobbers = 1U << RD(word);
	} else if (class < 4) {
		return false;
	} else if (class >> 1 == 4) {
		decode_with_immediate(word, out);
	} else if (class >> 1 == 5) {
		decode_control(word, previous, out);
	} else if (class % 2 == 0) {
		decode_memory(word, out);
	} else if (class % 8 == 5) {
		decode_with_registers(word, out);
	} else {
		decode_vector(word, out);
	}
	out->takes_return_address |=
		RD(word) == LINK || RN(word) == LINK || RT2(word) == LINK || RM(word) == LINK;
	out->pushed = pushed_by(word, out);
	out->sums |= previous ? previous->sums & ~out->clobbers : 0;
	out->defers_landing = out->cost == COST_EMULATED && getauxval(AT_HWCAP2) & BTI_CAPABILITY;
	return out->size;
}
