// SPDX-License-Identifier: BSD-2-Clause
#include "output/incident_text.h"

#include "output/report_cells.h"
#include "util/containers.h"

#define MAX_STUCK_SHOWN 3
#define MAX_ROWS_SHOWN 10

const char *incident_kind_name(const struct incident *incident)
{
	return (const char *[]){ "log", "resume", "suspend", "clock",
				 "stack" }[incident->kind - INCIDENT_LOG];
}

const char *log_level_name(const struct incident *line)
{
	static const char *const names[] = { "emerg",	"alert",  "crit", "err",
					     "warning", "notice", "info", "debug" };

	return names[MIN(line->level, ARRAY_SIZE(names) - 1)];
}

const char *power_error_name(const struct incident *change)
{
	return change->error ? strerrorname_np((int)change->error) ?: "an unknown error" : NULL;
}

const char *stack_state_name(const struct incident *stack)
{
	return stack->state < NR_THREAD_STATES ? thread_state_names[stack->state] : "unknown";
}

static char *rate_text(u64 hz)
{
	return hz < 1000000 ? xasprintf("%" PRIu64 " Hz", hz) :
			      xasprintf("%.6g MHz", (double)hz / 1e6);
}

char *incident_line(const struct incident *incident)
{
	char *line, *rate;

	if (incident->kind == INCIDENT_LOG) {
		line = xasprintf("%s: %s", log_level_name(incident), incident->text ?: "");
	} else if (incident->kind == INCIDENT_CLOCK) {
		rate = rate_text(incident->hz);
		line = xasprintf("%s to %s", incident->name ?: "?", rate);
		free(rate);
	} else if (incident->kind == INCIDENT_STACK) {
		line = concat(stack_state_name(incident), incident->name ? " in " : "",
			      incident->name, NULL);
	} else {
		line = xstrdup(incident->name ?: "?");
		if (incident->error)
			append_text(&line, " failed with %s", power_error_name(incident));
		if (incident->suspended_ns)
			append_text(&line, ", after %s suspended",
				    duration_text(incident->suspended_ns).text);
	}
	if (incident->skipped)
		append_text(&line, " (%" PRIu64 " before it left out)", incident->skipped);
	return line;
}

static void print_stack(const struct incident *stack, FILE *out)
{
	char *place = incident_line(stack), *frames = strdup_or_null(stack->text), *rest = frames;

	print_line(out, "At %s: thread %u was %s", duration_text(stack->duration).text, stack->tid,
		   place);
	for (char *frame; (frame = strsep(&rest, "\n"));)
		print_line(out, "    %s", frame);
	free(frames);
	free(place);
}

void timeline_text_stacks(const struct inference *inference, FILE *out)
{
	struct incident *stacks = NULL;

	array_for_each(incident, inference->incidents) {
		if (incident->kind == INCIDENT_STACK)
			stacks_keep_latest(&stacks, incident);
	}
	array_for_each(stack, stacks)
		print_stack(stack, out);
	incidents_clear(stacks);
	arrfree(stacks);
}

void report_text_stuck(const struct summary *summary, FILE *out)
{
	const struct stuck_row *rows = summary->incidents.stuck;

	for (ptrdiff_t i = 0; i < MIN(hmlen(rows), MAX_STUCK_SHOWN); i++) {
		fputc('\n', out);
		print_heading(out, "Inference %" PRIu64 " did not end", rows[i].key);
		array_for_each(stack, rows[i].stacks)
			print_stack(stack, out);
	}
	if (hmlen(rows) > MAX_STUCK_SHOWN)
		print_line(out, "Nor did %td more, which 'inftrace report --json' has.",
			   hmlen(rows) - MAX_STUCK_SHOWN);
}

static void inference_cell(struct table *table, u64 id)
{
	if (id)
		table_cell(table, "inference %" PRIu64, id);
	else
		table_unknown(table);
}

static void print_warnings(const struct incident_summary *incidents, FILE *out)
{
	char *heading = xstrdup("Warnings and errors in the kernel log");
	struct table table = {};

	if (incidents->warning_count > arrlenu(incidents->warnings))
		append_text(&heading, " (the last %td of %" PRIu64 ")", arrlen(incidents->warnings),
			    incidents->warning_count);
	table_column(&table, "during", ALIGN_LEFT);
	table_column(&table, "line", ALIGN_LEFT);
	array_for_each(warning, incidents->warnings) {
		char *line = incident_line(&warning->incident);

		inference_cell(&table, warning->inference);
		table_cell(&table, "%s", line);
		free(line);
	}
	table_print_under(&table, heading, out);
	free(heading);
}

static int compare_resumes(const void *left, const void *right)
{
	const struct resume_row *a = left, *b = right;

	return COMPARE(b->stats.max, a->stats.max) ?: strcmp(a->key, b->key);
}

static void print_others(ptrdiff_t count, FILE *out)
{
	if (count > MAX_ROWS_SHOWN)
		print_line(out, "  'inftrace report --json' has %td more.", count - MAX_ROWS_SHOWN);
}

static void print_resumes(const struct summary *summary, FILE *out)
{
	struct resume_row *rows = NULL;
	struct table table = {};

	map_for_each(row, summary->incidents.resumes)
		arrput(rows, *row);
	array_sort(rows, compare_resumes);
	stats_columns(&table);
	table_column(&table, "device", ALIGN_LEFT);
	table_column(&table, "worst hit", ALIGN_LEFT);
	table_column(&table, "not counted", ALIGN_LEFT);
	for (ptrdiff_t i = 0; i < MIN(arrlen(rows), MAX_ROWS_SHOWN); i++) {
		stats_cells(&table, summary, &rows[i].stats, rows[i].stats.count);
		table_cell(&table, "%s", rows[i].key);
		inference_cell(&table, rows[i].worst_inference);
		count_cell(&table, rows[i].failed, "failed");
	}
	table_print_under(&table, "Runtime-PM resumes", out);
	print_others(arrlen(rows), out);
	arrfree(rows);
}

static void rate_cell(struct table *table, u64 hz)
{
	char *rate = rate_text(hz);

	table_cell(table, "%s", rate);
	free(rate);
}

static void print_clocks(const struct clock_row *rows, FILE *out)
{
	struct table table = {};

	table_column(&table, "changes", ALIGN_RIGHT);
	table_column(&table, "lowest", ALIGN_RIGHT);
	table_column(&table, "highest", ALIGN_RIGHT);
	table_column(&table, "clock", ALIGN_LEFT);
	table_column(&table, "lowest from", ALIGN_LEFT);
	for (ptrdiff_t i = 0; i < MIN(hmlen(rows), MAX_ROWS_SHOWN); i++) {
		table_cell(&table, "%" PRIu64, rows[i].changes);
		rate_cell(&table, rows[i].lowest.incident.hz);
		rate_cell(&table, rows[i].highest_hz);
		table_cell(&table, "%s", rows[i].key);
		inference_cell(&table, rows[i].lowest.inference);
	}
	table_print_under(&table, "Rates that clocks were set to", out);
	print_others(hmlen(rows), out);
}

void report_text_incidents(const struct summary *summary, FILE *out)
{
	if (summary->incidents.warnings)
		print_warnings(&summary->incidents, out);
	if (summary->incidents.resumes)
		print_resumes(summary, out);
	if (summary->incidents.clocks)
		print_clocks(summary->incidents.clocks, out);
}
