/* SPDX-License-Identifier: BSD-2-Clause */
/* What the agent's arm64 assembly shares, also with the decoder. */
#ifndef INFTRACE_ASSEMBLY_ARM64_H
#define INFTRACE_ASSEMBLY_ARM64_H

/* The elements of bypass_pushes, by the first instruction that each stands in for. */
#define PUSH_BTI 0
#define PUSH_PACIASP 1
#define PUSH_PACIBSP 2
#define PUSH_FRAMES 3 /* stp x29, x30, [sp, -16]! and so on, in steps of 16 */
#define FRAME_PUSHES 32
#define PUSH_SPACES (PUSH_FRAMES + FRAME_PUSHES) /* the same for sub sp, sp, 16 */
#define SPACE_PUSHES 216

#ifdef __ASSEMBLER__
/* clang-format off */
/* As hints, which any assembler takes and an older processor ignores. */
#define BTI_C hint 34
#define PACIASP hint 25
#define PACIBSP hint 27
#define AUTIASP hint 29

/* The linker marks the agent for BTI and pointer authentication only if each object has this. */
	.pushsection .note.gnu.property, "a"
	.balign 8
	.long 4, 16, 5 /* NT_GNU_PROPERTY_TYPE_0 */
	.asciz "GNU"
	.long 0xc0000000, 4, 3, 0 /* GNU_PROPERTY_AARCH64_FEATURE_1_AND */
	.popsection
	.pushsection .note.GNU-stack, "", @progbits
	.popsection
/* clang-format on */
#endif

#endif
