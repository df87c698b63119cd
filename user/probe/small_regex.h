/* SPDX-License-Identifier: BSD-2-Clause */
#ifndef INFTRACE_SMALL_REGEX_H
#define INFTRACE_SMALL_REGEX_H

#include <regex.h>

/*
 * Compiles an extended regular expression that is sure to be cheap. Or else says why not, to free.
 */
char *small_regex_compile(regex_t *regex, const char *text);

#endif
