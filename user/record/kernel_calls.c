// SPDX-License-Identifier: BSD-2-Clause
#include "record/kernel_calls.h"

#include "record/stack.h"
#include "util/containers.h"

#define RUNTIME "kernel"
/* A program can make up requests without end. Past this, rows are by device alone. */
#define MAX_REQUEST_LABELS 1024
/* A return may have popped its address. */
#define RETURN_BYTES 8
/* The kernel's ERESTART codes, which no program sees: a signal has ended the call. */
#define FIRST_RESTART 512
#define LAST_RESTART 516
#define NO_SUCH_IOCTL 515 /* not one of them */
#define MAX_ERRNO 4095

/* It is here only while it has something open. */
struct thread {
	u32 key;
	u32 pid;
	struct call_event device;     /* its time is 0 if there is none */
	struct call_event *functions; /* an array, the outermost first */
};

struct label_key {
	u32 kind; /* 0 for a function */
	u32 index;
	u64 request;
};

struct kernel_calls {
	struct call_probes *probes;
	struct writer *writer;
	struct spans *spans;
	bool whole_system;
	struct thread *threads; /* a map */
	struct {
		struct label_key key;
		u32 value;
	} * labels;
	u64 distrusted_until_ns; /* no end can be matched with an entry from before */
	bool has_seen;
};

struct kernel_calls *kernel_calls_new(struct call_probes *probes, struct writer *writer,
				      struct spans *spans, bool whole_system)
{
	struct kernel_calls calls = { probes, writer, spans, whole_system };

	return xmemdup(&calls, sizeof(calls), sizeof(calls));
}

static u32 make_label(struct kernel_calls *calls, struct label_key key)
{
	struct label label = { .flags = key.kind << LABEL_KIND_SHIFT, .runtime = RUNTIME };
	u32 id;

	if (!key.kind) {
		const struct kernel_function *function =
			call_probes_function(calls->probes, key.index);

		label.name = function->name;
		label.type = function->module;
		label.traits = LABEL_USER_SPAN | LABEL_IN_KERNEL;
		return writer_add_label(calls->writer, &label);
	}
	label.name = (char *)call_probes_device(calls->probes, key.index);
	label.type = key.request == UINT64_MAX ?
			     xasprintf("%s on %s", device_kind_name(key.kind), label.name) :
			     xasprintf("ioctl 0x%" PRIx64 " on %s", key.request, label.name);
	id = writer_add_label(calls->writer, &label);
	free(label.type);
	return id;
}

static u32 label_of(struct kernel_calls *calls, const struct call_event *entry)
{
	struct label_key key = { entry->kind, entry->index,
				 entry->kind == DEVICE_IOCTL ? entry->value : UINT64_MAX };
	u32 id = hmget(calls->labels, key);

	if (!id && hmlen(calls->labels) >= MAX_REQUEST_LABELS) {
		key.request = UINT64_MAX;
		id = hmget(calls->labels, key);
	}
	if (!id) {
		id = make_label(calls, key);
		hmput(calls->labels, key, id);
	}
	return id;
}

static struct stack *stack_of(struct kernel_calls *calls, const struct call_event *event, u64 time)
{
	return (calls->whole_system ? spans_find_stack : spans_make_stack)(calls->spans, event->pid,
									   event->tid, time);
}

/* Ends the innermost. Where nothing is known of its end, @time is 0. */
static void end_function(struct kernel_calls *calls, struct thread *thread, u64 time, bool is_exact)
{
	struct call_event entry = arrpop(thread->functions);
	struct layer_run run = { 0, entry.time, MAX(time, entry.time),
				 is_exact ? LAYER_END_EXACT : LAYER_END_UNKNOWN };
	struct stack *stack = stack_of(calls, &entry, run.end_ns);

	if (!stack)
		return;
	run.label = label_of(calls, &entry);
	writer_add_layer(calls->writer, &stack->track, &run);
}

static void end_functions(struct kernel_calls *calls, struct thread *thread, u64 time)
{
	while (arrlen(thread->functions))
		end_function(calls, thread, time, false);
}

static void set_result(struct host_call *call, s64 result)
{
	if (result <= -FIRST_RESTART && result >= -LAST_RESTART && result != -NO_SUCH_IOCTL)
		result = -EINTR;
	if (result < 0 && result >= -MAX_ERRNO) {
		call->flags |= DEVICE_CALL_FAILED;
		result = -result;
	}
	call->sizes[call->size_count++] = result;
}

/* @end is NULL if the call is still going on at @time. */
static void end_device_call(struct kernel_calls *calls, struct thread *thread, u64 time,
			    const struct call_event *end)
{
	const struct call_event *entry = &thread->device;
	struct host_call call = { entry->time, MAX(time, entry->time), .size_count = 1,
				  .sizes = { entry->value } };
	struct stack *stack = entry->time ? stack_of(calls, entry, time) : NULL;

	/* An unended call makes its inference incomplete, and outside one it would be counted. */
	if (stack && (end || stack->track.inference.label)) {
		call.label = label_of(calls, entry);
		if (end)
			set_result(&call, (s64)end->value);
		writer_add_device_call(calls->writer, &stack->track, &call, stack_owner(stack));
	}
	thread->device.time = 0;
}

static void drop_if_idle(struct kernel_calls *calls, struct thread *thread)
{
	if (thread->device.time || arrlen(thread->functions))
		return;
	arrfree(thread->functions);
	(void)hmdel(calls->threads, (u32){ thread->key });
}

/* Those of process @pid, or all for 0. */
static void end_threads(struct kernel_calls *calls, u32 pid, u64 time)
{
	for (ptrdiff_t i = hmlen(calls->threads) - 1; i >= 0; i--) {
		struct thread *thread = &calls->threads[i];

		if (pid && thread->pid != pid)
			continue;
		end_functions(calls, thread, time);
		if (time)
			end_device_call(calls, thread, time, NULL);
		thread->device.time = 0;
		drop_if_idle(calls, thread);
	}
}

void kernel_calls_finish(struct kernel_calls *calls, u64 time)
{
	end_threads(calls, 0, time);
}

void kernel_calls_free(struct kernel_calls *calls)
{
	if (!calls)
		return;
	map_for_each(thread, calls->threads)
		arrfree(thread->functions);
	hmfree(calls->threads);
	hmfree(calls->labels);
	free(calls);
}

/* What lies deeper in the stack has returned unseen. A tail call has its caller's frame. */
static void enter_function(struct kernel_calls *calls, struct thread *thread,
			   const struct call_event *event)
{
	while (arrlen(thread->functions)) {
		const struct call_event *open = &arrlast(thread->functions);

		if (open->value > event->value ||
		    (open->value == event->value && open->index != event->index))
			break;
		end_function(calls, thread, 0, false);
	}
	arrput(thread->functions, *event);
}

static void leave_function(struct kernel_calls *calls, struct thread *thread,
			   const struct call_event *event)
{
	for (ptrdiff_t i = arrlen(thread->functions) - 1; i >= 0; i--) {
		const struct call_event *open = &thread->functions[i];

		if (open->index != event->index || event->value - open->value > RETURN_BYTES)
			continue;
		while (arrlen(thread->functions) > i + 1)
			end_function(calls, thread, 0, false);
		end_function(calls, thread, event->time, true);
		return;
	}
}

static void add_step(struct kernel_calls *calls, const struct call_event *event)
{
	struct thread *thread = hmgetp_null(calls->threads, event->tid);

	if (!thread) {
		if (calls->whole_system &&
		    !spans_find_stack(calls->spans, event->pid, event->tid, 0))
			return;
		calls->has_seen = true;
		hmputs(calls->threads, ((struct thread){ event->tid, event->pid }));
		thread = hmgetp(calls->threads, event->tid);
	}
	if (event->step == CALL_ENTERS_FUNCTION)
		enter_function(calls, thread, event);
	else if (event->step == CALL_LEAVES_FUNCTION)
		leave_function(calls, thread, event);
	else
		end_functions(calls, thread, 0);
	if (event->step == CALL_ENTERS_DEVICE)
		thread->device = *event;
	else if (event->step == CALL_LEAVES_KERNEL)
		end_device_call(calls, thread, event->time, event);
	if (event->time <= calls->distrusted_until_ns) {
		end_functions(calls, thread, 0);
		thread->device.time = 0;
	}
	drop_if_idle(calls, thread);
}

void kernel_calls_add(struct kernel_calls *calls, const struct task_event *event)
{
	if (event->type == TASK_CALL) {
		add_step(calls, event->call);
	} else if (event->type == TASK_GONE) {
		call_probes_follow(calls->probes, event->pid, false);
		end_threads(calls, event->pid, 0);
	} else if (event->type == TASK_JOBS_LOST) {
		calls->distrusted_until_ns = MAX(calls->distrusted_until_ns, event->until_ns);
		end_threads(calls, 0, 0);
	}
}

bool kernel_calls_seen(const struct kernel_calls *calls)
{
	return calls && calls->has_seen;
}
