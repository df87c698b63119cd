// SPDX-License-Identifier: BSD-2-Clause
#include "analysis/explain.h"

#include "analysis/excerpts.h"
#include "analysis/select.h"
#include "analysis/summary.h"
#include "util/containers.h"

struct search {
	struct explanation *explanation;
	struct reader *reader;
	u64 id;
	u64 warmup;
	bool may_sample;
	u64 below_ns; /* only faster ones enter the baseline */
	struct {
		u32 key;
		u64 value;
	} * seen; /* by model */
};

static bool enters_statistics(struct search *search, const struct inference *inference)
{
	const struct kept_detail *kept = &inference->facts->kept;
	u32 model = inference->call.label->id;
	u64 seen;

	if (status_of(inference->call.flags) != STATUS_OK)
		return false;
	/* In a bounded capture, the first that are left are not the first that ran. */
	if (!search->warmup || kept->slower_than_ns || kept->rotated_inferences)
		return inference->id > search->warmup;
	seen = hmget(search->seen, model);
	hmput(search->seen, model, seen + 1);
	return seen >= search->warmup;
}

static bool may_be_slowest(void *context, const struct inference *inference, bool has_ended)
{
	const struct kept_inference *kept = ((struct search *)context)->explanation->kept;

	return !has_ended || !kept ||
	       call_duration(&inference->call) > call_duration(&kept->inference.call);
}

static void consider(void *context, const struct inference *inference)
{
	struct search *search = context;
	struct kept_inference **kept = &search->explanation->kept;

	if ((!search->id && !enters_statistics(search, inference)) ||
	    !may_be_slowest(search, inference, true))
		return;
	if (*kept)
		kept_inference_free(*kept);
	*kept = inference_keep(inference);
}

static bool may_compare(void *context, const struct inference *inference, bool has_ended)
{
	const struct kept_inference *kept = ((struct search *)context)->explanation->kept;

	return !has_ended || inference->call.label->id == kept->inference.call.label->id;
}

static void compare_with(void *context, const struct inference *inference)
{
	struct search *search = context;
	struct baseline *baseline = &search->explanation->baseline;

	if (inference->call.label->id == baseline->inference->call.label->id &&
	    enters_statistics(search, inference) &&
	    layers_were_off(inference) == layers_were_off(baseline->inference) &&
	    call_duration(&inference->call) < search->below_ns)
		baseline_add(baseline, inference);
}

static int pass(struct search *search, void (*visit)(void *, const struct inference *))
{
	struct sink sink = { visit,
			     .context = search,
			     .ignores_events = true,
			     .wants_schedule = true,
			     .wants_spans = true,
			     .ignores_holders = visit == compare_with,
			     .endless = ENDLESS_EMPTIED,
			     .wants = visit == compare_with ? may_compare : may_be_slowest };
	struct explanation *explanation = search->explanation;
	struct baseline *baseline = &explanation->baseline;
	int err;

	if (visit == compare_with && search->may_sample) {
		explanation->is_sampled =
			correlate_excerpts(search->reader, &sink, &baseline->durations.count);
		if (explanation->is_sampled)
			return 0;
		baseline_release(baseline);
		baseline_init(baseline, &explanation->kept->inference);
	}
	err = correlate_all(search->reader, &sink);
	hmfree(search->seen);
	return err;
}

/* A flight recorder's detail is a biased sample, but its statistics are of every inference. */
static int take_stored_median(struct explanation *explanation, struct reader *reader)
{
	struct summary summary = {};
	int err = summary_build(&summary, reader, 0);

	array_for_each(model, err ? NULL : summary.models) {
		if (model->label->id != explanation->kept->inference.call.label->id ||
		    !model->stats.count || model->without_layers)
			continue;
		explanation->compared = model->stats.count;
		explanation->median_ns = median_of(&model->stats);
	}
	summary_release(&summary);
	return err;
}

static int measure_baseline(struct search *search)
{
	const struct kept_detail *kept = &reader_facts(search->reader)->kept;
	struct explanation *explanation = search->explanation;
	const struct stats *durations = &explanation->baseline.durations;
	int err;

	baseline_init(&explanation->baseline, &explanation->kept->inference);
	search->below_ns = kept->slower_than_ns ?: UINT64_MAX;
	err = pass(search, compare_with);
	if (!err && !durations->count && kept->slower_than_ns) {
		search->below_ns = UINT64_MAX;
		err = pass(search, compare_with);
	}
	explanation->compared = durations->count;
	explanation->median_ns = median_of(durations);
	if (err || !durations->count || !kept->has_statistics)
		return err;
	return take_stored_median(explanation, search->reader);
}

int explain(struct explanation *explanation, struct reader *reader, u64 id, u64 warmup,
	    bool is_exact)
{
	struct search search = { explanation, reader, id, warmup, id && !warmup && !is_exact };
	struct selection selection = { id, .ignores_drivers = true };
	const struct call *call;
	s64 found;
	int err;

	*explanation = (struct explanation){};
	found = id ? select_inferences(reader, &selection, consider, &search) :
		     pass(&search, consider);
	err = (int)MIN(found, 0);
	call = explanation->kept ? &explanation->kept->inference.call : NULL;
	if (err || !call || !breakdown_is_known(&explanation->kept->inference))
		return err;
	err = measure_baseline(&search);
	if (err || !explanation->compared)
		return err;
	explanation->excess_ns =
		call_duration(call) - MIN(explanation->median_ns, call_duration(call));
	explanation->findings = findings_of(&explanation->baseline, explanation->excess_ns);
	return 0;
}

void explanation_release(struct explanation *explanation)
{
	arrfree(explanation->findings);
	baseline_release(&explanation->baseline);
	if (explanation->kept)
		kept_inference_free(explanation->kept);
}
