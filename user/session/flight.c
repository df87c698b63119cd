// SPDX-License-Identifier: BSD-2-Clause
#include "session/flight.h"

#include "analysis/live.h"
#include "analysis/summary_store.h"
#include "capture/fields.h"
#include "session/census.h"
#include "session/retention.h"

/* Chunks come at least twice a second, so this is every other one. */
#define SNAPSHOT_INTERVAL_NS (900 * NSEC_PER_MSEC)
/* Large snapshots come less often, at 2 MB a second. */
#define SNAPSHOT_NS_PER_BYTE 500
#define MAX_SNAPSHOT_BYTES (2 << 20)
/* Rotation takes whole segments, so each is a small part of the capture. */
#define MIN_SEGMENTS 16

/* Inferences whose end has not been seen. */
struct unended {
	u64 count;
	u64 last_id;
};

struct flight {
	struct pages_setup setup;
	struct page_writer *pages;
	struct writer *writer;

	/* These are only a flight recorder's. */
	struct live live;
	struct retention *retention;
	struct census *census;
	u64 begun;		/* inferences */
	struct unended lost;	/* which never will be */
	struct unended overdue; /* which are open and slow at the latest chunk */
	u8 *snapshot;
	u64 snapshot_ns;
};

static void count_unended(struct unended *unended, const struct inference *inference)
{
	unended->count++;
	unended->last_id = MAX(unended->last_id, inference->id);
}

static void on_ended(void *context, const struct inference *inference)
{
	struct flight *flight = context;

	flight->begun = MAX(flight->begun, inference->id);
	if (inference->call.flags & CALL_END_UNSEEN)
		count_unended(&flight->lost, inference);
	retention_see_ended(flight->retention, inference);
}

static void on_inference(void *context, const struct inference *inference)
{
	struct flight *flight = context;

	retention_see_delivered(flight->retention, inference);
}

static void on_open(void *context, const struct inference *inference)
{
	struct flight *flight = context;

	flight->begun = MAX(flight->begun, inference->id);
	if (retention_see_open(flight->retention, inference))
		count_unended(&flight->overdue, inference);
}

static void take_snapshot(struct flight *flight, u32 lacks)
{
	const struct capture_facts *facts = reader_facts(flight->live.reader);
	const u8 *records = writer_facts(flight->writer);
	const u64 numbers[] = { facts->profiled_ns,
				facts->lost_events,
				flight->begun,
				lacks,
				flight->lost.count + flight->overdue.count,
				flight->overdue.last_id ?: flight->lost.last_id };
	u8 totals[ARRAY_SIZE(numbers) * MAX_VARINT], *end = totals;

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		put_number(&end, numbers[i]);
	array_clear(flight->snapshot);
	append_number(&flight->snapshot, end - totals);
	append_bytes(&flight->snapshot, totals, end - totals);
	append_number(&flight->snapshot, arrlenu(records));
	append_bytes(&flight->snapshot, records, arrlenu(records));
	summary_store(census_summary(flight->census), !(lacks & LACKS_LAYERS), &flight->snapshot);
}

static int write_snapshot(struct flight *flight)
{
	u32 lacks = census_has_merged(flight->census) ? LACKS_LATE_MODELS : 0;

	take_snapshot(flight, lacks);
	/* The rest is room for the histograms to widen. */
	if (arrlenu(flight->snapshot) > MIN(MAX_SNAPSHOT_BYTES, flight->setup.max_bytes / 16))
		census_close(flight->census);
	if (arrlenu(flight->snapshot) > max_snapshot_bytes(flight->setup.max_bytes))
		take_snapshot(flight, lacks | LACKS_LAYERS);
	return page_writer_add_snapshot(flight->pages, flight->snapshot);
}

static int keep_statistics(struct flight *flight, const struct chunk_header *header)
{
	u64 interval = MAX(SNAPSHOT_INTERVAL_NS, arrlenu(flight->snapshot) * SNAPSHOT_NS_PER_BYTE);

	/* Twice, so that damage to one leaves another that is as good. */
	if (header->flags & CHUNK_LAST) {
		int err = write_snapshot(flight);

		return err ?: write_snapshot(flight);
	}
	if (flight->snapshot && header->end_ns - flight->snapshot_ns < interval)
		return 0;
	flight->snapshot_ns = header->end_ns;
	return write_snapshot(flight);
}

static int keep_some(void *context, const struct chunk_header *header, const u8 *payload)
{
	struct flight *flight = context;
	int err;

	retention_add_chunk(flight->retention, header, payload);
	live_add_chunk(&flight->live, header, payload);
	flight->overdue = (struct unended){};
	correlator_each_open(flight->live.correlator, on_open, flight);
	err = retention_settle(flight->retention);
	return err ?: keep_statistics(flight, header);
}

static int keep_all(void *context, const struct chunk_header *header, const u8 *payload)
{
	struct flight *flight = context;

	return page_writer_add_chunk(flight->pages, *header, payload);
}

struct flight *flight_new(int fd, const struct pages_setup *setup)
{
	struct flight *flight = xcalloc(1, sizeof(*flight));
	struct sink sink = { .inference = on_inference, .ended = on_ended, .context = flight };

	flight->setup = *setup;
	flight->pages = page_writer_new(fd, setup);
	flight->writer = writer_new_stream(
		&(struct writer_output){ setup->slower_than_ns ? keep_some : keep_all, flight,
					 setup->slower_than_ns, setup->max_bytes / MIN_SEGMENTS },
		setup->start_ns);
	if (!setup->slower_than_ns)
		return flight;
	flight->retention = retention_new(flight->pages, setup);
	flight->live.reader = reader_new_live();
	flight->census = census_new(flight->live.reader, &sink);
	sink = census_sink(flight->census);
	flight->live.correlator = correlator_new(flight->live.reader, &sink);
	return flight;
}

struct writer *flight_writer(struct flight *flight)
{
	return flight->writer;
}

void flight_free(struct flight *flight)
{
	if (!flight)
		return;
	census_free(flight->census);
	live_release(&flight->live);
	retention_free(flight->retention);
	page_writer_free(flight->pages);
	arrfree(flight->snapshot);
	free(flight);
}
