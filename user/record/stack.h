/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The traced calls that are open on one call stack. A return belongs to the call with the same
 * frame and return address. A call that the stack pointer has passed ended unseen.
 */
#ifndef INFTRACE_STACK_H
#define INFTRACE_STACK_H

#include "record/budget.h"
#include "record/counters.h"
#include "record/models.h"
#include "record/switches.h"
#include "util/containers.h"

/* A layer that the next one's start will end. */
struct running {
	const struct function *function;
	struct layer_run run;
	u64 frame;
	struct hit_counts *counts;
};

struct frame {
	const struct function *function;
	enum role role; /* a layer for a call to a second runtime */
	u64 frame;
	u64 return_address;
	struct layer_run run; /* it has no label if it is no span */
	u32 flags;	      /* enum call_flags */
	u32 facts;	      /* of what it makes */
	bool escaped;
	bool continues;
	struct hit_counts *counts;
	struct running outer; /* the layer that has called it */
};

/* What the stacks of one process share. */
struct stack_context {
	struct writer *writer;
	struct names *names;
	struct models *models;
	struct counters *counters;
	struct budget *budget;
	const struct hit_counts *counts; /* of the hit being handled, if it has any */
	struct switches *switches;
	struct name_space space;
	struct stack **leaders;	  /* an array of those with an open inference */
	struct stack **workers;	  /* an array of those that have run layers for another */
	u64 too_deep;		  /* calls that were left out */
	bool may_miss_inferences; /* one may be open whose start was not seen */
};

/* Zeroed, with @context and @track.id set, is empty. */
struct stack {
	struct stack_context *context;
	struct writer_track track;
	u64 owner;   /* the inference that it works for, on another thread or coroutine */
	u64 last_ns; /* of its last hit */

	struct frame *frames;
	struct model model;
	struct frame paused; /* the start of an inference that goes on after its call */
	u64 inference_frame;
	u64 overlap_mark;
	u64 tracing_ns; /* of the open inference */
	bool lacks_costs;
	bool is_coroutine;
	bool is_worker;
	bool has_led;
	bool may_be_in_inference; /* one whose start was not seen */
	bool in_headless_inference;
	struct running running;
};

void stack_context_release(struct stack_context *context);

/* Adds the cost of the event being handled to the inference that it happened in. */
void stack_charge(struct stack *stack);
void stack_enter(struct stack *stack, const struct function *function, const struct hit *hit);
void stack_return(struct stack *stack, const struct site *site, const struct hit *hit);
/* The call at @hit has jumped to code whose return will not be seen. */
void stack_escape(struct stack *stack, const struct hit *hit);
/* The stack pointer has been moved to @frame. */
void stack_unwind(struct stack *stack, u64 frame, u64 time);
/* Hits may be missing since the last one. */
void stack_taint(struct stack *stack);

/* The inference that its spans belong to, if that is open on another stack. */
static inline u64 stack_owner(const struct stack *stack)
{
	return stack->track.inference.label ? 0 : stack->owner;
}

static inline bool stack_is_empty(const struct stack *stack)
{
	return !arrlen(stack->frames) && !stack->running.function && !stack->track.inference.label;
}

/* Ends all that is open, with its end unseen, and frees the stack. */
void stack_free(struct stack *stack);

#endif
