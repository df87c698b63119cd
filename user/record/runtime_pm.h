/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the resumes and suspends among the calls of the runtime-PM core. Most calls are neither. */
#ifndef INFTRACE_RUNTIME_PM_H
#define INFTRACE_RUNTIME_PM_H

#include "capture/incident.h"

enum pm_step {
	PM_RESUME,
	PM_SUSPEND,
	PM_IDLE,
	PM_RETURN, /* of any of those */
};

struct pm_event {
	enum pm_step step;
	u64 time;
	u64 context; /* calls of one context nest */
	u32 pid;
	u32 tid;
	const char *device;
	s32 number; /* a call's flags, or its result */
};

/* Zeroed, with @handle and @context set, is empty. */
struct runtime_pm {
	/* Takes over @change. A suspend can come long after its time. */
	void (*handle)(void *context, struct incident *change);
	void *context;
	struct pm_call *calls;
	struct pm_device *devices;
};

/* Events come in the order of their times. */
void runtime_pm_add(struct runtime_pm *pm, const struct pm_event *event);
/* Also for when events are missing. */
void runtime_pm_clear(struct runtime_pm *pm);

#endif
