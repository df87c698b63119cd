/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * %r11 is free at a call, and so is %r10 in all but GNU C's nested functions, which are in no slot.
 * The C code touches neither the x87's registers nor the upper halves of the vectors.
 */
#include <cet.h> /* or the loader would turn off the program's shadow stack */

#include "agent/bypass.h"

#define VECTORS 64
#define SAVED (VECTORS + 8 * 16 + 8)
#define RESULTS (2 * 16 + 2 * 8 + 8)
#define RETURN_OFFSET 6

/*
 * For a frame of no size. The word below the stack pointer is a place in bypass_calls, and the four
 * bytes before that lead to its struct call. An unwinder tells frames apart by their CFAs, so this
 * one is false, and the stack pointer has a rule of its own.
 */
.macro cfi_from_table
	.cfi_def_cfa %rsp, 8
	/* DW_CFA_val_expression %rsp: breg7 0 */
	.cfi_escape 0x16, 7, 2, 0x77, 0
	/* DW_CFA_expression %rip: breg7 -8, deref, dup, lit4, minus, deref_size 4, plus, plus_uconst */
	.cfi_escape 0x10, 16, 11, 0x77, 0x78, 0x06, 0x12, 0x34, 0x1c, 0x94, 4, 0x22, 0x23, CALL_RETURN_ADDRESS
.endm

	.text
	.balign STUB_SIZE
	.irp name, stubs, pushes, call, calls, return_offset
	.globl bypass_\name
	.hidden bypass_\name
	.endr

bypass_stubs:
	.cfi_startproc
	.set number, 0
	.rept MAX_STUBS
	endbr64
	mov $number, %r11d
	jmp enter
	.balign STUB_SIZE
	.set number, number + 1
	.endr

enter:
	sub $SAVED, %rsp
	.cfi_adjust_cfa_offset SAVED
	.set at, 0
	.irp register, rdi, rsi, rdx, rcx, r8, r9, rax
	mov %\register, at(%rsp)
	.set at, at + 8
	.endr
	.irp n, 0, 1, 2, 3, 4, 5, 6, 7
	movups %xmm\n, VECTORS + 16 * \n(%rsp)
	.endr

	mov %r11d, %edi
	mov %rsp, %rsi
	lea SAVED + 8(%rsp), %rdx
	mov SAVED(%rsp), %rcx
	call bypass_enter
	mov %rax, %r10
	mov %rdx, %r11

	.irp n, 0, 1, 2, 3, 4, 5, 6, 7
	movups VECTORS + 16 * \n(%rsp), %xmm\n
	.endr
	.set at, 0
	.irp register, rdi, rsi, rdx, rcx, r8, r9, rax
	mov at(%rsp), %\register
	.set at, at + 8
	.endr
	add $SAVED, %rsp
	.cfi_adjust_cfa_offset -SAVED
	notrack jmp *%r10

	.balign STUB_SIZE
bypass_pushes:
	.irp register, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
	push %\register
	.cfi_adjust_cfa_offset 8
	notrack jmp *%r11
	.cfi_adjust_cfa_offset -8
	.balign STUB_SIZE
	.endr
	.cfi_endproc

bypass_call:
	.cfi_startproc
	pop %r10
	.cfi_adjust_cfa_offset -8
	lea RETURN_OFFSET(%r11), %r10
	mov %r10, -8(%rsp)
	cfi_from_table
	notrack jmp *%r11

	.balign STUB_SIZE
bypass_calls:
	.set number, 0
	.rept MAX_CALLS
	call *bypass_call_table + CALL_SIZE * number(%rip)
	mov $number, %r11w /* setjmp() returns again, when the stack no longer tells */
	jmp leave
	.balign STUB_SIZE
	.set number, number + 1
	.endr

/* A shadow stack still has the caller's address, so this returns as the function would have. */
leave:
	movzwl %r11w, %r11d
	imul $(CALL_SIZE), %r11d
	lea bypass_call_table(%rip), %r10
	add %r10, %r11
	push CALL_RETURN_ADDRESS(%r11)
	.cfi_endproc
	.cfi_startproc
	sub $RESULTS, %rsp
	.cfi_adjust_cfa_offset RESULTS
	movups %xmm0, (%rsp)
	movups %xmm1, 16(%rsp)
	mov %rax, 32(%rsp)
	mov %rdx, 40(%rsp)

	mov %r11, %rdi
	mov %rax, %rsi
	lea RESULTS + 8(%rsp), %rdx
	call bypass_leave

	movups (%rsp), %xmm0
	movups 16(%rsp), %xmm1
	mov 32(%rsp), %rax
	mov 40(%rsp), %rdx
	add $RESULTS, %rsp
	.cfi_adjust_cfa_offset -RESULTS
	ret
	.cfi_endproc

	.section .rodata
	.balign 4
bypass_return_offset:
	.long RETURN_OFFSET

	.section .note.GNU-stack, "", @progbits
