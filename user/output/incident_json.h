/* SPDX-License-Identifier: BSD-2-Clause */
/* Incidents, as keys of an open object. A key with nothing in it is left out. */
#ifndef INFTRACE_INCIDENT_JSON_H
#define INFTRACE_INCIDENT_JSON_H

#include "analysis/summary.h"
#include "output/json.h"

void timeline_json_incidents(struct json *json, const struct inference *inference);
void report_json_incidents(struct json *json, const struct incident_summary *summary);

#endif
