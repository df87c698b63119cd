// SPDX-License-Identifier: BSD-2-Clause
#include "record/lockdown.h"

#include <unistd.h>

#include "util/detached_mount.h"
#include "util/util.h"

#define USUAL_MOUNT "/sys/kernel/security"

enum lockdown lockdown_level(void)
{
	int root = detached_mount("securityfs");
	char *levels = root < 0 ? read_file(NULL, USUAL_MOUNT "/lockdown") :
				  read_file(NULL, "/proc/self/fd/%d/lockdown", root);
	enum lockdown level = LOCKDOWN_NONE;

	if (!levels && root < 0 && root != -ENODEV && access(USUAL_MOUNT "/lsm", F_OK))
		level = LOCKDOWN_UNKNOWN;
	else if (levels && strstr(levels, "[integrity]"))
		level = LOCKDOWN_INTEGRITY;
	else if (levels && strstr(levels, "[confidentiality]"))
		level = LOCKDOWN_CONFIDENTIALITY;
	free(levels);
	close(root);
	return level;
}
