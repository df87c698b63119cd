// SPDX-License-Identifier: BSD-2-Clause
#include "analysis/select.h"

#include "analysis/correlate.h"
#include "util/containers.h"
#include "util/progress.h"

#define MAX_HELD_BYTES (16 << 20)
#define MAX_DRIVERS_AHEAD (1 << 15)
/* Reading starts this many inferences early, for the spans that led up to the one selected. */
#define LEAD_IN 64

struct driver_key {
	u64 start_ns;
	u32 tid;
	u32 lane;
};

/* A driver call ends after its inferences, so a second reader runs ahead to find its end. */
struct scout {
	struct reader *reader;
	struct correlator *correlator;
	bool keeps_all; /* that it passes, and not only the one that is wanted */
	struct driver_key wanted;
	struct {
		struct driver_key key;
		struct driver_call value;
	} * ended;
};

struct selector {
	struct reader *reader;
	const struct selection *selection;
	inference_visitor *visit;
	void *context;
	s64 visited;
	int error;

	struct kept_inference **held;
	size_t held_bytes;
	u64 slowest_floor; /* no faster inference can be among the slowest */

	/* All inferences share one pass. A few picked ones each seek, as does a very long call. */
	struct scout in_step;
	struct scout seeking;
};

static struct driver_key key_of(const struct driver_call *driver)
{
	return (struct driver_key){ driver->call.start_ns, driver->call.track.tid,
				    driver->call.track.lane };
}

static bool selects_all(const struct selector *selector)
{
	return !selector->selection->id && !selector->selection->slowest;
}

static void remember_driver(void *context, const struct driver_call *driver)
{
	struct scout *scout = context;
	struct driver_key key = key_of(driver);

	if (driver->inference_count &&
	    (scout->keeps_all || memcmp(&key, &scout->wanted, sizeof(key)) == 0))
		hmput(scout->ended, key, *driver);
}

static bool has_found(struct scout *scout, const struct driver_call *driver)
{
	struct driver_key key = key_of(driver);

	return hmgeti(scout->ended, key) >= 0;
}

/*
 * Returns 1 if it has found the call, or has no room to go on; 0 at the end; or a negative errno.
 */
static int scout_for(struct scout *scout, const struct reader *like,
		     const struct driver_call *driver)
{
	struct sink sink = { .driver = remember_driver,
			     .ignores_events = true,
			     .endless = ENDLESS_EMPTIED,
			     .context = scout };
	int more = 1;

	scout->reader = scout->reader ?: reader_clone(like);
	if (!scout->reader)
		return -EIO;
	scout->wanted = key_of(driver);
	if (!scout->keeps_all) {
		correlator_free(scout->correlator);
		scout->correlator = NULL;
		reader_seek(scout->reader, driver->first_inference, driver->call.start_ns);
	}
	scout->correlator = scout->correlator ?: correlator_new(scout->reader, &sink);
	while (more > 0 && !has_found(scout, driver) &&
	       (!scout->keeps_all || hmlen(scout->ended) < MAX_DRIVERS_AHEAD))
		more = correlator_step(scout->correlator);
	return more;
}

static void scout_release(struct scout *scout)
{
	correlator_free(scout->correlator);
	reader_free(scout->reader);
	hmfree(scout->ended);
}

static int complete_driver(struct selector *selector, struct driver_call *driver)
{
	struct scout *scout = &selector->seeking;
	struct driver_key key = key_of(driver);
	struct driver_call *ended;
	bool last_inference;
	int more = 1;

	if (selects_all(selector) && !has_found(scout, driver)) {
		more = scout_for(&selector->in_step, selector->reader, driver);
		if (has_found(&selector->in_step, driver))
			scout = &selector->in_step;
	}
	if (more > 0 && !has_found(scout, driver))
		more = scout_for(scout, selector->reader, driver);
	if (!has_found(scout, driver)) {
		driver->call.flags |= CALL_END_UNSEEN;
		return MIN(more, 0);
	}

	ended = &hmget(scout->ended, key);
	/* Labels belong to a reader, and the visitor knows only the first one's. */
	ended->call.label = driver->call.label;
	ended->model = driver->model;
	last_inference = driver->inference_count == ended->inference_count;
	*driver = *ended;
	if (last_inference)
		(void)hmdel(scout->ended, key);
	return 0;
}

static void drop_held(struct selector *selector, size_t first, size_t count)
{
	if (!count)
		return;
	for (size_t i = first; i < first + count; i++) {
		selector->held_bytes -= kept_inference_bytes(selector->held[i]);
		kept_inference_free(selector->held[i]);
	}
	arrdeln(selector->held, first, count);
}

static int compare_ids(const void *left, const void *right)
{
	const struct kept_inference *const *a = left, *const *b = right;

	return COMPARE((*a)->inference.id, (*b)->inference.id);
}

static int compare_slowness(const void *left, const void *right)
{
	const struct kept_inference *const *a = left, *const *b = right;

	return COMPARE(call_duration(&(*b)->inference.call), call_duration(&(*a)->inference.call)) ?:
		       compare_ids(left, right);
}

static void keep_slowest(struct selector *selector)
{
	size_t keep = selector->selection->slowest;

	array_sort(selector->held, compare_slowness);
	if (arrlenu(selector->held) < keep)
		return;
	selector->slowest_floor = call_duration(&selector->held[keep - 1]->inference.call);
	drop_held(selector, keep, arrlenu(selector->held) - keep);
}

static void visit_one(struct selector *selector, const struct inference *inference)
{
	const struct selection *selection = selector->selection;
	struct kept_inference whole = { *inference };

	if (inference->driver && !selection->ignores_drivers && !selection->wants_only_times) {
		whole.driver = *inference->driver;
		whole.inference.driver = &whole.driver;
		selector->error = complete_driver(selector, &whole.driver);
	}
	progress_expect_output();
	selector->visit(selector->context, &whole.inference);
	selector->visited++;
}

/* Visits the held inferences, in their order, until one has an id of @limit or more. */
static void visit_held(struct selector *selector, u64 limit)
{
	size_t count = 0;

	array_for_each(held, selector->held) {
		if ((*held)->inference.id >= limit || selector->error)
			break;
		visit_one(selector, &(*held)->inference);
		count++;
	}
	drop_held(selector, 0, count);
}

static bool may_select(void *context, const struct inference *inference, bool has_ended)
{
	const struct selector *selector = context;
	const struct selection *selection = selector->selection;

	if (selection->id && inference->id != selection->id)
		return false;
	return !selection->slowest || !has_ended ||
	       (status_of(inference->call.flags) == STATUS_OK &&
		call_duration(&inference->call) >= selector->slowest_floor);
}

static void consider(void *context, const struct inference *inference)
{
	struct selector *selector = context;
	const struct selection *selection = selector->selection;

	if (!may_select(selector, inference, true))
		return;

	/* One that could not be held for long is not worth a copy. */
	if (!selection->slowest &&
	    kept_inference_bytes(&(struct kept_inference){ *inference }) > MAX_HELD_BYTES) {
		array_sort(selector->held, compare_ids);
		visit_held(selector, inference->id);
		if (!selector->error)
			visit_one(selector, inference);
		return;
	}
	arrput(selector->held, inference_keep(inference));
	selector->held_bytes += kept_inference_bytes(arrlast(selector->held));
	if (selection->slowest && arrlenu(selector->held) / 2 >= selection->slowest)
		keep_slowest(selector);
}

/* From where the reader is. */
static int select_from_here(struct selector *selector)
{
	const struct selection *selection = selector->selection;
	bool is_whole = !selection->wants_only_times;
	struct sink sink = { .inference = consider,
			     .context = selector,
			     .ignores_events = !is_whole,
			     .wants_schedule = is_whole,
			     .wants_spans = is_whole,
			     .wants_neighbours = !selects_all(selector),
			     .endless = selection->slowest || !is_whole ? ENDLESS_EMPTIED :
									  ENDLESS_HELD,
			     .wants = may_select };
	struct correlator *correlator = correlator_new(selector->reader, &sink);
	int more;

	do {
		more = correlator_step(correlator);
		if (selection->slowest)
			continue;
		array_sort(selector->held, compare_ids);
		visit_held(selector, selection->id || selector->held_bytes > MAX_HELD_BYTES ?
					     UINT64_MAX :
					     correlator_oldest_open(correlator));
	} while (more > 0 && !selector->error && !(selection->id && selector->visited));
	if (selection->slowest && more == 0) {
		keep_slowest(selector);
		visit_held(selector, UINT64_MAX);
	}
	correlator_free(correlator);
	return more < 0 ? more : selector->error;
}

s64 select_inferences(struct reader *reader, const struct selection *selection,
		      inference_visitor *visit, void *context)
{
	struct selector selector = { reader, selection, visit, context, .in_step.keeps_all = true };
	const struct capture_facts *facts = reader_facts(reader);
	int err;

	if (selection->id)
		reader_seek(reader, MAX(selection->id, LEAD_IN + 1) - LEAD_IN, UINT64_MAX);
	else
		reader_rewind(reader);
	err = select_from_here(&selector);
	/* Chunks that a faulty copy repeated further on can lead a seek past the inference. */
	if (!err && selection->id && !selector.visited &&
	    (facts->damaged_chunks || facts->truncated)) {
		reader_rewind(reader);
		err = select_from_here(&selector);
	}

	progress_erase();
	drop_held(&selector, 0, arrlenu(selector.held));
	arrfree(selector.held);
	scout_release(&selector.in_step);
	scout_release(&selector.seeking);
	return err ?: selector.visited;
}
