/* SPDX-License-Identifier: BSD-2-Clause */
/* The rows of a report. Only inferences whose status is ok enter the statistics. */
#ifndef INFTRACE_SUMMARY_H
#define INFTRACE_SUMMARY_H

#include "analysis/backends.h"
#include "analysis/correlate.h"
#include "analysis/incident_summary.h"
#include "analysis/pacing.h"
#include "analysis/schedule.h"
#include "analysis/stats.h"
#include "analysis/tokens.h"
#include "analysis/wake_ups.h"
#include "capture/reader.h"

/* Over the runs whose thread's states are known. */
struct state_totals {
	u64 count;
	u64 ns[NR_THREAD_STATES];
};

/* In place of the time blocked, where that could not be told from sleep. */
#define NO_STATE_TIME UINT64_MAX

static inline bool state_is_known(const struct state_totals *states, enum thread_state state)
{
	return states->count && states->ns[state] != NO_STATE_TIME;
}

static inline u64 state_average(const struct state_totals *states, enum thread_state state)
{
	return (states->ns[state] + states->count / 2) / MAX(states->count, 1);
}

struct layer_row {
	const struct label *label;
	u32 position; /* where in an inference it first ran */
	u32 number;   /* from 1, in the order that a model's rows first ran */
	u32 parent;   /* the number of the row that enclosed that run, or 0 */
	u32 depth;
	bool is_in_cpu_layer;
	bool shapes_vary;
	const struct label *shapes; /* the first that were known */
	u64 untimed;		    /* runs whose end was not seen */
	struct stats stats;
	struct stats device; /* of the runs whose commands all have times */
	struct state_totals states;
	bool has_commands;
	struct stats *counters;
};

enum device_table {
	TABLE_KERNELS,
	TABLE_TRANSFERS,
	TABLE_CALLS, /* by function, in host time */
	TABLE_JOBS,
	NR_DEVICE_TABLES,
};

struct device_row {
	const struct label *label;
	u64 count;
	u64 failed;
	u64 bytes;
	bool lacks_bytes;
	bool sizes_vary;
	struct host_call first;
	struct stats stats;
};

static inline const char *device_row_name(const struct device_row *row, enum device_table table)
{
	return table == TABLE_KERNELS || table == TABLE_JOBS ? call_name(row->label) :
							       row->label->type;
}

#define NR_SLOWEST 3

struct slow_inference {
	u64 id; /* 0 if there were fewer */
	u64 duration_ns;
};

struct model_row {
	const struct label *label; /* NULL in the row of what ran outside every inference */
	char *process;
	u64 by_status[NR_STATUSES];
	u64 warmups;
	u64 last_warmup;
	struct stats stats;
	struct stats outside_layers;
	u64 without_layers; /* of those in @stats, for the sake of a budget */
	u64 without_layers_ns;
	u64 traced_count; /* of those, the ones with a known cost of tracing */
	u64 traced_ns;
	u64 tracing_ns;
	struct slow_inference slowest[NR_SLOWEST];
	struct pacing pacing;
	struct state_totals states; /* of the calling thread */
	struct layer_row *layers;
	bool has_backends;
	bool leaves_cpu; /* some layer has a back end that is not the CPU's */
	struct backends backends;
	struct stats *counters;
	u64 shared_counters;
	bool uses_device;
	bool uses_opencl;
	struct stats uses[NR_USES];
	struct device_row *device_rows[NR_DEVICE_TABLES];
	struct wake_row *wake_ups; /* in the inferences that call a device */
};

/* The whole of which a layer's time is a part. */
static inline u64 model_layered_ns(const struct model_row *model)
{
	return model->stats.sum - model->without_layers_ns;
}

static inline u64 model_tracing_average(const struct model_row *model)
{
	return model->tracing_ns / MAX(model->traced_count, 1);
}

static inline bool layer_fell_back(const struct model_row *model, const struct layer_row *layer)
{
	return model->leaves_cpu && label_on_cpu(layer->label);
}

static inline bool misses_are_known(const struct model_row *model)
{
	return model->stats.count && !model->pacing.is_estimate;
}

struct driver_row {
	const struct label *label;
	const struct label *model; /* NULL for calls that ran no inference */
	u64 excluded;		   /* calls that were not ok, or whose inferences were not */
	struct stats stats;
	struct stats overhead;
};

struct summary {
	const struct capture_facts *facts;
	struct model_row *models;
	struct model_row loose;
	struct driver_row *drivers;
	struct tokens tokens;
	struct layer_row *spans; /* of the functions that --span names */
	struct incident_summary incidents;
	u64 deadline_ns;
};

/* The summary of whose time the layers of @model have a share. NULL if they are only a sample. */
static inline const struct summary *layers_scope(const struct summary *summary,
						 const struct model_row *model)
{
	return model->without_layers ? NULL : summary;
}

/* 0 for NULL. */
static inline u64 profiled_ns(const struct summary *summary)
{
	return summary ? summary->facts->profiled_ns : 0;
}

/* Of a row's array of counters, which can be short. */
const struct stats *counter_stats(const struct stats *counters, size_t index);

/* The keys of summary_sort() that are not an enum statistic. */
enum {
	SORT_BY_POSITION = NR_STATISTICS,
	SORT_BY_NAME,
};

struct summary_options {
	u64 warmup;	    /* how many of each model's first inferences to leave out */
	u64 deadline_ns;    /* 0 for none */
	bool keeps_samples; /* in place of histograms */
};

/* Fills @summary from what a correlator gives to the sink. The summary points into @reader. */
struct summary_builder *summary_builder_new(struct summary *summary, struct reader *reader,
					    const struct summary_options *options);
struct sink summary_builder_sink(struct summary_builder *builder);
/* Frees the builder. Until then the summary can be read, but not sorted. */
void summary_builder_finish(struct summary_builder *builder);

/* All three, on a whole capture. */
int summary_build_with(struct summary *summary, struct reader *reader,
		       const struct summary_options *options);

static inline int summary_build(struct summary *summary, struct reader *reader, u64 warmup)
{
	return summary_build_with(summary, reader, &(struct summary_options){ warmup });
}

/* For a summary that was built before the deadline was known. */
void summary_estimate_misses(struct summary *summary, u64 deadline_ns);
/* Statistics sort largest first. */
void summary_sort(struct summary *summary, int key);
void summary_release(struct summary *summary);

#endif
