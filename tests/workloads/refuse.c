// SPDX-License-Identifier: BSD-2-Clause
/* refuse CALL[,CALL...] COMMAND...: runs it as on a kernel that was built without those calls. */
#include <errno.h>
#include <seccomp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

	if (argc < 3)
		return 2;
	for (char *name; (name = strsep(&argv[1], ","));) {
		if (seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS),
				     seccomp_syscall_resolve_name(name), 0))
			return 2;
	}
	if (seccomp_load(filter) == 0)
		execvp(argv[2], argv + 2);
	perror(argv[2]);
	return 1;
}
