// SPDX-License-Identifier: BSD-2-Clause
/*
 * Uses OpenCL in the ways that programs do. Trace it with --inference infer --layer 'layer_*'.
 * Built with BY_DLSYM, it loads the library that LIBRARY names.
 */
#include "opencl_api.h"
#include "workload.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/wait.h>

#define ITEMS 1024

static cl_icd_dispatch cl;
static cl_platform_id platform;
static cl_device_id devices[2];
static cl_uint device_count;
static cl_context context;
static cl_command_queue queue;
static cl_program program;
static cl_kernel twice, slow;
static cl_mem buffer;
static int data[ITEMS];
static char **arguments;
static void *library;

static void must(cl_int result)
{
	if (result != CL_SUCCESS) {
		fprintf(stderr, "OpenCL error %d\n", result);
		exit(1);
	}
}

static void load(void)
{
#ifdef BY_DLSYM
	library = dlopen(getenv("LIBRARY"), RTLD_LAZY);
#define LOAD(name) cl.name = dlsym(library, #name);
#else
#define LOAD(name) cl.name = name;
#endif
	PLAIN_FUNCTIONS(LOAD)
	SPECIAL_FUNCTIONS(LOAD)
	must(cl.clGetPlatformIDs(1, &platform, NULL));
	must(cl.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 2, devices, &device_count));
}

static cl_kernel make_kernel(const char *name)
{
	cl_kernel kernel = cl.clCreateKernel(program, name, NULL);

	must(cl.clSetKernelArg(kernel, 0, sizeof(buffer), &buffer));
	return kernel;
}

static void build(void)
{
	const char *source =
		"kernel void twice(global int *v) { v[get_global_id(0)] *= 2; }"
		"kernel void slow(global volatile int *v) { for (int i = 0; i < 1000000; i++) v[1023]++; }";

	program = cl.clCreateProgramWithSource(context, 1, &source, NULL, NULL);
	must(cl.clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
	twice = make_kernel("twice");
	slow = make_kernel("slow");
}

static void open_device(cl_command_queue_properties properties)
{
	if (!platform)
		load();
	context = cl.clCreateContext(NULL, device_count > 1 ? 2 : 1, devices, NULL, NULL, NULL);
	queue = cl.clCreateCommandQueue(context, devices[0], properties, NULL);
	buffer = cl.clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof(data), data, NULL);
}

static void set_up(cl_command_queue_properties properties)
{
	open_device(properties);
	build();
}

static void launch(cl_command_queue on, cl_kernel kernel, cl_event *after, cl_event *event)
{
	must(cl.clEnqueueNDRangeKernel(on, kernel, 1, NULL, &(size_t){ 1 }, &(size_t){ 1 },
				       after != NULL, after, event));
}

TRACED int layer_upload(void)
{
	for (int i = 0; i < ITEMS; i++)
		data[i] = i;
	return cl.clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, sizeof(data), data, 0, NULL,
				       NULL) +
	       1;
}

TRACED int layer_compute(void)
{
	return cl.clEnqueueNDRangeKernel(queue, twice, 2, NULL, (size_t[]){ 64, 1 },
					 (size_t[]){ 8, 1 }, 0, NULL, NULL) +
	       1;
}

TRACED int infer(int (*body)(void))
{
	return body() + 1;
}

static int write_kernel_read(void)
{
	if (!program)
		build();
	layer_upload();
	layer_compute();
	must(cl.clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 40, data, 0, NULL, NULL));
	return data[9];
}

static void run_pipeline(int count)
{
	for (int i = 0; i < count; i++)
		printf("%d\n", infer(write_kernel_read));
}

static void pipeline(int count)
{
	open_device(0);
	run_pipeline(count);
}

static void rounds(int count)
{
	pipeline(1);
	serve_rounds(run_pipeline, count);
}

static void crash(int count)
{
	pipeline(count);
	fflush(stdout);
	abort();
}

/* The child has the loader's view of the environment. */
static void spawn(int count)
{
	pipeline(count);
	fflush(stdout);
	execl(arguments[0], arguments[0], "pipeline", "1", NULL);
}

/* It leaves with a command in flight, and its library closed. */
static void reopen(int count)
{
	for (int i = 0; i < count; i++) {
		platform = NULL;
		set_up(0);
		launch(queue, twice, NULL, NULL);
		must(cl.clFinish(queue));
		launch(queue, twice, NULL, NULL);
		usleep(200000);
		if (library)
			dlclose(library);
	}
}

/* It is linked to its library, and looks up one function there too. */
static void mixed(int count)
{
	cl_command_queue_properties flags;

	load();
	cl.clCreateCommandQueue =
		dlsym(dlopen(getenv("LIBRARY"), RTLD_LAZY), "clCreateCommandQueue");
	pipeline(count);
	must(cl.clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof(flags), &flags, NULL));
	printf("flags %lu\n", flags);
}

static void own_layers(int count)
{
	unsetenv("OPENCL_LAYERS");
	pipeline(count);
}

static void forks(int count)
{
	pipeline(1);
	fflush(stdout);
	for (int i = 0; i < count; i++) {
		if (fork() == 0) {
			printf("%d\n", infer(write_kernel_read));
			fflush(stdout);
			_exit(0);
		}
		wait(NULL);
	}
	printf("%d\n", infer(write_kernel_read));
}

static int three_kernels(void)
{
	cl_event events[3];
	cl_ulong start, end;

	for (int i = 0; i < 3; i++)
		launch(queue, i == 1 ? twice : slow, NULL, &events[i]);
	must(cl.clWaitForEvents(3, events));
	for (int i = 0; i < 3; i++) {
		must(cl.clGetEventProfilingInfo(events[i], CL_PROFILING_COMMAND_START,
						sizeof(start), &start, NULL));
		must(cl.clGetEventProfilingInfo(events[i], CL_PROFILING_COMMAND_END, sizeof(end),
						&end, NULL));
		printf("%lu\n", end - start);
		cl.clReleaseEvent(events[i]);
	}
	return 0;
}

/* Prints each kernel's duration, from its own events. */
static void profiled(int count)
{
	set_up(CL_QUEUE_PROFILING_ENABLE);
	for (int i = 0; i < count; i++)
		infer(three_kernels);
}

static void waiting(int count)
{
	set_up(CL_QUEUE_PROFILING_ENABLE);
	meet("ready", "go");
	for (int i = 0; i < count; i++)
		infer(three_kernels);
}

static cl_event gate;

static int launch_behind_gate(void)
{
	launch(queue, slow, &gate, NULL);
	return cl.clFlush(queue);
}

/* No kernel can run until every inference has returned. The program then leaves without clFinish().
 */
static void deferred(int count)
{
	cl_event last;
	cl_int status;

	set_up(0);
	gate = cl.clCreateUserEvent(context, NULL);
	for (int i = 0; i < count; i++)
		infer(launch_behind_gate);
	launch(queue, twice, NULL, &last);
	cl.clSetUserEventStatus(gate, CL_COMPLETE);
	do
		must(cl.clGetEventInfo(last, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(status),
				       &status, NULL));
	while (status != CL_COMPLETE);
}

/* It would deadlock if the queue were put in order. */
static int overtake(void)
{
	cl_event second;

	gate = cl.clCreateUserEvent(context, NULL);
	launch(queue, slow, &gate, NULL);
	launch(queue, twice, NULL, &second);
	must(cl.clWaitForEvents(1, &second));
	cl.clSetUserEventStatus(gate, CL_COMPLETE);
	return cl.clFinish(queue);
}

static void out_of_order(int count)
{
	set_up(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
	for (int i = 0; i < count; i++)
		infer(overtake);
}

static int every_transfer(void)
{
	const size_t zero[3] = {}, rectangle[3] = { 16, 3, 2 }, pixels[3] = { 4, 2, 1 };
	cl_image_desc shape = { CL_MEM_OBJECT_IMAGE2D, 8, 8 };
	cl_mem other = cl.clCreateBuffer(context, 0, sizeof(data), NULL, NULL), images[2];
	size_t pitch;
	void *mapped;

	for (int i = 0; i < 2; i++)
		images[i] = cl.clCreateImage(context, 0, &(cl_image_format){ CL_RGBA, CL_FLOAT },
					     &shape, NULL, NULL);
	must(cl.clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, 400, data, 0, NULL, NULL));
	must(cl.clEnqueueWriteBufferRect(queue, buffer, CL_FALSE, zero, zero, rectangle, 0, 0, 0, 0,
					 data, 0, NULL, NULL));
	must(cl.clEnqueueWriteImage(queue, images[0], CL_FALSE, zero, pixels, 0, 0, data, 0, NULL,
				    NULL));
	must(cl.clEnqueueCopyBuffer(queue, buffer, other, 0, 0, 200, 0, NULL, NULL));
	must(cl.clEnqueueCopyBufferRect(queue, buffer, other, zero, zero, rectangle, 0, 0, 0, 0, 0,
					NULL, NULL));
	must(cl.clEnqueueCopyImage(queue, images[0], images[1], zero, zero, pixels, 0, NULL, NULL));
	must(cl.clEnqueueCopyImageToBuffer(queue, images[0], other, zero, pixels, 0, 0, NULL,
					   NULL));
	must(cl.clEnqueueCopyBufferToImage(queue, other, images[1], 0, zero, pixels, 0, NULL,
					   NULL));
	must(cl.clEnqueueFillBuffer(queue, other, data, 4, 0, 64, 0, NULL, NULL));
	must(cl.clEnqueueFillImage(queue, images[0], data, zero, pixels, 0, NULL, NULL));
	mapped = cl.clEnqueueMapBuffer(queue, other, CL_TRUE, CL_MAP_READ, 0, 32, 0, NULL, NULL,
				       NULL);
	must(cl.clEnqueueUnmapMemObject(queue, other, mapped, 0, NULL, NULL));
	mapped = cl.clEnqueueMapImage(queue, images[1], CL_TRUE, CL_MAP_READ, zero, pixels, &pitch,
				      NULL, 0, NULL, NULL, NULL);
	must(cl.clEnqueueUnmapMemObject(queue, images[1], mapped, 0, NULL, NULL));
	must(cl.clEnqueueReadImage(queue, images[1], CL_FALSE, zero, pixels, 0, 0, data, 0, NULL,
				   NULL));
	must(cl.clEnqueueReadBufferRect(queue, buffer, CL_TRUE, zero, zero, rectangle, 0, 0, 0, 0,
					data, 0, NULL, NULL));
	return cl.clFinish(queue);
}

static void transfers(int count)
{
	open_device(0);
	printf("%d\n", infer(every_transfer));
}

static void describe(cl_command_queue which)
{
	cl_queue_properties flags, list[8] = {};
	cl_ulong stamp;
	cl_event event;
	size_t size;

	must(cl.clGetCommandQueueInfo(which, CL_QUEUE_PROPERTIES, sizeof(flags), &flags, NULL));
	must(cl.clGetCommandQueueInfo(which, CL_QUEUE_PROPERTIES_ARRAY, sizeof(list), list, &size));
	launch(which, twice, NULL, &event);
	must(cl.clFinish(which));
	cl.clReleaseCommandQueue(which);
	printf("flags %lu, list of %zu: %lx %lx, profiling %d\n", flags, size, list[0], list[1],
	       cl.clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof(stamp), &stamp,
					  NULL));
	cl.clReleaseEvent(event);
}

/* Prints all that could give a tracer away. */
static void inspect(int count)
{
	const cl_queue_properties lists[][3] = {
		{},
		{ CL_QUEUE_PROPERTIES, 0 },
		{ CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE },
		{ CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE },
	};
	cl_event untouched = (cl_event)0x1234;
	cl_int error;

	set_up(0);
	printf("%d ",
	       cl.clEnqueueNDRangeKernel(queue, twice, 0, NULL, NULL, NULL, 0, NULL, &untouched));
	printf("%d ", cl.clEnqueueReadBufferRect(queue, buffer, CL_TRUE, NULL, NULL, NULL, 0, 0, 0,
						 0, data, 0, NULL, NULL));
	printf("%p ", cl.clCreateCommandQueueWithProperties(
			      context, devices[0], (cl_queue_properties[]){ 0x777, 1, 0 }, &error));
	printf("%d %p\n", error, untouched);
	describe(queue);
	describe(cl.clCreateCommandQueueWithProperties(context, devices[0], NULL, NULL));
	for (size_t i = 0; i < sizeof(lists) / sizeof(lists[0]); i++)
		describe(
			cl.clCreateCommandQueueWithProperties(context, devices[0], lists[i], NULL));
}

static void on_destroyed(cl_context gone, void *flag)
{
	__atomic_store_n((int *)flag, 1, __ATOMIC_SEQ_CST);
}

static int destroyed;

static void tear_down(void)
{
	cl.clReleaseCommandQueue(queue);
	cl.clReleaseKernel(twice);
	cl.clReleaseKernel(slow);
	cl.clReleaseProgram(program);
	cl.clReleaseMemObject(buffer);
	cl.clReleaseContext(context);
	for (int i = 0; i < 5000 && !__atomic_load_n(&destroyed, __ATOMIC_SEQ_CST); i++)
		usleep(1000);
	printf("destroyed %d\n", destroyed);
}

static void use_context(int kernels)
{
	destroyed = 0;
	set_up(0);
	cl.clSetContextDestructorCallback(context, on_destroyed, &destroyed);
	for (int i = 0; i < kernels; i++)
		launch(queue, twice, NULL, NULL);
}

/* Ten contexts, each of which has to be really gone before the next is made. */
static void churn(int count)
{
	for (int round = 0; round < 10; round++) {
		use_context(count / 10);
		tear_down();
	}
}

/* As a C++ singleton does, after the agent's own exit handler. */
static void tear_down_at_exit(int count)
{
	atexit(tear_down);
	use_context(count);
}

/* Handles come back, as other kernels that were made in other ways. */
static void reuse(int count)
{
	cl_kernel kernels[2];

	set_up(0);
	for (int i = 0; i < count; i++) {
		cl_kernel made = make_kernel(i % 2 ? "slow" : "twice"),
			  clone = cl.clCloneKernel(made, NULL);

		launch(queue, made, NULL, NULL);
		launch(queue, clone, NULL, NULL);
		must(cl.clFinish(queue));
		cl.clReleaseKernel(made);
		cl.clReleaseKernel(clone);
	}
	must(cl.clCreateKernelsInProgram(program, 2, kernels, NULL));
	for (int i = 0; i < 2; i++) {
		must(cl.clSetKernelArg(kernels[i], 0, sizeof(buffer), &buffer));
		launch(queue, kernels[i], NULL, NULL);
	}
	must(cl.clFinish(queue));
}

static __thread cl_command_queue own_queue;
static __thread cl_kernel own_kernel;

static int ten_kernels(void)
{
	for (int i = 0; i < 10; i++)
		launch(own_queue, own_kernel, NULL, NULL);
	return cl.clFinish(own_queue);
}

static void *run_thread(void *number)
{
	own_queue =
		cl.clCreateCommandQueue(context, devices[(long)number % device_count % 2], 0, NULL);
	own_kernel = make_kernel("twice");
	for (int i = 0; i < 50; i++)
		infer(ten_kernels);
	return NULL;
}

static void threads(int count)
{
	pthread_t all[4];

	set_up(0);
	for (long i = 0; i < 4; i++)
		pthread_create(&all[i], NULL, run_thread, (void *)i);
	for (int i = 0; i < 4; i++)
		pthread_join(all[i], NULL);
}

static void burst(int count)
{
	set_up(0);
	own_queue = queue;
	own_kernel = twice;
	infer(ten_kernels);
	meet("ready", "go");
	for (int i = 0; i < count; i++)
		infer(ten_kernels);
	meet("done", "resumed");
	infer(ten_kernels);
}

#define EXTENSION(name) ((name##_fn)cl.clGetExtensionFunctionAddressForPlatform(platform, #name))

static void command_buffer(int count)
{
	cl_command_buffer_khr commands;

	set_up(0);
	must(cl.clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, 4, &(int){ 3 }, 0, NULL, NULL));
	commands = EXTENSION(clCreateCommandBufferKHR)(1, &queue, NULL, NULL);
	must(EXTENSION(clCommandNDRangeKernelKHR)(commands, NULL, NULL, twice, 1, NULL,
						  &(size_t){ 1 }, NULL, 0, NULL, NULL, NULL));
	must(EXTENSION(clFinalizeCommandBufferKHR)(commands));
	for (int i = 0; i < count; i++) {
		must(EXTENSION(clEnqueueCommandBufferKHR)(0, NULL, commands, 0, NULL, NULL));
		must(cl.clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, data, 0, NULL, NULL));
	}
	printf("%d\n", data[0]);
}

/* Prints the fastest batch, as nanoseconds for each of 100 tiny kernels. FLOOR reads their times.
 */
static void chain(int count)
{
	int floor = getenv("FLOOR") != NULL;
	long long best = 1LL << 62;
	cl_event events[100];
	cl_ulong stamp;

	set_up(floor ? CL_QUEUE_PROFILING_ENABLE : 0);
	if (getenv("WAIT"))
		meet("ready", "go");
	for (int batch = 0; batch < count; batch++) {
		long long start = clock_ns();

		for (int round = 0; round < 20; round++) {
			for (int i = 0; i < 100; i++)
				launch(queue, twice, NULL, floor ? &events[i] : NULL);
			must(cl.clFinish(queue));
			for (int i = 0; floor && i < 100; i++) {
				for (int name = CL_PROFILING_COMMAND_QUEUED;
				     name <= CL_PROFILING_COMMAND_END; name++)
					cl.clGetEventProfilingInfo(events[i], name, sizeof(stamp),
								   &stamp, NULL);
				cl.clReleaseEvent(events[i]);
			}
		}
		start = clock_ns() - start;
		best = start < best ? start : best;
	}
	printf("%lld\n", best / 2000);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "pipeline", pipeline },
		{ "rounds", rounds },
		{ "crash", crash },
		{ "spawn", spawn },
		{ "fork", forks },
		{ "profiled", profiled },
		{ "waiting", waiting },
		{ "deferred", deferred },
		{ "out-of-order", out_of_order },
		{ "transfers", transfers },
		{ "inspect", inspect },
		{ "churn", churn },
		{ "reuse", reuse },
		{ "threads", threads },
		{ "burst", burst },
		{ "command-buffer", command_buffer },
		{ "chain", chain },
		{ "reopen", reopen },
		{ "mixed", mixed },
		{ "own-layers", own_layers },
		{ "at-exit", tear_down_at_exit },
		{},
	};

	arguments = argv;
	return run_scenario(scenarios, argc, argv);
}
