// SPDX-License-Identifier: BSD-2-Clause
#include "probe/debug_file.h"

#include <sys/stat.h>
#include <unistd.h>

#include "util/containers.h"

#define DEBUG_ROOT "/usr/lib/debug"

/* Symbols say where breakpoints go, so a stranger's, left in a shared folder, are not used. */
static bool may_describe(int fd, const struct elf_file *file)
{
	struct stat debug, described;

	return fstat(fd, &debug) == 0 && fstat(elf_file_descriptor(file), &described) == 0 &&
	       (!debug.st_uid || debug.st_uid == geteuid() || debug.st_uid == described.st_uid);
}

static bool attach(struct elf_file *file, const char *build_id, const char *path)
{
	int fd = open_regular_file(path);
	struct elf_file *debug = fd >= 0 && may_describe(fd, file) && !elf_file_is_too_large(fd) ?
					 elf_file_open(fd) :
					 NULL;
	char *its_id = debug ? elf_file_build_id(debug) : NULL;
	bool fits = its_id && strcmp(its_id, build_id) == 0 && !elf_file_is_stripped(debug);

	free(its_id);
	if (fits) {
		elf_file_set_debug_file(file, debug);
		return true;
	}
	elf_file_close(debug);
	if (fd >= 0)
		close(fd);
	return false;
}

static void add_linked_paths(char ***paths, const struct elf_file *file)
{
	char link[NAME_MAX + 1] = "", *descriptor, *folder;

	array_for_each(section, elf_file_sections(file)) {
		if (strcmp(section->name, ".gnu_debuglink") == 0)
			elf_file_read_section(file, section, 0, link, sizeof(link) - 1);
	}
	if (!*link || strchr(link, '/'))
		return;
	descriptor = xasprintf("/proc/self/fd/%d", elf_file_descriptor(file));
	folder = realpath(descriptor, NULL);
	if (folder) {
		*strrchr(folder, '/') = '\0';
		arrput(*paths, xasprintf("%s/%s", folder, link));
		arrput(*paths, xasprintf("%s/.debug/%s", folder, link));
		arrput(*paths, xasprintf(DEBUG_ROOT "%s/%s", folder, link));
	}
	free(folder);
	free(descriptor);
}

void debug_file_attach(struct elf_file *file)
{
	char *build_id = elf_file_is_stripped(file) ? elf_file_build_id(file) : NULL;
	char **paths = NULL;

	if (!build_id)
		return;
	arrput(paths, xasprintf(DEBUG_ROOT "/.build-id/%.2s/%s.debug", build_id, build_id + 2));
	add_linked_paths(&paths, file);
	array_for_each(path, paths) {
		if (attach(file, build_id, *path))
			break;
	}
	strings_free(paths);
	free(build_id);
}
