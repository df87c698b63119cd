// SPDX-License-Identifier: BSD-2-Clause
#include "record/throttle.h"

#include "util/containers.h"

/* A kernel's oops, or several, must fit. */
#define BURST 500
#define ALL_DEVICES_PER_SECOND 1000
#define MAX_SOURCES 4096

/* A device that sleeps between the frames of a fast camera is no flood. */
static const u64 per_second[] = {
	[INCIDENT_LOG] = 20,
	[INCIDENT_RESUME] = 120,
	[INCIDENT_SUSPEND] = 120,
	[INCIDENT_CLOCK] = 50,
};

struct throttled {
	char *key;
	u64 busy_until_ns; /* had its incidents come no faster than its rate */
	u64 hz;
	struct incident held; /* it has no kind if there is none */
};

static bool has_room(u64 busy_until_ns, u64 rate, u64 time)
{
	return busy_until_ns <= time || busy_until_ns - time < BURST * NSEC_PER_SEC / rate;
}

static void write_held(struct throttle *throttle, struct throttled *source, u64 time)
{
	u64 rate = per_second[source->held.kind], *all = &throttle->devices_busy_until_ns;
	bool is_device = source->held.kind != INCIDENT_LOG;

	if (!has_room(source->busy_until_ns, rate, time) ||
	    (is_device && !has_room(*all, ALL_DEVICES_PER_SECOND, time)))
		return;
	source->busy_until_ns = MAX(source->busy_until_ns, time) + NSEC_PER_SEC / rate;
	if (is_device)
		*all = MAX(*all, time) + NSEC_PER_SEC / ALL_DEVICES_PER_SECOND;
	throttle->skipped += source->held.skipped;
	writer_add_incident(throttle->writer, &source->held);
	incident_release(&source->held);
}

/* NULL if there are too many. */
static struct throttled *find_source(struct throttle *throttle, const struct incident *incident)
{
	char *key = xasprintf("%d %" PRIu64 " %s", incident->kind,
			      incident->kind == INCIDENT_LOG ? incident->level : 0,
			      incident->name ?: "");
	struct throttled *source;

	if (!throttle->sources)
		sh_new_strdup(throttle->sources);
	if (shgeti(throttle->sources, key) < 0 && shlen(throttle->sources) < MAX_SOURCES)
		shputs(throttle->sources, ((struct throttled){ key, .hz = UINT64_MAX }));
	source = shgetp_null(throttle->sources, key);
	free(key);
	return source;
}

void throttle_add(struct throttle *throttle, struct incident *incident)
{
	struct throttled *source = find_source(throttle, incident);

	if (!source || (incident->kind == INCIDENT_CLOCK && incident->hz == source->hz)) {
		throttle->skipped += !source;
		incident_release(incident);
		return;
	}
	source->hz = incident->hz;
	if (source->held.kind)
		incident->skipped += source->held.skipped + 1;
	incident_release(&source->held);
	source->held = *incident;
	write_held(throttle, source, incident->time);
}

void throttle_catch_up(struct throttle *throttle, u64 time)
{
	map_for_each(source, throttle->sources) {
		if (source->held.kind)
			write_held(throttle, source, time);
	}
}

void throttle_release(struct throttle *throttle)
{
	map_for_each(source, throttle->sources)
		incident_release(&source->held);
	shfree(throttle->sources);
}
