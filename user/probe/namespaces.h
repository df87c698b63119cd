/* SPDX-License-Identifier: BSD-2-Clause */
/* How inftrace's namespaces stand to those of other processes. */
#ifndef INFTRACE_NAMESPACES_H
#define INFTRACE_NAMESPACES_H

#include <sys/stat.h>

#include "util/util.h"

/* False, and says why, if /proc does not number processes as inftrace's system calls do. */
bool proc_is_own(void);
/* True if a time namespace sets the process's CLOCK_BOOTTIME apart from that of BPF and perf. */
bool has_shifted_clock(u32 pid);
/* False, and says why, unless inftrace has both its own /proc and the kernel's clock. */
bool namespaces_allow_recording(void);
/* False if inftrace is in the initial PID namespace. Otherwise @out tells which it is in. */
bool in_pid_namespace(struct stat *out);
bool shares_ids_and_clock(u32 pid);
/*
 * True if the ids that a process's threads have here cannot be learnt. BPF tells those in the
 * initial PID namespace and in their own, and the agent knows only the latter.
 */
bool has_hidden_ids(u32 pid, bool has_bpf);

#endif
