/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * While the function runs, only its return address tells which element has called it, and that may
 * be signed. So each element has unwind information of its own, with the address of its place in
 * the table. The loader has to relocate those, which the assembler's directives cannot express.
 *
 * The frame has no size. libgcc tells frames apart by their CFAs, but for the caller of a signal's
 * frame, so this claims to be one. Its return address then has to lie within the call.
 */
#include "agent/assembly_arm64.h"
#include "agent/bypass.h"

#define RETURN_OFFSET 8
#define CALLS_PER_FDE 64

#define DW_CFA_def_cfa 0x0c
#define DW_CFA_expression 0x10
#define DW_CFA_advance_loc 0x40
#define DW_OP_addr 0x03
#define DW_EH_PE_pcrel_sdata4 0x1b
#define LINK 30
#define SP 31

	.irp name, calls, return_offset
	.globl bypass_\name
	.hidden bypass_\name
	.endr

	.text
	.balign STUB_SIZE
bypass_calls:
.Lcalls:
	.rept MAX_CALLS
1:	BTI_C
	blr x16
	adr x17, 1b
	b bypass_called
	.endr

	.section .rodata
	.balign 4
bypass_return_offset:
	.long RETURN_OFFSET

	.section .eh_frame, "aw", @progbits
	.balign 8
.Lcommon:
	.long 2f - 1f
1:	.long 0
	.byte 1 /* the version */
	.asciz "zRS"
	.byte STUB_SIZE, 1, LINK /* the units of code and of data, and the return address */
	.byte 1, DW_EH_PE_pcrel_sdata4
	.byte DW_CFA_def_cfa, SP, 0
	.balign 8
2:

	.set number, 0
	.rept MAX_CALLS / CALLS_PER_FDE
	.long 2f - 1f
1:	.long 1b - .Lcommon
	.long .Lcalls + STUB_SIZE * number - .
	.long STUB_SIZE * CALLS_PER_FDE
	.byte 0
	.rept CALLS_PER_FDE
	.byte DW_CFA_expression, LINK, 9, DW_OP_addr
	.8byte bypass_call_table + CALL_SIZE * number + CALL_UNWINDS_TO
	.byte DW_CFA_advance_loc + 1
	.set number, number + 1
	.endr
	.balign 8
2:
	.endr
