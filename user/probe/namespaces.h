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
/* BPF tells a thread's ids in the initial PID namespace and in its own, but in none between. */
bool is_hidden_from_bpf(u32 pid);

#endif
