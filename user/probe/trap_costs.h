/* SPDX-License-Identifier: BSD-2-Clause */
/* What the kernel takes to enter and leave a uprobe, as timed on the recorder's own code. */
#ifndef INFTRACE_TRAP_COSTS_H
#define INFTRACE_TRAP_COSTS_H

#include "probe/arch.h"

#define TRAP_SAMPLES_FILE "/proc/self/exe"
/* Of enum probe_cost, those that get probes. */
#define NR_TRAP_KINDS COST_UNSAFE

/* Where that file has an instruction of each kind. False if that is not known. */
bool trap_samples_find(u64 offsets[NR_TRAP_KINDS]);
/* Call it while those have probes. */
void trap_samples_time(u32 ns[NR_TRAP_KINDS]);

#endif
