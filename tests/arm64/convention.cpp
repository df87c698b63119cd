// SPDX-License-Identifier: BSD-2-Clause
// What differs between calling conventions. convention.ini describes it once for all of them.
#include "../workloads/workload.h"

#include <memory>
#include <stdexcept>
#include <string>

struct Batch {
	long tokens, unused[3];
};

struct Operator {
	const char *name;
};

using Error = std::unique_ptr<long>;

TRACED std::unique_ptr<long> make_kernel(const Operator &from)
{
	return std::make_unique<long>(*from.name);
}

TRACED long run_kernel(long *kernel)
{
	spin_us(10);
	return *kernel;
}

TRACED long run_wide(long, long, long, long, long, long, const char *type, const char *name)
{
	spin_us(10);
	return *type + *name;
}

TRACED long run_named(const std::string &name)
{
	spin_us(10);
	return static_cast<long>(name.size());
}

TRACED long run_inlined(const char *name)
{
	return *name;
}

TRACED long run_steps(long (*step)(const char *))
{
	long first = step("first step");

	return first + step("second step");
}

extern "C" TRACED int flush_queue(long *)
{
	spin_us(10);
	return 0;
}

TRACED Error run_batch(long *kernel, Batch batch, const char *phase)
{
	long sum = run_kernel(kernel);

	if (batch.tokens == 3)
		throw std::runtime_error(phase);
	sum += run_wide(0, 1, 2, 3, 4, 5, "seventh", "eighth");
	sum += run_steps(run_inlined);
	sum += run_named("");
	sum += flush_queue(kernel);
	if (batch.tokens == 2)
		return std::make_unique<long>(sum);
	return nullptr;
}

static void batches(int count)
{
	auto kernel = make_kernel({ "made" });

	for (int i = 1; i <= count; i++) {
		try {
			Error error = run_batch(kernel.get(), { i }, "third");

			printf("%d\n", !error);
		} catch (const std::runtime_error &error) {
			puts(error.what());
		}
	}
}

// Each inference adds 0x1000 to the cycle counter of the NPU whose poke file is the output.
TRACED void infer_on_npu(int number)
{
	dprintf(STDOUT_FILENO, "1a0 %x\n", number * 0x1000);
}

static void npu(int count)
{
	for (int i = 1; i <= count; i++)
		infer_on_npu(i);
}

int main(int argc, char **argv)
{
	static const scenario scenarios[] = { { "batches", batches }, { "npu", npu }, {} };

	return run_scenario(scenarios, argc, argv);
}
