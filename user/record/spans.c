// SPDX-License-Identifier: BSD-2-Clause
#include "record/spans.h"

#include "record/opencl_hits.h"
#include "util/containers.h"

struct thread {
	u32 pid;
	u32 tid;
	u32 losses;
	struct space *space;
	struct stack *stack;
	struct stack **spare; /* empty stacks, whose lanes are free */
	u32 lane_count;
	struct open_opencl_call opencl_call;
};

/* A process, from one exec to the next. */
struct space {
	struct stack_context context;
	struct {
		u32 key;
		struct thread *value;
	} * threads;
	struct {
		u64 key; /* the stack pointer that will resume it */
		struct stack *value;
	} * parked;
	u64 blind_until_ns;
	u64 last_loss_ns;
	u32 losses;
	struct opencl *opencl;
	struct image *images;
	bool has_channel;
};

struct spans {
	struct writer *writer;
	struct names *names;
	struct counters *counters;
	struct budget *budget;
	bool joined_late;
	struct models *models;
	struct {
		u32 key;
		struct space *value;
	} * spaces;
	struct thread *last; /* most hits follow one of the same thread */
	struct switches *switches;
};

struct spans *spans_new(struct writer *writer, struct names *names, struct counters *counters,
			struct budget *budget, bool joined_late)
{
	struct spans *spans = xcalloc(1, sizeof(*spans));

	*spans = (struct spans){ writer, names,	      counters,
				 budget, joined_late, models_new(writer, names) };
	return spans;
}

void spans_watch(struct spans *spans, struct switches *switches)
{
	spans->switches = switches;
}

static void drop_thread(struct spans *spans, struct space *space, u32 tid)
{
	struct thread *thread = hmget(space->threads, tid);

	if (!thread)
		return;
	open_opencl_call_drop(&thread->opencl_call);
	stack_free(thread->stack);
	array_for_each(stack, thread->spare)
		stack_free(*stack);
	arrfree(thread->spare);
	free(thread);
	(void)hmdel(space->threads, tid);
	spans->last = NULL;
}

static void drop_space(struct spans *spans, u32 pid)
{
	struct space *space = hmget(spans->spaces, pid);

	if (!space)
		return;
	while (hmlen(space->threads))
		drop_thread(spans, space, space->threads->key);
	hmfree(space->threads);
	map_for_each(parked, space->parked)
		stack_free(parked->value);
	hmfree(space->parked);
	opencl_free(space->opencl);
	hmfree(space->images);
	stack_context_release(&space->context);
	free(space);
	(void)hmdel(spans->spaces, pid);
}

void spans_free(struct spans *spans)
{
	if (!spans)
		return;
	while (hmlen(spans->spaces))
		drop_space(spans, spans->spaces->key);
	hmfree(spans->spaces);
	models_free(spans->models);
	free(spans);
}

static struct space *find_space(struct spans *spans, u32 pid)
{
	struct space *space = hmget(spans->spaces, pid);

	if (!space) {
		space = xcalloc(1, sizeof(*space));
		space->context = (struct stack_context){
			spans->writer,	 spans->names,	spans->models,
			spans->counters, spans->budget, .may_miss_inferences = spans->joined_late
		};
		space->context.switches = spans->switches;
		space->context.space.areas.pid = pid;
		space->opencl = opencl_new(spans->writer, spans->names, pid);
		hmput(spans->spaces, pid, space);
	}
	return space;
}

static struct stack *take_empty_stack(struct thread *thread)
{
	struct stack *stack;

	if (arrlen(thread->spare))
		return arrpop(thread->spare);
	stack = xcalloc(1, sizeof(*stack));
	stack->context = &thread->space->context;
	stack->track.id = (struct track_id){ thread->pid, thread->tid, thread->lane_count++ };
	return stack;
}

/* A coroutine can end on another thread than the one whose lane it has. */
static void put_empty_stack(struct space *space, struct stack *stack)
{
	struct thread *home = hmget(space->threads, stack->track.id.tid);

	if (home)
		arrput(home->spare, stack);
	else
		stack_free(stack);
}

static void name_thread(struct spans *spans, u32 tid)
{
	char *name;

	if (writer_thread_name(spans->writer, tid))
		return;
	name = read_file(NULL, "/proc/%u/comm", tid);
	if (name && *name) {
		name[strlen(name) - 1] = '\0';
		writer_name_thread(spans->writer, tid, name);
	}
	free(name);
}

static struct thread *add_thread(struct spans *spans, struct space *space, u32 pid, u32 tid)
{
	struct thread *thread = xcalloc(1, sizeof(*thread));

	name_thread(spans, pid);
	name_thread(spans, tid);
	*thread = (struct thread){ pid, tid, .space = space };
	thread->stack = take_empty_stack(thread);
	thread->stack->may_be_in_inference = spans->joined_late;
	hmput(space->threads, tid, thread);
	return thread;
}

/* With its open calls marked, if its process has been blind since the thread was last seen. */
static struct thread *find_thread(struct spans *spans, u32 pid, u32 tid)
{
	struct thread *thread = spans->last;

	if (!thread || thread->tid != tid || thread->pid != pid) {
		struct space *space = find_space(spans, pid);

		thread = hmget(space->threads, tid);
		thread = spans->last = thread ?: add_thread(spans, space, pid, tid);
	}
	if (thread->stack->last_ns < thread->space->blind_until_ns)
		stack_taint(thread->stack);
	return thread;
}

/* NULL if no stack with open calls waits at @frame. */
static struct stack *unpark(struct space *space, u64 frame)
{
	struct stack *stack = hmget(space->parked, frame);

	if (!stack)
		return NULL;
	(void)hmdel(space->parked, frame);
	/* A lost switch may have let it run. */
	if (stack->last_ns < space->last_loss_ns)
		stack_taint(stack);
	return stack;
}

static void switch_stacks(struct thread *thread, const struct hit *hit)
{
	struct stack *from = thread->stack, *abandoned = unpark(thread->space, hit->frame);
	u64 owner = from->track.inference.id ?: from->owner;

	if (abandoned)
		stack_free(abandoned);
	from->last_ns = hit->time;
	if (stack_is_empty(from))
		put_empty_stack(thread->space, from);
	else
		hmput(thread->space->parked, hit->frame, from);
	thread->stack = unpark(thread->space, hit->values[VALUE_STACK]) ?: take_empty_stack(thread);
	thread->stack->owner = thread->stack->track.inference.id ? 0 : owner;
	thread->stack->is_coroutine = thread->stack->owner;
}

/* It leaves a stack for good, or jumps back along it. */
static void set_stack(struct thread *thread, const struct hit *hit)
{
	struct stack *resumed = unpark(thread->space, hit->values[VALUE_STACK]);

	stack_unwind(thread->stack, resumed ? UINT64_MAX : hit->values[VALUE_STACK], hit->time);
	if (resumed) {
		put_empty_stack(thread->space, thread->stack);
		thread->stack = resumed;
	}
}

static void enter(struct thread *thread, const struct function *function, const struct hit *hit)
{
	switch (function->rule->role) {
	case ROLE_CATCH:
	case ROLE_LONGJMP:
		stack_unwind(thread->stack, hit->frame, hit->time);
		break;
	case ROLE_SWAPCONTEXT:
		switch_stacks(thread, hit);
		break;
	case ROLE_SETCONTEXT:
		set_stack(thread, hit);
		break;
	default:
		stack_enter(thread->stack, function, hit);
	}
}

void spans_add_hit(struct spans *spans, const struct site *site, const struct hit *hit,
		   const struct hit_counts *counts)
{
	const struct rule *rule = site->entry ? site->entry->rule : site->exit_rule;
	struct thread *thread = find_thread(spans, hit->pid, hit->tid);
	struct space *space = thread->space;

	stack_charge(thread->stack);
	space->context.counts = counts;
	if (hit->losses != space->losses) {
		space->losses = hit->losses;
		space->last_loss_ns = hit->time;
		space->context.may_miss_inferences = true;
	}
	if (hit->losses != thread->losses) {
		thread->losses = hit->losses;
		stack_taint(thread->stack);
		open_opencl_call_drop(&thread->opencl_call);
	}

	if ((site->entry || site->exit_rule) && rule->role == ROLE_OPENCL) {
		if (!space->has_channel)
			opencl_hit(space->opencl, &space->images, &thread->opencl_call,
				   thread->stack, site, hit);
	} else if (site->entry) {
		enter(thread, site->entry, hit);
	}
	if (site->returns)
		stack_return(thread->stack, site, hit);
	if (site->escapes && !site->import_is_probed)
		stack_escape(thread->stack, hit);
	thread->stack->last_ns = hit->time;
	space->context.counts = NULL;

	if (thread->stack->track.id.tid != thread->tid && stack_is_empty(thread->stack)) {
		put_empty_stack(thread->space, thread->stack);
		thread->stack = take_empty_stack(thread);
	}
}

void spans_add_bypassed(struct spans *spans, const struct function *function, u32 pid,
			const struct message *message)
{
	struct stack *stack = find_thread(spans, pid, message->tid)->stack;
	struct hit hit = { MAX(message->time, stack->last_ns),
			   message->hit.frame,
			   .values = { function->rule->hooked_value ? 0 : message->hit.object,
				       message->hit.object },
			   pid,
			   message->tid,
			   .site = BYPASSED_SITE };

	stack_charge(stack);
	stack_enter(stack, function, &hit);
}

void spans_add_whole(struct spans *spans, const struct site *site, struct hit *hit)
{
	hit->time = MAX(hit->time, find_thread(spans, hit->pid, hit->tid)->stack->last_ns);
	spans_add_hit(spans, site, hit, NULL);
}

void spans_add_message(struct spans *spans, u32 pid, const struct message *message)
{
	struct thread *thread = find_thread(spans, pid, message->tid);

	stack_charge(thread->stack);
	opencl_add_message(thread->space->opencl, thread->stack, message);
	thread->stack->last_ns = MAX(thread->stack->last_ns, message->time);
}

struct stack *spans_make_stack(struct spans *spans, u32 pid, u32 tid, u64 time)
{
	struct stack *stack = find_thread(spans, pid, tid)->stack;

	stack->last_ns = MAX(stack->last_ns, time);
	return stack;
}

struct stack *spans_find_stack(struct spans *spans, u32 pid, u32 tid, u64 time)
{
	struct space *space = hmget(spans->spaces, pid);

	return space && hmlen(space->threads) ? spans_make_stack(spans, pid, tid, time) : NULL;
}

void spans_each_thread(struct spans *spans,
		       void (*visit)(void *context, u32 tid, const struct stack *stack),
		       void *context)
{
	map_for_each(space, spans->spaces) {
		map_for_each(thread, space->value->threads)
			visit(context, thread->key,
			      find_thread(spans, space->key, thread->key)->stack);
	}
}

static void add_fork(struct spans *spans, const struct task_event *event)
{
	const char *name = writer_thread_name(spans->writer, event->parent_tid);
	struct space *parent = hmget(spans->spaces, event->parent_pid);

	if (name)
		writer_name_thread(spans->writer, event->tid, name);
	if (event->pid != event->tid)
		return;
	drop_space(spans, event->pid);
	if (parent && event->parent_pid != event->pid)
		names_fork(spans->names, &find_space(spans, event->pid)->context.space,
			   &parent->context.space);
}

void spans_add_event(struct spans *spans, const struct task_event *event)
{
	struct space *space = hmget(spans->spaces, event->pid);
	u64 blind_until_ns = MAX(event->until_ns, space ? space->blind_until_ns : 0);

	if (event->type == TASK_FORK)
		add_fork(spans, event);
	if (event->type == TASK_JOBS_LOST) {
		map_for_each(each, spans->spaces)
			each->value->blind_until_ns =
				MAX(each->value->blind_until_ns, event->until_ns);
	}
	if (event->type == TASK_AREA && (space || event->area.id.inode))
		areas_add(&find_space(spans, event->pid)->context.space.areas, &event->area);
	if (event->type == TASK_CHANNEL)
		find_space(spans, event->pid)->has_channel = true;
	if (event->type == TASK_EXIT && space)
		drop_thread(spans, space, event->tid);
	if (event->type == TASK_EXEC || event->type == TASK_GONE)
		drop_space(spans, event->pid);
	if (event->type == TASK_EXEC || event->type == TASK_RENAME)
		writer_name_thread(spans->writer, event->tid, event->name);
	if ((event->type == TASK_BLIND || event->type == TASK_EXEC) && blind_until_ns > event->time)
		find_space(spans, event->pid)->blind_until_ns = blind_until_ns;
}
