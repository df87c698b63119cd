// SPDX-License-Identifier: BSD-2-Clause
#include "session/census.h"

#include "capture/label.h"
#include "record/names.h"

#define MAX_MODELS 1024
/* Past this many names, one row of each runtime takes the rest. */
#define MAX_MERGED 64

struct census {
	struct summary summary;
	struct summary_builder *builder;
	struct sink inner;
	struct sink also;
	bool is_closed;
	bool has_merged;
	struct {
		u32 key;
	} * admitted; /* the labels of models, and of what ran outside every inference */
	u32 last_admitted;
	struct {
		u64 key; /* a hash of the names */
		struct label *value;
	} * merged;
};

static bool admit(struct census *census, const struct label *label)
{
	if (label->id != census->last_admitted && hmgeti(census->admitted, label->id) < 0) {
		if (census->is_closed || arrlen(census->summary.models) >= MAX_MODELS) {
			census->has_merged = true;
			return false;
		}
		hmputs(census->admitted, ((typeof(*census->admitted)){ label->id }));
	}
	census->last_admitted = label->id;
	return true;
}

static u64 hash_names(const struct label *label)
{
	return hash_text(label->name, hash_text(label->phase, hash_text(label->runtime, 0)));
}

static const struct label *merged_label(struct census *census, const struct label *model)
{
	struct label label = { .runtime = model->runtime,
			       .name = model->name,
			       .phase = model->phase };
	struct label *found = hmget(census->merged, hash_names(&label));

	if (!found && hmlen(census->merged) >= MAX_MERGED) {
		label.name = label.phase = NULL;
		found = hmget(census->merged, hash_names(&label));
	}
	if (found)
		return found;
	/* The writer gives ids from 1 upwards. */
	label.id = CAPTURE_MAX_LABEL - hmlen(census->merged);
	label = label_copy(&label);
	found = xmemdup(&label, sizeof(label), sizeof(label));
	hmput(census->merged, hash_names(found), found);
	return found;
}

static void add_inference(void *context, const struct inference *inference)
{
	struct census *census = context;
	struct inference bare;

	census->also.inference(census->also.context, inference);
	if (!admit(census, inference->call.label)) {
		bare = *inference;
		bare.call.label = merged_label(census, inference->call.label);
		bare.layers = NULL;
		bare.calls = NULL;
		inference = &bare;
	}
	census->inner.inference(census->inner.context, inference);
}

static void add_driver(void *context, const struct driver_call *driver)
{
	struct census *census = context;
	struct driver_call copy = *driver;

	if (copy.model && !admit(census, copy.model))
		copy.model = merged_label(census, copy.model);
	census->inner.driver(census->inner.context, &copy);
}

static void add_loose_layer(void *context, const struct track_id *track, const struct layer *layer)
{
	struct census *census = context;

	if (admit(census, layer->label))
		census->inner.loose_layer(census->inner.context, track, layer);
}

static void add_loose_call(void *context, const struct device_call *call)
{
	struct census *census = context;

	if (admit(census, call->label))
		census->inner.loose_call(census->inner.context, call);
}

static void add_span(void *context, const struct track_id *track, const struct layer *span)
{
	struct census *census = context;

	census->inner.span(census->inner.context, track, span);
}

static void pass_ended(void *context, const struct inference *inference)
{
	struct census *census = context;

	census->also.ended(census->also.context, inference);
}

struct census *census_new(struct reader *reader, const struct sink *also)
{
	struct census *census = xcalloc(1, sizeof(*census));

	census->also = *also;
	census->builder =
		summary_builder_new(&census->summary, reader, &(struct summary_options){});
	census->inner = summary_builder_sink(census->builder);
	return census;
}

void census_free(struct census *census)
{
	if (!census)
		return;
	summary_builder_finish(census->builder);
	summary_release(&census->summary);
	hmfree(census->admitted);
	map_for_each(merged, census->merged) {
		label_release(merged->value);
		free(merged->value);
	}
	hmfree(census->merged);
	free(census);
}

struct sink census_sink(struct census *census)
{
	return (struct sink){ .inference = add_inference,
			      .driver = add_driver,
			      .loose_layer = add_loose_layer,
			      .loose_call = add_loose_call,
			      .span = census->inner.span ? add_span : NULL,
			      .ended = pass_ended,
			      .context = census,
			      .wants_states = census->inner.wants_states,
			      .ignores_events = census->inner.ignores_events };
}

struct summary *census_summary(struct census *census)
{
	return &census->summary;
}

void census_close(struct census *census)
{
	census->is_closed = true;
}

bool census_has_merged(const struct census *census)
{
	return census->has_merged;
}
