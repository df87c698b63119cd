/* SPDX-License-Identifier: BSD-2-Clause */
/* Makes bytes from a traced program safe to show. The caller frees what is returned. */
#ifndef INFTRACE_TEXT_H
#define INFTRACE_TEXT_H

#include <xxhash.h>

#include "util/util.h"

/* Valid UTF-8: each byte that is not, and each NUL, becomes U+FFFD. */
char *text_valid(const char *bytes, size_t size);

/* As text_valid(), with everything that a terminal would act on spelled as an escape. */
char *text_printable(const char *text);

/* The terminal columns that printable @text takes. */
int text_width(const char *text);

/* NULL has a hash of its own. */
static inline u64 hash_text(const char *text, u64 seed)
{
	return XXH3_64bits_withSeed(text, text ? strlen(text) + 1 : 0, seed);
}

#endif
