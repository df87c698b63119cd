/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What a report tells of the kernel's log, of power and clocks, and of inferences that are stuck.
 */
#ifndef INFTRACE_INCIDENT_SUMMARY_H
#define INFTRACE_INCIDENT_SUMMARY_H

#include "analysis/inference.h"
#include "analysis/stats.h"

struct placed_incident {
	struct incident incident; /* it has no kind if there is none */
	u64 inference;		  /* one that was open then, or 0 */
};

struct resume_row {
	char *key; /* the device */
	struct stats stats;
	u64 failed;
	u64 worst_inference; /* with the slowest of those that fell in one; 0 if none did */
	u64 worst_ns;
};

struct clock_row {
	char *key;
	u64 changes;
	u64 highest_hz;
	struct placed_incident lowest;
};

struct stuck_row {
	u64 key;		 /* the inference */
	struct incident *stacks; /* an array */
};

/* Zeroed is empty. */
struct incident_summary {
	struct placed_incident *warnings; /* an array of the log's latest, and worse */
	u64 warning_count;
	struct resume_row *resumes; /* maps */
	struct clock_row *clocks;
	struct recent_resume *recent_resumes; /* an array, for the inferences still to end */
	struct stuck_row *stuck;	      /* whose ends were not seen */
	struct stuck_row *open;
	u64 unplaced_until_ns;
};

void incident_summary_add(struct incident_summary *summary, const struct incident *incident);
/* After the incidents of its time. */
void incident_summary_add_inference(struct incident_summary *summary,
				    const struct inference *inference);
/* For a flight recorder, whose statistics have no incidents: finds its latest stuck inference. */
void incident_summary_find_stuck(struct incident_summary *summary, struct reader *reader);
void incident_summary_release(struct incident_summary *summary);

/* Adds @stack to an array of the latest look at one inference. */
void stacks_keep_latest(struct incident **stacks, const struct incident *stack);

#endif
