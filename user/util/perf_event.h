/* SPDX-License-Identifier: BSD-2-Clause */
/* The kernel's side of perf, which glibc does not wrap. */
#ifndef INFTRACE_PERF_EVENT_H
#define INFTRACE_PERF_EVENT_H

#include <linux/perf_event.h>

#include "util/util.h"

#define PMU_FOLDER "/sys/bus/event_source/devices"

/* A descriptor that closes at exec, or -1 and errno. */
int perf_open(const struct perf_event_attr *attr, pid_t pid, int cpu);
/* The same for an event that writes to the buffer of the event @output. */
int perf_open_into(const struct perf_event_attr *attr, pid_t pid, int cpu, int output);

/* The first line of one of the PMU's files, to free; NULL if there is none. */
char *pmu_read(const char *pmu, const char *file_format, ...) PRINTF_LIKE(2, 3);
/* False if there is no such PMU. */
bool pmu_find_type(const char *pmu, u32 *type);

#endif
