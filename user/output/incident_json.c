// SPDX-License-Identifier: BSD-2-Clause
#include "output/incident_json.h"

#include "output/incident_text.h"
#include "output/report.h"
#include "util/containers.h"

static void put_stack(struct json *json, const struct incident *stack)
{
	char *frames = strdup_or_null(stack->text), *rest = frames;

	json_number(json, "open_ns", stack->duration);
	json_number(json, "tid", stack->tid);
	json_text(json, "state", stack_state_name(stack));
	json_text(json, "call", stack->name);
	if (!frames) {
		json_text(json, "frames", NULL);
		return;
	}
	json_begin_array(json, "frames");
	for (char *frame; (frame = strsep(&rest, "\n"));)
		json_text(json, NULL, frame);
	json_end_array(json);
	free(frames);
}

static void put_power(struct json *json, const struct incident *change)
{
	json_number(json, "duration_ns", change->duration);
	json_text(json, "change", incident_kind_name(change));
	json_text(json, "device", change->name);
	json_measured(json, "tid", change->tid, change->tid);
	json_text(json, "error", power_error_name(change));
	if (change->kind == INCIDENT_RESUME)
		json_measured(json, "suspended_ns", change->suspended_ns, change->suspended_ns);
}

static void put_keys(struct json *json, const struct incident *incident)
{
	json_number(json, incident_is_power(incident) ? "start_ns" : "time_ns",
		    incident_start(incident));
	if (incident->kind == INCIDENT_LOG) {
		json_text(json, "level", log_level_name(incident));
		json_text(json, "text", incident->text);
	} else if (incident->kind == INCIDENT_CLOCK) {
		json_text(json, "name", incident->name);
		json_number(json, "hz", incident->hz);
	} else if (incident->kind == INCIDENT_STACK) {
		put_stack(json, incident);
	} else {
		put_power(json, incident);
	}
	if (incident->skipped)
		json_number(json, "skipped", incident->skipped);
}

static void put_kinds(struct json *json, const char *key, const struct incident *incidents,
		      enum incident_kind first, enum incident_kind last)
{
	bool is_open = false;

	array_for_each(incident, incidents) {
		if (incident->kind < first || incident->kind > last)
			continue;
		if (!is_open)
			json_begin_array(json, key);
		is_open = true;
		json_begin_object(json, NULL);
		put_keys(json, incident);
		json_end_object(json);
	}
	if (is_open)
		json_end_array(json);
}

void timeline_json_incidents(struct json *json, const struct inference *inference)
{
	put_kinds(json, "kernel_log", inference->incidents, INCIDENT_LOG, INCIDENT_LOG);
	put_kinds(json, "power", inference->incidents, INCIDENT_RESUME, INCIDENT_SUSPEND);
	put_kinds(json, "clocks", inference->incidents, INCIDENT_CLOCK, INCIDENT_CLOCK);
	put_kinds(json, "stacks", inference->incidents, INCIDENT_STACK, INCIDENT_STACK);
}

static void put_warnings(struct json *json, const struct incident_summary *summary)
{
	json_number(json, "kernel_warning_count", summary->warning_count);
	json_begin_array(json, "kernel_warnings");
	array_for_each(warning, summary->warnings) {
		json_begin_object(json, NULL);
		put_keys(json, &warning->incident);
		json_measured(json, "inference", warning->inference, warning->inference);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_resumes(struct json *json, const struct resume_row *rows)
{
	json_begin_array(json, "resumes");
	map_for_each(row, rows) {
		json_begin_object(json, NULL);
		json_text(json, "device", row->key);
		json_number(json, "count", row->stats.count);
		report_figures_json(json, &row->stats, "ns");
		json_number(json, "failed", row->failed);
		json_measured(json, "worst_inference", row->worst_inference, row->worst_inference);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_clocks(struct json *json, const struct clock_row *rows)
{
	json_begin_array(json, "clocks");
	map_for_each(row, rows) {
		json_begin_object(json, NULL);
		json_text(json, "name", row->key);
		json_number(json, "changes", row->changes);
		json_number(json, "lowest_hz", row->lowest.incident.hz);
		json_number(json, "highest_hz", row->highest_hz);
		json_measured(json, "lowest_from", row->lowest.inference, row->lowest.inference);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_stuck(struct json *json, const struct stuck_row *rows)
{
	json_begin_array(json, "stuck");
	map_for_each(row, rows) {
		json_begin_object(json, NULL);
		json_number(json, "id", row->key);
		put_kinds(json, "stacks", row->stacks, INCIDENT_STACK, INCIDENT_STACK);
		json_end_object(json);
	}
	json_end_array(json);
}

void report_json_incidents(struct json *json, const struct incident_summary *summary)
{
	if (summary->stuck)
		put_stuck(json, summary->stuck);
	if (summary->warnings)
		put_warnings(json, summary);
	if (summary->resumes)
		put_resumes(json, summary->resumes);
	if (summary->clocks)
		put_clocks(json, summary->clocks);
}
