// SPDX-License-Identifier: BSD-2-Clause
// Calls a library's exported functions in every way that a stub has to let through.
#include "stubbed.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>

#include <cerrno>
#include <climits>
#include <csetjmp>
#include <csignal>
#include <stdexcept>
#include <thread>
#include <vector>

#include "workload.h"

namespace
{
const long shape[] = { 2, 7 };
const named good = { 0x57ab, "good", shape };

long two_steps(long x)
{
	return step_plain(step_plain(x)) + 1;
}

void plain(int count)
{
	long sum = 0;

	for (int i = 0; i < count; i++)
		sum += infer(two_steps, i);
	printf("%ld\n", sum);
	fflush(stdout);
}

#ifdef __x86_64__
__attribute__((target("avx"))) void pass_wide()
{
	wide y = step_wide(&good, wide{ 1, 2, 3, 4 });

	printf("%g %g %g %g\n", y[0], y[1], y[2], y[3]);
}
#endif

long pass_all(long)
{
	two_doubles both = step_doubles(1, 2, 3, 4, 5, 6, 7, 8, 9);
	two_words words = step_words(1, 2);
	large many;
	long sum = 0;

	for (long &word : many.words)
		word = sum++;
	for (long word : step_large(many, 2, 3, 5, 7, 11, 13, 17, 19, 23).words)
		sum = sum * 31 % 1000003 + word;
	printf("%ld %ld %ld %g %g\n", sum, words.first, words.second, both.first, both.second);
	printf("%La %g\n", step_long_double(1),
	       step_variadic(10, 1., 2., 3., 4., 5., 6., 7., 8., 9., 10.));
	errno = ERANGE;
	sum = step_errno();
	printf("%ld %d\n", sum, errno);
#ifdef __x86_64__
	if (__builtin_cpu_supports("avx"))
		pass_wide();
#endif
	return 0;
}

long (*volatile in_a_variable)(long) = step_plain;

void passing(int)
{
	infer(pass_all, 0);
	printf("%d %d %d\n", in_a_variable == step_plain, address_of_step_plain() == step_plain,
	       dlsym(RTLD_DEFAULT, "step_plain") == reinterpret_cast<void *>(step_plain));
}

struct noisy {
	~noisy()
	{
		puts("destroyed");
	}
};

long throw_it(long)
{
	throw std::domain_error("thrown");
}

long throw_in_step(long)
{
	noisy local;

	return step_call(throw_it, 0) + 1;
}

// The values that live across the call are in the registers that calls keep.
void throwing(int count)
{
	long a = count, b = 2, c = 3, d = 5;

	for (int i = 0; i < count; i++) {
		try {
			(i % 2 ? infer_by_jump : infer)(throw_in_step, 0);
		} catch (const std::domain_error &error) {
			printf("%s %ld %ld %ld %ld\n", error.what(), a, b, c, d);
		}
		a += b, b *= c, c += d, d ^= a;
	}
	plain(1);
}

long exit_thread(long)
{
	pthread_exit(nullptr);
}

void exiting(int)
{
	std::thread([] {
		noisy local;

		infer(exit_thread, 0);
	}).join();
	plain(1);
}

jmp_buf landing;

long jump_back(long)
{
	longjmp(landing, 1); // NOLINT(cert-err52-cpp)
}

void jumping(int count)
{
	for (volatile int i = 0; i < count; i = i + 1) {
		if (!setjmp(landing)) // NOLINT(cert-err52-cpp)
			infer(jump_back, 0);
	}
	plain(1);
}

long reaches_the_start(long)
{
	void *frames[64];
	Dl_info last;

	dladdr(frames[backtrace(frames, 64) - 1], &last);
	return puts(last.dli_sname ? last.dli_sname : "nowhere");
}

void tracing_back(int)
{
	infer_by_jump(reaches_the_start, 0);
}

void tail_calling(int)
{
	printf("%ld\n", infer_by_jump(two_steps, 1));
}

ucontext_t outside, inside;

long yield(long)
{
	return swapcontext(&inside, &outside);
}

// A call is open on one stack while others begin and end on another, and it ends on a new thread.
void switching(int)
{
	static char stack[65536];

	getcontext(&inside);
	inside.uc_stack = { stack, 0, sizeof(stack) };
	inside.uc_link = &outside;
	makecontext(
		&inside, [] { printf("%ld\n", infer(yield, 0)); }, 0);
	swapcontext(&outside, &inside);
	plain(2);
	std::thread([] { swapcontext(&outside, &inside); }).join();
}

void threads(int count)
{
	std::vector<std::thread> all;

	all.reserve(4);
	for (int i = 0; i < 4; i++)
		all.emplace_back(plain, count);
	for (std::thread &thread : all)
		thread.join();
}

template <pid_t (*split)()> void forking(int count)
{
	plain(count);
	if (split())
		wait(nullptr);
	plain(count);
}

volatile sig_atomic_t handled;

// Most signals come while a stub is sending. Prints how many calls the handler has made.
void interrupted(int count)
{
	itimerval often = { { 0, 200 }, { 0, 200 } }, never = {};

	signal(SIGALRM, [](int) { handled = static_cast<int>(step_words(0, handled + 1).first); });
	step_plain(0);
	setitimer(ITIMER_REAL, &often, nullptr);
	while (handled < count)
		step_plain(1);
	setitimer(ITIMER_REAL, &never, nullptr);
	printf("%d\n", handled);
}

// Each file is loaded where the last was.
void reloading(int count)
{
	for (int i = 0; i < count; i++) {
		void *library = dlopen(i % 2 ? "./second.so" : "./first.so", RTLD_LAZY);
		auto run = reinterpret_cast<long (*)(long (*)(long), long)>(
			dlsym(library, "infer_by_jump"));

		printf("%ld\n", run(labs, -i));
		dlclose(library);
	}
}

// A page that was there, one that may not be read, and a text that runs into that.
long misread(long)
{
	long size = getpagesize();
	char *pages = static_cast<char *>(mmap(nullptr, 3 * size, PROT_READ | PROT_WRITE,
					       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	named gone = { good.magic, good.name, reinterpret_cast<long *>(pages + 2 * size) };
	named endless = { good.magic, pages + size - 4, shape };

	memset(pages, 'x', size);
	mprotect(pages + size, size, PROT_NONE);
	step_named(&good);
	step_named(&gone);
	munmap(pages + 2 * size, size);
	step_named(&gone);
	step_named(reinterpret_cast<named *>(pages + size));
	step_named(&endless);
	return step_named(nullptr);
}

void misreading(int)
{
	printf("%ld\n", infer(misread, 0));
}

// The filter kills at the calls that a stub would make.
void sandboxed(int count)
{
	sock_filter steps[] = { BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
				BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 2, 0),
				BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clock_nanosleep, 1, 0),
				BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
				BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS) };
	sock_fprog filter = { sizeof(steps) / sizeof(*steps), steps };
	auto named_step = [](long) { return step_named(&good); };

	infer(named_step, 0);
	if (!getenv("FILTERED") && (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
				    syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter)))
		abort();
	infer(named_step, 0);
	threads(count);
	if (!getenv("FILTERED") && !setenv("FILTERED", "1", 1))
		execl("/proc/self/exe", "stubbed", "sandboxed", "0", nullptr);
}

void timing(int count)
{
	for (int i = 0; i < count; i++) {
		long long start = clock_ns(), inner = infer(
						      [](long) -> long {
							      long long from = clock_ns();

							      spin_us(2000);
							      return clock_ns() - from;
						      },
						      0);

		printf("[%lld, %lld]\n", inner - 1, clock_ns() - start);
	}
}

// The least nanoseconds that a call takes, in bursts that a ring has room for.
template <bool has_facts> void costing(int count)
{
	const int calls = 1000;
	long long least = LLONG_MAX;

	for (int i = 0; i < count; i++) {
		long long start = clock_ns();

		for (int j = 0; j < calls; j++)
			has_facts ? step_named(&good) : step_plain(j);
		least = std::min(least, clock_ns() - start);
		usleep(2000);
	}
	printf("%f\n", static_cast<double>(least) / calls);
}

void pausing(int count)
{
	plain(2);
	meet("ready", "go");
	plain(count);
	meet("done", "resumed");
	plain(2);
}
} // namespace

int main(int argc, char **argv)
{
	static const scenario scenarios[] = { { "plain", plain },
					      { "passing", passing },
					      { "throwing", throwing },
					      { "exiting", exiting },
					      { "jumping", jumping },
					      { "tracing-back", tracing_back },
					      { "tail-calling", tail_calling },
					      { "switching", switching },
					      { "threads", threads },
					      { "forking", forking<fork> },
					      { "bare-forking", forking<_Fork> },
					      { "interrupted", interrupted },
					      { "reloading", reloading },
					      { "misreading", misreading },
					      { "sandboxed", sandboxed },
					      { "timing", timing },
					      { "costing", costing<false> },
					      { "costing-facts", costing<true> },
					      { "pausing", pausing },
					      {} };

	return run_scenario(scenarios, argc, argv);
}
