/* SPDX-License-Identifier: BSD-2-Clause */
/* What the outputs say of a call on a device's node, and of a function of the kernel. */
#ifndef INFTRACE_OUTPUT_KERNEL_CALLS_H
#define INFTRACE_OUTPUT_KERNEL_CALLS_H

#include "analysis/device.h"
#include "output/json.h"

/* As in "0", "ETIMEDOUT" or "no end seen". The caller frees it. */
char *node_call_result(const struct device_call *call);

/* Each adds to the open object. */
void node_call_json(struct json *json, const struct device_call *call);
void kernel_function_json(struct json *json, const struct label *label);
void kernel_span_json(struct json *json, const struct inference *inference,
		      const struct layer *span);

#endif
