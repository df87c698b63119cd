// SPDX-License-Identifier: BSD-2-Clause
/* The order of the fields here is stored in users' files: add to the end of a group only. */
#include "analysis/summary_store.h"

#include "capture/codec.h"
#include "util/containers.h"

/* More than stats.c has for the largest value. */
#define MAX_BUCKETS 3776

#define NUMBER(field) ((field) = codec_number(codec, field))

#define GROUP(code, item)                                       \
	do {                                                    \
		struct codec_group group_ = codec_begin(codec); \
		code(codec, item);                              \
		codec_end(codec, group_);                       \
	} while (0)

#define ARRAY(code, array)                                                 \
	do {                                                               \
		size_t count_ = codec_count(codec, arrlenu(array));        \
		for (size_t i_ = 0; i_ < count_ && !codec->in.bad; i_++) { \
			if (!codec->out)                                   \
				arrput(array, (typeof(*(array))){});       \
			if (!(array))                                      \
				break;                                     \
			GROUP(code, &(array)[i_]);                         \
		}                                                          \
	} while (0)

/* An array of a size that a later release may change. */
#define FIXED(code, array)                                        \
	do {                                                      \
		struct codec_group all_ = codec_begin(codec);     \
		for (size_t i_ = 0; i_ < ARRAY_SIZE(array); i_++) \
			GROUP(code, &(array)[i_]);                \
		codec_end(codec, all_);                           \
	} while (0)

static const struct label *code_own_label(struct codec *codec, const struct label *label)
{
	label = codec_label(codec, label);
	codec->in.bad |= !label;
	return label;
}

/* An empty bucket is followed by how many more are. */
static void code_stats(struct codec *codec, struct stats *stats)
{
	if (!NUMBER(stats->count))
		return;
	NUMBER(stats->sum);
	NUMBER(stats->min);
	NUMBER(stats->max);
	NUMBER(stats->first_bucket);
	NUMBER(stats->bucket_count);
	codec->in.bad |= (u64)stats->first_bucket + stats->bucket_count > MAX_BUCKETS ||
			 !stats->bucket_count || stats->min > stats->max;
	if (codec->in.bad)
		return;
	if (!codec->out)
		stats_make_buckets(stats);
	for (u64 i = 0; i < stats->bucket_count; i++) {
		u64 more = 0, count = codec_number(codec, stats_bucket(stats, i));

		stats_set_bucket(stats, i, count);
		if (count)
			continue;
		while (codec->out && i + more + 1 < stats->bucket_count &&
		       !stats_bucket(stats, i + more + 1))
			more++;
		more = codec_number(codec, more);
		i += MIN(more, MAX_BUCKETS);
	}
}

static void code_states(struct codec *codec, struct state_totals *states)
{
	NUMBER(states->count);
	for (int state = STATE_RUNNING; state <= STATE_BLOCKED; state++)
		NUMBER(states->ns[state]);
}

static void code_layer(struct codec *codec, struct layer_row *row)
{
	row->label = code_own_label(codec, row->label);
	NUMBER(row->position);
	NUMBER(row->number);
	NUMBER(row->parent);
	NUMBER(row->depth);
	NUMBER(row->is_in_cpu_layer);
	NUMBER(row->shapes_vary);
	row->shapes = codec_label(codec, row->shapes);
	NUMBER(row->untimed);
	GROUP(code_stats, &row->stats);
	GROUP(code_stats, &row->device);
	NUMBER(row->has_commands);
	ARRAY(code_stats, row->counters);
	GROUP(code_states, &row->states);
}

static void code_device_row(struct codec *codec, struct device_row *row)
{
	row->label = code_own_label(codec, row->label);
	NUMBER(row->count);
	NUMBER(row->failed);
	NUMBER(row->bytes);
	NUMBER(row->lacks_bytes);
	NUMBER(row->sizes_vary);
	NUMBER(row->first.start_ns);
	NUMBER(row->first.flags);
	codec->in.bad |= NUMBER(row->first.size_count) > DEVICE_MAX_SIZES;
	for (u32 i = 0; i < row->first.size_count && !codec->in.bad; i++)
		NUMBER(row->first.sizes[i]);
	GROUP(code_stats, &row->stats);
}

static void code_device_table(struct codec *codec, struct device_row **rows)
{
	ARRAY(code_device_row, *rows);
}

static void code_wake_row(struct codec *codec, struct wake_row *row)
{
	row->name = codec_text(codec, row->name);
	codec->in.bad |= !row->name;
	FIXED(code_stats, row->figures);
}

static void code_backend(struct codec *codec, struct backend_row *row)
{
	row->name = codec_shared_text(codec, row->name);
	codec->in.bad |= !row->name;
	row->inside = codec_label(codec, row->inside);
	NUMBER(row->on_cpu);
	NUMBER(row->is_timed);
	NUMBER(row->sum_ns);
	NUMBER(row->layers);
	NUMBER(row->partitions);
}

static void code_slow(struct codec *codec, struct slow_inference *slow)
{
	NUMBER(slow->id);
	NUMBER(slow->duration_ns);
}

static void code_pace(struct codec *codec, struct pace *pace)
{
	FIXED(code_stats, pace->figures);
	NUMBER(pace->overlaps);
	NUMBER(pace->first_id);
	NUMBER(pace->has_several);
}

static void code_model(struct codec *codec, struct model_row *model)
{
	model->label = codec_label(codec, model->label);
	model->process = codec_text(codec, model->process);
	for (int status = STATUS_OK; status <= STATUS_INCOMPLETE; status++)
		NUMBER(model->by_status[status]);
	GROUP(code_stats, &model->stats);
	GROUP(code_stats, &model->outside_layers);
	FIXED(code_slow, model->slowest);
	FIXED(code_pace, model->pacing.by_scope);
	ARRAY(code_layer, model->layers);
	NUMBER(model->has_backends);
	NUMBER(model->leaves_cpu);
	ARRAY(code_backend, model->backends.rows);
	NUMBER(model->backends.partitions);
	ARRAY(code_stats, model->counters);
	NUMBER(model->shared_counters);
	NUMBER(model->uses_device);
	NUMBER(model->uses_opencl);
	FIXED(code_stats, model->uses);
	FIXED(code_device_table, model->device_rows);
	GROUP(code_states, &model->states);
	NUMBER(model->without_layers);
	NUMBER(model->without_layers_ns);
	NUMBER(model->traced_count);
	NUMBER(model->traced_ns);
	NUMBER(model->tracing_ns);
	ARRAY(code_wake_row, model->wake_ups);
}

static void code_driver(struct codec *codec, struct driver_row *row)
{
	row->label = code_own_label(codec, row->label);
	row->model = codec_label(codec, row->model);
	NUMBER(row->excluded);
	GROUP(code_stats, &row->stats);
	GROUP(code_stats, &row->overhead);
}

static void code_phase(struct codec *codec, struct phase_tokens *phase)
{
	NUMBER(phase->inferences);
	NUMBER(phase->sum_ns);
	NUMBER(phase->lacks_tokens);
	NUMBER(phase->in_calls.tokens);
	NUMBER(phase->in_calls.ns);
	NUMBER(phase->wall.tokens);
	NUMBER(phase->wall.ns);
}

static void code_tokens(struct codec *codec, struct token_row *row)
{
	row->label = code_own_label(codec, row->label);
	FIXED(code_phase, row->phases);
	GROUP(code_stats, &row->first_token);
}

static void code_summary(struct codec *codec, struct summary *summary)
{
	ARRAY(code_model, summary->models);
	GROUP(code_model, &summary->loose);
	ARRAY(code_driver, summary->drivers);
	ARRAY(code_tokens, summary->tokens.rows);
	ARRAY(code_layer, summary->spans);
}

void summary_store(struct summary *summary, bool with_layers, u8 **bytes)
{
	struct codec codec = { bytes };
	struct summary copy = *summary;

	copy.models = array_copy(summary->models);
	array_for_each(model, with_layers ? NULL : copy.models)
		model->layers = NULL;
	copy.loose.layers = with_layers ? copy.loose.layers : NULL;
	code_summary(&codec, &copy);
	arrfree(copy.models);
	codec_release(&codec);
}

/* What the outputs rely on. */
static bool model_is_sound(const struct model_row *model)
{
	array_for_each(row, model->layers) {
		if (row->number != row - model->layers + 1 || row->parent >= row->number ||
		    row->depth >= row->number)
			return false;
	}
	return true;
}

/* A report offers to explain each, which takes its detail. */
static void keep_slowest_above(struct model_row *model, u64 limit_ns)
{
	for (int i = 0; i < NR_SLOWEST; i++) {
		if (model->slowest[i].duration_ns <= limit_ns)
			model->slowest[i] = (struct slow_inference){};
	}
}

int summary_load(struct summary *summary, struct reader *reader,
		 const struct summary_options *options)
{
	struct codec codec = { .in = reader_statistics(reader), .reader = reader };
	bool gap;
	int more;

	*summary = (struct summary){ .facts = reader_facts(reader) };
	code_summary(&codec, summary);
	array_for_each(model, summary->models) {
		codec.in.bad |= !model->label || !model_is_sound(model);
		keep_slowest_above(model, summary->facts->kept.slower_than_ns);
	}
	if (codec.in.bad || summary->loose.label || !model_is_sound(&summary->loose))
		return fail(EINVAL, "the statistics in %s make no sense: record again",
			    summary->facts->path);
	if (options->warmup)
		say("--warmup is ignored: a flight recorder's statistics already count every inference");
	if (options->deadline_ns)
		summary_estimate_misses(summary, options->deadline_ns);
	tokens_finish(&summary->tokens, summary->facts);

	incident_summary_find_stuck(&summary->incidents, reader);
	/* Only the detail tells whether the capture is whole. */
	reader_rewind(reader);
	do
		more = reader_next_chunk(reader, &gap);
	while (more > 0);
	return more;
}
