// SPDX-License-Identifier: BSD-2-Clause
#include "record/task_events.h"

#include <sys/sysmacros.h>
#include <unistd.h>

#include "record/perf_ring.h"
#include "util/containers.h"

/* With that of the switches, they fit in what an ordinary user may lock for each CPU. */
#define BUFFER_BYTES ((geteuid() ? 64 : 256) << 10)

struct task_events {
	struct perf_ring *ring;
	/*
	 * Each large malloc() is a mapping, so these wake nobody, and cannot crowd the others out.
	 */
	struct perf_ring *areas;
	task_handler *handle;
	void *context;
};

struct fork_record {
	u32 pid;
	u32 parent_pid;
	u32 tid;
	u32 parent_tid;
};

/* An mmap record starts alike. */
struct comm_record {
	u32 pid;
	u32 tid;
	char name[];
};

struct mmap2_record {
	u32 pid;
	u32 tid;
	u64 start;
	u64 size;
	u64 offset;
	u32 major;
	u32 minor;
	u64 inode;
	u64 generation;
	u32 protection;
	u32 flags;
	char name[];
};

static struct perf_event_attr area_attributes(bool reports)
{
	struct perf_event_attr attr = perf_ring_attributes();

	attr.exclude_kernel = true;
	attr.mmap2 = attr.mmap_data = reports;
	return attr;
}

static struct perf_event_attr attributes(bool reports)
{
	struct perf_event_attr attr = perf_ring_attributes();

	/* It changes no record, and lets anyone follow their own processes. */
	attr.exclude_kernel = true;
	attr.wakeup_watermark = 1;
	attr.mmap = attr.comm = attr.task = reports;
	return attr;
}

static u64 time_of(const struct perf_event_header *header)
{
	u64 time;

	memcpy(&time, (u8 *)header + header->size - sizeof(time), sizeof(time));
	return time;
}

static void on_area(void *context, int cpu, const struct perf_event_header *header)
{
	const struct mmap2_record *record = (void *)(header + 1);
	struct task_events *events = context;

	if (header->type == PERF_RECORD_LOST)
		events->handle(events->context,
			       &(struct task_event){ time_of(header), TASK_AREAS_LOST });
	if (header->type == PERF_RECORD_MMAP2)
		events->handle(
			events->context,
			&(struct task_event){
				time_of(header), TASK_AREA, record->pid,
				.area = { { makedev(record->major, record->minor), record->inode },
					  .start = record->start,
					  .end = record->start + record->size,
					  .offset = record->offset,
					  .name = record->inode ? xstrdup(record->name) : NULL } });
}

static void on_record(void *context, int cpu, const struct perf_event_header *header)
{
	const struct fork_record *fork = (void *)(header + 1);
	const struct comm_record *comm = (void *)(header + 1);
	struct task_events *events = context;
	struct task_event event = { time_of(header), .pid = comm->pid, .tid = comm->tid };

	switch (header->type) {
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		event.type = header->type == PERF_RECORD_FORK ? TASK_FORK : TASK_EXIT;
		event.tid = fork->tid;
		event.parent_pid = fork->parent_pid;
		event.parent_tid = fork->parent_tid;
		break;
	case PERF_RECORD_COMM:
		event.type = header->misc & PERF_RECORD_MISC_COMM_EXEC ? TASK_EXEC : TASK_RENAME;
		snprintf(event.name, sizeof(event.name), "%s", comm->name);
		break;
	case PERF_RECORD_MMAP:
		event.type = TASK_MMAP;
		break;
	case PERF_RECORD_LOST:
		event = (struct task_event){ event.time, TASK_LOST };
		break;
	default:
		return;
	}
	events->handle(events->context, &event);
}

struct task_events *task_events_try(bool whole_system, task_handler *handle, void *context)
{
	struct task_events *events = xcalloc(1, sizeof(*events));
	struct perf_event_attr attr = attributes(whole_system);
	int error;

	events->handle = handle;
	events->context = context;
	events->ring = perf_ring_try(&attr, BUFFER_BYTES, on_record, events);
	attr = area_attributes(whole_system);
	events->areas = events->ring ? perf_ring_try(&attr, BUFFER_BYTES, on_area, events) : NULL;
	if (events->areas)
		return events;
	error = errno;
	task_events_free(events);
	errno = error;
	return NULL;
}

struct task_events *task_events_new(bool whole_system, task_handler *handle, void *context)
{
	struct task_events *events = task_events_try(whole_system, handle, context);

	if (!events)
		say("cannot open a buffer for perf events: %m");
	return events;
}

void task_events_free(struct task_events *events)
{
	if (!events)
		return;
	perf_ring_free(events->ring);
	perf_ring_free(events->areas);
	free(events);
}

int task_events_follow(struct task_events *events, u32 pid)
{
	u32 *threads = events ? list_threads(pid) : NULL;
	struct perf_event_attr attr = attributes(true), area_attr = area_attributes(true);
	int err = 0;

	attr.inherit = area_attr.inherit = true;
	array_for_each(thread, threads) {
		s32 tid = (s32)*thread;

		if (!err || err == -ESRCH)
			err = perf_ring_add(events->ring, &attr, tid) ?:
				      perf_ring_add(events->areas, &area_attr, tid);
	}
	arrfree(threads);
	if (err && err != -ESRCH)
		return fail(-err, "cannot follow process %u: %s", pid, strerror(-err));
	return 0;
}

int task_events_fd(const struct task_events *events)
{
	return events ? perf_ring_fd(events->ring) : -1;
}

void task_events_drain(struct task_events *events)
{
	if (!events)
		return;
	perf_ring_drain(events->ring);
	perf_ring_drain(events->areas);
}

bool task_events_cover_cpus(struct task_events *events)
{
	return !events || perf_ring_covers_cpus(events->ring);
}
