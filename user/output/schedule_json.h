/* SPDX-License-Identifier: BSD-2-Clause */
/* Thread states, as members of the JSON object of an inference or of one of its layers. */
#ifndef INFTRACE_SCHEDULE_JSON_H
#define INFTRACE_SCHEDULE_JSON_H

#include "analysis/schedule.h"
#include "output/json.h"

void schedule_json(struct json *json, const struct schedule *schedule);
void schedule_layer_json(struct json *json, const struct schedule *schedule,
			 const struct layer *layer);
void task_json(struct json *json, const struct schedule *schedule, u32 tid, u32 pid);

#endif
