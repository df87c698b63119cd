/* SPDX-License-Identifier: BSD-2-Clause */
/* What every file needs: integer types, allocation that cannot fail, messages and the clock. */
#ifndef INFTRACE_UTIL_H
#define INFTRACE_UTIL_H

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* libiberty declares these again unless told that libc has them. */
#define HAVE_DECL_BASENAME 1
#define HAVE_DECL_ASPRINTF 1
#define HAVE_DECL_VASPRINTF 1
#include <libiberty/libiberty.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int32_t s32;
typedef int64_t s64;

#define NSEC_PER_USEC UINT64_C(1000)
#define NSEC_PER_MSEC UINT64_C(1000000)
#define NSEC_PER_SEC UINT64_C(1000000000)

#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))

/* In a printf-like function, its message as a string to free. */
#define format_arguments(format)                   \
	({                                         \
		va_list args_;                     \
		char *text_;                       \
		va_start(args_, format);           \
		text_ = xvasprintf(format, args_); \
		va_end(args_);                     \
		text_;                             \
	})

/* One line on stderr. Control characters are escaped: it may quote a traced program. */
void say(const char *format, ...) PRINTF_LIKE(1, 2);

/* Says why, and evaluates to the negative errno. Callers pass that on in silence. */
#define fail(error, ...)                     \
	({                                   \
		int error_ = (error);        \
		say(__VA_ARGS__);            \
		error_ > 0 ? -error_ : -EIO; \
	})

/* CLOCK_BOOTTIME, the clock of every time in a capture. */
u64 now_ns(void);

/* A whole file, with a NUL after it. NULL and errno if it cannot be read. */
char *read_file(size_t *size, const char *path_format, ...) PRINTF_LIKE(2, 3);

/* The file names that match a glob, as an array of strings for strings_free(). */
char **list_files(const char *pattern_format, ...) PRINTF_LIKE(1, 2);
/* As arrays, the ids of all processes, and those of one's threads. */
u32 *list_processes(void);
u32 *list_threads(u32 pid);

bool strings_contain(char *const *strings, const char *string);
void strings_free(char **strings);

static inline char *strdup_or_null(const char *text)
{
	return text ? xstrdup(text) : NULL;
}

static inline bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* The ending of a noun that follows @count. */
static inline const char *plural(u64 count)
{
	return count == 1 ? "" : "s";
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#endif
