// SPDX-License-Identifier: BSD-2-Clause
/* What the kernel emulates, steps and refuses is in arch/x86/kernel/uprobes.c. */
#include <capstone/capstone.h>
#include <elf.h>
#include <ucontext.h>

#include "probe/arch.h"

/* clang-format off */
enum { R15, R14, R13, R12, BP, BX, R11, R10, R9, R8, AX, CX, DX, SI, DI, IP = 16, SP = 19, NO_REGISTER };
/* clang-format on */

#define WORD 8
#define PREFIX_NOTRACK 0x3e

const struct arch arch = {
	.elf_machine = EM_X86_64,
	.irelative_relocation = R_X86_64_IRELATIVE,
	.loader = "/lib64/ld-linux-x86-64.so.2",
	.argument_count = 6,
	.arguments = { DI, SI, DX, CX, R8, R9 },
	.copies_structures_to_stack = true,
	.result = AX,
	.result_address = DI,
	.returns_result_address = true,
	.context_stack_pointer = offsetof(ucontext_t, uc_mcontext.gregs[REG_RSP]),
	.stack_pointer = SP,
	.instruction_pointer = IP,
	.dwarf_stack_pointer = 7,
	.frame = { .used = true, .reg = SP, .offsets = { WORD } },
	.return_address = { .used = true, .reg = SP, .loads = 1 },
};

static u8 register_number(unsigned int reg)
{
#define NUMBERED(n)                                                             \
	{                                                                       \
		X86_REG_R##n, X86_REG_R##n##D, X86_REG_R##n##W, X86_REG_R##n##B \
	}
	static const u16 spellings[NO_REGISTER][5] = {
		[AX] = { X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH },
		[BX] = { X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH },
		[CX] = { X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH },
		[DX] = { X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH },
		[SI] = { X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL },
		[DI] = { X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL },
		[BP] = { X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL },
		[SP] = { X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL },
		[R8] = NUMBERED(8),
		[R9] = NUMBERED(9),
		[R10] = NUMBERED(10),
		[R11] = NUMBERED(11),
		[R12] = NUMBERED(12),
		[R13] = NUMBERED(13),
		[R14] = NUMBERED(14),
		[R15] = NUMBERED(15),
	};

	for (int number = 0; number < NO_REGISTER; number++) {
		for (size_t i = 0; i < ARRAY_SIZE(spellings[0]) && spellings[number][i]; i++) {
			if (spellings[number][i] == reg)
				return number;
		}
	}
	return NO_REGISTER;
}

/* The size of a ModRM byte with the SIB byte and displacement that it calls for. */
static size_t operand_size(const u8 *modrm)
{
	int mode = modrm[0] >> 6;
	bool has_sib = (modrm[0] & 7) == 4;

	if (mode == 3)
		return 1;
	if (mode == 0)
		return 1 + has_sib + ((modrm[has_sib] & 7) == 5 ? 4 : 0);
	return 1 + has_sib + (mode == 1 ? 1 : 4);
}

/*
 * The size of a VEX or EVEX instruction, or 0 for any other. Capstone 4 knows only some of AVX-512,
 * and the kernels of ML runtimes use the rest. None of them branches, so the size is enough.
 */
static size_t vector_size(const u8 code[static MAX_INSTRUCTION_SIZE])
{
	size_t at = code[0] == 0x64 || code[0] == 0x65 || code[0] == 0x67;
	int map, opcode;

	if (code[at] == 0xc5) {
		map = 1;
		at += 2;
	} else if (code[at] == 0xc4) {
		map = code[at + 1] & 0x1f;
		at += 3;
	} else if (code[at] == 0x62) {
		map = code[at + 1] & 7;
		at += 4;
	} else {
		return 0;
	}
	opcode = code[at++];
	if (map == 1 && opcode == 0x77) /* vzeroupper */
		return at;
	return at + operand_size(code + at) +
	       (map == 3 || (map == 1 && ((opcode & ~3) == 0x70 || opcode == 0xc2 ||
					  (opcode >= 0xc4 && opcode <= 0xc6))));
}

static bool in_group(const cs_insn *insn, u8 group)
{
	return memchr(insn->detail->groups, group, insn->detail->groups_count);
}

static enum flow flow_of(const cs_insn *insn)
{
	switch (insn->id) {
	case X86_INS_RET:
		return FLOW_RETURN;
	case X86_INS_CALL:
		return FLOW_CALL;
	case X86_INS_JMP:
		return FLOW_JUMP;
	case X86_INS_LOOP:
	case X86_INS_LOOPE:
	case X86_INS_LOOPNE:
	case X86_INS_XBEGIN:
		return FLOW_BRANCH;
	case X86_INS_UD2:
	case X86_INS_HLT:
	case X86_INS_INT3:
	case X86_INS_LJMP:
	case X86_INS_RETF:
		return FLOW_TRAP;
	default:
		return in_group(insn, CS_GRP_JUMP) ? FLOW_BRANCH : FLOW_NEXT;
	}
}

static bool is_emulated(const u8 *code, size_t size)
{
	switch (size) {
	case 1: /* push, nop */
		return (code[0] & ~7) == 0x50 || code[0] == 0x90;
	case 2: /* push, jcc, jmp */
		return (code[0] == 0x41 && (code[1] & ~7) == 0x50) || (code[0] & ~15) == 0x70 ||
		       code[0] == 0xeb;
	case 5: /* call, jmp */
		return code[0] == 0xe8 || code[0] == 0xe9;
	case 6: /* jcc */
		return code[0] == 0x0f && (code[1] & ~15) == 0x80;
	default:
		return false;
	}
}

static u8 pushed_register(const cs_insn *insn)
{
	u8 number = (insn->size - 1) * 8 + insn->bytes[insn->size - 1] % 8;

	return insn->id == X86_INS_PUSH && is_emulated(insn->bytes, insn->size) &&
			       (number == 3 || number == 5 || number >= 12) ?
		       number + 1 :
		       0;
}

static enum probe_cost cost_of(const cs_insn *insn)
{
	static const u16 stepped[] = {
		X86_INS_ADD, X86_INS_AND,    X86_INS_CMP,   X86_INS_ENDBR64, X86_INS_JMP,
		X86_INS_LEA, X86_INS_LEAVE,  X86_INS_MOV,   X86_INS_MOVABS,  X86_INS_MOVSXD,
		X86_INS_POP, X86_INS_MOVAPS, X86_INS_MOVZX, X86_INS_PXOR,    X86_INS_RET,
		X86_INS_SUB, X86_INS_TEST,   X86_INS_XOR,
	};
	const cs_x86 *x86 = &insn->detail->x86;
	u8 segment = x86->prefix[1];

	if (is_emulated(insn->bytes, insn->size))
		return COST_EMULATED;
	if (x86->prefix[0] == X86_PREFIX_LOCK || (segment && segment != X86_PREFIX_FS) ||
	    x86->opcode[0] == 0x8e) /* a move to a segment register */
		return COST_UNSAFE;
	for (size_t i = 0; i < ARRAY_SIZE(stepped); i++) {
		if (insn->id == stepped[i])
			return COST_STEPPED;
	}
	return COST_UNSAFE;
}

static void assign(struct instruction *out, u8 to, u8 from, s64 addend)
{
	out->assigns = to != NO_REGISTER && from != NO_REGISTER && addend == (s32)addend;
	out->to = to;
	out->from = from;
	out->addend = (s32)addend;
}

static void find_assignment(const cs_insn *insn, struct instruction *out)
{
	const cs_x86_op *first = &insn->detail->x86.operands[0], *second = first + 1;
	u8 to = first->type == X86_OP_REG ? register_number(first->reg) : NO_REGISTER;
	bool wide = first->size == WORD;

	if (insn->id == X86_INS_LEAVE)
		assign(out, SP, BP, WORD);
	else if (insn->id == X86_INS_PUSH && wide)
		assign(out, SP, SP, -WORD);
	else if (insn->id == X86_INS_POP && wide && to != SP)
		assign(out, SP, SP, WORD);
	/* Whoever moves only the low half has an int there, and only that half is looked at. */
	else if (insn->id == X86_INS_MOV && first->size >= 4 && second->type == X86_OP_REG)
		assign(out, to, register_number(second->reg), 0);
	else if (insn->id == X86_INS_ADD && wide && second->type == X86_OP_IMM)
		assign(out, to, to, second->imm);
	else if (insn->id == X86_INS_SUB && wide && second->type == X86_OP_IMM)
		assign(out, to, to, -second->imm);
	else if (insn->id == X86_INS_LEA && wide && !second->mem.index)
		assign(out, to, register_number(second->mem.base), second->mem.disp);
	if (insn->id == X86_INS_MOV && wide && second->type == X86_OP_MEM && !second->mem.index &&
	    !second->mem.segment) {
		assign(out, to, register_number(second->mem.base), second->mem.disp);
		out->loads = out->assigns;
		out->load = (struct load){ out->to, out->from, out->addend };
		out->assigns = false;
	}
}

static void find_addresses(const cs_insn *insn, const struct instruction *previous,
			   struct instruction *out)
{
	const cs_x86 *x86 = &insn->detail->x86;
	const cs_x86_op *last = &x86->operands[MAX(x86->op_count, 1) - 1];
	bool in_memory = last->type == X86_OP_MEM;
	u64 fixed = 0;

	if (in_memory && last->mem.base == X86_REG_RIP)
		fixed = insn->address + insn->size + last->mem.disp;
	if (out->flow == FLOW_CALL || out->flow == FLOW_JUMP || out->flow == FLOW_BRANCH) {
		out->target = last->type == X86_OP_IMM ? last->imm : 0;
		out->slot = fixed;
		out->calls_register = out->flow == FLOW_CALL && last->type == X86_OP_REG;
		out->table = in_memory && !last->mem.base && last->mem.scale == WORD ?
				     last->mem.disp :
				     0;
	} else if (insn->id == X86_INS_LEA) {
		out->reference = fixed;
	} else if (insn->id == X86_INS_MOV && last->type == X86_OP_IMM) {
		out->reference = last->imm;
	}
	/* Position-independent code adds the table's address to the entry that it has loaded. */
	if (out->flow == FLOW_JUMP && !out->target)
		out->is_switch = insn->bytes[0] == PREFIX_NOTRACK ||
				 (last->type == X86_OP_REG && previous && !previous->assigns &&
				  strcmp(previous->mnemonic, "add") == 0 &&
				  previous->clobbers == 1U << register_number(last->reg));
}

static void find_register_use(const cs_insn *insn, const struct instruction *previous,
			      struct instruction *out)
{
	const cs_x86_op *first = &insn->detail->x86.operands[0], *second = first + 1;

	if (insn->id == X86_INS_TEST)
		out->tests_zero = first->size == WORD && first->type == X86_OP_REG &&
				  second->type == X86_OP_REG && first->reg == second->reg;
	if (out->tests_zero || out->calls_register)
		out->from = register_number(first->reg);
	if ((insn->id == X86_INS_JE || insn->id == X86_INS_JNE) && previous) {
		out->tests_zero = previous->tests_zero;
		out->from = previous->from;
		out->is_taken_on_zero = insn->id == X86_INS_JE;
	}
}

static bool follows_pointer(const cs_insn *insn)
{
	for (int i = 0; insn->id != X86_INS_LEA && i < insn->detail->x86.op_count; i++) {
		const cs_x86_op *operand = &insn->detail->x86.operands[i];

		if (operand->type == X86_OP_MEM && operand->mem.base &&
		    operand->mem.base != X86_REG_RSP && operand->mem.base != X86_REG_RIP)
			return true;
	}
	return false;
}

static u32 clobbers_of(csh capstone, const cs_insn *insn)
{
	u8 read_count, write_count;
	cs_regs reads, writes;
	u32 clobbers = 0;

	cs_regs_access(capstone, insn, reads, &read_count, writes, &write_count);
	for (int i = 0; i < write_count; i++)
		clobbers |= 1U << register_number(writes[i]);
	return clobbers & ~(1U << NO_REGISTER);
}

bool arch_decode(const u8 *code, size_t size, u64 address, const struct instruction *previous,
		 struct instruction *out)
{
	static cs_insn *insn;
	static csh capstone;
	u8 padded[MAX_INSTRUCTION_SIZE] = {};

	*out = (struct instruction){ .address = address, .cost = COST_UNSAFE };
	out->size = vector_size(memcpy(padded, code, MIN(size, sizeof(padded))));
	if (out->size) {
		out->clobbers = ~(1U << SP);
		out->does_work = true;
		return out->size <= size;
	}

	if (!insn) {
		cs_open(CS_ARCH_X86, CS_MODE_64, &capstone);
		cs_option(capstone, CS_OPT_DETAIL, CS_OPT_ON);
		insn = cs_malloc(capstone);
	}
	if (!cs_disasm_iter(capstone, &code, &size, &address, insn))
		return false;
	out->size = insn->size;
	out->flow = flow_of(insn);
	out->cost = cost_of(insn);
	out->clobbers = clobbers_of(capstone, insn);
	out->does_work = follows_pointer(insn);
	out->is_marker = insn->id == X86_INS_ENDBR64;
	out->may_linger = starts_with(insn->mnemonic, "rep") || in_group(insn, CS_GRP_INT) ||
			  insn->id == X86_INS_PAUSE || insn->id == X86_INS_CPUID;
	memcpy(out->mnemonic, insn->mnemonic, strnlen(insn->mnemonic, sizeof(out->mnemonic) - 1));
	out->pushed = pushed_register(insn);
	find_assignment(insn, out);
	find_addresses(insn, previous, out);
	find_register_use(insn, previous, out);
	return true;
}
