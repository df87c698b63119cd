// SPDX-License-Identifier: BSD-2-Clause
#include "probe/namespaces.h"

#include <unistd.h>

#define INITIAL_PID_NAMESPACE 0xeffffffc

/* The line has an id for each namespace from that of /proc inwards. */
bool proc_is_own(void)
{
	char *status = read_file(NULL, "/proc/self/status");
	const char *ids = status ? strstr(status, "\nNSpid:\t") : NULL;
	bool is_own = status;

	if (ids) {
		ids += strlen("\nNSpid:\t");
		is_own = ids[strspn(ids, "0123456789")] == '\n';
	}
	free(status);
	if (!is_own)
		say("/proc is not mounted, or shows another PID namespace than inftrace is in: run this under 'unshare --mount-proc'");
	return is_own;
}

bool in_pid_namespace(struct stat *out)
{
	return stat("/proc/self/ns/pid", out) == 0 && out->st_ino != INITIAL_PID_NAMESPACE;
}

/* 0 if the process has ended, or the kernel has no such namespaces. */
static ino_t namespace_of(u32 pid, const char *kind)
{
	char *path = xasprintf("/proc/%u/ns/%s", pid, kind);
	struct stat status = {};

	stat(path, &status);
	free(path);
	return status.st_ino;
}

bool shares_namespace(u32 pid, const char *kind)
{
	return namespace_of(pid, kind) == namespace_of(getpid(), kind);
}

bool has_hidden_ids(u32 pid, bool has_bpf)
{
	struct stat own = {};
	ino_t its = in_pid_namespace(&own) || !has_bpf ? namespace_of(pid, "pid") : 0;

	return its && its != own.st_ino;
}
