// SPDX-License-Identifier: BSD-2-Clause
#include "analysis/incident_summary.h"

#include <syslog.h>

#include "analysis/select.h"
#include "util/containers.h"

#define MAX_WARNINGS 10
#define MAX_ROWS 256
#define MAX_STACKS 16
#define MAX_RECENT_RESUMES 256

struct recent_resume {
	u64 time;
	u64 duration;
	u32 tid;
	u32 row;
};

static void place(struct incident_summary *summary, struct placed_incident *placed,
		  const struct incident *incident)
{
	incident_release(&placed->incident);
	*placed = (struct placed_incident){ incident_copy(incident) };
	summary->unplaced_until_ns = MAX(summary->unplaced_until_ns, incident->time);
}

static void add_warning(struct incident_summary *summary, const struct incident *line)
{
	summary->warning_count += 1 + line->skipped;
	if (arrlen(summary->warnings) == MAX_WARNINGS) {
		incident_release(&summary->warnings->incident);
		arrdel(summary->warnings, 0);
	}
	arrput(summary->warnings, (struct placed_incident){});
	place(summary, &arrlast(summary->warnings), line);
}

/* NULL if there are too many. */
#define FIND_ROW(rows, name)                                          \
	({                                                            \
		if (!(rows))                                          \
			sh_new_strdup(rows);                          \
		if (shgeti(rows, name) < 0 && shlen(rows) < MAX_ROWS) \
			shputs(rows, ((typeof(*(rows))){ name }));    \
		shgetp_null(rows, name);                              \
	})

static void add_resume(struct incident_summary *summary, const struct incident *resume)
{
	struct resume_row *row = FIND_ROW(summary->resumes, resume->name);

	if (!row)
		return;
	row->failed += !!resume->error;
	if (resume->error)
		return;
	stats_add(&row->stats, resume->duration);
	if (resume->duration <= row->worst_ns)
		return;
	if (arrlen(summary->recent_resumes) == MAX_RECENT_RESUMES)
		arrdeln(summary->recent_resumes, 0, MAX_RECENT_RESUMES / 2);
	arrput(summary->recent_resumes,
	       ((struct recent_resume){ resume->time, resume->duration, resume->tid,
					row - summary->resumes }));
	summary->unplaced_until_ns = MAX(summary->unplaced_until_ns, resume->time);
}

static void add_clock(struct incident_summary *summary, const struct incident *clock)
{
	struct clock_row *row = FIND_ROW(summary->clocks, clock->name);

	if (!row)
		return;
	if (!row->changes || clock->hz < row->lowest.incident.hz)
		place(summary, &row->lowest, clock);
	row->changes += 1 + clock->skipped;
	row->highest_hz = MAX(row->highest_hz, clock->hz);
}

/* Each look begins with the inference's own thread. */
void stacks_keep_latest(struct incident **stacks, const struct incident *stack)
{
	if (arrlen(*stacks) && (*stacks)->tid == stack->tid)
		incidents_clear(*stacks);
	if (arrlen(*stacks) < MAX_STACKS)
		arrput(*stacks, incident_copy(stack));
}

static void add_stack(struct incident_summary *summary, const struct incident *stack)
{
	if (hmgeti(summary->open, stack->inference) < 0) {
		if (hmlen(summary->open) == MAX_ROWS)
			return;
		hmputs(summary->open, ((struct stuck_row){ stack->inference }));
	}
	stacks_keep_latest(&hmgetp(summary->open, stack->inference)->stacks, stack);
}

void incident_summary_add(struct incident_summary *summary, const struct incident *incident)
{
	if (incident->kind == INCIDENT_LOG && incident->level <= LOG_WARNING)
		add_warning(summary, incident);
	else if (incident->kind == INCIDENT_RESUME && incident->name)
		add_resume(summary, incident);
	else if (incident->kind == INCIDENT_CLOCK && incident->name)
		add_clock(summary, incident);
	else if (incident->kind == INCIDENT_STACK)
		add_stack(summary, incident);
}

static void claim(struct placed_incident *placed, const struct inference *inference, u64 end_ns)
{
	const struct incident *incident = &placed->incident;

	if (incident->time >= inference->call.start_ns && incident->time <= end_ns &&
	    !placed->inference)
		placed->inference = inference->id;
}

/* An inference on the very thread is a better answer than one that merely ran meanwhile. */
static void claim_resumes(struct incident_summary *summary, const struct inference *inference,
			  u64 end_ns)
{
	array_for_each(resume, summary->recent_resumes) {
		struct resume_row *row = &summary->resumes[resume->row];

		if (resume->time < inference->call.start_ns || resume->time > end_ns ||
		    resume->duration < row->worst_ns + (resume->tid != inference->call.track.tid))
			continue;
		row->worst_inference = inference->id;
		row->worst_ns = resume->duration;
	}
}

static void free_stacks(struct stuck_row *row)
{
	incidents_clear(row->stacks);
	arrfree(row->stacks);
}

/* Returns whether it is stuck. */
static bool end_stacks(struct incident_summary *summary, const struct inference *inference)
{
	struct stuck_row row = hmgets(summary->open, inference->id);

	if (!hmdel(summary->open, inference->id))
		return false;
	if (inference->call.flags & CALL_END_UNSEEN && hmlen(summary->stuck) < MAX_ROWS &&
	    hmgeti(summary->stuck, row.key) < 0)
		hmputs(summary->stuck, row);
	else
		free_stacks(&row);
	return inference->call.flags & CALL_END_UNSEEN;
}

void incident_summary_add_inference(struct incident_summary *summary,
				    const struct inference *inference)
{
	u64 end_ns = hmlen(summary->open) && end_stacks(summary, inference) ?
			     UINT64_MAX :
			     inference->call.end_ns;

	if (inference->call.start_ns > summary->unplaced_until_ns)
		return;
	array_for_each(warning, summary->warnings)
		claim(warning, inference, end_ns);
	claim_resumes(summary, inference, end_ns);
	map_for_each(row, summary->clocks)
		claim(&row->lowest, inference, end_ns);
}

static void add_selected(void *summary, const struct inference *inference)
{
	array_for_each(incident, inference->incidents) {
		if (incident->kind == INCIDENT_STACK)
			add_stack(summary, incident);
	}
	incident_summary_add_inference(summary, inference);
}

void incident_summary_find_stuck(struct incident_summary *summary, struct reader *reader)
{
	u64 id = reader_facts(reader)->kept.unended_id;

	if (id)
		select_inferences(reader, &(struct selection){ .id = id }, add_selected, summary);
}

void incident_summary_release(struct incident_summary *summary)
{
	array_for_each(warning, summary->warnings)
		incident_release(&warning->incident);
	arrfree(summary->warnings);
	map_for_each(row, summary->resumes)
		stats_release(&row->stats);
	arrfree(summary->recent_resumes);
	shfree(summary->resumes);
	map_for_each(row, summary->clocks)
		incident_release(&row->lowest.incident);
	shfree(summary->clocks);
	map_for_each(row, summary->stuck)
		free_stacks(row);
	hmfree(summary->stuck);
	map_for_each(row, summary->open)
		free_stacks(row);
	hmfree(summary->open);
}
