// SPDX-License-Identifier: BSD-2-Clause
#include "record/areas.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "facts.h"
#include "probe/elf_file.h"
#include "util/containers.h"

/* The first that ends after @address. */
static size_t place_of(const struct areas *areas, u64 address)
{
	size_t low = 0;

	for (size_t high = arrlenu(areas->all); low < high;) {
		size_t middle = low + (high - low) / 2;

		if (areas->all[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void insert(struct areas *areas, size_t at, const struct mapping *mapping)
{
	struct mapping copy = mapping_copy(mapping);

	arrins(areas->all, at, copy);
}

/* So that no area reaches across @address. Returns the place of the first after it. */
static size_t split(struct areas *areas, u64 address)
{
	size_t at = place_of(areas, address);
	struct mapping *rest;

	if (at == arrlenu(areas->all) || areas->all[at].start >= address)
		return at;
	insert(areas, at, &areas->all[at]);
	rest = &areas->all[at + 1];
	rest->offset += address - rest->start;
	areas->all[at].end = rest->start = address;
	return at + 1;
}

void areas_add(struct areas *areas, const struct mapping *mapping)
{
	static u64 last_version;
	size_t first = split(areas, mapping->start), count = split(areas, mapping->end) - first;

	for (size_t i = 0; i < count; i++)
		free(areas->all[first + i].name);
	if (count)
		arrdeln(areas->all, first, count);
	if (mapping->id.inode)
		insert(areas, first, mapping);
	if (count || mapping->id.inode)
		areas->version = ++last_version;
}

void areas_copy(struct areas *to, const struct areas *from)
{
	array_for_each(mapping, from->all)
		arrput(to->all, mapping_copy(mapping));
	to->version = from->version;
}

void areas_release(struct areas *areas)
{
	mappings_free(areas->all);
}

static const struct mapping *find(const struct areas *areas, u64 address)
{
	size_t at = place_of(areas, address);

	return at < arrlenu(areas->all) && areas->all[at].start <= address ? &areas->all[at] : NULL;
}

const char *areas_file(const struct areas *areas, u64 address)
{
	const struct mapping *mapping = find(areas, address);

	return mapping ? mapping->name : NULL;
}

/* A path can have come to name another file, and opening a device can have effects. */
static int open_by_name(const struct mapping *mapping)
{
	int place = open(mapping->name, O_PATH | O_CLOEXEC), fd = -1;
	char *path = xasprintf("/proc/self/fd/%d", place);
	struct stat status;

	if (fstat(place, &status) == 0 && S_ISREG(status.st_mode) &&
	    status.st_dev == mapping->id.device && status.st_ino == mapping->id.inode)
		fd = open(path, O_RDONLY | O_CLOEXEC);
	free(path);
	close(place);
	return fd;
}

/*
 * A file that is deleted or in a container can be had only while it is mapped. Perf and /proc need
 * not agree on the device of a file in an overlay.
 */
static int open_in_process(u32 pid, const struct mapping *wanted, u64 address)
{
	struct areas now = { .all = mappings_read(pid) };
	const struct mapping *mapping = find(&now, address);
	int fd =
		mapping && mapping->id.inode == wanted->id.inode &&
				mapping->start - mapping->offset == wanted->start - wanted->offset ?
			open_regular_file(mapping->path) :
			-1;

	areas_release(&now);
	return fd;
}

char *areas_text(const struct areas *areas, u64 address)
{
	const struct mapping *mapping = find(areas, address);
	int fd = mapping ? open_by_name(mapping) : -1;
	char text[MAX_TEXT] = "";
	ssize_t size;

	if (mapping && fd < 0)
		fd = open_in_process(areas->pid, mapping, address);
	if (fd < 0)
		return NULL;
	size = pread(fd, text, sizeof(text) - 1,
		     (off_t)(address - mapping->start + mapping->offset));
	close(fd);
	return size > 0 ? xstrdup(text) : NULL;
}
