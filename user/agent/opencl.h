/* SPDX-License-Identifier: BSD-2-Clause */
/* The agent's wrappers of OpenCL, and what its parts ask of one another. */
#ifndef INFTRACE_AGENT_OPENCL_H
#define INFTRACE_AGENT_OPENCL_H

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#include <CL/cl_layer.h>

#include "agent/door.h"
#include "agent/sender.h"

/* Wrapped for the agent's own ends, and not recorded. */
#define QUIET_FUNCTIONS(X)                      \
	X(clCreateCommandQueue, )               \
	X(clCreateCommandQueueWithProperties, ) \
	X(clRetainCommandQueue, )               \
	X(clReleaseCommandQueue, )              \
	X(clGetCommandQueueInfo, )              \
	X(clSetCommandQueueProperty, )          \
	X(clGetEventProfilingInfo, )            \
	X(clGetEventInfo, )                     \
	X(clReleaseKernel, )                    \
	X(clGetExtensionFunctionAddress, )      \
	X(clGetExtensionFunctionAddressForPlatform, )

#define DECLARE_WRAPPER(name, kind) typeof(*((cl_icd_dispatch *)0)->name) wrap_##name;
OPENCL_FUNCTIONS(DECLARE_WRAPPER)
QUIET_FUNCTIONS(DECLARE_WRAPPER)
typeof(clEnqueueCommandBufferKHR) wrap_clEnqueueCommandBufferKHR;
typeof(clCreateCommandQueueWithPropertiesKHR) wrap_clCreateCommandQueueWithPropertiesKHR;

/* What the wrappers call: the next layer, or a vendor's library. */
extern cl_icd_dispatch next;
extern struct extensions {
	clEnqueueCommandBufferKHR_fn clEnqueueCommandBufferKHR;
	clCreateCommandQueueWithPropertiesKHR_fn clCreateCommandQueueWithPropertiesKHR;
} next_extensions;

struct queue;

/* A queue that the program has just made or used. NULL if there is no memory. */
struct queue *queue_find(cl_command_queue handle);
/*
 * Sends a call. With an @event, which it takes over, it sends the command's times once it has
 * ended.
 */
void queue_send_call(struct queue *queue, struct message *message, size_t words, cl_event event);
/* A number above that of every command so far. */
uint64_t queues_next_command(void);
/* Sends the times of what has ended. Commands of @finished below @below are known to have. */
void queues_collect(cl_command_queue finished, uint64_t below);
void queues_collect_at_exit(void);
/* Lets go of every event without a word to the driver. */
void queues_forget(void);
/* For a new channel. The first needs the lock. */
void queues_forget_names(void);
void kernels_forget_names(void);
/* As the program starts. */
void layers_remember(void);

/* What the program believes of a queue. It stays known while its events may outlive it. */
struct queue_view {
	bool hides_profiling;
	size_t property_count; /* with the closing 0; 0 if it gave no list */
	cl_queue_properties properties[32];
};

void queue_add(cl_command_queue handle, const struct queue_view *view);
/* NULL if the queue is as the program asked. */
struct queue_view *queue_disguise(cl_command_queue handle);

#endif
