// SPDX-License-Identifier: BSD-2-Clause
#include "util/util.h"

#include <fcntl.h>
#include <glob.h>
#include <time.h>
#include <unistd.h>

#include "util/containers.h"
#include "util/progress.h"
#include "util/text.h"

/* This takes the place of libiberty's, which guesses a size and knows neither %m nor %zu. */
char *xvasprintf(const char *format, va_list args)
{
	char *text;

	if (vasprintf(&text, format, args) < 0)
		xmalloc_failed(0);
	return text;
}

void say(const char *format, ...)
{
	char *message = format_arguments(format);
	char *printable = text_printable(message);

	progress_erase();
	fprintf(stderr, "inftrace: %s\n", printable);
	free(printable);
	free(message);
}

u64 now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_BOOTTIME, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

char *read_file(size_t *size, const char *path_format, ...)
{
	char *path = format_arguments(path_format);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	size_t used = 0, room = 0;
	char *data = NULL;
	ssize_t got;

	free(path);
	if (fd < 0)
		return NULL;
	do {
		if (used == room) {
			room = MAX(2 * room, 4096);
			data = xrealloc(data, room + 1);
		}
		got = read(fd, data + used, room - used);
		used += MAX(got, 0);
	} while (got > 0);
	close(fd);
	if (got < 0) {
		free(data);
		return NULL;
	}
	data[used] = '\0';
	if (size)
		*size = used;
	return data;
}

char **list_files(const char *pattern_format, ...)
{
	char *pattern = format_arguments(pattern_format);
	char **paths = NULL;
	glob_t found;

	if (glob(pattern, 0, NULL, &found) == 0) {
		for (size_t i = 0; i < found.gl_pathc; i++)
			arrput(paths, xstrdup(found.gl_pathv[i]));
		globfree(&found);
	}
	free(pattern);
	return paths;
}

/* Frees @paths. */
static u32 *ids_of(char **paths)
{
	u32 *ids = NULL;

	array_for_each(path, paths)
		arrput(ids, strtoul(basename(*path), NULL, 10));
	strings_free(paths);
	return ids;
}

u32 *list_processes(void)
{
	return ids_of(list_files("/proc/[0-9]*"));
}

u32 *list_threads(u32 pid)
{
	return ids_of(list_files("/proc/%u/task/*", pid));
}

bool strings_contain(char *const *strings, const char *string)
{
	array_for_each(candidate, strings) {
		if (strcmp(*candidate, string) == 0)
			return true;
	}
	return false;
}

void strings_free(char **strings)
{
	array_for_each(string, strings)
		free(*string);
	arrfree(strings);
}
