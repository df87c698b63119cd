/* SPDX-License-Identifier: BSD-2-Clause */
/* The checks. Each fills in the result that it is given. */
#ifndef INFTRACE_CHECKS_H
#define INFTRACE_CHECKS_H

#include "doctor/checkup.h"
#include "doctor/trial.h"

typedef void check(struct checkup *checkup, struct result *result);

check check_privileges, check_lockdown, check_agent, check_perf, check_bpf, check_device_calls;
/* Also fills in the two results after its own. */
check check_uprobes;
check check_tracefs, check_kprobes, check_btf, check_cpu_counters, check_opencl, check_npu;

void result_set(struct result *result, enum verdict verdict, const char *detail_format, ...)
	PRINTF_LIKE(3, 4);
void result_advise(struct result *result, const char *remedy_format, ...) PRINTF_LIKE(2, 3);
/* For a failed @trial of something that the kernel has: privileges, lockdown, or its own words. */
void result_blame(const struct checkup *checkup, struct result *result, const struct trial *trial);
/* False, with @result set, if perf has no such source of events. */
bool result_needs_pmu(struct result *result, const char *pmu);

#endif
