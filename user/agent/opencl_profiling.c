// SPDX-License-Identifier: BSD-2-Clause
/* Turns profiling on in every queue, and hides that from a program that did not ask for it. */
#include <string.h>

#include "agent/opencl.h"

/* It cannot be turned on later, when a recorder has come. */
static bool wants_profiling(void)
{
	return sender_is_ready() || agent_is_resident();
}

static cl_command_queue adopt(cl_command_queue queue, const struct queue_view *view)
{
	if (queue)
		queue_add(queue, view);
	return queue;
}

cl_command_queue wrap_clCreateCommandQueue(cl_context context, cl_device_id device,
					   cl_command_queue_properties properties, cl_int *error)
{
	cl_command_queue queue = NULL;

	if (wants_profiling() && !(properties & CL_QUEUE_PROFILING_ENABLE))
		queue = next.clCreateCommandQueue(context, device,
						  properties | CL_QUEUE_PROFILING_ENABLE, error);
	if (queue)
		return adopt(queue, &(struct queue_view){ .hides_profiling = true });
	return adopt(next.clCreateCommandQueue(context, device, properties, error),
		     &(struct queue_view){});
}

/* Keeps the program's list in @view. False if the queue is to be left as it is. */
static bool add_profiling(const cl_queue_properties *given, struct queue_view *view,
			  cl_queue_properties *changed)
{
	const size_t room = sizeof(view->properties) / sizeof(*given) - 3;
	size_t count = 0, flags_at = 0;

	for (; given && given[count]; count += 2) {
		if (count + 2 > room)
			return false;
		if (given[count] == CL_QUEUE_PROPERTIES)
			flags_at = count + 1;
	}
	if (flags_at && given[flags_at] & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE))
		return false;
	if (given) {
		view->property_count = count + 1;
		memcpy(view->properties, given, count * sizeof(*given));
	}
	memcpy(changed, view->properties, sizeof(view->properties));
	if (!flags_at) {
		changed[count] = CL_QUEUE_PROPERTIES;
		flags_at = count + 1;
	}
	changed[flags_at] |= CL_QUEUE_PROFILING_ENABLE;
	return true;
}

static cl_command_queue create_with(clCreateCommandQueueWithPropertiesKHR_fn create,
				    cl_context context, cl_device_id device,
				    const cl_queue_properties *properties, cl_int *error)
{
	struct queue_view view = { .hides_profiling = true };
	typeof(view.properties) changed;
	cl_command_queue queue = NULL;

	if (wants_profiling() && add_profiling(properties, &view, changed))
		queue = create(context, device, changed, error);
	if (queue)
		return adopt(queue, &view);
	return adopt(create(context, device, properties, error), &(struct queue_view){});
}

cl_command_queue wrap_clCreateCommandQueueWithProperties(cl_context context, cl_device_id device,
							 const cl_queue_properties *properties,
							 cl_int *error)
{
	return create_with(next.clCreateCommandQueueWithProperties, context, device, properties,
			   error);
}

cl_command_queue wrap_clCreateCommandQueueWithPropertiesKHR(cl_context context, cl_device_id device,
							    const cl_queue_properties *properties,
							    cl_int *error)
{
	return create_with(next_extensions.clCreateCommandQueueWithPropertiesKHR, context, device,
			   properties, error);
}

static void clear_profiling(void *value)
{
	cl_command_queue_properties properties;

	memcpy(&properties, value, sizeof(properties));
	properties &= ~(cl_command_queue_properties)CL_QUEUE_PROFILING_ENABLE;
	memcpy(value, &properties, sizeof(properties));
}

cl_int wrap_clGetCommandQueueInfo(cl_command_queue queue, cl_command_queue_info name, size_t size,
				  void *value, size_t *size_out)
{
	const struct queue_view *view = queue_disguise(queue);
	size_t real_size = 0, own_size;
	cl_int result;

	/* A driver that does not keep the list has nothing to give away. */
	if (view && name == CL_QUEUE_PROPERTIES_ARRAY &&
	    next.clGetCommandQueueInfo(queue, name, 0, NULL, &real_size) == CL_SUCCESS &&
	    real_size) {
		own_size = view->property_count * sizeof(*view->properties);
		if (value && size < own_size)
			return CL_INVALID_VALUE;
		if (value)
			memcpy(value, view->properties, own_size);
		if (size_out)
			*size_out = own_size;
		return CL_SUCCESS;
	}
	result = next.clGetCommandQueueInfo(queue, name, size, value, size_out);
	if (view && name == CL_QUEUE_PROPERTIES && value && result == CL_SUCCESS)
		clear_profiling(value);
	return result;
}

cl_int wrap_clSetCommandQueueProperty(cl_command_queue queue,
				      cl_command_queue_properties properties, cl_bool enable,
				      cl_command_queue_properties *old)
{
	cl_int result = next.clSetCommandQueueProperty(queue, properties, enable, old);
	struct queue_view *view = queue_disguise(queue);

	if (view && result == CL_SUCCESS) {
		if (old)
			clear_profiling(old);
		view->hides_profiling = !(properties & CL_QUEUE_PROFILING_ENABLE);
	}
	return result;
}

cl_int wrap_clGetEventProfilingInfo(cl_event event, cl_profiling_info name, size_t size,
				    void *value, size_t *size_out)
{
	cl_command_queue queue;

	if (next.clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof(queue), &queue, NULL) ==
		    CL_SUCCESS &&
	    queue_disguise(queue))
		return CL_PROFILING_INFO_NOT_AVAILABLE;
	return next.clGetEventProfilingInfo(event, name, size, value, size_out);
}
