/* SPDX-License-Identifier: BSD-2-Clause */
/* The kernel's log, on the capture's clock. */
#ifndef INFTRACE_KERNEL_LOG_H
#define INFTRACE_KERNEL_LOG_H

#include <sys/types.h>

#include "capture/incident.h"

struct kernel_log;

/*
 * For a capture that @reader will own. Returns NULL with a sentence on why, which is to be freed.
 */
struct kernel_log *kernel_log_open(u64 since_ns, uid_t reader, char **why_not);
void kernel_log_free(struct kernel_log *log);

/* False if there is no further line yet. */
bool kernel_log_next(struct kernel_log *log, struct incident *line);

#endif
