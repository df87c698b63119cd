// SPDX-License-Identifier: BSD-2-Clause
#include "record/stuck.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "capture/system_kind.h"
#include "record/stack.h"
#include "util/containers.h"
#include "util/text.h"

#define MIN_AGE_NS (400 * NSEC_PER_MSEC)
/* A stack that stays the same is written again, ever less often, to show that it lasts. */
#define MAX_REPEAT_NS (30 * NSEC_PER_SEC)
/* A look takes the recorder's time. */
#define MAX_INFERENCES 32
#define MAX_THREADS_PER_LOOK 256
#define MAX_OTHER_THREADS 8

struct stuck_inference {
	u64 key; /* its id */
	u64 place;
	u64 repeat_ns;
};

struct look {
	struct incident *open; /* an array of what is known of each without looking */
	u32 threads_left;
	u64 time;
};

static enum thread_state read_state(const char *task)
{
	static const char key[] = "\nState:\t";
	char *status = read_file(NULL, "%s/status", task);
	const char *line = status ? strstr(status, key) : NULL;
	int letter = line ? line[strlen(key)] : 0;

	free(status);
	return letter == 'R'			? STATE_RUNNING :
	       letter == 'D'			? STATE_BLOCKED :
	       letter && strchr("STtI", letter) ? STATE_SLEEPING :
						  STATE_UNKNOWN;
}

/* An ioctl is recorded as it returns, so this is all that tells of one that does not. */
static char *read_ioctl(const char *task)
{
	char *call = read_file(NULL, "%s/syscall", task), *at = call, *link, *text = NULL;
	char device[256];
	ssize_t size;

	if (!call || strtol(call, &at, 10) != SYS_ioctl) {
		free(call);
		return NULL;
	}
	link = xasprintf("%s/fd/%u", task, (u32)strtoull(at, &at, 16));
	size = readlink(link, device, sizeof(device));
	if (size > 0)
		text = xasprintf("ioctl %#x on %.*s", (u32)strtoull(at, NULL, 16), (int)size,
				 device);
	free(link);
	free(call);
	return text;
}

/* Only root may read the stack. A thread's owner may read the function that it waits in. */
static char *read_frames(const char *task)
{
	char *stack = read_file(NULL, "%s/stack", task), *rest = stack, *to = stack;

	if (!stack) {
		stack = read_file(NULL, "%s/wchan", task);
		to = stack && *stack && strcmp(stack, "0") != 0 ? strchr(stack, '\0') + 1 : stack;
	}
	/* A line is "[<0>] FUNCTION+OFFSET/SIZE [MODULE]". An older kernel's has an address. */
	for (char *line; (line = strsep(&rest, "\n")) && (line = strchr(line, ' '));) {
		size_t size = strlen(++line);

		to = (char *)memmove(to, line, size) + size;
		*to++ = '\n';
	}
	if (to == stack) {
		free(stack);
		return NULL;
	}
	to[-1] = '\0';
	return stack;
}

/* False if the thread is gone, or has moved on meanwhile. */
static bool read_thread(const char *task, struct incident *thread, bool only_in_driver)
{
	thread->state = read_state(task);
	if (thread->state == STATE_UNKNOWN || thread->state == STATE_RUNNING)
		return thread->state == STATE_RUNNING && !only_in_driver;
	thread->name = read_ioctl(task);
	if (only_in_driver && !thread->name && thread->state != STATE_BLOCKED)
		return false;
	thread->text = read_frames(task);
	return read_state(task) == thread->state;
}

static void write_thread(struct writer *writer, struct incident *thread, u64 start_ns)
{
	thread->time = now_ns();
	thread->duration = thread->time - start_ns;
	writer_add_incident(writer, thread);
}

/* The caller may well be waiting for a thread of the runtime's, which is the one in the driver. */
static void write_others(struct writer *writer, struct look *look, const struct incident *caller,
			 u64 start_ns)
{
	char **tasks = look->threads_left ? list_files("/proc/%u/task/*", caller->pid) : NULL;
	u32 written = 0;

	array_for_each(task, tasks) {
		struct incident other = { 0, INCIDENT_STACK, caller->pid,
					  strtoul(basename(*task), NULL, 10),
					  .inference = caller->inference };

		if (!look->threads_left || written == MAX_OTHER_THREADS)
			break;
		look->threads_left--;
		if (other.tid != caller->tid && read_thread(*task, &other, true)) {
			write_thread(writer, &other, start_ns);
			written++;
		}
		incident_release(&other);
	}
	strings_free(tasks);
}

static u64 place_of(const struct incident *thread)
{
	return hash_text(thread->text, hash_text(thread->name, thread->state));
}

static void find_open(void *context, u32 tid, const struct stack *stack)
{
	const struct open_call *inference = &stack->track.inference;
	struct look *look = context;

	if (!inference->label || inference->start_ns + MIN_AGE_NS > look->time)
		return;
	/* Its end may have passed unseen. */
	array_for_each(frame, stack->frames) {
		if (frame->flags || (frame->escaped && frame->role == ROLE_INFERENCE))
			return;
	}
	arrput(look->open,
	       ((struct incident){ inference->start_ns, INCIDENT_STACK, stack->track.id.pid, tid,
				   .inference = inference->id }));
}

void stuck_look(struct stuck *stuck, struct spans *spans, struct writer *writer, bool is_last)
{
	struct look look = { .threads_left = MAX_THREADS_PER_LOOK, .time = now_ns() };
	struct stuck_inference *before = stuck->inferences;

	stuck->inferences = NULL;
	spans_each_thread(spans, find_open, &look);
	/* The oldest is the likeliest to hold up the rest. */
	array_sort(look.open, compare_incidents);
	for (size_t i = 0; i < MIN(arrlenu(look.open), MAX_INFERENCES); i++) {
		struct incident *caller = &look.open[i];
		struct stuck_inference seen = hmgets(before, caller->inference);
		char *task = xasprintf("/proc/%u/task/%u", caller->pid, caller->tid);
		u64 start_ns = caller->time;

		if (read_thread(task, caller, false) &&
		    (is_last || place_of(caller) != seen.place || look.time >= seen.repeat_ns)) {
			write_thread(writer, caller, start_ns);
			if (caller->state != STATE_RUNNING)
				write_others(writer, &look, caller, start_ns);
			seen.place = place_of(caller);
			seen.repeat_ns = look.time + MIN(caller->duration / 4, MAX_REPEAT_NS);
		}
		seen.key = caller->inference;
		hmputs(stuck->inferences, seen);
		incident_release(caller);
		free(task);
	}
	hmfree(before);
	arrfree(look.open);
}

void stuck_release(struct stuck *stuck)
{
	hmfree(stuck->inferences);
}
