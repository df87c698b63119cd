// SPDX-License-Identifier: BSD-2-Clause
#include "probe/constants.h"

void constants_run(struct constants *constants, struct instruction *instruction)
{
	const struct load *load = &instruction->load;
	bool adds = instruction->assigns && constants->known >> instruction->from & 1;
	bool loads = instruction->loads && constants->known >> load->from & 1;
	bool is_indirect = (instruction->flow == FLOW_CALL || instruction->flow == FLOW_JUMP) &&
			   !instruction->target;
	u64 slot = loads ? constants->values[load->from] + load->offset : 0;

	if (is_indirect && constants->loaded >> instruction->from & 1) {
		instruction->slot = constants->values[instruction->from];
		instruction->calls_register = false;
	}
	if (adds)
		instruction->reference = constants->values[instruction->from] + instruction->addend;
	constants->known &= ~instruction->clobbers | instruction->restores;
	constants->loaded &= ~instruction->clobbers;
	if (adds || instruction->has_base) {
		constants->values[instruction->to] =
			adds ? instruction->reference : instruction->base;
		constants->known |= 1U << instruction->to;
	}
	if (loads) {
		constants->values[load->to] = slot;
		constants->loaded |= 1U << load->to;
	}
}
