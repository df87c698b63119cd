// SPDX-License-Identifier: BSD-2-Clause
#include "output/trace_incidents.h"

#include "output/incident_text.h"
#include "util/containers.h"

struct incident_track {
	char *key; /* its title */
	u64 id;
	u64 busy_until_ns;
};

static struct incident_track *find_track(struct trace_incidents *trace,
					 const struct incident *incident)
{
	bool is_clock = incident->kind == INCIDENT_CLOCK;
	char *title = incident->kind == INCIDENT_LOG ? xstrdup("Kernel log") :
						       concat(is_clock ? "Clock " : "Power of ",
							      incident->name ?: "?", NULL);
	struct incident_track *track;

	if (!trace->tracks)
		sh_new_strdup(trace->tracks);
	if (shgeti(trace->tracks, title) < 0) {
		u64 id = is_clock ? trace_ids_add_counter(trace->ids, 0, title, "Hz") :
				    trace_ids_add_track(trace->ids, 0, title);

		shputs(trace->tracks, ((struct incident_track){ title, id }));
	}
	track = shgetp(trace->tracks, title);
	free(title);
	return track;
}

/* Left out if it has neither a text nor a number. */
static void add_argument(struct trace_incidents *trace, struct slice *slice, const char *name,
			 const char *text, u64 number)
{
	if (text || number)
		slice->arguments[slice->argument_count++] = (struct slice_argument){
			trace_ids_text(trace->ids, INTERN_ARGUMENT_NAME, name),
			trace_ids_text(trace->ids, INTERN_ARGUMENT_VALUE, text), number
		};
}

static void describe(struct trace_incidents *trace, struct slice *slice, const char *category,
		     const char *name)
{
	slice->category = trace_ids_text(trace->ids, INTERN_CATEGORY, category);
	slice->name = trace_ids_text(trace->ids, INTERN_NAME, name);
}

static void fill_stack(struct trace_incidents *trace, struct slice *slice,
		       const struct incident *stack)
{
	char *line = incident_line(stack);

	slice->track = trace_ids_stack(trace->ids, (struct track_id){ stack->pid, stack->tid });
	describe(trace, slice, "stack", line);
	add_argument(trace, slice, "inference", NULL, stack->inference);
	add_argument(trace, slice, "frames", stack->text, 0);
	free(line);
}

static void fill_power(struct trace_incidents *trace, struct slice *slice,
		       const struct incident *change)
{
	struct incident_track *track = find_track(trace, change);

	slice->track = track->id;
	/* A resume that waited for a suspend to end is drawn from then on. */
	if (track->busy_until_ns <= change->time)
		slice->start_ns = MAX(slice->start_ns, track->busy_until_ns);
	track->busy_until_ns = MAX(track->busy_until_ns, change->time);
	describe(trace, slice, "power", incident_kind_name(change));
	add_argument(trace, slice, "tid", NULL, change->tid);
	add_argument(trace, slice, "error", power_error_name(change), 0);
}

void trace_incidents_add(struct trace_incidents *trace, const struct incident *incident)
{
	struct slice slice = { 0, incident_start(incident), incident->time };

	if (incident->kind == INCIDENT_CLOCK) {
		trace->format->add_count(trace->stream, find_track(trace, incident)->id,
					 incident->time, incident->hz);
		return;
	}
	if (incident->kind == INCIDENT_STACK) {
		fill_stack(trace, &slice, incident);
	} else if (incident->kind == INCIDENT_LOG) {
		slice.track = find_track(trace, incident)->id;
		describe(trace, &slice, "kernel_log", incident->text ?: "");
		add_argument(trace, &slice, "level", log_level_name(incident), 0);
	} else {
		fill_power(trace, &slice, incident);
	}
	add_argument(trace, &slice, "skipped", NULL, incident->skipped);
	trace->format->add_slice(trace->stream, &slice);
}

void trace_incidents_add_inference(struct trace_incidents *trace, const struct inference *inference)
{
	array_for_each(incident, inference->incidents)
		arrput(trace->selected, incident_copy(incident));
}

void trace_incidents_finish(struct trace_incidents *trace)
{
	array_sort(trace->selected, compare_incidents);
	array_for_each(incident, trace->selected) {
		if (incident == trace->selected || compare_incidents(incident - 1, incident) != 0)
			trace_incidents_add(trace, incident);
	}
	incidents_clear(trace->selected);
	arrfree(trace->selected);
	shfree(trace->tracks);
}
