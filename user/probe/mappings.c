// SPDX-License-Identifier: BSD-2-Clause
#include "probe/mappings.h"

#include <sys/sysmacros.h>
#include <unistd.h>

#include "util/containers.h"

#define DELETED " (deleted)"

static void mark_repeats(struct mapping *mappings)
{
	struct {
		struct file_id key;
		u64 value;
	} *seen = NULL;

	array_for_each(mapping, mappings) {
		if (!mapping->is_code)
			continue;
		mapping->is_repeat = hmget(seen, mapping->id) == mapping->offset + 1;
		hmput(seen, mapping->id, mapping->offset + 1);
	}
	hmfree(seen);
}

bool mappings_are_reachable(void)
{
	static int known = -1;
	char **paths = known < 0 ? list_files("/proc/self/map_files/*") : NULL;

	if (known < 0)
		known = paths && access(*paths, F_OK) == 0;
	strings_free(paths);
	return known;
}

struct mapping *mappings_read(u32 pid)
{
	char *text = read_file(NULL, "/proc/%u/maps", pid), *rest = text;
	struct mapping *mappings = NULL;

	if (!text)
		return NULL;
	for (char *line; (line = strsep(&rest, "\n"));) {
		const char *access = strchr(line, ' ');
		unsigned int major, minor;
		u64 start, end, offset, inode;
		int name = 0;

		if (!access ||
		    sscanf(line, "%" SCNx64 "-%" SCNx64 " %*s %" SCNx64 " %x:%x %" SCNu64 " %n",
			   &start, &end, &offset, &major, &minor, &inode, &name) != 6 ||
		    !inode)
			continue;
		arrput(mappings,
		       ((struct mapping){
			       .id = { makedev(major, minor), inode },
			       .is_code = access[3] == 'x',
			       .start = start,
			       .end = end,
			       .offset = offset,
			       .name = xstrdup(line + name),
			       .path = !mappings_are_reachable() ?
					       xasprintf("/proc/%u/root%s", pid, line + name) :
					       xasprintf("/proc/%u/map_files/%" PRIx64 "-%" PRIx64,
							 pid, start, end),
		       }));
	}
	mark_repeats(mappings);
	free(text);
	errno = ENOEXEC;
	return mappings;
}

char *mapping_former_path(const char *name)
{
	size_t size = strlen(name), kept = size - MIN(size, strlen(DELETED));

	return xstrndup(name, strcmp(name + kept, DELETED) == 0 ? kept : size);
}

struct mapping mapping_copy(const struct mapping *mapping)
{
	struct mapping copy = *mapping;

	copy.name = xstrdup(mapping->name);
	copy.path = NULL;
	return copy;
}

void mappings_free(struct mapping *mappings)
{
	array_for_each(mapping, mappings) {
		free(mapping->name);
		free(mapping->path);
	}
	arrfree(mappings);
}
