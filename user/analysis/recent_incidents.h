/* SPDX-License-Identifier: BSD-2-Clause */
/* Holds the latest incidents once, and gives an inference its own as it ends. */
#ifndef INFTRACE_RECENT_INCIDENTS_H
#define INFTRACE_RECENT_INCIDENTS_H

#include "analysis/inference.h"

/* Zeroed is empty. */
struct recent_incidents {
	struct recent_incident *all;
	size_t bytes;
};

void recent_incidents_add(struct recent_incidents *recent, const struct incident *incident);
void recent_incidents_give(const struct recent_incidents *recent, struct inference *inference);
void recent_incidents_release(struct recent_incidents *recent);

#endif
