// SPDX-License-Identifier: BSD-2-Clause
/*
 * The calls that are recorded. What an argument points at is read only once the driver has taken
 * it.
 */
#include <string.h>

#include "agent/opencl.h"

#define NAMED_KERNEL_SLOTS 4096

struct call {
	bool is_traced;
	cl_event *event; /* where the driver is told to put one */
	cl_event own_event;
	size_t size_count;
	struct message message;
};

/* Kernels whose names the recorder has. */
static cl_kernel named_kernels[NAMED_KERNEL_SLOTS];

static void begin(struct call *call, enum opencl_function function)
{
	call->is_traced = sender_is_ready();
	call->event = NULL;
	call->size_count = 0;
	memset(&call->message, 0, offsetof(struct message, call.sizes));
	call->message.type = MESSAGE_CALL;
	call->message.function = function;
	call->message.call.start_ns = call->is_traced ? agent_now() : 0;
}

/* Returns the event argument for the driver. */
static cl_event *begin_command(struct call *call, enum opencl_function function, cl_event *event)
{
	begin(call, function);
	call->own_event = NULL;
	call->event = event || !call->is_traced ? event : &call->own_event;
	return call->event;
}

/* True if the call's details are wanted. */
static bool returned(struct call *call, bool succeeded)
{
	call->message.time = call->is_traced ? agent_now() : 0;
	call->message.flags = succeeded ? 0 : DEVICE_CALL_FAILED;
	return call->is_traced && succeeded;
}

static void add_size(struct call *call, size_t size)
{
	call->message.call.sizes[call->size_count++] = size;
}

static void end(struct call *call, cl_command_queue handle, bool blocks)
{
	bool succeeded = !(call->message.flags & DEVICE_CALL_FAILED);
	cl_event event = succeeded && call->event ? *call->event : NULL;

	if (!call->is_traced)
		return;
	if (event && call->event != &call->own_event && next.clRetainEvent(event) != CL_SUCCESS)
		event = NULL;
	call->message.flags |= blocks && succeeded ? DEVICE_CALL_BLOCKS : 0;
	call->message.call.queue = succeeded ? (uintptr_t)handle : 0;
	queue_send_call(succeeded && handle ? queue_find(handle) : NULL, &call->message,
			WORDS_BEFORE(call.sizes) + call->size_count, event);
	if (blocks && event)
		queues_collect(NULL, 0);
}

static cl_int end_plain(struct call *call, cl_command_queue queue, cl_int result)
{
	returned(call, result == CL_SUCCESS);
	end(call, queue, false);
	return result;
}

static cl_kernel *slot_of(cl_kernel kernel)
{
	return &named_kernels[(uintptr_t)kernel / 16 % NAMED_KERNEL_SLOTS];
}

/* Kernels are made in many ways, but a handle is reused only after a release. */
cl_int wrap_clReleaseKernel(cl_kernel kernel)
{
	__atomic_store_n(slot_of(kernel), NULL, __ATOMIC_RELAXED);
	return next.clReleaseKernel(kernel);
}

void kernels_forget_names(void)
{
	memset(named_kernels, 0, sizeof(named_kernels));
}

static bool send_kernel_name(cl_kernel kernel)
{
	struct message message = { MESSAGE_KERNEL_NAME, .name.handle = (uintptr_t)kernel };
	bool sent;

	next.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof(message.name.text),
			     message.name.text, NULL);
	sender_lock();
	sent = sender_send_name(&message);
	sender_unlock();
	if (sent)
		__atomic_store_n(slot_of(kernel), kernel, __ATOMIC_RELAXED);
	return sent;
}

static void add_kernel(struct call *call, cl_kernel kernel, cl_uint dimensions,
		       const size_t *global, const size_t *local)
{
	if (__atomic_load_n(slot_of(kernel), __ATOMIC_RELAXED) == kernel ||
	    send_kernel_name(kernel))
		call->message.call.kernel = (uintptr_t)kernel;
	if (!global || dimensions > DEVICE_MAX_SIZES / 2)
		return;
	for (cl_uint i = 0; i < dimensions; i++)
		add_size(call, global[i]);
	for (cl_uint i = 0; i < dimensions; i++)
		add_size(call, local ? local[i] : 0);
}

static size_t volume(const size_t *region)
{
	return region[0] * region[1] * region[2];
}

static void add_image_bytes(struct call *call, cl_mem image, const size_t *region)
{
	size_t pixel;

	if (next.clGetImageInfo(image, CL_IMAGE_ELEMENT_SIZE, sizeof(pixel), &pixel, NULL) ==
	    CL_SUCCESS)
		add_size(call, pixel * volume(region));
}

#define LIST(...) __VA_ARGS__
#define WAIT_LIST cl_uint count, const cl_event *list, cl_event *event

/* The parameters are those between the queue and the wait list. */
#define COMMAND(name, parameters, arguments, blocking, details)                     \
	cl_int wrap_##name(cl_command_queue queue, LIST parameters, WAIT_LIST)      \
	{                                                                           \
		struct call call;                                                   \
		cl_event *out = begin_command(&call, FUNCTION_##name, event);       \
		cl_int result = next.name(queue, LIST arguments, count, list, out); \
                                                                                    \
		if (returned(&call, result == CL_SUCCESS))                          \
			details;                                                    \
		end(&call, queue, blocking);                                        \
		return result;                                                      \
	}

#define MAP(name, parameters, arguments, details)                                               \
	void *wrap_##name(cl_command_queue queue, cl_mem memory, cl_bool blocking,              \
			  cl_map_flags flags, LIST parameters, WAIT_LIST, cl_int *error)        \
	{                                                                                       \
		struct call call;                                                               \
		cl_event *out = begin_command(&call, FUNCTION_##name, event);                   \
		void *mapped = next.name(queue, memory, blocking, flags, LIST arguments, count, \
					 list, out, error);                                     \
                                                                                                \
		if (returned(&call, mapped))                                                    \
			details;                                                                \
		end(&call, queue, blocking);                                                    \
		return mapped;                                                                  \
	}

/* Reads and writes differ only in whether the host's memory is const. */
#define READS_OR_WRITES(verb, host_type)                                                           \
	COMMAND(clEnqueue##verb##Buffer,                                                           \
		(cl_mem buffer, cl_bool blocking, size_t offset, size_t size, host_type host),     \
		(buffer, blocking, offset, size, host), blocking, add_size(&call, size))           \
	COMMAND(clEnqueue##verb##BufferRect,                                                       \
		(cl_mem buffer, cl_bool blocking, const size_t *origin, const size_t *host_origin, \
		 const size_t *region, size_t row, size_t slice, size_t host_row,                  \
		 size_t host_slice, host_type host),                                               \
		(buffer, blocking, origin, host_origin, region, row, slice, host_row, host_slice,  \
		 host),                                                                            \
		blocking, add_size(&call, volume(region)))                                         \
	COMMAND(clEnqueue##verb##Image,                                                            \
		(cl_mem image, cl_bool blocking, const size_t *origin, const size_t *region,       \
		 size_t row, size_t slice, host_type host),                                        \
		(image, blocking, origin, region, row, slice, host), blocking,                     \
		add_image_bytes(&call, image, region))

READS_OR_WRITES(Read, void *)
READS_OR_WRITES(Write, const void *)

COMMAND(clEnqueueNDRangeKernel,
	(cl_kernel kernel, cl_uint dimensions, const size_t *offset, const size_t *global,
	 const size_t *local),
	(kernel, dimensions, offset, global, local), false,
	add_kernel(&call, kernel, dimensions, global, local))
COMMAND(clEnqueueTask, (cl_kernel kernel), (kernel), false,
	add_kernel(&call, kernel, 1, &(size_t){ 1 }, &(size_t){ 1 }))

COMMAND(clEnqueueCopyBuffer,
	(cl_mem from, cl_mem to, size_t from_offset, size_t to_offset, size_t size),
	(from, to, from_offset, to_offset, size), false, add_size(&call, size))
COMMAND(clEnqueueCopyBufferRect,
	(cl_mem from, cl_mem to, const size_t *from_origin, const size_t *to_origin,
	 const size_t *region, size_t from_row, size_t from_slice, size_t to_row, size_t to_slice),
	(from, to, from_origin, to_origin, region, from_row, from_slice, to_row, to_slice), false,
	add_size(&call, volume(region)))
COMMAND(clEnqueueCopyImage,
	(cl_mem from, cl_mem to, const size_t *from_origin, const size_t *to_origin,
	 const size_t *region),
	(from, to, from_origin, to_origin, region), false, add_image_bytes(&call, from, region))
COMMAND(clEnqueueCopyImageToBuffer,
	(cl_mem from, cl_mem to, const size_t *origin, const size_t *region, size_t offset),
	(from, to, origin, region, offset), false, add_image_bytes(&call, from, region))
COMMAND(clEnqueueCopyBufferToImage,
	(cl_mem from, cl_mem to, size_t offset, const size_t *origin, const size_t *region),
	(from, to, offset, origin, region), false, add_image_bytes(&call, to, region))
COMMAND(clEnqueueSVMMemcpy, (cl_bool blocking, void *to, const void *from, size_t size),
	(blocking, to, from, size), blocking, add_size(&call, size))

COMMAND(clEnqueueFillBuffer,
	(cl_mem buffer, const void *pattern, size_t pattern_size, size_t offset, size_t size),
	(buffer, pattern, pattern_size, offset, size), false, add_size(&call, size))
COMMAND(clEnqueueFillImage,
	(cl_mem image, const void *colour, const size_t origin[3], const size_t region[3]),
	(image, colour, origin, region), false, add_image_bytes(&call, image, region))
COMMAND(clEnqueueSVMMemFill, (void *to, const void *pattern, size_t pattern_size, size_t size),
	(to, pattern, pattern_size, size), false, add_size(&call, size))

COMMAND(clEnqueueSVMMap, (cl_bool blocking, cl_map_flags flags, void *memory, size_t size),
	(blocking, flags, memory, size), blocking, add_size(&call, size))
MAP(clEnqueueMapBuffer, (size_t offset, size_t size), (offset, size), add_size(&call, size))
MAP(clEnqueueMapImage, (const size_t *origin, const size_t *region, size_t *row, size_t *slice),
    (origin, region, row, slice), add_image_bytes(&call, memory, region))

/* Recorded as a host call alone. */
#define PLAIN(name, parameters, arguments, queue)                    \
	cl_int wrap_##name parameters                                \
	{                                                            \
		struct call call;                                    \
                                                                     \
		begin(&call, FUNCTION_##name);                       \
		return end_plain(&call, queue, next.name arguments); \
	}

typedef void (*build_callback)(cl_program, void *);

/* Some drivers crash when they are asked for the times of an unmap. */
PLAIN(clEnqueueUnmapMemObject, (cl_command_queue queue, cl_mem memory, void *mapped, WAIT_LIST),
      (queue, memory, mapped, count, list, event), queue)
PLAIN(clEnqueueSVMUnmap, (cl_command_queue queue, void *mapped, WAIT_LIST),
      (queue, mapped, count, list, event), queue)
PLAIN(clFlush, (cl_command_queue queue), (queue), queue)
PLAIN(clBuildProgram,
      (cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
       build_callback notify, void *data),
      (program, count, devices, options, notify, data), NULL)
PLAIN(clCompileProgram,
      (cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
       cl_uint header_count, const cl_program *headers, const char **names, build_callback notify,
       void *data),
      (program, count, devices, options, header_count, headers, names, notify, data), NULL)

cl_program wrap_clLinkProgram(cl_context context, cl_uint count, const cl_device_id *devices,
			      const char *options, cl_uint part_count, const cl_program *parts,
			      build_callback notify, void *data, cl_int *error)
{
	struct call call;
	cl_program program;

	begin(&call, FUNCTION_clLinkProgram);
	program = next.clLinkProgram(context, count, devices, options, part_count, parts, notify,
				     data, error);
	returned(&call, program);
	end(&call, NULL, false);
	return program;
}

cl_int wrap_clEnqueueCommandBufferKHR(cl_uint queue_count, cl_command_queue *queues,
				      cl_command_buffer_khr buffer, WAIT_LIST)
{
	struct call call;
	cl_event *out = begin_command(&call, FUNCTION_clEnqueueCommandBufferKHR, event);
	cl_int result = next_extensions.clEnqueueCommandBufferKHR(queue_count, queues, buffer,
								  count, list, out);
	cl_command_queue queue = NULL;

	if (returned(&call, result == CL_SUCCESS))
		next.clGetEventInfo(*out, CL_EVENT_COMMAND_QUEUE, sizeof(queue), &queue, NULL);
	end(&call, queue, false);
	return result;
}

cl_int wrap_clFinish(cl_command_queue queue)
{
	uint64_t later_commands = queues_next_command();
	struct call call;
	cl_int result;

	begin(&call, FUNCTION_clFinish);
	result = end_plain(&call, queue, next.clFinish(queue));
	queues_collect(result == CL_SUCCESS ? queue : NULL, later_commands);
	return result;
}

cl_int wrap_clWaitForEvents(cl_uint count, const cl_event *list)
{
	struct call call;
	cl_int result;

	begin(&call, FUNCTION_clWaitForEvents);
	result = end_plain(&call, NULL, next.clWaitForEvents(count, list));
	queues_collect(NULL, 0);
	return result;
}

/* Some programs wait by asking. */
cl_int wrap_clGetEventInfo(cl_event event, cl_event_info name, size_t size, void *value,
			   size_t *size_out)
{
	cl_int result = next.clGetEventInfo(event, name, size, value, size_out);

	if (name == CL_EVENT_COMMAND_EXECUTION_STATUS && result == CL_SUCCESS && value &&
	    *(cl_int *)value == CL_COMPLETE)
		queues_collect(NULL, 0);
	return result;
}
