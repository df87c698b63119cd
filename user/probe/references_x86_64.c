// SPDX-License-Identifier: BSD-2-Clause
#include <elf.h>
#include <emmintrin.h>

#include "probe/references.h"

#define LEA 0x8d
#define CALL 0xe8
#define JUMP 0xe9
#define ESCAPE 0x0f
#define BRANCH 0x80 /* after ESCAPE, with the condition in its low bits */
#define RIP_MASK 0xc7
#define RIP_RELATIVE 0x05 /* a ModRM byte, under RIP_MASK */
#define BLOCK sizeof(__m128i)
#define LONGEST_FORM 6

const struct arch_relocations arch_relocations = { R_X86_64_RELATIVE, R_X86_64_64,
						   R_X86_64_GLOB_DAT };

static s32 s32_at(const u8 *code)
{
	s32 value;

	memcpy(&value, code, sizeof(value));
	return value;
}

/* A bit for each byte of a block that, under @mask, is @value. */
static u32 bytes_like(const u8 *code, u8 mask, u8 value)
{
	__m128i bytes =
		_mm_and_si128(_mm_loadu_si128((const __m128i *)code), _mm_set1_epi8((char)mask));

	return _mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8((char)value)));
}

/* Each form is one or two bytes and then a distance from its end. */
static void scan_block(const struct reference_scan *scan, const u8 *code, u32 wanted, u64 address)
{
	u32 found =
		scan->wants_flow ?
			bytes_like(code, 0xfe, CALL) | (bytes_like(code, 0xff, ESCAPE) &
							bytes_like(code + 1, 0xf0, BRANCH)) :
			bytes_like(code, 0xff, LEA) & bytes_like(code + 1, RIP_MASK, RIP_RELATIVE);

	for (found &= wanted; found; found &= found - 1) {
		int at = __builtin_ctz(found);
		u8 opcode = code[at];
		int distance = at + (opcode == CALL || opcode == JUMP ? 1 : 2);

		reference_report(scan, address + at,
				 address + distance + sizeof(s32) + s32_at(code + distance),
				 opcode == LEA	? REFERENCE_ADDRESS :
				 opcode == CALL ? REFERENCE_CALL :
				 opcode == JUMP ? REFERENCE_JUMP :
						  REFERENCE_BRANCH);
	}
}

void arch_scan_references(struct reference_scan *scan, const u8 *code, size_t size,
			  size_t available, u64 address)
{
	size_t at = 0;

	for (; at + BLOCK <= size && at + BLOCK + LONGEST_FORM <= available; at += BLOCK)
		scan_block(scan, code + at, ~0U, address + at);
	for (; at < size; at += BLOCK) {
		u8 padded[BLOCK + LONGEST_FORM] = {};

		memcpy(padded, code + at, MIN(sizeof(padded), available - at));
		scan_block(scan, padded, (1U << MIN(BLOCK, size - at)) - 1, address + at);
	}
	if (!scan->is_fixed || scan->wants_flow)
		return;
	for (at = 0; at < size && at + sizeof(s32) <= available; at++)
		reference_report(scan, address + at, (u32)s32_at(code + at), REFERENCE_ADDRESS);
}
