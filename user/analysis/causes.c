// SPDX-License-Identifier: BSD-2-Clause
#include "analysis/causes.h"

#include "analysis/device.h"
#include "util/containers.h"

/* One place or one culprit stands for a cause if it has this much of it. */
#define MOST_PERCENT 85
/* A layer with less of the excess than this has no finding of its own. */
#define OWN_FINDING_PERCENT 10
/* Medians are within 0.8%, and a speed that close to the usual one is the usual one. */
#define SLOW_PERCENT 98

struct blame {
	struct culprit key;
	double value;
};

struct judge {
	struct baseline *baseline;
	const struct schedule *schedule;
	struct blame *blames[NR_CAUSES]; /* maps */
	struct finding *findings;
};

static void blame(struct judge *judge, enum cause cause, struct culprit culprit, double ns)
{
	double before = hmget(judge->blames[cause], culprit);

	if (ns > 0)
		hmput(judge->blames[cause], culprit, before + ns);
}

static u32 worker_or_none(const struct judge *judge, u32 tid)
{
	return tid == judge->baseline->inference->call.track.tid ? 0 : tid;
}

static void blame_holders(struct judge *judge, u32 tid, const struct stretch *wait, double ns)
{
	struct holder *holders = schedule_holders(judge->schedule, wait);
	double scale = ns / (double)(wait->end_ns - wait->start_ns);
	u32 worker = worker_or_none(judge, tid);

	array_for_each(holder, holders) {
		blame(judge, CAUSE_PREEMPTED, (struct culprit){ worker, holder->tid, holder->pid },
		      (double)holder->ns * scale);
		ns -= (double)holder->ns * scale;
	}
	blame(judge, CAUSE_PREEMPTED, (struct culprit){ worker }, ns);
	arrfree(holders);
}

static void blame_part(struct judge *judge, const struct part *part)
{
	const struct cell *cell = baseline_cell(judge->baseline, part->layer, part->cause);
	double ns = (double)(part->end_ns - part->start_ns) * (double)cell_excess(cell) /
		    (double)cell->own_ns;
	struct culprit culprit = { worker_or_none(judge, part->tid) };
	struct stretch stretch = part->stretch ? *part->stretch : (struct stretch){};

	if (part->cause == CAUSE_PREEMPTED) {
		stretch.start_ns = part->start_ns;
		stretch.end_ns = part->end_ns;
		blame_holders(judge, part->tid, &stretch, ns);
		return;
	}
	if (part->cause == CAUSE_DEVICE) {
		culprit.call = part->call->label;
	} else if (part->cause < CAUSE_DEVICE) {
		culprit.tid = stretch.waker;
		culprit.pid = stretch.waker_pid;
		culprit.state = stretch.state;
		culprit.flags = stretch.flags & CHANGE_BY_INTERRUPT;
	}
	blame(judge, part->cause, culprit, ns);
}

/* Up to @ns of a place's excess work turn out to have another cause. Returns how many. */
static u64 move_work(struct baseline *baseline, const struct layer *layer, enum cause to, u64 ns)
{
	enum cause from = layer ? CAUSE_LAYER : CAUSE_RUNTIME;

	ns = MIN(ns, cell_excess(baseline_cell(baseline, layer, from)));
	baseline_cell(baseline, layer, from)->own_ns -= ns;
	baseline_total(baseline, from)->own_ns -= ns;
	baseline_cell(baseline, layer, to)->own_ns += ns;
	baseline_total(baseline, to)->own_ns += ns;
	return ns;
}

/* A worker that is kept from its CPU, if the layer then ends about as soon as it is back. */
static const struct stretch *late_worker(struct judge *judge, const struct part *part, u32 *tid)
{
	u64 usual_ns = median_of(&baseline_cell(judge->baseline, part->layer, ANY_CAUSE)->others);

	array_for_each(worker, judge->schedule->threads) {
		const struct stretch *wait =
			schedule_stretch_at(judge->schedule, worker, part->start_ns);

		*tid = worker->tid;
		if (wait->state == STATE_RUNNABLE && wait->end_ns <= part->layer->end_ns &&
		    part->layer->end_ns - wait->end_ns <= 2 * usual_ns)
			return wait;
	}
	return NULL;
}

static u64 next_change(const struct schedule *schedule, u64 time, u64 limit)
{
	array_for_each(thread, schedule->threads)
		limit = MIN(limit, schedule_stretch_at(schedule, thread, time)->end_ns);
	return limit;
}

/* A pool's threads mostly spin while they wait for each other, which looks like work. */
static void find_late_workers(struct judge *judge, struct part part)
{
	for (u64 end_ns = part.end_ns; part.start_ns < end_ns; part.start_ns = part.end_ns) {
		u32 tid;
		const struct stretch *wait = late_worker(judge, &part, &tid);
		u64 ns;

		part.end_ns = next_change(judge->schedule, part.start_ns, end_ns);
		if (!wait)
			continue;
		ns = move_work(judge->baseline, part.layer, CAUSE_PREEMPTED,
			       part.end_ns - part.start_ns);
		judge->baseline->spin_ns += ns;
		blame_holders(judge, tid,
			      &(struct stretch){ part.start_ns, part.end_ns, .cpu = wait->cpu },
			      (double)ns);
	}
}

/* At the usual speed, the same cycles would have taken that much less. */
static void find_slow_cpu(struct judge *judge, const struct part *part)
{
	const struct stretch *stretch = part->stretch;
	u64 usual = median_of(&judge->baseline->speeds);
	double share;

	if (!stretch->speed || stretch->speed * UINT64_C(100) >= usual * SLOW_PERCENT)
		return;
	share = 1 - (double)stretch->speed / (double)usual;
	blame(judge, CAUSE_SLOW_CPU,
	      (struct culprit){ worker_or_none(judge, part->tid), .cpu = stretch->cpu, stretch->khz,
				stretch->speed },
	      (double)move_work(judge->baseline, part->layer, CAUSE_SLOW_CPU,
				(u64)((double)(part->end_ns - part->start_ns) * share)));
}

static void find_culprits(struct judge *judge)
{
	const struct parts *own = &judge->baseline->own;

	array_for_each(part, own->all)
		blame_part(judge, part);
	array_for_each(part, own->has_states ? own->all : NULL) {
		if (cause_is_work(part->cause))
			find_slow_cpu(judge, part);
	}
	array_for_each(part, arrlen(judge->schedule->threads) > 1 ? own->all : NULL) {
		if (part->cause == CAUSE_LAYER)
			find_late_workers(judge, *part);
	}
}

/* The longest call is the usual wait for the job. Another may be the one that grew. */
static void name_node_call(struct judge *judge, struct finding *finding)
{
	const struct inference *inference = judge->baseline->inference;
	u64 most_ns = 0;
	u32 depth = 0;

	array_for_each(call, inference->calls) {
		u64 ns = call_is_on_node(call) ?
				 baseline_device_excess(judge->baseline, call->label) :
				 0;

		if (ns > most_ns)
			finding->culprit.call = call->label;
		most_ns = MAX(most_ns, ns);
	}
	array_for_each(span, inference->spans) {
		if (span->depth < depth || !span_is_in_driver(inference, span) ||
		    device_call_around(inference, span)->label != finding->culprit.call ||
		    baseline_device_excess(judge->baseline, span->label) <= finding->ns / 2)
			continue;
		finding->function = span->label;
		depth = span->depth + 1;
	}
}

/* A wait says less than the command that made it long. */
static void name_command(struct judge *judge, struct finding *finding)
{
	u64 most_ns = finding->ns / 2;

	array_for_each(call, judge->baseline->inference->calls) {
		u64 ns = baseline_device_excess(judge->baseline, call->label);

		if (ns <= most_ns || call_is_on_node(call))
			continue;
		most_ns = ns;
		finding->culprit = (struct culprit){ .call = call->label, .is_command = true };
		finding->has_other_culprits = false;
	}
}

static void name_culprit(struct judge *judge, struct finding *finding)
{
	double all = 0, most = 0;

	map_for_each(each, judge->blames[finding->cause]) {
		all += each->value;
		if (each->value > most)
			finding->culprit = each->key;
		most = MAX(most, each->value);
	}
	finding->has_other_culprits = most * 100 < all * MOST_PERCENT;
	if (finding->cause == CAUSE_DEVICE)
		name_command(judge, finding);
	if (finding->culprit.call && label_kind(finding->culprit.call) >= DEVICE_IOCTL)
		name_node_call(judge, finding);
}

static int compare_findings(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;

	return COMPARE(b->ns, a->ns) ?: COMPARE(a->cause, b->cause) ?: COMPARE(a->layer, b->layer);
}

/* Returns what is left of @limit_ns. The largest are the surest, and so are served first. */
static u64 fit_into(struct finding *findings, size_t count, u64 limit_ns)
{
	if (count)
		qsort(findings, count, sizeof(*findings), compare_findings);
	for (size_t i = 0; i < count; i++) {
		findings[i].ns = MIN(findings[i].ns, limit_ns);
		limit_ns -= findings[i].ns;
	}
	return limit_ns;
}

/* @places are in order. */
static void join_places(struct judge *judge, const struct finding *places, size_t count)
{
	struct finding finding = *places;

	for (size_t i = 1; i < count; i++) {
		finding.ns += places[i].ns;
		finding.other_places += places[i].ns != 0;
	}
	if (places->ns * 100 >= finding.ns * MOST_PERCENT)
		finding.other_places = 0;
	if (!cause_is_work(finding.cause))
		name_culprit(judge, &finding);
	arrput(judge->findings, finding);
}

/* A cause that only moved from one place to another, as preemption does, adds nothing. */
static void add_cause(struct judge *judge, enum cause cause, u64 excess_ns)
{
	u64 limit_ns = cell_excess(baseline_total(judge->baseline, cause));
	struct finding *places = NULL;
	size_t first = 0;

	map_for_each(cell, judge->baseline->cells) {
		if (cell->key.cause == cause && cell->key.label != ANYWHERE && cell_excess(cell))
			arrput(places, ((struct finding){ cause, cell_excess(cell), cell->layer }));
	}
	fit_into(places, arrlenu(places), limit_ns);
	while (cause == CAUSE_LAYER && first < arrlenu(places) &&
	       places[first].ns * 100 >= excess_ns * OWN_FINDING_PERCENT)
		join_places(judge, &places[first++], 1);
	if (first < arrlenu(places))
		join_places(judge, &places[first], arrlenu(places) - first);
	arrfree(places);
}

struct finding *findings_of(struct baseline *baseline, u64 excess_ns)
{
	struct judge judge = { baseline, &baseline->own.schedule };
	u64 left_ns;

	find_culprits(&judge);
	for (enum cause cause = 0; cause < CAUSE_UNEXPLAINED; cause++) {
		/* The work may have been any layer's. */
		if (cause != CAUSE_RUNTIME || !layers_were_off(baseline->inference))
			add_cause(&judge, cause, excess_ns);
	}
	/* Some places may have been faster than usual. */
	left_ns = fit_into(judge.findings, arrlenu(judge.findings), excess_ns);
	arrput(judge.findings, ((struct finding){ CAUSE_UNEXPLAINED, left_ns }));
	array_sort(judge.findings, compare_findings);
	while (arrlen(judge.findings) && !arrlast(judge.findings).ns)
		(void)arrpop(judge.findings);
	for (int cause = 0; cause < NR_CAUSES; cause++)
		hmfree(judge.blames[cause]);
	return judge.findings;
}
