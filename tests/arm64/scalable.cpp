// SPDX-License-Identifier: BSD-2-Clause
// Two methods that only a vtable leads to. A stub would lose the upper parts of one's argument.
#include <arm_sve.h>

#include <cstdio>

struct Layer {
	virtual long run_scalable(svint64_t values);
	virtual long run_plain(uint64_t value);
};

long Layer::run_scalable(svint64_t values)
{
	return svaddv(svptrue_b64(), values);
}

long Layer::run_plain(uint64_t value)
{
	return static_cast<long>(value);
}

int main()
{
	Layer object, *volatile layer = &object;

	printf("%ld of %ld\n", layer->run_scalable(svdup_s64(1)), layer->run_plain(svcntd()));
}
