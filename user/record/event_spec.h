/* SPDX-License-Identifier: BSD-2-Clause */
/* A perf event, spelled as for perf stat. */
#ifndef INFTRACE_EVENT_SPEC_H
#define INFTRACE_EVENT_SPEC_H

#include <linux/perf_event.h>

#include "util/util.h"

struct event_spec {
	struct perf_event_attr attr;
	char *pmu;  /* NULL for the kernel's generic events */
	char *unit; /* NULL if it is a plain count */
};

/* Says why it fails. */
int event_spec_parse(struct event_spec *spec, const char *text);
void event_spec_release(struct event_spec *spec);

/* Sets a term of the PMU's format. False if it has no such term, or @value does not fit. */
bool event_spec_set(struct event_spec *spec, const char *term, u64 value);

#endif
