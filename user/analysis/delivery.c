// SPDX-License-Identifier: BSD-2-Clause
#include "analysis/delivery.h"

#include "analysis/device.h"
#include "util/containers.h"

/* One command that never ends must not hold the rest of a capture in memory. */
#define MAX_HELD_BYTES (64 << 20)

/* Where a command's times go. */
struct awaited {
	u64 key;
	struct inference *inference; /* NULL for a loose call */
	union {
		size_t index;
		struct device_call *loose;
	};
};

struct delivery {
	struct sink sink;
	struct awaited *awaited;
	/* From @first on. One whose inference has no label is a driver call. */
	struct kept_inference **held;
	size_t first;
	size_t held_bytes;
};

struct delivery *delivery_new(const struct sink *sink)
{
	struct delivery *delivery = xcalloc(1, sizeof(*delivery));

	delivery->sink = *sink;
	return delivery;
}

void delivery_free(struct delivery *delivery)
{
	delivery->sink = (struct sink){};
	delivery_flush(delivery);
	hmfree(delivery->awaited);
	arrfree(delivery->held);
	free(delivery);
}

static void deliver_loose(struct delivery *delivery, const struct device_call *call)
{
	if (delivery->sink.loose_call)
		delivery->sink.loose_call(delivery->sink.context, call);
}

void delivery_add_now(struct delivery *delivery, struct inference *inference)
{
	if (arrlen(inference->calls))
		device_measure(inference);
	if (delivery->sink.inference && !(inference->call.flags & CALL_LEFT_OUT))
		delivery->sink.inference(delivery->sink.context, inference);
}

static void deliver_driver(struct delivery *delivery, const struct driver_call *driver)
{
	if (delivery->sink.driver && !(driver->call.flags & CALL_LEFT_OUT))
		delivery->sink.driver(delivery->sink.context, driver);
}

/* Points the awaited commands of @from at @to, or forgets them for NULL. */
static void redirect(struct delivery *delivery, struct inference *from, struct inference *to)
{
	array_for_each(call, from->calls) {
		struct awaited *awaited = call->host.flags & DEVICE_CALL_AWAITS_TIMES ?
						  hmgetp_null(delivery->awaited, call->command) :
						  NULL;

		if (awaited && awaited->inference == from && to)
			awaited->inference = to;
		else if (awaited && awaited->inference == from)
			(void)hmdel(delivery->awaited, call->command);
	}
}

static void deliver_held(struct delivery *delivery, bool all)
{
	for (; delivery->first < arrlenu(delivery->held); delivery->first++) {
		struct kept_inference *kept = delivery->held[delivery->first];

		if (kept->inference.awaited && !all && delivery->held_bytes <= MAX_HELD_BYTES)
			break;
		if (kept->inference.awaited)
			redirect(delivery, &kept->inference, NULL);
		if (kept->inference.call.label)
			delivery_add_now(delivery, &kept->inference);
		else
			deliver_driver(delivery, &kept->driver);
		delivery->held_bytes -= kept_inference_bytes(kept);
		kept_inference_free(kept);
	}
	if (delivery->first > arrlenu(delivery->held) / 2) {
		arrdeln(delivery->held, 0, delivery->first);
		delivery->first = 0;
	}
}

static struct kept_inference *hold(struct delivery *delivery, const struct inference *inference)
{
	struct kept_inference *kept = inference_keep(inference);

	arrput(delivery->held, kept);
	delivery->held_bytes += kept_inference_bytes(kept);
	return kept;
}

void delivery_add_call(struct delivery *delivery, struct inference *inference,
		       const struct device_call *call)
{
	struct awaited awaited = { call->command, inference };
	bool awaits = call->host.flags & DEVICE_CALL_AWAITS_TIMES &&
		      hmgeti(delivery->awaited, call->command) < 0;

	if (inference ? !delivery->sink.inference : !delivery->sink.loose_call)
		return;
	if (inference) {
		awaited.index = arrlenu(inference->calls);
		arrput(inference->calls, *call);
		inference->awaited += awaits;
	} else if (awaits) {
		awaited.loose = xmemdup(call, sizeof(*call), sizeof(*call));
	} else {
		deliver_loose(delivery, call);
	}
	if (awaits)
		hmputs(delivery->awaited, awaited);
}

void delivery_add_times(struct delivery *delivery, u64 command, const struct device_times *times)
{
	struct awaited awaited = hmgets(delivery->awaited, command);

	if (!hmdel(delivery->awaited, command))
		return;
	if (awaited.inference) {
		awaited.inference->calls[awaited.index].times = *times;
		if (!--awaited.inference->awaited)
			deliver_held(delivery, false);
		return;
	}
	awaited.loose->times = *times;
	deliver_loose(delivery, awaited.loose);
	free(awaited.loose);
}

void delivery_add_inference(struct delivery *delivery, struct inference *inference)
{
	if (!inference->awaited && !delivery->held_bytes) {
		delivery_add_now(delivery, inference);
		return;
	}
	redirect(delivery, inference, &hold(delivery, inference)->inference);
	inference->awaited = 0;
	deliver_held(delivery, false);
}

void delivery_add_driver(struct delivery *delivery, const struct driver_call *driver)
{
	if (delivery->held_bytes)
		hold(delivery, &(struct inference){ .id = UINT64_MAX, .driver = driver });
	else
		deliver_driver(delivery, driver);
	deliver_held(delivery, false);
}

void delivery_flush(struct delivery *delivery)
{
	deliver_held(delivery, true);
	map_for_each(awaited, delivery->awaited) {
		if (awaited->inference)
			continue;
		deliver_loose(delivery, awaited->loose);
		free(awaited->loose);
	}
	hmfree(delivery->awaited);
}

void delivery_forget(struct delivery *delivery, struct inference *inference)
{
	redirect(delivery, inference, NULL);
	inference->awaited = 0;
}

void delivery_give_up(struct delivery *delivery, u64 before_ns)
{
	for (size_t i = delivery->first; i < arrlenu(delivery->held); i++) {
		struct inference *inference = &delivery->held[i]->inference;

		if (inference->call.end_ns >= before_ns)
			break;
		delivery_forget(delivery, inference);
	}
	deliver_held(delivery, false);
}

void delivery_leave_out(struct delivery *delivery, const struct reader *reader)
{
	const struct kept_detail *kept = &reader_facts(reader)->kept;

	if (!reader_gap_is_meant(reader))
		return;
	for (size_t i = delivery->first; i < arrlenu(delivery->held); i++) {
		struct call *call = &delivery->held[i]->inference.call;

		if (delivery->held[i]->inference.awaited &&
		    call_duration(call) <= kept->slower_than_ns)
			call->flags |= CALL_LEFT_OUT;
	}
	deliver_held(delivery, true);
}

u64 delivery_oldest(const struct delivery *delivery)
{
	u64 oldest = UINT64_MAX;

	for (size_t i = delivery->first; i < arrlenu(delivery->held); i++)
		oldest = MIN(oldest, delivery->held[i]->inference.id);
	return oldest;
}
