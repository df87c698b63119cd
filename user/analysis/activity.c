// SPDX-License-Identifier: BSD-2-Clause
#include "analysis/activity.h"

#include "util/containers.h"

/* A process can go on loading new models. */
#define MAX_IDLE_NS (300 * NSEC_PER_SEC)

static struct activity_row *find_row(struct activity *activity, const struct call *call)
{
	struct activity_row new = { { call->track.pid, call->label->id }, call->label };
	struct activity_row *row = hmgetp_null(activity->rows, new.key);

	if (!row) {
		new.process = strdup_or_null(reader_thread_name(activity->reader, new.key.pid));
		hmputs(activity->rows, new);
		row = hmgetp(activity->rows, new.key);
	}
	row->seen_ns = MAX(row->seen_ns, call->end_ns);
	return row;
}

static struct hot_layer *find_layer(struct activity_interval *now,
				    const struct inference *inference, const struct layer *layer)
{
	const struct label *label = layer->label;
	struct hot_layer new = {
		{ label->id, label->flags & LABEL_BY_POSITION ? layer - inference->layers : 0 },
		label
	};

	if (hmgeti(now->layers, new.key) < 0)
		hmputs(now->layers, new);
	return hmgetp(now->layers, new.key);
}

static void add_layers(struct activity *activity, struct activity_interval *now,
		       const struct inference *inference)
{
	if (layers_were_off(inference))
		return;
	now->layered_count++;
	now->layered_ns += call_duration(&inference->call);
	nesting_reset(&activity->nesting, inference);
	array_for_each(layer, inference->layers) {
		const struct layer *outer = nesting_parent(&activity->nesting, layer);
		u64 ns = layer->end_ns - layer->start_ns;

		if (!layer_is_timed(layer))
			continue;
		find_layer(now, inference, layer)->own_ns += ns;
		if (outer && layer_is_timed(outer))
			find_layer(now, inference, outer)->own_ns -= ns;
	}
}

static void add_device(struct activity_interval *now, const struct inference *inference)
{
	struct busy_time *busy = inference->device.has_opencl ? &now->gpu : &now->jobs;
	bool is_known = use_is_known(inference, USE_BUSY);
	u64 ns = inference->device.figures[USE_BUSY], until_ns = 0;

	/* Without the agent, commands have no times, but the kernel's jobs for them may. */
	array_for_each(call, use_is_known(inference, USE_BUSY) ? NULL : inference->calls) {
		const u64 *stamps = call->times.stamps;

		if (!call_is_job(call))
			continue;
		is_known = call_is_timed(call);
		if (!is_known)
			break;
		ns = (until_ns ? ns : 0) + MAX(stamps[STAMP_END], until_ns) -
		     MAX(stamps[STAMP_START], until_ns);
		until_ns = MAX(until_ns, stamps[STAMP_END]);
	}
	busy->is_known = is_known && (busy->is_known || !busy->applies);
	busy->applies = true;
	busy->ns += ns;
}

static void add_npu(struct activity_interval *now, const struct inference *inference)
{
	const struct counter *counters = inference->facts->counters;
	u64 active = 0, total = 0;

	array_for_each(counter, counters) {
		u64 count = count_of(inference, inference->counts_at, counter - counters);
		u64 *sum = !counter->device || !counter->name	    ? NULL :
			   strstr(counter->name, NPU_ACTIVE_CYCLES) ? &active :
			   strstr(counter->name, NPU_TOTAL_CYCLES)  ? &total :
								      NULL;

		if (sum && count == NO_COUNT)
			return;
		if (sum)
			*sum += count;
	}
	now->npu_active_cycles += active;
	now->npu_total_cycles += total;
}

void activity_add(struct activity *activity, const struct inference *inference)
{
	struct activity_row *row = find_row(activity, &inference->call);

	activity->count++;
	if (status_of(inference->call.flags) != STATUS_OK) {
		row->not_ok++;
		return;
	}
	row->ok++;
	stats_add(&row->now.durations, call_duration(&inference->call));
	add_layers(activity, &row->now, inference);
	if (arrlen(inference->calls))
		add_device(&row->now, inference);
	add_npu(&row->now, inference);
}

void activity_add_open(struct activity *activity, const struct inference *inference)
{
	u64 *since_ns = &find_row(activity, &inference->call)->now.open_since_ns;

	*since_ns = MIN(*since_ns ?: UINT64_MAX, inference->call.start_ns);
}

static void clear_interval(struct activity_interval *now)
{
	stats_release(&now->durations);
	hmfree(now->layers);
	*now = (struct activity_interval){};
}

void activity_restart(struct activity *activity, u64 time, bool (*lives)(void *context, u32 pid),
		      void *context)
{
	activity->count = 0;
	for (ptrdiff_t i = hmlen(activity->rows) - 1; i >= 0; i--) {
		struct activity_row row = activity->rows[i];

		clear_interval(&activity->rows[i].now);
		if (lives(context, row.key.pid) &&
		    (row.now.open_since_ns || row.seen_ns + MAX_IDLE_NS > time))
			continue;
		free(row.process);
		(void)hmdel(activity->rows, row.key);
	}
}

void activity_release(struct activity *activity)
{
	map_for_each(row, activity->rows) {
		clear_interval(&row->now);
		free(row->process);
	}
	hmfree(activity->rows);
	nesting_release(&activity->nesting);
}
