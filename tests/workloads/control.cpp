// SPDX-License-Identifier: BSD-2-Clause
// Every way into and out of a function. Trace it with --inference 'infer*' --layer 'layer*'.
#include "workload.h"

#include <execinfo.h>
#include <pthread.h>
#include <setjmp.h>
#include <ucontext.h>

#include <stdexcept>

extern "C" int plugin_infer(int value);
extern "C" void plugin_check(int *counter);

static jmp_buf landing;
static ucontext_t scheduler, coroutines[2];
static char stacks[2][1 << 16];
static int current;

struct Guard {
	~Guard()
	{
		puts("destroyed");
	}
};

TRACED int layer_work(int microseconds)
{
	spin_us(microseconds);
	return microseconds + 1;
}

TRACED int layer_leave(int how)
{
	if (how == 't')
		throw std::runtime_error("thrown");
	if (how == 'j')
		longjmp(landing, 1);
	if (how == 'x')
		pthread_exit(nullptr);
	return 1;
}

TRACED int infer_leave(int how)
{
	return layer_work(100) + layer_leave(how);
}

TRACED int infer_catching()
{
	try {
		return layer_leave('t') + 1;
	} catch (const std::runtime_error &) {
		return layer_work(100) + 2;
	}
}

TRACED int layer_recurse(int depth)
{
	int below = depth ? layer_recurse(depth - 1) : 0;

	spin_us(50);
	return below + 1;
}

TRACED int infer_recurse(int depth)
{
	int below = depth ? infer_recurse(depth - 1) : layer_recurse(4);

	spin_us(50);
	return below + 1;
}

TRACED int helper(int microseconds)
{
	spin_us(microseconds);
	return 7;
}

TRACED int infer_tail(int microseconds)
{
	return helper(microseconds + 1);
}

TRACED int infer_tail_to_layer(int microseconds)
{
	return layer_work(microseconds + 1);
}

TRACED int infer_tail_to_library(int value)
{
	return plugin_infer(value + 1);
}

TRACED int infer_tail_by_pointer(int (*function)(int))
{
	return function(2000);
}

__attribute__((cold)) TRACED int rarely(int value)
{
	return helper(2000) + value;
}

TRACED int infer_cold(int value)
{
	if (value % 2)
		return rarely(value) * rarely(value + 1);
	return value;
}

TRACED int infer_switch(int value)
{
	switch (value) {
	case 0:
		return layer_work(10) + 3;
	case 1:
		return layer_work(20) * 5;
	case 2:
		return layer_work(30) - 7;
	case 3:
		return layer_work(40) / 3;
	case 4:
		return layer_work(50) ^ 9;
	default:
		return 0;
	}
}

TRACED int infer_overloaded(int value, int microseconds)
{
	return layer_work(microseconds) + value;
}

TRACED int infer_overloaded(int value)
{
	return infer_overloaded(value, 500) + 1;
}

TRACED int infer_with_gap()
{
	int sum = layer_work(4000);

	spin_us(21000);
	return sum + layer_work(6000);
}

TRACED void infer_freeing(void *memory)
{
	spin_us(2000);
	free(memory);
}

#ifdef __x86_64__
// All of it is vector code, which the kernel cannot step.
extern "C" __attribute__((naked)) void vector_only()
{
	asm("vpxor %xmm0, %xmm0, %xmm0; vpaddd %xmm0, %xmm0, %xmm0; ret");
}
#endif

TRACED int infer_jump_table(int value)
{
	switch (value) {
	case 0:
		return value * 7 + current;
	case 1:
		return value ^ current;
	case 2:
		return current - 5;
	case 3:
		return current * value;
	case 4:
		return current << 3;
	default:
		return 0;
	}
}

TRACED int infer_backtrace()
{
	void *frames[64];

	return backtrace(frames, 64);
}

TRACED int layer_yield()
{
	return swapcontext(&coroutines[current], &scheduler) + 1;
}

TRACED int infer_yielding()
{
	return layer_work(100) + layer_yield() + layer_work(100);
}

static void print(int value)
{
	printf("%d\n", value);
}

static void exceptions(int count)
{
	for (int i = 0; i < count; i++) {
		try {
			Guard guard;
			print(infer_leave('t'));
		} catch (const std::runtime_error &error) {
			puts(error.what());
		}
		print(infer_leave(0));
	}
}

static void jumps(int count)
{
	for (volatile int i = 0; i < count; i = i + 1) {
		if (!setjmp(landing))
			print(infer_leave('j'));
		print(infer_leave(0));
	}
}

static void thread_exits(int count)
{
	for (int i = 0; i < count; i++) {
		pthread_t thread;

		pthread_create(
			&thread, nullptr,
			[](void *) -> void * {
				Guard guard;
				print(infer_leave('x'));
				return nullptr;
			},
			nullptr);
		pthread_join(thread, nullptr);
		print(infer_leave(0));
	}
}

// Two inferences are open at once on one thread, and the first to begin is the first to end.
static void switch_stacks(int count)
{
	for (int round = 0; round < count; round++) {
		for (current = 0; current < 2; current++) {
			getcontext(&coroutines[current]);
			coroutines[current].uc_stack = { stacks[current], 0, sizeof(stacks[0]) };
			coroutines[current].uc_link = &scheduler;
			makecontext(
				&coroutines[current], [] { print(infer_yielding()); }, 0);
			swapcontext(&scheduler, &coroutines[current]);
		}
		for (current = 0; current < 2; current++)
			swapcontext(&scheduler, &coroutines[current]);
	}
}

#define REPEAT(call)                            \
	[](int count) {                         \
		for (int i = 0; i < count; i++) \
			print(call);            \
	}

int main(int argc, char **argv)
{
	static const scenario scenarios[] = {
		{ "throw", exceptions },
		{ "longjmp", jumps },
		{ "pthread_exit", thread_exits },
		{ "swapcontext", switch_stacks },
		{ "catch", REPEAT(infer_catching()) },
		{ "recurse", REPEAT(infer_recurse(2)) },
		{ "tail", REPEAT(infer_tail(2000) + helper(10)) },
		{ "tail-to-layer", REPEAT(infer_tail_to_layer(2000)) },
		{ "tail-to-library", REPEAT(infer_tail_to_library(i) + plugin_infer(i)) },
		{ "tail-by-pointer", REPEAT(infer_tail_by_pointer(helper)) },
		{ "cold", REPEAT(infer_cold(2 * i + 1)) },
		{ "switch", REPEAT(infer_switch(i)) },
		{ "overloads", REPEAT(infer_overloaded(i)) },
		{ "tail-to-free", REPEAT((infer_freeing(malloc(8)), i)) },
		{ "jump-table", REPEAT(infer_jump_table(i)) },
		{ "gap", REPEAT(infer_with_gap()) },
		{ "backtrace", REPEAT(infer_backtrace()) },
		{ "loose", REPEAT(layer_work(100)) },
		{ "null-check", REPEAT((plugin_check(nullptr), i)) },
		{ "all",
		  [](int count) {
			  for (const scenario *each = scenarios; each[1].name; each++)
				  each->run(count);
		  } },
		{},
	};

	return run_scenario(scenarios, argc, argv);
}
