/* SPDX-License-Identifier: BSD-2-Clause */
/* The way from an interrupt to the calling thread's return to a CPU. */
#ifndef INFTRACE_WAKE_UPS_H
#define INFTRACE_WAKE_UPS_H

#include "analysis/schedule.h"
#include "analysis/stats.h"

/* A hard and a soft interrupt, then two steps for each thread. */
#define MAX_WAKE_LINKS (2 + 2 * (MAX_WAKE_RELAYS + 1))

struct wake_link {
	enum wake_step step;
	u64 time;
	u32 cpu;    /* of all but WAKE_WOKEN */
	u32 tid;    /* or the id under which an interrupt is named, or 0 */
	u32 number; /* of an interrupt, or the thread's pid */
};

/* In order. It starts with an interrupt, and ends with the thread woken and then running. */
struct wake_chain {
	struct wake_link links[MAX_WAKE_LINKS];
	size_t count;
};

enum wake_figure {
	UNTIL_WOKEN,
	UNTIL_RUNNING,
	NR_WAKE_FIGURES,
};

extern const char *const wake_figure_names[NR_WAKE_FIGURES];

/* The wake-ups that came one way. */
struct wake_row {
	char *name;
	struct stats figures[NR_WAKE_FIGURES]; /* from the start of the first handler */
};

/* False if @event is no step that this release knows. */
bool wake_link_of(struct wake_link *link, const struct system_event *event);
void wake_chain_sort(struct wake_chain *chain);
/* False unless @wait is one of the caller's stretches, and an interrupt led to its end. */
bool wake_chain_of(struct wake_chain *chain, const struct schedule *schedule,
		   const struct stretch *wait);

static inline bool link_is_interrupt(const struct wake_link *link)
{
	return link->step < WAKE_WOKEN;
}

/* As in "interrupt 28 (npu)", where @name is that of its id or NULL. The caller frees it. */
char *interrupt_title(const struct wake_link *link, const char *name);
/* NULL if it is not known. */
const char *soft_interrupt_name(u32 number);

/* Adds the chains of an inference to the array @rows. */
void wake_rows_add(struct wake_row **rows, const struct schedule *schedule, struct reader *reader);
void wake_rows_free(struct wake_row *rows);

#endif
