/* SPDX-License-Identifier: BSD-2-Clause */
/* What libstubbed.so exports. */
#ifndef INFTRACE_STUBBED_H
#define INFTRACE_STUBBED_H

struct large {
	long words[300];
};

struct two_words {
	long first, second;
};

struct two_doubles {
	double first, second;
};

struct named {
	long magic;
	const char *name;
	const long *shape;
};

extern "C" {
/* Calls @body, and returns one more than that does. */
long infer(long (*body)(long), long argument);
/* The same, by a jump to step_call(). */
long infer_by_jump(long (*body)(long), long argument);
long step_call(long (*body)(long), long argument);
long step_plain(long argument);
long step_named(const named *layer);
int step_errno();

large step_large(large from, long a, long b, long c, long d, long e, long f, long g, long h,
		 long i);
two_words step_words(long first, long second);
two_doubles step_doubles(double a, double b, double c, double d, double e, double f, double g,
			 double h, double on_stack);
long double step_long_double(long double x);
double step_variadic(int count, ...);
long (*address_of_step_plain())(long);
}

#ifdef __x86_64__
typedef double wide __attribute__((vector_size(32)));
extern "C" __attribute__((target("avx"))) wide step_wide(const named *layer, wide x);
#endif

#endif
