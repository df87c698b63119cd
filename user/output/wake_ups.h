/* SPDX-License-Identifier: BSD-2-Clause */
/* The steps from an interrupt to the end of a wait. Each prints nothing if there are none. */
#ifndef INFTRACE_OUTPUT_WAKE_UPS_H
#define INFTRACE_OUTPUT_WAKE_UPS_H

#include "analysis/schedule.h"
#include "output/json.h"

void wake_up_text(const struct schedule *schedule, const struct stretch *wait, FILE *out);
/* Adds to the open object. */
void wake_up_json(struct json *json, const struct schedule *schedule, const struct stretch *wait);

#endif
