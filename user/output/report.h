/* SPDX-License-Identifier: BSD-2-Clause */
/* A summary, in each of its formats. */
#ifndef INFTRACE_REPORT_H
#define INFTRACE_REPORT_H

#include "analysis/summary.h"
#include "output/json.h"

enum csv_table {
	CSV_INFERENCES,
	CSV_LAYERS,
	CSV_DRIVERS,
	CSV_KERNELS, /* from here, as enum device_table */
	CSV_TRANSFERS,
	CSV_CALLS,
	CSV_JOBS,
	CSV_COUNTERS,
	CSV_PERIODS,
	CSV_SPANS,
	CSV_HISTOGRAM,
	CSV_SLOWEST,
	CSV_WAKE_UPS,
	NR_CSV_TABLES,
};

enum details {
	DETAILS_NONE,
	DETAILS_WITH_TIMES,
	DETAILS_ONLY,
};

/* The row for the time in an inference that no layer explains. */
#define OUTSIDE_LAYERS "(runtime: outside layers)"

void report_text(const struct summary *summary, FILE *out);
void report_text_with(const struct summary *summary, enum details details, FILE *out);
void report_json(const struct summary *summary, FILE *out);
void report_csv(const struct summary *summary, enum csv_table table, FILE *out);

/* Keys of an open object. @model may be NULL. */
void report_facts_json(struct json *json, const struct capture_facts *facts);
void report_model_name_json(struct json *json, const struct label *model);
/* Each statistic but the count, under its name and @unit, as in avg_ns. */
void report_figures_json(struct json *json, const struct stats *stats, const char *unit);

/* The layers and their details, with no times. */
void report_structure_json(const struct summary *summary, FILE *out);
void report_structure_csv(const struct summary *summary, FILE *out);

#endif
