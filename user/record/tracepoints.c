// SPDX-License-Identifier: BSD-2-Clause
#include "record/tracepoints.h"

#include <time.h>
#include <unistd.h>

#include "capture/format.h"
#include "record/perf_ring.h"
#include "util/containers.h"
#include "util/detached_mount.h"

/* In common_flags, the third byte of every record. */
#define IN_INTERRUPT (0x08 | 0x10 | 0x40)

#define CLOCK_SLACK_NS (100 * NSEC_PER_USEC)

struct tracepoints {
	struct tracepoints_setup setup;
	struct perf_ring *ring;
	struct event_format **formats;
	struct {
		u32 key;
		struct event_format *value;
	} * by_id;
	u32 own_pid;
	u64 suspended_ns; /* by which the capture's clock is ahead */
};

struct sample {
	u32 pid;
	u32 tid;
	u64 time;
	u32 size;
	u8 data[];
};

static void on_record(void *context, int cpu, const struct perf_event_header *header)
{
	const struct sample *sample = (const void *)(header + 1);
	struct tracepoints *tracepoints = context;
	const struct event_format *format;
	struct kernel_event *event;

	if (header->type == PERF_RECORD_LOST)
		tracepoints->setup.lose(tracepoints->setup.context, ((const u64 *)(header + 1))[1]);
	if (header->type != PERF_RECORD_SAMPLE)
		return;
	format = hmget(tracepoints->by_id, *(const u16 *)sample->data);
	/* The recorder's own system calls would feed themselves. */
	if (!format || (sample->pid == tracepoints->own_pid && !(sample->data[2] & IN_INTERRUPT)))
		return;
	event = xmalloc(sizeof(*event) + sample->size);
	*event = (struct kernel_event){ format,
					sample->time + tracepoints->suspended_ns,
					cpu,
					sample->pid,
					sample->tid,
					sample->size,
					memcpy(event + 1, sample->data, sample->size) };
	tracepoints->setup.handle(tracepoints->setup.context, event);
}

/* @path ends in SYSTEM/EVENT/format. */
static int add_format(struct tracepoints *tracepoints, char *path)
{
	char *text = read_file(NULL, "%s", path),
	     *name = strstr(path, "/events/") + strlen("/events/");
	struct event_format *format;

	*strrchr(name, '/') = '\0';
	*strchr(name, '/') = ':';
	format = text ? event_format_parse(name, text) : NULL;
	free(text);
	if (!format || strlen(format->text) > CAPTURE_MAX_TEXT) {
		event_format_free(format);
		return fail(EINVAL, "tracepoint %s has a format that is too long or not understood",
			    name);
	}
	if (hmget(tracepoints->by_id, format->id)) {
		event_format_free(format);
		return 0;
	}
	hmput(tracepoints->by_id, format->id, format);
	arrput(tracepoints->formats, format);
	return 0;
}

static int add_pattern(struct tracepoints *tracepoints, int tracefs, const char *pattern)
{
	int system_size = (int)strcspn(pattern, ":"), err = 0;
	char **paths = list_files("/proc/self/fd/%d/events/%.*s/%s/format", tracefs, system_size,
				  pattern, pattern + system_size + 1);

	if (!paths && !tracepoints->setup.are_optional)
		err = fail(
			ENOENT,
			"-t %s: this kernel has no such tracepoint. Its module may not be loaded; 'perf list tracepoint' shows them",
			pattern);
	array_for_each(path, paths)
		err = err ?: add_format(tracepoints, *path);
	strings_free(paths);
	return err;
}

static int open_events(struct tracepoints *tracepoints)
{
	struct perf_event_attr attr = perf_ring_attributes();

	/* A tracepoint may fire in an NMI, so the kernel refuses it the capture's clock. */
	attr.clockid = CLOCK_MONOTONIC;
	tracepoints->ring = (tracepoints->setup.are_optional ? perf_ring_try : perf_ring_new)(
		&attr, tracepoints->setup.buffer_bytes, on_record, tracepoints);
	if (!tracepoints->ring)
		return -EIO;
	attr.type = PERF_TYPE_TRACEPOINT;
	attr.sample_period = 1;
	attr.sample_type |= PERF_SAMPLE_TID | PERF_SAMPLE_RAW;
	array_for_each(format, tracepoints->formats) {
		int err;

		attr.config = (*format)->id;
		err = perf_ring_add(tracepoints->ring, &attr, -1);
		if (err)
			return fail(-err, "cannot open tracepoint %s: %s", (*format)->name,
				    strerror(-err));
	}
	return 0;
}

int tracepoints_open(struct tracepoints **out, const struct tracepoints_setup *setup)
{
	int tracefs = setup->patterns ? detached_mount("tracefs") : -ENOENT, err = 0;
	struct tracepoints *tracepoints;

	*out = NULL;
	if (tracefs < 0)
		return !setup->patterns || setup->are_optional ?
			       0 :
			       fail(-tracefs, "-t needs tracefs, which cannot be mounted: %s",
				    strerror(-tracefs));
	tracepoints = xcalloc(1, sizeof(*tracepoints));
	tracepoints->setup = *setup;
	tracepoints->own_pid = getpid();
	for (char *const *pattern = setup->patterns; *pattern && !err; pattern++)
		err = add_pattern(tracepoints, tracefs, *pattern);
	close(tracefs);
	if (!err && tracepoints->formats)
		err = open_events(tracepoints);
	if (!err && tracepoints->formats)
		*out = tracepoints;
	else
		tracepoints_free(tracepoints);
	return setup->are_optional ? 0 : err;
}

void tracepoints_free(struct tracepoints *tracepoints)
{
	if (!tracepoints)
		return;
	perf_ring_free(tracepoints->ring);
	array_for_each(format, tracepoints->formats)
		event_format_free(*format);
	arrfree(tracepoints->formats);
	hmfree(tracepoints->by_id);
	free(tracepoints);
}

struct event_format *const *tracepoints_formats(const struct tracepoints *tracepoints)
{
	return tracepoints ? tracepoints->formats : NULL;
}

int tracepoints_fd(const struct tracepoints *tracepoints)
{
	return tracepoints ? perf_ring_fd(tracepoints->ring) : -1;
}

/* The two clocks differ by a constant until the machine is suspended. */
static void follow_suspend(struct tracepoints *tracepoints)
{
	u64 before, after, monotonic;
	struct timespec now;

	do {
		before = now_ns();
		clock_gettime(CLOCK_MONOTONIC, &now);
		after = now_ns();
		monotonic = now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
		if (before <= monotonic + tracepoints->suspended_ns + CLOCK_SLACK_NS)
			return;
	} while (after - before > CLOCK_SLACK_NS);
	tracepoints->suspended_ns = before + (after - before) / 2 - monotonic;
}

void tracepoints_drain(struct tracepoints *tracepoints)
{
	if (!tracepoints)
		return;
	follow_suspend(tracepoints);
	perf_ring_drain(tracepoints->ring);
}
