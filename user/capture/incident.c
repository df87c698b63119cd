// SPDX-License-Identifier: BSD-2-Clause
#include "capture/incident.h"

#include "capture/fields.h"

void incident_put(u8 **at, const struct incident *incident)
{
	const u64 numbers[] = { incident->kind,	    incident->pid,   incident->tid,
				incident->duration, incident->value, incident->detail,
				incident->skipped };

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		put_number(at, numbers[i]);
	put_text(at, incident->name);
	put_text(at, incident->text);
}

bool incident_get(struct fields fields, u64 time, struct incident *incident)
{
	u64 kind = get_number(&fields);

	if (kind < INCIDENT_LOG || kind > INCIDENT_STACK)
		return false;
	incident->time = time;
	incident->kind = kind;
	incident->pid = get_number(&fields);
	incident->tid = get_number(&fields);
	incident->duration = get_number(&fields);
	incident->duration = MIN(incident->duration, time);
	incident->value = get_number(&fields);
	incident->detail = get_number(&fields);
	incident->skipped = get_number(&fields);
	incident->name = get_text(&fields);
	incident->text = get_text(&fields);
	return true;
}

struct incident incident_copy(const struct incident *incident)
{
	struct incident copy = *incident;

	copy.name = strdup_or_null(incident->name);
	copy.text = strdup_or_null(incident->text);
	return copy;
}

void incident_release(struct incident *incident)
{
	free(incident->name);
	free(incident->text);
	*incident = (struct incident){};
}

void incidents_clear(struct incident *incidents)
{
	array_for_each(incident, incidents)
		incident_release(incident);
	array_clear(incidents);
}

struct incident *incidents_copy(const struct incident *incidents)
{
	struct incident *copies = NULL;

	array_for_each(incident, incidents)
		arrput(copies, incident_copy(incident));
	return copies;
}

int compare_incidents(const void *left, const void *right)
{
	const struct incident *a = left, *b = right;

	return COMPARE(incident_start(a), incident_start(b)) ?:
		       COMPARE(a->kind, b->kind)	     ?:
		       COMPARE(a->tid, b->tid)		     ?:
		       COMPARE(a->value, b->value)	     ?:
		       strcmp(a->name ?: "", b->name ?: "") ?:
		       strcmp(a->text ?: "", b->text ?: "");
}
