// SPDX-License-Identifier: BSD-2-Clause
#include "record/workers.h"

#include "util/containers.h"

/* Two addresses this close are on one stack: musl's threads have the smallest, of this size. */
#define STACK_REACH (128 << 10)

static void remove_from(struct stack **stacks, const struct stack *stack)
{
	for (ptrdiff_t i = arrlen(stacks) - 1; i >= 0; i--) {
		if (stacks[i] == stack)
			arrdelswap(stacks, i);
	}
}

void workers_begin_inference(struct stack *leader, u64 frame)
{
	leader->inference_frame = frame;
	leader->has_led = true;
	if (!leader->is_coroutine)
		leader->owner = 0;
	arrput(leader->context->leaders, leader);
}

void workers_end_inference(struct stack *leader, u32 flags)
{
	remove_from(leader->context->leaders, leader);
	if (!(flags & ~CALL_FAILED))
		leader->context->may_miss_inferences = false;
}

void workers_forget(struct stack *stack)
{
	remove_from(stack->context->workers, stack);
}

static const struct stack *leader_at(const struct stack_context *context, u64 address)
{
	const struct stack *nearest = NULL;

	array_for_each(leader, context->leaders) {
		u64 frame = (*leader)->inference_frame;

		if (frame - address < STACK_REACH && (!nearest || frame < nearest->inference_frame))
			nearest = *leader;
	}
	return nearest;
}

/* A budget's window that opens within a graph has missed what tells whose that is. */
static const struct stack *leader_without_layers(const struct stack_context *context)
{
	array_for_each(leader, context->leaders) {
		if (!budget_covers(context->budget, (*leader)->track.inference.start_ns))
			return *leader;
	}
	return NULL;
}

static const struct stack *likely_leader(const struct stack_context *context,
					 const struct rule *rule)
{
	const struct stack *only = NULL;
	u32 count = 0;

	array_for_each(leader, context->may_miss_inferences ? NULL : context->leaders) {
		if (!rule->from_user && strcmp((*leader)->model.rule->runtime, rule->runtime) != 0)
			continue;
		only = *leader;
		count++;
	}
	return count == 1 ? only : leader_without_layers(context);
}

bool workers_join(struct stack *stack, const struct rule *rule, u64 frame, u64 caller)
{
	bool is_elsewhere = caller && caller - frame >= STACK_REACH;
	const struct stack *leader = NULL;

	if (is_elsewhere)
		leader = leader_at(stack->context, caller);
	else if (!caller && !stack->has_led)
		leader = likely_leader(stack->context, rule);

	stack->owner = leader ? leader->track.inference.id : 0;
	if (leader && !stack->is_worker)
		arrput(stack->context->workers, stack);
	stack->is_worker |= leader != NULL;
	return leader || is_elsewhere;
}

struct stack *workers_leader(struct stack *stack)
{
	if (stack->track.inference.label)
		return stack;
	array_for_each(leader, stack->context->leaders) {
		if ((*leader)->track.inference.id == stack->owner)
			return *leader;
	}
	return NULL;
}
