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
/* From bypass_call. Clang takes no difference of labels in an unwinding rule. */
#define OUTER_RETURN_AT 7
#define CALLS_AT 48

/* From DWARF: rules for unwinding, and the operators of their expressions. */
#define CFA_IS 0x0f
#define IS_STORED_AT 0x10
#define IS 0x16
#define RSP 7
#define RIP 16
#define R11_PLUS 0x7b
#define RSP_PLUS 0x77
#define BYTE 0x08
#define LOAD 0x06
#define LOAD_BYTES 0x94
#define DUP 0x12
#define AND 0x1a
#define MINUS 0x1c
#define TIMES 0x1e
#define PLUS 0x22
#define MINUS_8 0x78 /* as an offset */
#define WHOLE_WORDS 0x09, 0xf8, AND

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

/*
 * A call has two frames of no size, which no CFA describes to every unwinder. libgcc aborts unless
 * each frame has its own, so it needs false ones and a rule for the stack pointer. libunwind ignores
 * such a rule, and takes the CFA. So the inner frame's is 4 too high, by which the outer one knows
 * who is asking. Both find their place in bypass_calls in the word below the stack pointer.
 */
	.balign STUB_SIZE
bypass_call:
	.cfi_startproc
	pop %r10
	.cfi_def_cfa_offset 0
	.cfi_register %rip, %r10
	/* A call, so that a shadow stack has this frame too. A signal sees only its first byte. */
	.byte 0xe8
	.cfi_escape CFA_IS, 13, RSP_PLUS, 0, DUP, BYTE, 4, AND, BYTE, 3, TIMES, MINUS, BYTE, 8, PLUS
	.cfi_escape IS, RSP, 5, RSP_PLUS, 0, WHOLE_WORDS
	.cfi_escape IS_STORED_AT, RIP, 16, RSP_PLUS, MINUS_8, WHOLE_WORDS, LOAD, \
		DUP, BYTE, 4, MINUS, LOAD_BYTES, 4, PLUS, BYTE, CALL_RETURN_ADDRESS, PLUS
	.long inner - outer_return
	.org bypass_call + OUTER_RETURN_AT
outer_return:
	.cfi_endproc
	.cfi_startproc
	.cfi_def_cfa_offset 0
	.cfi_escape IS_STORED_AT, RIP, 2, R11_PLUS, CALL_RETURN_ADDRESS
	push CALL_RETURN_ADDRESS(%r11)
	.cfi_def_cfa_offset 8
	jmp leave
	.cfi_endproc

inner:
	.cfi_startproc
	.cfi_register %rip, %r10
	add $RETURN_OFFSET, %r11
	mov %r11, (%rsp)
	sub $RETURN_OFFSET, %r11
	add $8, %rsp
	.cfi_def_cfa_offset 0
	notrack jmp *%r11
	.cfi_endproc

	.org bypass_call + CALLS_AT
bypass_calls:
	.cfi_startproc
	.cfi_def_cfa_offset 4
	.cfi_escape IS, RSP, 2, RSP_PLUS, 0
	/* The number that follows the call leads back to the start, and outer_return is before that. */
	.cfi_escape IS, RIP, 16, RSP_PLUS, MINUS_8, LOAD, DUP, BYTE, 3, PLUS, LOAD_BYTES, 2, \
		BYTE, STUB_SIZE, TIMES, MINUS, BYTE, CALLS_AT + RETURN_OFFSET - OUTER_RETURN_AT, MINUS
	.set number, 0
	.rept MAX_CALLS
	call *bypass_call_table + CALL_SIZE * number(%rip)
	mov $number, %r11w /* setjmp() returns again, when the stack no longer tells */
	jmp inner_return
	.balign STUB_SIZE
	.set number, number + 1
	.endr

inner_return:
	movzwl %r11w, %r11d
	imul $(CALL_SIZE), %r11d
	lea bypass_call_table(%rip), %r10
	add %r10, %r11
	lea outer_return(%rip), %r10
	push %r10
	.cfi_endproc
	.cfi_startproc
	.cfi_escape IS_STORED_AT, RIP, 2, R11_PLUS, CALL_RETURN_ADDRESS
	ret
	.cfi_endproc

leave:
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
