// SPDX-License-Identifier: BSD-2-Clause
/* Says what a capture may lack. */
#include "record/recorder_state.h"
#include "util/containers.h"

void recorder_add_note(void *context, const char *note)
{
	struct recorder *recorder = context;

	if (recorder->writer)
		writer_add_note(recorder->writer, note);
	else if (!strings_contain(recorder->early_notes, note))
		arrput(recorder->early_notes, xstrdup(note));
}

void recorder_note(struct recorder *recorder, const char *format, ...)
{
	char *note = format_arguments(format);

	recorder_add_note(recorder, note);
	free(note);
}

static void note_missing_states(struct recorder *recorder)
{
	const struct sched_probes *sched = uprobes_sched(recorder->uprobes);

	if (!sched && recorder->options.uprobe_kind != UPROBES_NONE &&
	    !recorder->options.sources.no_sched)
		recorder_add_note(
			recorder,
			"Thread states are unknown: they need Linux 5.18 or later, with the scheduler's tracepoints. --no-sched leaves them out without this note.");
	if (switches_were_lost(recorder->switches))
		recorder_add_note(
			recorder,
			"Context switches came faster than they could be read, so the thread states of some inferences are unknown.");
	if (sched && sched_probes_lost(sched))
		recorder_note(
			recorder,
			"%" PRIu64
			" of the scheduler's events were lost, so the thread states of some inferences are unknown. Record with a larger --ring-size.",
			sched_probes_lost(sched));
}

void recorder_note_lacks(struct recorder *recorder)
{
	note_missing_states(recorder);
	if (channels_flags(recorder->channels) & CHANNEL_MISSED_LIBRARY)
		recorder_add_note(
			recorder,
			"A process used a second OpenCL library or extension function, which the agent does not wrap. Calls that do not pass through the first are missing; --no-agent sees the calls of every library.");
	offers_explain(recorder->writer, channels_flags(recorder->channels));
	if (!task_events_cover_cpus(recorder->tasks))
		recorder_add_note(
			recorder,
			"A CPU went offline or came online, as in a suspend. From then on, its jobs, waits, tracepoints and counts are missing, and so may be processes that started on it.");
}
