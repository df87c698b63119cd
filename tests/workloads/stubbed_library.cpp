// SPDX-License-Identifier: BSD-2-Clause
#include "stubbed.h"

#include <cerrno>
#include <cstdarg>

long infer(long (*body)(long), long argument)
{
	return body(argument) + 1;
}

long infer_by_jump(long (*body)(long), long argument)
{
	return step_call(body, argument);
}

long step_call(long (*body)(long), long argument)
{
	return body(argument) + 1;
}

long step_plain(long argument)
{
	return 3 * argument;
}

long step_named(const named *layer)
{
	return layer != nullptr;
}

int step_errno()
{
	int before = errno;

	errno = EDOM;
	return before;
}

large step_large(large from, long a, long b, long c, long d, long e, long f, long g, long h, long i)
{
	for (long &word : from.words)
		word = word * a + b - c + d * e - f + g * h - i;
	return from;
}

two_words step_words(long first, long second)
{
	return { second, first };
}

two_doubles step_doubles(double a, double b, double c, double d, double e, double f, double g,
			 double h, double on_stack)
{
	return { a - 2 * b + 3 * c - 4 * d, 5 * e - 6 * f + 7 * g - 8 * h + on_stack };
}

long double step_long_double(long double x)
{
	return x / 3;
}

double step_variadic(int count, ...)
{
	double sum = 0;
	va_list numbers;

	va_start(numbers, count);
	while (count--)
		sum = 2 * sum + va_arg(numbers, double);
	va_end(numbers);
	return sum;
}

long (*address_of_step_plain())(long)
{
	return step_plain;
}

#ifdef __x86_64__
__attribute__((target("avx"))) wide step_wide(const named *layer, wide x)
{
	return x * x;
}
#endif
