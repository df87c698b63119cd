/* SPDX-License-Identifier: BSD-2-Clause */
/* Incidents in words, for the timeline, the report and the other formats. */
#ifndef INFTRACE_INCIDENT_TEXT_H
#define INFTRACE_INCIDENT_TEXT_H

#include "analysis/summary.h"

const char *incident_kind_name(const struct incident *incident);
const char *log_level_name(const struct incident *line);
/* NULL if a change of power did not fail. */
const char *power_error_name(const struct incident *change);
const char *stack_state_name(const struct incident *stack);
/* One line, which the caller frees. */
char *incident_line(const struct incident *incident);

/* Where its threads were when they were last looked at. */
void timeline_text_stacks(const struct inference *inference, FILE *out);
void report_text_stuck(const struct summary *summary, FILE *out);
void report_text_incidents(const struct summary *summary, FILE *out);

#endif
