// SPDX-License-Identifier: BSD-2-Clause
/* Keeps each command's event until the command has ended, and never waits for that. */
#include <stdlib.h>
#include <string.h>

#include "agent/opencl.h"

#define BUCKETS 1024
/* Enqueues between two looks at a queue that the program does not wait for. */
#define COLLECT_INTERVAL 128
/* How far to look past unfinished commands, where later ones can overtake them. */
#define OUT_OF_ORDER_PATIENCE 16

OLDEST(pthread_once);

struct command {
	struct command *next;
	cl_event event;
	uint64_t number;
	uint64_t stamps[NR_STAMPS];
};

struct commands {
	struct command *first;
	struct command *last;
	size_t count;
};

/* Never freed, so a pointer to one holds outside the lock. A reused handle reuses its entry. */
struct queue {
	cl_command_queue handle;
	struct queue *next_in_bucket;
	struct queue *next_busy;
	bool is_busy; /* it is in that list */
	bool is_collecting;
	bool collect_again;
	bool is_announced;
	bool is_out_of_order;
	unsigned int references; /* the program's */
	unsigned int uncollected;
	size_t search_all_at; /* this many pending */
	struct commands pending;
	struct queue_view view;
};

static struct queue *buckets[BUCKETS];
static struct queue *busy;
static struct commands spare;
static uint64_t command_count;
static bool exiting;

static void append(struct commands *list, struct commands more)
{
	if (!more.count)
		return;
	*(list->count ? &list->last->next : &list->first) = more.first;
	list->last = more.last;
	list->count += more.count;
}

static struct commands take_first(struct commands *list)
{
	struct command *first = list->first;

	list->first = first->next;
	list->count--;
	return (struct commands){ first, first, 1 };
}

static struct queue **bucket_of(cl_command_queue handle)
{
	return &buckets[((uintptr_t)handle * UINT64_C(0x9e3779b97f4a7c15) >> 32) % BUCKETS];
}

static struct queue *look_up(cl_command_queue handle)
{
	struct queue *queue = __atomic_load_n(bucket_of(handle), __ATOMIC_ACQUIRE);

	while (queue && queue->handle != handle)
		queue = queue->next_in_bucket;
	return queue;
}

void queue_add(cl_command_queue handle, const struct queue_view *view)
{
	struct queue *queue;

	sender_lock();
	queue = look_up(handle);
	if (!queue && (queue = calloc(1, sizeof(*queue)))) {
		queue->handle = handle;
		queue->next_in_bucket = *bucket_of(handle);
		__atomic_store_n(bucket_of(handle), queue, __ATOMIC_RELEASE);
	}
	if (queue) {
		queue->view = *view;
		queue->references = 1;
		queue->is_announced = false;
	}
	sender_unlock();
}

struct queue_view *queue_disguise(cl_command_queue handle)
{
	struct queue *queue = look_up(handle);

	return queue && queue->view.hides_profiling ? &queue->view : NULL;
}

/* Set up after the driver's own handlers, so that it runs before them. */
void queues_collect_at_exit(void)
{
	exiting = true;
	queues_collect(NULL, 0);
	exiting = false;
}

static void watch_exit(void)
{
	atexit(queues_collect_at_exit);
}

static void announce(struct queue *queue)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct message message = { MESSAGE_QUEUE, .name.handle = (uintptr_t)queue->handle };
	cl_command_queue_properties properties = 0;
	cl_device_id device = NULL;

	pthread_once(&once, watch_exit);
	next.clGetCommandQueueInfo(queue->handle, CL_QUEUE_PROPERTIES, sizeof(properties),
				   &properties, NULL);
	if (next.clGetCommandQueueInfo(queue->handle, CL_QUEUE_DEVICE, sizeof(device), &device,
				       NULL) == CL_SUCCESS)
		next.clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof(message.name.text),
				     message.name.text, NULL);
	message.name.device = (uintptr_t)device;
	sender_lock();
	queue->is_out_of_order = properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
	queue->is_announced = sender_send_name(&message);
	sender_unlock();
}

struct queue *queue_find(cl_command_queue handle)
{
	struct queue *queue = look_up(handle);

	/* A vendor's own extension has made it. */
	if (!queue) {
		queue_add(handle, &(struct queue_view){});
		queue = look_up(handle);
	}
	if (queue && !queue->is_announced)
		announce(queue);
	return queue;
}

/* Some drivers would wait for the command if asked for its times, so its status comes first. */
static bool read_times(struct command *command, bool known_ended)
{
	cl_int status = CL_COMPLETE;

	memset(command->stamps, 0, sizeof(command->stamps));
	if (!known_ended && next.clGetEventInfo(command->event, CL_EVENT_COMMAND_EXECUTION_STATUS,
						sizeof(status), &status, NULL) != CL_SUCCESS)
		return true;
	for (int i = 0; status == CL_COMPLETE && i < NR_STAMPS; i++) {
		if (next.clGetEventProfilingInfo(command->event, CL_PROFILING_COMMAND_QUEUED + i,
						 sizeof(cl_ulong), &command->stamps[i],
						 NULL) != CL_SUCCESS)
			command->stamps[i] = 0;
	}
	return status <= CL_COMPLETE;
}

static void send_times(struct commands ended, uint64_t since_ns)
{
	struct message message;

	message.type = MESSAGE_TIMES;
	message.time = agent_now();
	if (ended.count)
		sender_time_times((message.time - since_ns) / ended.count);
	for (struct command *command = ended.first; ended.count--; command = command->next) {
		message.times.command = command->number;
		memcpy(message.times.stamps, command->stamps, sizeof(command->stamps));
		sender_send(&message, WORDS_BEFORE(times.stamps) + NR_STAMPS);
	}
}

static void mark_busy(struct queue *queue)
{
	if (queue->is_busy || !queue->pending.count)
		return;
	queue->is_busy = true;
	queue->next_busy = busy;
	busy = queue;
}

/*
 * Called with the lock held, and drops it meanwhile. One thread at a time keeps the times in order.
 */
static void collect(struct queue *queue, uint64_t ended_below)
{
	queue->collect_again = queue->is_collecting;
	if (queue->is_collecting)
		return;
	queue->is_collecting = true;
	do {
		struct commands left = queue->pending, running = {}, ended = {};
		/* An event would keep its queue and context alive after the program has let go. */
		bool abandons = !queue->references;
		bool searches_all = abandons || exiting || left.count >= queue->search_all_at;
		size_t patience = queue->is_out_of_order ? OUT_OF_ORDER_PATIENCE : 1;
		uint64_t since_ns = agent_now();

		queue->pending = (struct commands){};
		queue->uncollected = 0;
		queue->collect_again = false;
		sender_unlock();
		while (left.count && (searches_all || running.count < patience)) {
			struct commands one = take_first(&left);
			bool done =
				read_times(one.first, one.first->number < ended_below) || abandons;

			if (done)
				next.clReleaseEvent(one.first->event);
			append(done ? &ended : &running, one);
		}
		sender_lock();

		send_times(ended, since_ns);
		append(&spare, ended);
		if (searches_all)
			queue->search_all_at = 2 * running.count + 2 * COLLECT_INTERVAL;
		append(&running, left);
		append(&running, queue->pending);
		queue->pending = running;
	} while ((queue->collect_again || !queue->references) && queue->pending.count);
	queue->is_collecting = false;
	mark_busy(queue);
}

void queue_send_call(struct queue *queue, struct message *message, size_t words, cl_event event)
{
	struct command *command = NULL;

	sender_lock();
	if (queue && event)
		command = spare.count ? take_first(&spare).first : malloc(sizeof(*command));
	if (command) {
		command->event = event;
		command->number = message->call.command = command_count;
		__atomic_store_n(&command_count, command_count + 1, __ATOMIC_RELAXED);
		message->flags |= DEVICE_CALL_AWAITS_TIMES;
		append(&queue->pending, (struct commands){ command, command, 1 });
		mark_busy(queue);
	}
	sender_send(message, words);
	if (command && (++queue->uncollected >= COLLECT_INTERVAL || !queue->references))
		collect(queue, 0);
	sender_unlock();
	if (event && !command)
		next.clReleaseEvent(event);
}

uint64_t queues_next_command(void)
{
	return __atomic_load_n(&command_count, __ATOMIC_RELAXED);
}

void queues_collect(cl_command_queue finished, uint64_t below)
{
	struct queue *rest;

	sender_lock();
	rest = busy;
	busy = NULL;
	while (rest) {
		struct queue *queue = rest;

		rest = queue->next_busy;
		queue->is_busy = false;
		collect(queue, queue->handle == finished ? below : 0);
	}
	sender_unlock();
}

cl_int wrap_clRetainCommandQueue(cl_command_queue handle)
{
	cl_int result = next.clRetainCommandQueue(handle);
	struct queue *queue = look_up(handle);

	sender_lock();
	if (queue && result == CL_SUCCESS)
		queue->references++;
	sender_unlock();
	return result;
}

cl_int wrap_clReleaseCommandQueue(cl_command_queue handle)
{
	struct queue *queue = look_up(handle);

	sender_lock();
	if (queue && queue->references && !--queue->references)
		collect(queue, 0);
	sender_unlock();
	return next.clReleaseCommandQueue(handle);
}

void queues_forget_names(void)
{
	for (int i = 0; i < BUCKETS; i++) {
		for (struct queue *queue = buckets[i]; queue; queue = queue->next_in_bucket)
			queue->is_announced = false;
	}
}

/* After a fork, another thread may have been changing the lists. */
void queues_forget(void)
{
	busy = NULL;
	spare = (struct commands){};
	for (int i = 0; i < BUCKETS; i++) {
		for (struct queue *queue = buckets[i]; queue; queue = queue->next_in_bucket) {
			queue->pending = (struct commands){};
			queue->is_busy = queue->is_collecting = queue->is_announced = false;
		}
	}
}
