// SPDX-License-Identifier: BSD-2-Clause
#include "record/windows.h"

#include <time.h>

static u64 own_cpu_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec * NSEC_PER_SEC + time.tv_nsec;
}

static void note(struct writer *writer, char *text)
{
	writer_add_note(writer, text);
	free(text);
}

static void close_window(struct budget *budget, struct attachments *attachments, struct gate *gate,
			 struct writer *writer)
{
	budget_close(budget, now_ns());
	gate_switch_layers(gate, false);
	attachments_switch_layers(attachments, false);
	note(writer,
	     xasprintf(
		     "To keep within --budget %g%%, layers were recorded only in %s. Every inference was timed.",
		     budget->share * 100,
		     budget->has_one_window ?
			     "one opening window, since without uprobe_multi probes take seconds to remove" :
			     "windows"));
}

/*
 * The kernel holds the target's address space while it patches it, so that work counts as a cost.
 */
static void open_window(struct budget *budget, struct attachments *attachments, struct gate *gate,
			struct writer *writer)
{
	u64 before_ns = own_cpu_ns();
	int err = attachments_switch_layers(attachments, true);

	if (err) {
		attachments_switch_layers(attachments, false);
		budget->has_one_window = true;
		note(writer,
		     xasprintf(
			     "The layers' probes could not be put back, so no later inference has layers: %s.",
			     strerror(-err)));
		return;
	}
	gate_switch_layers(gate, true);
	budget_open(budget, now_ns(), own_cpu_ns() - before_ns);
}

void windows_follow(struct budget *budget, struct attachments *attachments, struct gate *gate,
		    struct writer *writer)
{
	if (budget_wants_switch(budget, now_ns()))
		(budget_is_open(budget) ? close_window : open_window)(budget, attachments, gate,
								      writer);
}
