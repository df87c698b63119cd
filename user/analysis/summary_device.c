// SPDX-License-Identifier: BSD-2-Clause
/* A summary's rows of kernels, transfers, calls and jobs. */
#include "analysis/device.h"
#include "analysis/summary_state.h"
#include "util/containers.h"

static struct device_row *find_device_row(struct summary_builder *builder, struct model_row *model,
					  enum device_table table, const struct device_call *call)
{
	struct row_key key = { model->label ? model->label->id : 0, call->label->id, table };
	struct device_row **rows = &model->device_rows[table],
			  new = { call->label, .first = call->host };
	ptrdiff_t at = hmgeti(builder->device_rows, key);
	size_t index = table == TABLE_CALLS ? 0 : arrlenu(*rows);

	if (at >= 0)
		return &(*rows)[builder->device_rows[at].value];
	/* Each kernel has a label of its own for the one function. */
	while (index < arrlenu(*rows) &&
	       strcmp((*rows)[index].label->type ?: "", call->label->type ?: "") != 0)
		index++;
	if (index == arrlenu(*rows))
		arrput(*rows, new);
	hmput(builder->device_rows, key, index);
	return &(*rows)[index];
}

void summary_count_call(struct summary_builder *builder, struct model_row *model,
			const struct device_call *call)
{
	const struct host_call *host = &call->host;
	struct device_row *row =
		find_device_row(builder, model, call_is_job(call) ? TABLE_JOBS : TABLE_CALLS, call);

	if (call_is_job(call)) {
		row->count++;
		measure(builder, &row->stats, call_is_timed(call), call_device_ns(call));
		return;
	}

	row->failed += !!(host->flags & DEVICE_CALL_FAILED);
	/* An ioctl that times out is often the longest. */
	if (host->flags & DEVICE_CALL_FAILED && !call_is_on_node(call))
		return;
	row->count++;
	stats_add(&row->stats, host->end_ns - host->start_ns);
	if (!call_is_command(call))
		return;
	row = find_device_row(builder, model,
			      call_is_kernel(call) ? TABLE_KERNELS : TABLE_TRANSFERS, call);
	row->count++;
	row->bytes += host->sizes[0];
	row->lacks_bytes |= !host->size_count;
	row->sizes_vary |= host->size_count != row->first.size_count ||
			   memcmp(host->sizes, row->first.sizes, sizeof(host->sizes)) != 0;
	measure(builder, &row->stats, call_is_timed(call), call_device_ns(call));
}

void summary_count_device(struct summary_builder *builder, struct model_row *model,
			  const struct inference *inference)
{
	model->uses_device |= arrlen(inference->calls) > 0;
	model->uses_opencl |= inference->device.has_opencl;
	array_for_each(call, inference->calls)
		summary_count_call(builder, model, call);
	for (int use = 0; use < NR_USES && arrlen(inference->calls); use++) {
		if (use_applies(inference->device.has_opencl, use) && use_is_known(inference, use))
			stats_add(&model->uses[use], inference->device.figures[use]);
	}
}
