// SPDX-License-Identifier: BSD-2-Clause
#include <sys/ioctl.h>

#include "output/incident_text.h"
#include "output/kernel_calls.h"
#include "output/report.h"
#include "output/schedule_text.h"
#include "output/table.h"
#include "output/timeline.h"
#include "util/containers.h"

#define MIN_BAR_COLUMNS 16
#define MAX_BAR_COLUMNS 100
#define DEFAULT_BAR_COLUMNS 40
#define TEXT_COLUMNS 64
#define ON_HOST "█"
#define ON_DEVICE "▒"
#define QUEUED "·"
#define UNTIMED "░"

struct chart {
	struct table table;
	const struct call *inference;
	u64 end_ns; /* of the inference, or of its last command */
	int columns;
	size_t next_call;
	size_t next_event;
	size_t next_span;
	size_t next_incident;
};

static int bar_columns(FILE *out)
{
	struct winsize window;

	if (ioctl(fileno(out), TIOCGWINSZ, &window) || !window.ws_col)
		return DEFAULT_BAR_COLUMNS;
	return MIN(MAX(window.ws_col - TEXT_COLUMNS, MIN_BAR_COLUMNS), MAX_BAR_COLUMNS);
}

static double column_of(const struct chart *chart, u64 time)
{
	return (double)(MAX(time, chart->inference->start_ns) - chart->inference->start_ns) *
	       chart->columns / (double)MAX(chart->end_ns - chart->inference->start_ns, 1);
}

static void bar_cell(struct chart *chart, u64 start_ns, u64 end_ns, const char *fill)
{
	double from = column_of(chart, start_ns), to = column_of(chart, end_ns);
	int first = MIN((int)(from + 0.5), chart->columns - 1);
	int end = MAX((int)(to + 0.5), first + 1);
	const char *mark = to - from < 0.5 && strcmp(fill, UNTIMED) != 0 ? "▏" : fill;
	char bar[MAX_BAR_COLUMNS * sizeof("█")], *at = bar;

	*at = '\0';
	for (int i = 0; i < chart->columns; i++)
		at = stpcpy(at, i >= first && i < end ? mark : " ");
	table_cell(&chart->table, "│%s│", bar);
}

static void duration_cells(struct chart *chart, bool known, u64 ns)
{
	bool has_share = known && duration_is_known(chart->inference->flags);

	if (known)
		table_duration(&chart->table, ns);
	else
		table_unknown(&chart->table);
	table_percent(&chart->table, ns, has_share ? call_duration(chart->inference) : 0);
}

static void start_cell(struct chart *chart, u64 start_ns)
{
	if (chart->inference->flags & CALL_START_UNSEEN || start_ns < chart->inference->start_ns)
		table_unknown(&chart->table);
	else
		table_duration(&chart->table, start_ns - chart->inference->start_ns);
}

static void span_row(struct chart *chart, u64 start_ns, u64 end_ns, const char *fill,
		     const char *type, const char *name)
{
	table_cell(&chart->table, "%s", "");
	start_cell(chart, start_ns);
	duration_cells(chart, true, end_ns - start_ns);
	bar_cell(chart, start_ns, end_ns, fill);
	table_cell(&chart->table, "%s", type);
	table_cell(&chart->table, "  %s", name ?: "?");
	table_end_row(&chart->table);
}

static void node_row(struct chart *chart, const struct device_call *call)
{
	char *result = node_call_result(call);

	table_cell(&chart->table, "%s", "");
	start_cell(chart, call->host.start_ns);
	duration_cells(chart, call_has_ended(call), call->host.end_ns - call->host.start_ns);
	bar_cell(chart, call->host.start_ns, call->host.end_ns,
		 call_has_ended(call) ? ON_HOST : UNTIMED);
	table_cell(&chart->table, "device");
	table_cell(&chart->table, "  %s: %s", call->label->type ?: "?", result);
	table_end_row(&chart->table);
	free(result);
}

/* A command is drawn where the device ran it, or else where it was enqueued. */
static void call_rows(struct chart *chart, const struct device_call *call)
{
	const char *kind = device_kind_name(label_kind(call->label));
	const struct host_call *host = &call->host;
	const u64 *stamps = call->times.stamps;

	if (call_is_on_node(call))
		node_row(chart, call);
	else if (call_is_job(call) && call_is_timed(call))
		span_row(chart, host->start_ns, stamps[STAMP_START], QUEUED, "queued",
			 call->label->name);
	else if (!call_is_job(call) && (!call_is_command(call) || call_waits(call)))
		span_row(chart, host->start_ns, host->end_ns, ON_HOST,
			 host->flags & DEVICE_CALL_FAILED ? "failed call" :
			 call_waits(call)		  ? "wait" :
							    kind,
			 call->label->type);
	if (call_is_timed(call))
		span_row(chart, stamps[STAMP_START], stamps[STAMP_END], ON_DEVICE, kind,
			 call_name(call->label));
	else if (call_is_job(call) || (call_is_command(call) && !call_waits(call)))
		span_row(chart, host->start_ns, host->end_ns, ON_HOST, "enqueue",
			 call_name(call->label));
}

static void append_field(void *out, const struct event_field *field)
{
	if (field->text)
		fprintf(out, " %s=%s", field->name, field->text);
	else
		fprintf(out,
			field->is_signed    ? " %s=%" PRId64 :
			field->number >> 48 ? " %s=%#" PRIx64 :
					      " %s=%" PRIu64,
			field->name, field->number);
}

static void instant_row(struct chart *chart, u64 time, const char *type, const char *name)
{
	table_cell(&chart->table, "%s", "");
	start_cell(chart, time);
	for (int i = 0; i < 2; i++)
		table_cell(&chart->table, "%s", "");
	bar_cell(chart, time, time, ON_HOST);
	table_cell(&chart->table, "%s", type);
	table_cell(&chart->table, "  %s", name);
	table_end_row(&chart->table);
}

static void event_row(struct chart *chart, const struct kernel_event *event)
{
	char *text, *cpu = xasprintf("cpu %u", event->cpu);
	size_t size;
	FILE *out = open_memstream(&text, &size);

	fputs(event->format->name, out);
	event_for_each_field(event, append_field, out);
	fclose(out);
	instant_row(chart, event->time, cpu, text);
	free(text);
	free(cpu);
}

/* Stacks are printed under the chart. */
static void incident_row(struct chart *chart, const struct incident *incident)
{
	char *line = incident_line(incident);

	if (incident_is_power(incident))
		span_row(chart, incident_start(incident), incident->time, ON_DEVICE,
			 incident_kind_name(incident), line);
	else if (incident->kind != INCIDENT_STACK)
		instant_row(chart, incident->time, incident_kind_name(incident), line);
	free(line);
}

/* One from before the inference has no bar, and starts at a negative time. */
static void user_span_row(struct chart *chart, const struct inference *inference,
			  const struct layer *span)
{
	bool in_kernel = span->label->traits & LABEL_IN_KERNEL;
	bool is_inside = span->start_ns >= chart->inference->start_ns;
	struct table *table = &chart->table;

	table_cell(table, "%s", "");
	if (is_inside || chart->inference->flags & CALL_START_UNSEEN)
		start_cell(chart, span->start_ns);
	else
		table_cell(table, "-%s",
			   duration_text(chart->inference->start_ns - span->start_ns).text);
	if (is_inside) {
		duration_cells(chart, layer_is_timed(span), span->end_ns - span->start_ns);
		bar_cell(chart, span->start_ns, span->end_ns,
			 layer_is_timed(span) ? ON_HOST : UNTIMED);
	} else {
		table_cell(table, "%s",
			   layer_is_timed(span) ?
				   duration_text(span->end_ns - span->start_ns).text :
				   "-");
		for (int i = 0; i < 2; i++)
			table_cell(table, "%s", "");
	}
	table_cell(table, "%s", in_kernel ? "in kernel" : "span");
	table_indented(table,
		       in_kernel ? span->depth + 1 + !!device_call_around(inference, span) : 0,
		       span_name(span));
	if (span->tid != chart->inference->track.tid)
		table_cell(table, "%u", span->tid);
	table_end_row(table);
}

/* The spans, calls and tracepoints before @time that have no rows yet. */
static void rows_before(struct chart *chart, const struct inference *inference, u64 time)
{
	for (;;) {
		u64 call_ns = chart->next_call < arrlenu(inference->calls) ?
				      inference->calls[chart->next_call].host.start_ns :
				      UINT64_MAX;
		u64 event_ns = chart->next_event < arrlenu(inference->events) ?
				       inference->events[chart->next_event].time :
				       UINT64_MAX;
		u64 span_ns = chart->next_span < arrlenu(inference->spans) ?
				      inference->spans[chart->next_span].start_ns :
				      UINT64_MAX;
		u64 incident_ns =
			chart->next_incident < arrlenu(inference->incidents) ?
				incident_start(&inference->incidents[chart->next_incident]) :
				UINT64_MAX;
		u64 first_ns = MIN(MIN(call_ns, event_ns), span_ns);

		if (MIN(first_ns, incident_ns) >= time)
			return;
		if (incident_ns < first_ns)
			incident_row(chart, &inference->incidents[chart->next_incident++]);
		else if (span_ns <= MIN(call_ns, event_ns))
			user_span_row(chart, inference, &inference->spans[chart->next_span++]);
		else if (call_ns <= event_ns)
			call_rows(chart, &inference->calls[chart->next_call++]);
		else
			event_row(chart, &inference->events[chart->next_event++]);
	}
}

static void layer_row(struct chart *chart, const struct inference *inference,
		      const struct layer *layer)
{
	struct table *table = &chart->table;

	if (positions_are_known(inference))
		table_cell(table, "%td", layer - inference->layers);
	else
		table_unknown(table);
	start_cell(chart, layer->start_ns);
	duration_cells(chart, layer_is_timed(layer), layer->end_ns - layer->start_ns);
	bar_cell(chart, layer->start_ns, layer->end_ns, layer_is_timed(layer) ? ON_HOST : UNTIMED);
	table_cell(table, "%s", layer->label->type ?: "");
	table_indented(table, layer->depth, layer->label->name ?: "-");
	if (layer->tid != inference->call.track.tid)
		table_cell(table, "%u", layer->tid);
	table_end_row(table);
}

/* A column is full if the thread spent at least half of it in the state. */
static void state_row(struct chart *chart, const struct schedule *schedule,
		      const struct schedule_thread *thread, enum thread_state state, u64 ns)
{
	const char *name = inference_thread_name(schedule->inference, thread->tid);
	double filled[MAX_BAR_COLUMNS] = {};
	char bar[MAX_BAR_COLUMNS * sizeof("█")] = "", *at = bar;

	thread_for_each_stretch(stretch, schedule, thread) {
		double from = column_of(chart, stretch->start_ns),
		       to = column_of(chart, stretch->end_ns);

		for (int i = (int)from; stretch->state == state && i < to && i < chart->columns;
		     i++)
			filled[i] += MIN(to, i + 1) - MAX(from, i);
	}
	for (int i = 0; i < chart->columns; i++)
		at = stpcpy(at, filled[i] >= 0.5 ? ON_HOST : filled[i] > 0 ? "▏" : " ");
	for (int i = 0; i < 2; i++)
		table_cell(&chart->table, "%s", "");
	duration_cells(chart, true, ns);
	table_cell(&chart->table, "│%s│", bar);
	table_cell(&chart->table, "%s", thread_state_names[state]);
	if (thread == schedule->threads) {
		table_cell(&chart->table, "(calling thread)");
	} else {
		table_cell(&chart->table, "(worker%s%s)", name ? " " : "", name ?: "");
		table_cell(&chart->table, "%u", thread->tid);
	}
	table_end_row(&chart->table);
}

static void state_rows(struct chart *chart, const struct schedule *schedule)
{
	array_for_each(thread, schedule->threads) {
		struct thread_states states;

		schedule_states(schedule, thread->tid, chart->inference->start_ns,
				chart->inference->end_ns, &states);
		for (int state = 0; state < NR_THREAD_STATES; state++) {
			/* A worker sleeps wherever it has no bar. */
			if (states.ns[state] &&
			    (thread == schedule->threads || state != STATE_SLEEPING))
				state_row(chart, schedule, thread, state, states.ns[state]);
		}
	}
}

static void print_chart(const struct schedule *schedule, FILE *out)
{
	const struct inference *inference = schedule->inference;
	struct chart chart = { .inference = &inference->call, .columns = bar_columns(out) };
	struct table *table = &chart.table;

	chart.end_ns = inference->call.end_ns;
	array_for_each(call, inference->calls)
		chart.end_ns = MAX(chart.end_ns, call->times.stamps[STAMP_END]);
	array_for_each(incident, inference->incidents)
		chart.end_ns = MAX(chart.end_ns, incident->time);
	table_column(table, "#", ALIGN_RIGHT);
	table_column(table, "start", ALIGN_RIGHT);
	table_column(table, "time", ALIGN_RIGHT);
	table_column(table, "%", ALIGN_RIGHT);
	table_column(table, "", ALIGN_LEFT);
	table_column(table, "type", ALIGN_LEFT);
	table_column(table, "name", ALIGN_LEFT);
	table_column(table, "thread", ALIGN_RIGHT);

	while (chart.next_span < arrlenu(inference->spans) &&
	       inference->spans[chart.next_span].start_ns < inference->call.start_ns)
		user_span_row(&chart, inference, &inference->spans[chart.next_span++]);
	table_cell(table, "%s", "");
	table_cell(table, "%s", "");
	duration_cells(&chart, duration_is_known(inference->call.flags),
		       call_duration(&inference->call));
	bar_cell(&chart, inference->call.start_ns, inference->call.end_ns,
		 duration_is_known(inference->call.flags) ? ON_HOST : UNTIMED);
	table_cell(table, "%s", "");
	table_cell(table, "(inference)");
	table_end_row(table);
	array_for_each(layer, inference->layers) {
		rows_before(&chart, inference, layer->start_ns);
		layer_row(&chart, inference, layer);
	}
	rows_before(&chart, inference, UINT64_MAX);
	if (inference->layers && breakdown_is_known(inference)) {
		table_cell(table, "%s", "");
		table_cell(table, "%s", "");
		duration_cells(&chart, true, call_duration(&inference->call) - inference->layer_ns);
		table_cell(table, "%s", "");
		table_cell(table, "%s", "");
		table_cell(table, OUTSIDE_LAYERS);
		table_end_row(table);
	}
	state_rows(&chart, schedule);
	table_print(table, out);
	if (layers_were_off(inference))
		print_line(out, "  Its layers were not recorded, to keep within --budget.");
}

static void print_counts(const struct inference *inference, FILE *out)
{
	const struct counter *counters = inference->facts->counters;
	struct table table = {};

	table_column(&table, "count", ALIGN_RIGHT);
	table_column(&table, "unit", ALIGN_LEFT);
	table_column(&table, "counter", ALIGN_LEFT);
	array_for_each(counter, counters) {
		u64 count = count_of(inference, inference->counts_at, counter - counters);

		if (count == NO_COUNT)
			table_unknown(&table);
		else
			table_cell(&table, "%" PRIu64, count);
		table_cell(&table, "%s", counter->unit ?: "");
		table_cell(&table, "%s%s", counter->name ?: "?",
			   counter->device && inference->call.flags & CALL_SHARES_COUNTERS ?
				   " (shared)" :
				   "");
	}
	table_print(&table, out);
}

void timeline_text(const struct inference *inference, FILE *out)
{
	const struct driver_call *driver = inference->driver;
	const struct call *call = &inference->call;
	struct schedule schedule = {};
	char *model = xstrdup(call->label->name ?: "an unknown model");

	if (call->label->phase)
		append_text(&model, ", %s", call->label->phase);
	if (inference->tokens)
		append_text(&model, ", %" PRIu64 " token%s", inference->tokens,
			    plural(inference->tokens));
	print_heading(out, "Inference %" PRIu64 " of %s (%s), pid %u, thread %u: %s", inference->id,
		      model, call->label->runtime ?: "?", call->track.pid, call->track.tid,
		      status_name(status_of(call->flags)));
	free(model);
	if (driver)
		print_heading(
			out, "In driver call %s: %s, overhead %s", driver->call.label->name ?: "?",
			duration_is_known(driver->call.flags) ?
				duration_text(call_duration(&driver->call)).text :
				"end not seen",
			overhead_is_known(driver) ? duration_text(driver_overhead(driver)).text :
						    "unknown");
	schedule_build(&schedule, inference);
	print_chart(&schedule, out);
	schedule_text(&schedule, out);
	schedule_release(&schedule);
	timeline_text_stacks(inference, out);
	if (inference->facts->counters)
		print_counts(inference, out);
}
