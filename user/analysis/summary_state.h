/* SPDX-License-Identifier: BSD-2-Clause */
/* What the files that build a summary share. */
#ifndef INFTRACE_SUMMARY_STATE_H
#define INFTRACE_SUMMARY_STATE_H

#include "analysis/summary.h"

/* Label ids, with 0 for none. */
struct row_key {
	u32 model;
	u32 label;
	u32 position;
};

struct row_index {
	struct row_key key;
	u32 value;
};

struct summary_builder {
	struct summary *summary;
	struct reader *reader;
	struct summary_options options;
	struct {
		u32 key;
		u32 value;
	} * models;
	struct row_index *layers;
	struct row_index *drivers;
	struct row_index *device_rows;
	struct row_index *spans;
	struct nesting nesting;
	struct pacer pacer;
	struct schedule schedule;
	struct sampler sampler;
};

static inline void measure(struct summary_builder *builder, struct stats *stats, bool is_known,
			   u64 value)
{
	if (builder->options.keeps_samples)
		stats_add_sample(stats, &builder->sampler, is_known ? value : SAMPLE_UNKNOWN);
	else if (is_known)
		stats_add(stats, value);
}

void summary_count_call(struct summary_builder *builder, struct model_row *model,
			const struct device_call *call);
void summary_count_device(struct summary_builder *builder, struct model_row *model,
			  const struct inference *inference);

#endif
