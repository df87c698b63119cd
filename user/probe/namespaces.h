/* SPDX-License-Identifier: BSD-2-Clause */
/* How inftrace's namespaces stand to those of other processes. */
#ifndef INFTRACE_NAMESPACES_H
#define INFTRACE_NAMESPACES_H

#include <sys/stat.h>

#include "util/util.h"

/* False, and says why, if /proc does not number processes as inftrace's system calls do. */
bool proc_is_own(void);
/* False if inftrace is in the initial PID namespace. Otherwise @out tells which it is in. */
bool in_pid_namespace(struct stat *out);
/* @kind is a name in /proc/PID/ns. */
bool shares_namespace(u32 pid, const char *kind);
/*
 * True if the ids that a process's threads have here cannot be learnt. BPF tells those in the
 * initial PID namespace and in their own, and the agent knows only the latter.
 */
bool has_hidden_ids(u32 pid, bool has_bpf);

#endif
