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

bool has_shifted_clock(u32 pid)
{
	char *offsets = read_file(NULL, "/proc/%u/timens_offsets", pid);
	const char *line = offsets ? strstr(offsets, "boottime") : NULL;
	bool is_shifted = line && strpbrk(line, "123456789");

	free(offsets);
	return is_shifted;
}

bool namespaces_allow_recording(void)
{
	if (!proc_is_own())
		return false;
	if (!has_shifted_clock(getpid()))
		return true;
	say("inftrace is in a time namespace whose clock is not the kernel's: run this under 'unshare --time --boottime 0 --fork'");
	return false;
}

bool in_pid_namespace(struct stat *out)
{
	return stat("/proc/self/ns/pid", out) == 0 && out->st_ino != INITIAL_PID_NAMESPACE;
}

/* 0 if the process has ended, or the kernel has no such namespaces. */
static ino_t pid_namespace_of(u32 pid)
{
	char *path = xasprintf("/proc/%u/ns/pid", pid);
	struct stat status = {};

	stat(path, &status);
	free(path);
	return status.st_ino;
}

bool shares_ids_and_clock(u32 pid)
{
	return pid_namespace_of(pid) == pid_namespace_of(getpid()) && !has_shifted_clock(pid);
}

bool has_hidden_ids(u32 pid, bool has_bpf)
{
	struct stat own = {};
	ino_t its = in_pid_namespace(&own) || !has_bpf ? pid_namespace_of(pid) : 0;

	return its && its != own.st_ino;
}
