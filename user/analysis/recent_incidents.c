// SPDX-License-Identifier: BSD-2-Clause
#include "analysis/recent_incidents.h"

#include "util/containers.h"

/* An inference with more than half of this keeps its latest. */
#define MAX_BYTES (8 << 20)

struct recent_incident {
	struct incident incident;
	u64 latest_ns; /* of it and those before it, since some are written late */
};

static size_t bytes_of(const struct incident *incident)
{
	return sizeof(struct recent_incident) + strlen(incident->name ?: "") +
	       strlen(incident->text ?: "");
}

static void forget_down_to(struct recent_incidents *recent, size_t bytes)
{
	size_t count = 0;

	for (; count < arrlenu(recent->all) && recent->bytes > bytes; count++) {
		recent->bytes -= bytes_of(&recent->all[count].incident);
		incident_release(&recent->all[count].incident);
	}
	if (count)
		arrdeln(recent->all, 0, count);
}

void recent_incidents_add(struct recent_incidents *recent, const struct incident *incident)
{
	u64 latest_ns =
		MAX(incident->time, arrlen(recent->all) ? arrlast(recent->all).latest_ns : 0);

	if (recent->bytes > MAX_BYTES)
		forget_down_to(recent, MAX_BYTES / 2);
	arrput(recent->all, ((struct recent_incident){ incident_copy(incident), latest_ns }));
	recent->bytes += bytes_of(incident);
}

static bool belongs(const struct incident *incident, const struct inference *inference, u64 end_ns)
{
	if (incident->time < inference->call.start_ns || incident->time > end_ns)
		return false;
	/* That a thread ran is news only of an inference that did not end. */
	return incident->kind != INCIDENT_STACK ||
	       (incident->inference == inference->id &&
		(incident->state != STATE_RUNNING || inference->call.flags & CALL_END_UNSEEN));
}

void recent_incidents_give(const struct recent_incidents *recent, struct inference *inference)
{
	size_t first = arrlenu(recent->all);
	u64 end_ns = inference->call.end_ns;

	while (first && recent->all[first - 1].latest_ns >= inference->call.start_ns) {
		const struct incident *incident = &recent->all[--first].incident;

		/* Its stack shows that it was still open, past the last of its own events. */
		if (inference->call.flags & CALL_END_UNSEEN && incident->kind == INCIDENT_STACK &&
		    incident->inference == inference->id)
			end_ns = UINT64_MAX;
	}
	for (size_t i = first; i < arrlenu(recent->all); i++) {
		if (belongs(&recent->all[i].incident, inference, end_ns))
			arrput(inference->incidents, incident_copy(&recent->all[i].incident));
	}
	array_sort(inference->incidents, compare_incidents);
}

void recent_incidents_release(struct recent_incidents *recent)
{
	forget_down_to(recent, 0);
	arrfree(recent->all);
}
