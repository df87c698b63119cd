// SPDX-License-Identifier: BSD-2-Clause
#include "util/detached_mount.h"

#include <errno.h>
#include <stddef.h>
#include <sys/mount.h>
#include <unistd.h>

int detached_mount(const char *filesystem)
{
	int context = fsopen(filesystem, FSOPEN_CLOEXEC), root = -1;

	if (context < 0)
		return -errno;
	if (fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) ||
	    (root = fsmount(context, FSMOUNT_CLOEXEC, 0)) < 0)
		root = -errno;
	close(context);
	return root;
}
