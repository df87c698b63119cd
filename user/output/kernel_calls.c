// SPDX-License-Identifier: BSD-2-Clause
#include "output/kernel_calls.h"

#include <limits.h>

char *node_call_result(const struct device_call *call)
{
	u64 result = call->host.sizes[NODE_RESULT];
	const char *error = result <= INT_MAX ? strerrorname_np((int)result) : NULL;

	if (!call_has_ended(call))
		return xstrdup("no end seen");
	if (!(call->host.flags & DEVICE_CALL_FAILED))
		return xasprintf("%" PRId64, (s64)result);
	return error ? xstrdup(error) : xasprintf("error %" PRIu64, result);
}

void node_call_json(struct json *json, const struct device_call *call)
{
	bool failed = call->host.flags & DEVICE_CALL_FAILED;
	u64 result = call->host.sizes[NODE_RESULT];
	char *error = failed ? node_call_result(call) : NULL;

	json_text(json, "device", call->label->name);
	json_measured(json, "request", label_kind(call->label) != DEVICE_SELECT,
		      call->host.sizes[NODE_REQUEST]);
	if (call_has_ended(call))
		json_signed(json, "result", (s64)(failed ? -result : result));
	else
		json_text(json, "result", NULL);
	json_text(json, "error", error);
	free(error);
}

void kernel_function_json(struct json *json, const struct label *label)
{
	if (!(label->traits & LABEL_IN_KERNEL))
		return;
	json_bool(json, "kernel", true);
	json_text(json, "module", label->type);
}

void kernel_span_json(struct json *json, const struct inference *inference,
		      const struct layer *span)
{
	const struct device_call *call;

	if (!(span->label->traits & LABEL_IN_KERNEL))
		return;
	call = device_call_around(inference, span);
	kernel_function_json(json, span->label);
	json_number(json, "depth", span->depth);
	json_text(json, "call", call ? call->label->type : NULL);
}
