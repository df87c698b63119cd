/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What the kernel tells in words: a line of its log, a change of a device's power or clock, or
 * where a thread waits. Every number here is stored in users' files.
 */
#ifndef INFTRACE_CAPTURE_INCIDENT_H
#define INFTRACE_CAPTURE_INCIDENT_H

#include "capture/format.h"

enum incident_kind {
	INCIDENT_LOG = 1,
	INCIDENT_RESUME = 2,
	INCIDENT_SUSPEND = 3,
	INCIDENT_CLOCK = 4,
	INCIDENT_STACK = 5,
};

/* It owns its texts. */
struct incident {
	u64 time; /* of its end */
	enum incident_kind kind;
	u32 pid;
	u32 tid;
	u64 duration; /* of a change of power; for a stack, since its inference began */
	union {
		u64 value;
		u64 level; /* syslog's */
		u64 error; /* of a change of power: an errno, or 0 */
		u64 hz;
		u64 inference;
	};
	union {
		u64 detail;
		u64 suspended_ns; /* before a resume; 0 if unknown */
		u64 state;	  /* of a stack's thread: enum thread_state */
	};
	u64 skipped; /* how many of the same source were left out before it */
	char *name;  /* of the device or clock, or of the call that a thread is in; may be NULL */
	char *text;  /* the log's line, or a line for each frame, innermost first; may be NULL */
};

/* The fields that follow a record's time. */
void incident_put(u8 **at, const struct incident *incident);
/* False, with nothing to release, for a kind that a later release has added. */
bool incident_get(struct fields fields, u64 time, struct incident *incident);

struct incident incident_copy(const struct incident *incident);
void incident_release(struct incident *incident);
/* These two take arrays. The first keeps the array's memory. */
void incidents_clear(struct incident *incidents);
struct incident *incidents_copy(const struct incident *incidents);
int compare_incidents(const void *left, const void *right);

static inline bool incident_is_power(const struct incident *incident)
{
	return incident->kind == INCIDENT_RESUME || incident->kind == INCIDENT_SUSPEND;
}

static inline u64 incident_start(const struct incident *incident)
{
	return incident->time - (incident_is_power(incident) ? incident->duration : 0);
}

#endif
