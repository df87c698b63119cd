// SPDX-License-Identifier: BSD-2-Clause
/*
 * A library of its own, which doctor preloads into a shell: a static inftrace could load no driver.
 * It prints a line for each step before it takes the next, and never lets the shell start.
 */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_FOUND 8

#define CALL(function, ...) ((typeof(function) *)dlsym(library, #function))(__VA_ARGS__)

/* Loaders, then the vendors' libraries that runtimes open themselves. */
static const char *const names[] = { "libOpenCL.so.1", "libOpenCL.so", "libGLES_mali.so",
				     "libmali.so" };
static void *library;
static int out;

/* A transfer is the least that has device times. A kernel would have to be compiled. */
static bool gives_times(cl_device_id device)
{
	cl_context context = CALL(clCreateContext, NULL, 1, &device, NULL, NULL, NULL);
	cl_ulong start = 0, end = 0;
	cl_command_queue queue;
	cl_event event;
	cl_mem buffer;

	if (!context)
		return false;
	queue = CALL(clCreateCommandQueue, context, device, CL_QUEUE_PROFILING_ENABLE, NULL);
	buffer = CALL(clCreateBuffer, context, CL_MEM_READ_WRITE, sizeof(start), NULL, NULL);
	if (!queue || !buffer ||
	    CALL(clEnqueueWriteBuffer, queue, buffer, CL_TRUE, 0, sizeof(start), &start, 0, NULL,
		 &event) ||
	    CALL(clFinish, queue))
		return false;
	CALL(clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_START, sizeof(start), &start,
	     NULL);
	CALL(clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_END, sizeof(end), &end, NULL);
	return start && end >= start;
}

static void try_platform(cl_platform_id platform)
{
	cl_device_id devices[MAX_FOUND];
	cl_uint count = 0;

	dprintf(out, "platform\n");
	CALL(clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL, MAX_FOUND, devices, &count);
	for (cl_uint i = 0; i < count && i < MAX_FOUND; i++) {
		char name[256] = "";

		CALL(clGetDeviceInfo, devices[i], CL_DEVICE_NAME, sizeof(name) - 1, name, NULL);
		name[strcspn(name, "\n")] = '\0';
		dprintf(out, "device %s\n", name);
		if (gives_times(devices[i]))
			dprintf(out, "times\n");
	}
}

static void try_library(void *function)
{
	cl_platform_id platforms[MAX_FOUND];
	cl_uint count = 0;
	Dl_info place;

	dladdr(function, &place);
	dprintf(out, "library %s\n", place.dli_fname);
	CALL(clGetPlatformIDs, MAX_FOUND, platforms, &count);
	for (cl_uint i = 0; i < count && i < MAX_FOUND; i++)
		try_platform(platforms[i]);
}

__attribute__((constructor)) static void probe(void)
{
	void *function = NULL;

	unsetenv("LD_PRELOAD");
	/* Drivers print what they like. */
	out = dup(STDOUT_FILENO);
	dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
	dup2(STDOUT_FILENO, STDERR_FILENO);
	dprintf(out, "start\n");
	for (size_t i = 0; i < sizeof(names) / sizeof(*names) && !function; i++) {
		library = dlopen(names[i], RTLD_NOW);
		function = library ? dlsym(library, "clGetPlatformIDs") : NULL;
	}
	if (function)
		try_library(function);
	dprintf(out, "end\n");
	_exit(0);
}
