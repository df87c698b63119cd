/* SPDX-License-Identifier: BSD-2-Clause */
/* What this machine has, found by trying it, and what mends each lack. */
#ifndef INFTRACE_CHECKUP_H
#define INFTRACE_CHECKUP_H

#include "util/util.h"

/* In the order in which they are checked. A check may look at those before it. */
enum feature {
	FEATURE_PRIVILEGES,
	FEATURE_LOCKDOWN,
	FEATURE_AGENT,
	FEATURE_PERF,
	FEATURE_BPF,
	FEATURE_UPROBES,
	FEATURE_UPROBE_MULTI,
	FEATURE_SCHEDULER,
	FEATURE_DEVICE_CALLS,
	FEATURE_TRACEFS,
	FEATURE_KPROBES,
	FEATURE_BTF,
	FEATURE_CPU_COUNTERS,
	FEATURE_OPENCL,
	FEATURE_NPU,
	NR_FEATURES,
};

/* From best to worst. */
enum verdict {
	VERDICT_YES,
	VERDICT_ROOT, /* only root can try it, and nothing says that it would fail */
	VERDICT_UNKNOWN,
	VERDICT_NO,
};

struct result {
	const char *name;
	enum verdict verdict;
	char *detail;
	char *remedy;	   /* NULL if there is none. Its lines after the first are commands. */
	bool kernel_lacks; /* it was built without this */
};

struct checkup {
	u64 patience_ns; /* for each trial */
	struct result results[NR_FEATURES];
	bool is_locked_down; /* so far that the kernel's memory is hidden */
	char *config_path;   /* NULL if the kernel's configuration cannot be read */
	char **missing_options;
};

/* Fills in all but @patience_ns. */
void checkup_run(struct checkup *checkup);
void checkup_release(struct checkup *checkup);

#endif
