// SPDX-License-Identifier: BSD-2-Clause
#include "record/stack.h"

#include "record/workers.h"
#include "util/containers.h"

/* Here and in the analysis, each call costs time for each that is open around it. */
#define MAX_NESTING 1024

/* For the span that is about to end. Frees @start. */
static void set_counts(struct stack *stack, struct hit_counts *start, bool end_is_seen)
{
	struct stack_context *context = stack->context;

	if (!start)
		return;
	counters_subtract(context->counters, start, end_is_seen ? context->counts : NULL,
			  writer_next_counts(context->writer));
	free(start);
}

static void add_layer(struct stack *stack, const struct layer_run *run, enum role role)
{
	if (role != ROLE_LAYER || budget_covers(stack->context->budget, run->start_ns))
		writer_add_layer(stack->context->writer, &stack->track, run);
	else
		writer_next_counts(stack->context->writer)->count = 0;
}

static void end_running(struct stack *stack, u64 time, enum layer_end end)
{
	struct running *running = &stack->running;

	if (!running->function)
		return;
	set_counts(stack, running->counts, end == LAYER_END_NEXT);
	running->run.end_ns = time;
	running->run.end = end;
	add_layer(stack, &running->run, ROLE_LAYER);
	running->function = NULL;
}

void stack_charge(struct stack *stack)
{
	struct stack *leader = stack->track.inference.label ? stack : workers_leader(stack);
	u32 cost = stack->context->budget->event_cost;

	if (!leader)
		return;
	leader->tracing_ns += cost;
	leader->lacks_costs |= !cost;
}

/* Returns the flags that this gives the inference. */
static u32 settle_costs(struct stack *stack)
{
	struct stack_context *context = stack->context;
	const struct open_call *inference = &stack->track.inference;

	if (!stack->lacks_costs)
		writer_set_tracing(context->writer, &stack->track, stack->tracing_ns);
	budget_earn(context->budget, inference->label, inference->start_ns, stack->tracing_ns);
	return budget_covers(context->budget, inference->start_ns) ? 0 : CALL_WITHOUT_LAYERS;
}

static void begin_inference(struct stack *stack, u64 time)
{
	stack->tracing_ns = stack->context->budget->event_cost;
	stack->lacks_costs = !stack->tracing_ns;
	stack->may_be_in_inference = false;
	stack->overlap_mark = counters_begin_inference(stack->context->counters);
	switches_begin(stack->context->switches, stack->context->writer, stack->track.id, time);
	writer_begin_inference(stack->context->writer, &stack->track, time, stack->model.label);
}

static void end_inference(struct stack *stack, u64 time, u32 flags, struct hit_counts *counts)
{
	array_for_each(worker, stack->context->workers) {
		if ((*worker)->running.run.owner == stack->track.inference.id)
			end_running(*worker, (*worker)->running.run.start_ns, LAYER_END_UNKNOWN);
	}
	workers_end_inference(stack, flags);
	set_counts(stack, counts, !(flags & ~CALL_FAILED));
	if (counters_end_inference(stack->context->counters, stack->overlap_mark))
		flags |= CALL_SHARES_COUNTERS;
	flags |= settle_costs(stack);
	switches_end(stack->context->switches, stack->context->writer, stack->track.id, time);
	writer_end_inference(stack->context->writer, &stack->track, time, flags);
}

static void end_headless(struct stack *stack, u64 time, u32 flags)
{
	if (!stack->in_headless_inference)
		return;
	end_running(stack, time, LAYER_END_UNKNOWN);
	end_inference(stack, time, flags | CALL_START_UNSEEN, NULL);
	stack->in_headless_inference = false;
}

static void end_paused(struct stack *stack)
{
	if (stack->paused.function)
		end_inference(stack, stack->last_ns, stack->paused.flags | CALL_END_UNSEEN,
			      stack->paused.counts);
	stack->paused.function = NULL;
}

static enum layer_end layer_end_of(u32 flags)
{
	return flags & CALL_UNWOUND    ? LAYER_END_UNWOUND :
	       flags & CALL_END_UNSEEN ? LAYER_END_UNKNOWN :
					 LAYER_END_EXACT;
}

static void end_span(struct stack *stack, struct frame *frame, u64 time, u32 flags)
{
	struct writer *writer = stack->context->writer;

	if (frame->role == ROLE_LAYER || frame->role == ROLE_SPAN) {
		set_counts(stack, frame->counts, !(flags & ~CALL_FAILED));
		frame->run.end_ns = time;
		frame->run.end = layer_end_of(flags);
		add_layer(stack, &frame->run, frame->function->rule->role);
	} else if (frame->role == ROLE_DRIVER) {
		end_headless(stack, time, CALL_END_UNSEEN);
		end_paused(stack);
		writer_end_driver(writer, &stack->track, time, flags);
	} else if (frame->continues && !flags) {
		stack->paused = *frame;
	} else {
		end_inference(stack, time, flags, frame->counts);
	}
}

static void pop(struct stack *stack, u64 time, u32 flags)
{
	struct frame frame = arrpop(stack->frames);
	enum layer_end end;

	/* It may well have returned before whatever ends it now. */
	if (frame.escaped || frame.flags)
		flags = frame.flags | CALL_END_UNSEEN;
	end = layer_end_of(flags);
	if (end == LAYER_END_EXACT)
		end = frame.function->rule->ends_layers ? LAYER_END_NEXT : LAYER_END_UNKNOWN;
	if (stack->running.frame <= frame.frame || frame.outer.function)
		end_running(stack, time, end);
	if (frame.outer.function)
		stack->running = frame.outer;
	if (frame.run.label)
		end_span(stack, &frame, time, flags);
}

static bool top_is_below(const struct stack *stack, u64 frame)
{
	return arrlen(stack->frames) && arrlast(stack->frames).frame < frame;
}

static void pop_stale(struct stack *stack, u64 below)
{
	while (top_is_below(stack, below))
		pop(stack, stack->last_ns, CALL_END_UNSEEN);
}

/* Ends the calls that an entry shows to be over. False if the entry begins no new call. */
static bool make_room(struct stack *stack, const struct function *function, const struct hit *hit)
{
	/* These may have returned between two windows, and would pass as callers of deeper calls.
	 */
	while (arrlen(stack->frames) &&
	       arrlast(stack->frames).run.start_ns < stack->context->budget->opened_ns &&
	       role_is_windowed(arrlast(stack->frames).function->rule->role))
		pop(stack, stack->last_ns, CALL_END_UNSEEN);
	pop_stale(stack, hit->frame);
	while (top_is_below(stack, hit->frame + 1)) {
		const struct frame *top = &arrlast(stack->frames);
		/* A function that ends at the next layer does not read its return address. */
		bool same_call = !top->flags && (function->ends_at_next ||
						 top->return_address == hit->return_address);

		if (same_call && top->escaped && top->function->rule->role != function->rule->role)
			return true;
		if (same_call && !top->escaped && top->function == function && function->reenters)
			return false;
		if (same_call && !top->escaped && top->function != function &&
		    top->function->has_tail_calls)
			break;
		pop(stack, stack->last_ns, CALL_END_UNSEEN);
	}
	/* Tail calls that go round in a circle are a loop. */
	for (ptrdiff_t i = arrlen(stack->frames) - 1;
	     i >= 0 && stack->frames[i].frame == hit->frame; i--) {
		if (stack->frames[i].function == function)
			return false;
	}
	return true;
}

static bool are_of_one_runtime(const struct rule *a, const struct rule *b)
{
	return a == b || strcmp(a->runtime, b->runtime) == 0;
}

/* A layer or a graph on a stack that has no inference of its own. */
static void find_inference(struct stack *stack, const struct rule *rule, const struct hit *hit,
			   u64 caller)
{
	array_for_each(open, stack->frames) {
		if (open->role != ROLE_SPAN)
			return;
	}
	if (stack->is_coroutine || (stack->track.inference.label && !stack->in_headless_inference))
		return;
	if (workers_join(stack, rule, hit->frame, caller)) {
		end_headless(stack, stack->last_ns, CALL_END_UNSEEN);
		stack->may_be_in_inference = false;
	}
}

static void enter_layer(struct stack *stack, const struct function *function, const struct hit *hit,
			struct layer_run *run)
{
	struct stack_context *context = stack->context;
	const struct rule *rule = function->rule;
	struct layer_names layer = names_of_layer(context->names, &context->space, function, hit);
	struct stack *leader;

	find_inference(stack, rule, hit, layer.caller);
	/* The user's layers may run outside any inference. A runtime's do not. */
	if (!stack->track.inference.label && stack->may_be_in_inference && !rule->from_user &&
	    !stack->owner) {
		stack->model = models_unknown(context->models, rule);
		begin_inference(stack, hit->time);
		stack->in_headless_inference = true;
	}
	*run = (struct layer_run){ layer.label, hit->time, .owner = stack_owner(stack),
				   layer.shapes };
	leader = workers_leader(stack);
	/* A window that opens within an inference shows a layer that is not the model's first. */
	if (!leader || leader->model.is_settled || !layer.mark ||
	    !budget_covers(context->budget, leader->track.inference.start_ns))
		return;
	models_settle(context->models, &context->space, &leader->model, &layer, hit->pid);
	if (leader->model.label != leader->track.inference.label)
		writer_set_model(context->writer, &leader->track, leader->model.label);
}

/* Within an inference, only the outermost call to a second runtime is a span. */
static void enter_inner(struct stack *stack, struct frame *frame)
{
	const struct rule *outer = stack->model.rule, *inner = frame->function->rule;

	array_for_each(open, stack->frames) {
		if (open->role == ROLE_LAYER && open->function->rule->role == ROLE_INFERENCE)
			return;
	}
	if (are_of_one_runtime(outer, inner))
		return;
	frame->role = ROLE_LAYER;
	frame->run.label =
		names_of_inner_call(stack->context->names, outer->runtime, inner->runtime);
}

static void enter_inference(struct stack *stack, struct frame *frame, const struct hit *hit)
{
	struct stack_context *context = stack->context;
	struct call_facts facts;

	if (stack->paused.function == frame->function)
		end_paused(stack);
	if (stack->track.inference.label) {
		enter_inner(stack, frame);
		return;
	}
	names_read_facts(context->names, &context->space, frame->function, hit, &facts);
	stack->model = models_find(context->models, &context->space, frame->function, hit, &facts);
	begin_inference(stack, hit->time);
	workers_begin_inference(stack, hit->frame);
	if (facts.tokens)
		writer_set_tokens(context->writer, &stack->track, facts.tokens);
	frame->run.label = stack->model.label;
	frame->continues = facts.continues;
	call_facts_release(&facts);
}

static void enter_ending(struct stack *stack, struct frame *frame)
{
	if (!stack->paused.function ||
	    !are_of_one_runtime(stack->model.rule, frame->function->rule))
		return;
	frame->run = stack->paused.run;
	frame->flags = stack->paused.flags;
	frame->counts = stack->paused.counts;
	stack->paused.function = NULL;
}

static void enter_graph(struct stack *stack, const struct function *function, const struct hit *hit)
{
	struct call_facts facts;

	names_read_facts(stack->context->names, &stack->context->space, function, hit, &facts);
	find_inference(stack, function->rule, hit, facts.caller);
	call_facts_release(&facts);
}

static void enter_driver(struct stack *stack, struct frame *frame)
{
	if (stack->track.inference.label || stack->track.driver.label)
		return;
	frame->run.label = names_of_function(stack->context->names, frame->function);
	writer_begin_driver(stack->context->writer, &stack->track, frame->run.start_ns,
			    frame->run.label);
}

/* Ends the running layer if the call that begins is not one that the layer makes. */
static void follow_running(struct stack *stack, const struct function *function,
			   const struct hit *hit)
{
	const struct rule *rule = function->rule;
	bool is_own, is_beside = stack->running.frame <= hit->frame;

	if (!stack->running.function)
		return;
	is_own = are_of_one_runtime(stack->running.function->rule, rule);
	if (is_own && (rule->role == ROLE_LAYER || (rule->role == ROLE_GRAPH && is_beside)))
		end_running(stack, hit->time, LAYER_END_NEXT);
	else if (is_beside || function->ends_at_next)
		end_running(stack, hit->time, LAYER_END_UNKNOWN);
}

static struct hit_counts *copy_counts(const struct stack_context *context)
{
	return context->counts ? counters_copy(context->counters, context->counts) : NULL;
}

/* Most hits are these, so they build no frame. */
static void start_running(struct stack *stack, const struct function *function,
			  const struct hit *hit)
{
	struct running *running = &stack->running;

	enter_layer(stack, function, hit, &running->run);
	running->function = function;
	running->frame = hit->frame;
	running->counts = running->run.label ? copy_counts(stack->context) : NULL;
}

static __attribute__((noinline)) void push(struct stack *stack, const struct function *function,
					   const struct hit *hit, u32 facts)
{
	const struct rule *rule = function->rule;
	struct frame frame = { function,
			       rule->role,
			       hit->frame,
			       hit->return_address,
			       { .start_ns = hit->time },
			       .facts = facts };

	if (rule->role == ROLE_LAYER)
		enter_layer(stack, function, hit, &frame.run);
	else if (rule->role == ROLE_INFERENCE)
		enter_inference(stack, &frame, hit);
	else if (rule->role == ROLE_GRAPH)
		enter_graph(stack, function, hit);
	else if (rule->role == ROLE_DRIVER)
		enter_driver(stack, &frame);
	else if (rule->role == ROLE_SPAN)
		frame.run.label = names_of_function(stack->context->names, function);
	else if (rule->role == ROLE_ENDING)
		enter_ending(stack, &frame);

	if (frame.run.label && (rule->role == ROLE_LAYER || frame.role == ROLE_INFERENCE))
		frame.counts = copy_counts(stack->context);
	frame.outer = stack->running;
	stack->running.function = NULL;
	arrput(stack->frames, frame);
}

void stack_enter(struct stack *stack, const struct function *function, const struct hit *hit)
{
	const struct rule *rule = function->rule;
	struct stack_context *context = stack->context;
	u32 facts = 0;

	if (rule_makes_object(rule))
		facts = names_keep_facts(context->names, &context->space, function, hit);
	if (rule_makes_object(rule) && !rule_needs_exits(rule)) {
		names_add_object(context->names, &context->space, rule, hit, hit->time, facts);
		return;
	}
	if (!make_room(stack, function, hit))
		return;
	if (arrlen(stack->frames) >= MAX_NESTING) {
		context->too_deep++;
		return;
	}
	if (rule->role == ROLE_INFERENCE || rule->role == ROLE_DRIVER)
		end_headless(stack, stack->last_ns, CALL_END_UNSEEN);
	follow_running(stack, function, hit);
	if (function->ends_at_next)
		start_running(stack, function, hit);
	else
		push(stack, function, hit, facts);
	stack->last_ns = hit->time;
}

static bool is_open(const struct stack *stack, const struct hit *hit)
{
	for (ptrdiff_t i = arrlen(stack->frames) - 1;
	     i >= 0 && stack->frames[i].frame <= hit->frame; i--) {
		if (stack->frames[i].frame == hit->frame)
			return stack->frames[i].return_address == hit->return_address;
	}
	return false;
}

/* Acts on what the top call returned, and gives its flags. */
static u32 take_result(struct stack *stack, const struct site *site, const struct hit *hit)
{
	struct frame *frame = &arrlast(stack->frames);
	const struct rule *rule = frame->function->rule;

	if (site->exit_rule != rule || frame->flags || frame->escaped)
		return 0;
	if (frame->facts)
		names_add_object(stack->context->names, &stack->context->space, rule, hit,
				 frame->run.start_ns, frame->facts);
	return rule_sees_failure(rule, hit->values[VALUE_RESULT]) ? CALL_FAILED : 0;
}

void stack_return(struct stack *stack, const struct site *site, const struct hit *hit)
{
	if (is_open(stack, hit)) {
		pop_stale(stack, hit->frame);
		while (top_is_below(stack, hit->frame + 1))
			pop(stack, hit->time, take_result(stack, site, hit));
	} else if (site->ends_inference && stack->in_headless_inference) {
		pop_stale(stack, hit->frame);
		end_headless(stack, hit->time, 0);
		stack->has_led = true;
	}
}

void stack_escape(struct stack *stack, const struct hit *hit)
{
	if (!is_open(stack, hit))
		return;
	pop_stale(stack, hit->frame);
	for (ptrdiff_t i = arrlen(stack->frames) - 1;
	     i >= 0 && stack->frames[i].frame == hit->frame; i--) {
		stack->frames[i].escaped = true;
		if (stack->frames[i].run.label)
			names_explain_escape(stack->context->names, stack->frames[i].function);
	}
}

void stack_unwind(struct stack *stack, u64 frame, u64 time)
{
	while (arrlen(stack->frames) && arrlast(stack->frames).frame <= frame)
		pop(stack, time, CALL_UNWOUND);
	if (stack->running.frame <= frame)
		end_running(stack, time, LAYER_END_UNWOUND);
}

void stack_taint(struct stack *stack)
{
	/* The return that seems to end a call may be that of a later one. */
	array_for_each(frame, stack->frames)
		frame->flags |= CALL_HAS_GAPS | CALL_END_UNSEEN;
	stack->paused.flags |= CALL_HAS_GAPS | CALL_END_UNSEEN;
	end_running(stack, stack->last_ns, LAYER_END_UNKNOWN);
	stack->may_be_in_inference = true;
}

void stack_free(struct stack *stack)
{
	pop_stale(stack, UINT64_MAX);
	end_running(stack, stack->last_ns, LAYER_END_UNKNOWN);
	end_headless(stack, stack->last_ns, CALL_END_UNSEEN);
	end_paused(stack);
	workers_forget(stack);
	arrfree(stack->frames);
	free(stack);
}

void stack_context_release(struct stack_context *context)
{
	if (context->too_deep) {
		char *note = xasprintf(
			"%" PRIu64
			" calls were nested more than %d deep, and are left out. Their time counts for the call around them.",
			context->too_deep, MAX_NESTING);

		writer_add_note(context->writer, note);
		free(note);
	}
	name_space_release(&context->space);
	arrfree(context->leaders);
	arrfree(context->workers);
}
