// SPDX-License-Identifier: BSD-2-Clause
#include "probe/longjmp.h"

#include "util/containers.h"

#define MAX_DEPTH 2 /* of __longjmp_chk() on arm64 */

/* It comes just after the stack pointer has been loaded. */
static bool find_own_end(const struct body *body, struct instruction *out)
{
	bool stack_moved = false;

	array_for_each(step, body->steps) {
		*out = step->instruction;
		if (stack_moved && out->flow == FLOW_JUMP && !out->target && !out->slot &&
		    out->cost != COST_UNSAFE)
			return true;
		stack_moved = out->flow == FLOW_NEXT &&
			      (stack_moved || out->clobbers >> arch.stack_pointer & 1);
	}
	return false;
}

static bool find_end(struct elf_file *file, const struct body *body, int depth,
		     struct instruction *out)
{
	bool found = find_own_end(body, out);

	array_for_each(step, depth < MAX_DEPTH ? body->steps : NULL) {
		const struct instruction *call = &step->instruction;
		/* Further down, only a call that does not return is on the way. */
		bool leads_on = !depth || !body_step_at(body, call->address + call->size);
		struct body callee;

		if (!found && call->flow == FLOW_CALL && call->target && leads_on &&
		    body_read(&callee, file, call->target)) {
			found = find_end(file, &callee, depth + 1, out);
			body_release(&callee);
		}
	}
	return found;
}

bool longjmp_find_end(struct elf_file *file, const struct body *body, struct instruction *out)
{
	return find_end(file, body, 0, out);
}
