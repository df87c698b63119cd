/* SPDX-License-Identifier: BSD-2-Clause */
/* Gives the kernel's log, each device's power and each clock a track of a trace. */
#ifndef INFTRACE_TRACE_INCIDENTS_H
#define INFTRACE_TRACE_INCIDENTS_H

#include "output/trace_ids.h"

/* Zeroed, with the first three set, is empty. */
struct trace_incidents {
	struct trace_ids *ids;
	const struct trace_format *format;
	void *stream;
	struct incident_track *tracks;
	struct incident *selected;
};

/* Either all of a capture's, or those of some inferences, which may overlap. */
void trace_incidents_add(struct trace_incidents *trace, const struct incident *incident);
void trace_incidents_add_inference(struct trace_incidents *trace,
				   const struct inference *inference);
void trace_incidents_finish(struct trace_incidents *trace);

#endif
