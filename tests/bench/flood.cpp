// SPDX-License-Identifier: BSD-2-Clause
// flood SECONDS RATE: runs RATE named layers a second, and prints how many ran in how many
// nanoseconds.
#include <string>
#include <vector>

#include "../workloads/workload.h"

// As hooked.ini describes it.
struct Op {
	const char *name = nullptr;

	virtual ~Op();
	virtual long run(long value) const;
};

TRACED Op::~Op() = default;

extern "C" TRACED long step(long value)
{
	return value + 1;
}

TRACED long Op::run(long value) const
{
	return step(value) + value % 2;
}

extern "C" TRACED long infer(const std::vector<Op> &net)
{
	long value = 0;

	for (const Op &op : net)
		value = op.run(value);
	return value;
}

int main(int argc, char **argv)
{
	std::vector<Op> net(1000);
	std::vector<std::string> names(net.size());
	long long start = clock_ns(), layers = 0;

	if (argc != 3)
		return 2;
	for (size_t i = 0; i < net.size(); i++) {
		names[i] = "layer" + std::to_string(i);
		net[i].name = names[i].c_str();
	}
	for (double rate = strtod(argv[2], nullptr), all = strtod(argv[1], nullptr) * rate;
	     static_cast<double>(layers) < all; layers += static_cast<long long>(net.size())) {
		while (static_cast<double>(clock_ns() - start) <
		       static_cast<double>(layers) / rate * 1e9)
			;
		infer(net);
	}
	printf("%lld %lld\n", layers, clock_ns() - start);
	return 0;
}
