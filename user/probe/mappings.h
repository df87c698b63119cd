/* SPDX-License-Identifier: BSD-2-Clause */
/* The files that a running process has mapped. */
#ifndef INFTRACE_MAPPINGS_H
#define INFTRACE_MAPPINGS_H

#include "util/util.h"

struct file_id {
	u64 device;
	u64 inode;
};

struct mapping {
	struct file_id id;
	bool is_code;
	bool is_repeat; /* the same code is mapped lower down too */
	u64 start;
	u64 end;
	u64 offset;
	char *name;
	char *path; /* opens the mapped file, even if it is deleted or in another mount namespace */
};

/* False without the privilege to open a mapping itself. A path then goes by the file's name. */
bool mappings_are_reachable(void);
/* An array. NULL and errno if it has none, or cannot be read. */
struct mapping *mappings_read(u32 pid);
/* To free: a mapping's name, without what the kernel adds once the file is deleted or replaced. */
char *mapping_former_path(const char *name);
/* With no path. */
struct mapping mapping_copy(const struct mapping *mapping);
void mappings_free(struct mapping *mappings);

#endif
