/* SPDX-License-Identifier: BSD-2-Clause */
/* x9 to x17 are free at a call, and a function's landing pad accepts a jump through the last two. */
#include "agent/assembly_arm64.h"
#include "agent/bypass.h"

#define INTEGERS 16
#define VECTORS (INTEGERS + 10 * 8)
#define SAVED (VECTORS + 8 * 16)

.macro open_frame
	PACIASP
	.cfi_negate_ra_state
	stp x29, x30, [sp, -SAVED]!
	.cfi_def_cfa_offset SAVED
	.cfi_offset x29, -SAVED
	.cfi_offset x30, -SAVED + 8
	mov x29, sp
.endm

.macro close_frame
	ldp x29, x30, [sp], SAVED
	.cfi_restore x29
	.cfi_restore x30
	.cfi_def_cfa_offset 0
	AUTIASP
	.cfi_negate_ra_state
.endm

.macro results pair
	\pair x0, x1, [sp, INTEGERS]
	\pair q0, q1, [sp, VECTORS]
	\pair q2, q3, [sp, VECTORS + 32]
.endm

.macro arguments pair
	results \pair
	\pair x2, x3, [sp, INTEGERS + 16]
	\pair x4, x5, [sp, INTEGERS + 32]
	\pair x6, x7, [sp, INTEGERS + 48]
	\pair x8, x18, [sp, INTEGERS + 64]
	\pair q4, q5, [sp, VECTORS + 64]
	\pair q6, q7, [sp, VECTORS + 96]
.endm

/* x9 = the struct call of the element of bypass_calls at x17. */
.macro find_call
	adr x9, bypass_calls
	sub x10, x17, x9
	adrp x9, bypass_call_table
	add x9, x9, :lo12:bypass_call_table
	add x9, x9, x10, lsl CALL_SIZE / STUB_SIZE / 2
.endm

/* A function with a landing pad may be guarded. Only a return can enter it further on. */
.macro stand_in_for_pad signing:vararg
	BTI_C
	.ifnb \signing
	\signing
	.cfi_negate_ra_state
	.endif
	ret x17
	.ifnb \signing
	.cfi_negate_ra_state
	.endif
	.balign STUB_SIZE
.endm

.macro stand_ins count, instruction
	.set size, 16
	.rept \count
	BTI_C
	\instruction
	.cfi_def_cfa_offset size
	br x17
	.cfi_def_cfa_offset 0
	.balign STUB_SIZE
	.set size, size + 16
	.endr
.endm

	.text
	.balign STUB_SIZE
	.irp name, stubs, pushes, call, called
	.globl bypass_\name
	.hidden bypass_\name
	.endr

bypass_stubs:
	.cfi_startproc
	.set number, 0
	.rept MAX_STUBS
	BTI_C
	mov x16, number
	b enter
	.balign STUB_SIZE
	.set number, number + 1
	.endr

enter:
	mov x17, x30
	open_frame
	arguments stp
	mov x0, x16
	add x1, sp, INTEGERS
	add x2, sp, SAVED
	mov x3, x17
	bl bypass_enter
	mov x16, x0
	mov x17, x1
	arguments ldp
	close_frame
	br x16

	.balign STUB_SIZE
bypass_pushes:
	stand_in_for_pad
	stand_in_for_pad PACIASP
	stand_in_for_pad PACIBSP
	stand_ins FRAME_PUSHES, "stp x29, x30, [sp, -size]!"
	stand_ins SPACE_PUSHES, "sub sp, sp, size"

bypass_call:
	BTI_C
	find_call
	/* Stored, because libunwind takes no computed return address here. */
	sub x10, x30, 1
	str x10, [x9, CALL_UNWINDS_TO]
	ldr x16, [x9]
	br x17

/* An element of bypass_calls comes here after its call, with its own address in x17. */
bypass_called:
	find_call
	ldr x30, [x9, CALL_RETURN_ADDRESS]
	open_frame
	results stp
	mov x1, x0
	mov x0, x9
	add x2, sp, SAVED
	bl bypass_leave
	results ldp
	close_frame
	ret
	.cfi_endproc
