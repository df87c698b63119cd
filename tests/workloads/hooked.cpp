// SPDX-License-Identifier: BSD-2-Clause
// A runtime that calls its layers through a vtable. It counts the traps that they take by itself.
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>
#include <memory>
#include <stdexcept>
#include <thread>
#include <vector>

#include "workload.h"

struct Op {
	const char *name;

	explicit Op(const char *name) : name(name)
	{
	}
	virtual ~Op();
	virtual double run(double x, long a, long b, long c, long d, long e, long on_stack) const;
};

TRACED Op::~Op() = default;

extern "C" TRACED double refuse_negative(double x)
{
	if (x < 0)
		throw std::domain_error("negative");
	return x;
}

TRACED double Op::run(double x, long a, long b, long c, long d, long e, long on_stack) const
{
	double checked = refuse_negative(x);

	return checked / 2 +
	       static_cast<double>(name[0] + a - 2 * b + 3 * c - 4 * d + 5 * e + on_stack);
}

using Net = std::vector<std::unique_ptr<Op>>;

extern "C" TRACED double infer(const Net &net, double x)
{
	for (const auto &op : net)
		x = op->run(x, 1, 2, 3, 4, 5, 6);
	return net[0]->Op::run(x, 6, 5, 4, 3, 2, 1);
}

namespace
{
Net make_net(std::initializer_list<const char *> names)
{
	Net net;

	for (const char *name : names)
		net.push_back(std::make_unique<Op>(name));
	return net;
}

void run_net(const Net &net, int count)
{
	double sum = 0;

	for (int i = 0; i < count; i++)
		sum += infer(net, i);
	printf("%.17g\n", sum);
	fflush(stdout);
}

void plain(int count)
{
	run_net(make_net({ "a", "b", "c" }), count);
}

void counting(int count)
{
	void *run = dlsym(RTLD_DEFAULT, "_ZNK2Op3runEdllllll");
	perf_event_attr attr = {};
	long long traps = -1;
	Dl_info file;

	dladdr(run, &file);
	attr.size = sizeof(attr);
	std::ifstream("/sys/bus/event_source/devices/uprobe/type") >> attr.type;
	attr.uprobe_path = reinterpret_cast<uintptr_t>(file.dli_fname);
	attr.probe_offset = static_cast<char *>(run) - static_cast<char *>(file.dli_fbase);
	int counter = static_cast<int>(syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0));

	plain(count);
	if (read(counter, &traps, sizeof(traps)) > 0)
		printf("%lld\n", traps);
}

// The second net's operators are where the first's were.
void reloading(int count)
{
	plain(count);
	run_net(make_net({ "x", "y", "z" }), count);
}

void threads(int count)
{
	Net net = make_net({ "a", "b", "c" });
	std::thread other(run_net, std::cref(net), count);

	run_net(net, count);
	other.join();
}

template <pid_t (*split)()> void forking(int count)
{
	Net net = make_net({ "a", "b", "c" });

	run_net(net, count);
	if (split())
		wait(nullptr);
	run_net(net, count);
}

// Nothing holds this child until it has its probes.
pid_t fork_without_handlers()
{
	pid_t pid = _Fork();

	usleep(200000);
	return pid;
}

volatile sig_atomic_t forked = -1;

// Each child returns from the handler, most often into a layer's call.
void interrupted(int count)
{
	Net net;
	int status;

	for (int i = 0; i < 500; i++)
		net.push_back(std::make_unique<Op>("a"));
	infer(net, 0);
	signal(SIGALRM, [](int) { forked = fork(); });
	for (int i = 0; i < count; i++) {
		forked = -1;
		ualarm(100, 0);
		while (forked < 0)
			infer(net, 0);
		if (!forked)
			_exit(0);
		wait(&status);
		printf("%d\n", status);
	}
}

void throwing(int count)
{
	Net net = make_net({ "a", "b", "c" });

	run_net(net, count);
	try {
		infer(net, -1);
	} catch (const std::domain_error &error) {
		puts(error.what());
	}
	run_net(net, count);
}

void pausing(int count)
{
	Net net = make_net({ "a", "b", "c" });

	run_net(net, 2);
	meet("ready", "go");
	run_net(net, count);
	meet("done", "resumed");
	run_net(net, 2);
}
} // namespace

int main(int argc, char **argv)
{
	static const scenario scenarios[] = { { "plain", plain },
					      { "counting", counting },
					      { "reloading", reloading },
					      { "threads", threads },
					      { "forking", forking<fork> },
					      { "bare-forking", forking<fork_without_handlers> },
					      { "interrupted", interrupted },
					      { "throwing", throwing },
					      { "pausing", pausing },
					      {} };

	return run_scenario(scenarios, argc, argv);
}
