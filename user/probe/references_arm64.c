// SPDX-License-Identifier: BSD-2-Clause
#include <elf.h>

#include "probe/references.h"

#define ADDRESS_MASK 0x1f000000
#define ADDRESS 0x10000000 /* adr or adrp, under ADDRESS_MASK */
#define CONTROL_MASK 0x1c000000
#define CONTROL 0x14000000
#define ADD_REACH 4095

const struct arch_relocations arch_relocations = { R_AARCH64_RELATIVE, R_AARCH64_ABS64,
						   R_AARCH64_GLOB_DAT };

static void scan_flow(const struct reference_scan *scan, const struct instruction *instruction)
{
	if (instruction->target)
		reference_report(scan, instruction->address, instruction->target,
				 instruction->flow == FLOW_CALL ? REFERENCE_CALL :
				 instruction->flow == FLOW_JUMP ? REFERENCE_JUMP :
								  REFERENCE_BRANCH);
}

static void scan_address(struct reference_scan *scan, struct instruction *instruction)
{
	/* While no register leads to a target, nearly all instructions need no decoding. */
	if (instruction->base + ADD_REACH < scan->lowest || instruction->base > scan->highest)
		instruction->has_base = false;
	constants_run(&scan->constants, instruction);
	if (instruction->reference)
		reference_report(scan, instruction->address, instruction->reference,
				 REFERENCE_ADDRESS);
}

void arch_scan_references(struct reference_scan *scan, const u8 *code, size_t size,
			  size_t available, u64 address)
{
	struct instruction instruction;
	u32 word;

	for (size_t at = 0; at + sizeof(word) <= size; at += sizeof(word)) {
		bool matters;

		memcpy(&word, code + at, sizeof(word));
		matters = scan->wants_flow ?
				  (word & CONTROL_MASK) == CONTROL :
				  scan->constants.known || (word & ADDRESS_MASK) == ADDRESS;
		if (!matters ||
		    !arch_decode(code + at, sizeof(word), address + at, NULL, &instruction))
			continue;
		if (scan->wants_flow)
			scan_flow(scan, &instruction);
		else
			scan_address(scan, &instruction);
	}
}
