// SPDX-License-Identifier: BSD-2-Clause
#include "record/incidents.h"

#include "record/identity.h"
#include "record/kernel_log.h"
#include "record/runtime_pm.h"
#include "record/stuck.h"
#include "record/throttle.h"
#include "record/tracepoints.h"

#define BUFFER_BYTES (512 << 10)
/* A flood of the log must not keep the recorder from its other work. */
#define MAX_LINES_PER_DRAIN 1024

/* As enum pm_step, and then the clocks. */
static char *const patterns[] = {
	"rpm:rpm_resume",
	"rpm:rpm_suspend",
	"rpm:rpm_idle",
	"rpm:rpm_return_int",
	"clk:clk_set_rate_complete",
	"devfreq:devfreq_frequency",
	NULL,
};

struct incidents {
	struct writer *writer;
	struct spans *spans;
	task_handler *queue;
	void *context;
	u64 started_ns;
	bool reads_machine;
	struct tracepoints *tracepoints;
	struct kernel_log *log;
	struct runtime_pm pm;
	struct throttle throttle;
	struct stuck stuck;
	u64 lost;
	u64 blind_until_ns;
};

/* Stands in for a tracepoint's sample, and has no format. It too is one allocation. */
struct queued_line {
	struct kernel_event sample;
	struct incident line;
	char text[];
};

struct sample_fields {
	char name[128];
	u64 number;
};

static void on_change(void *incidents, struct incident *change)
{
	throttle_add(&((struct incidents *)incidents)->throttle, change);
}

struct incidents *incidents_new(struct writer *writer, struct spans *spans, task_handler *queue,
				void *context)
{
	struct incidents *incidents = xmalloc(sizeof(*incidents));

	*incidents = (struct incidents){ writer,
					 spans,
					 queue,
					 context,
					 now_ns(),
					 .pm = { on_change, incidents },
					 .throttle = { writer } };
	return incidents;
}

void incidents_free(struct incidents *incidents)
{
	if (!incidents)
		return;
	tracepoints_free(incidents->tracepoints);
	kernel_log_free(incidents->log);
	runtime_pm_clear(&incidents->pm);
	throttle_release(&incidents->throttle);
	stuck_release(&incidents->stuck);
	free(incidents);
}

static void on_sample(void *context, struct kernel_event *sample)
{
	struct incidents *incidents = context;

	incidents->queue(incidents->context,
			 &(struct task_event){ sample->time, TASK_INCIDENT, .sample = sample });
}

static void on_lost(void *context, u64 count)
{
	struct incidents *incidents = context;

	incidents->lost += count;
	incidents->blind_until_ns = now_ns();
	runtime_pm_clear(&incidents->pm);
}

static void open_sources(struct incidents *incidents)
{
	struct identity owner;
	char *why_not = NULL;

	incidents->reads_machine = true;
	tracepoints_open(&incidents->tracepoints,
			 &(struct tracepoints_setup){ patterns, true, BUFFER_BYTES, on_sample,
						      on_lost, incidents });
	identity_of_caller(&owner);
	incidents->log = kernel_log_open(incidents->started_ns, owner.uid, &why_not);
	identity_release(&owner);
	if (why_not)
		writer_add_note(incidents->writer, why_not);
	free(why_not);
}

static void queue_line(struct incidents *incidents, struct incident *line)
{
	size_t size = strlen(line->text) + 1;
	struct queued_line *queued = xmalloc(sizeof(*queued) + size);

	queued->sample = (struct kernel_event){ .time = line->time };
	queued->line = *line;
	/* Lines that the kernel overwrote may have been of any level. */
	incidents->lost += line->skipped;
	queued->line.skipped = 0;
	queued->line.text = memcpy(queued->text, line->text, size);
	incident_release(line);
	on_sample(incidents, &queued->sample);
}

void incidents_drain(struct incidents *incidents, bool device_is_in_play)
{
	struct incident line;

	if (device_is_in_play && !incidents->reads_machine)
		open_sources(incidents);
	tracepoints_drain(incidents->tracepoints);
	for (int i = 0;
	     incidents->log && i < MAX_LINES_PER_DRAIN && kernel_log_next(incidents->log, &line);
	     i++)
		queue_line(incidents, &line);
}

static void take_field(void *context, const struct event_field *field)
{
	static const char *const numbers[] = { "flags", "ret", "rate", "freq" };
	struct sample_fields *fields = context;

	if (field->text)
		snprintf(fields->name, sizeof(fields->name), "%s", field->text);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		if (strcmp(field->name, numbers[i]) == 0)
			fields->number = field->number;
	}
}

/* The kernel's own id of the thread, which has one in any namespace. Each CPU has an idle task. */
static u64 context_of(const struct kernel_event *sample)
{
	u32 tid;

	memcpy(&tid, sample->data + sizeof(tid), sizeof(tid));
	return tid ?: (u64)(sample->cpu + 1) << 32;
}

void incidents_add(struct incidents *incidents, const struct kernel_event *sample)
{
	struct sample_fields fields = {};
	struct incident incident;
	size_t step = 0;

	if (!sample->format) {
		incident = incident_copy(&((const struct queued_line *)sample)->line);
		throttle_add(&incidents->throttle, &incident);
		return;
	}
	while (strcmp(patterns[step], sample->format->name) != 0)
		step++;
	event_for_each_field(sample, take_field, &fields);
	if (step > PM_RETURN)
		throttle_add(&incidents->throttle,
			     &(struct incident){ sample->time, INCIDENT_CLOCK, .hz = fields.number,
						 .name = xstrdup(fields.name) });
	else if (sample->time > incidents->blind_until_ns)
		runtime_pm_add(&incidents->pm,
			       &(struct pm_event){ step, sample->time, context_of(sample),
						   sample->pid, sample->tid, fields.name,
						   (s32)fields.number });
}

void incidents_settle(struct incidents *incidents, bool is_last)
{
	u64 missing;
	char *note;

	throttle_catch_up(&incidents->throttle, is_last ? UINT64_MAX / 2 : now_ns());
	stuck_look(&incidents->stuck, incidents->spans, incidents->writer, is_last);
	missing = incidents->throttle.skipped + incidents->lost;
	if (!is_last || !missing)
		return;
	note = xasprintf(
		"%" PRIu64
		" of the kernel's log lines and power and clock events came too fast, and were left out.",
		missing);
	writer_add_note(incidents->writer, note);
	free(note);
}
