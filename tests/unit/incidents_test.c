// SPDX-License-Identifier: BSD-2-Clause
/* The runtime-PM core's calls that a test driver cannot be made to give, and the throttle. */
#include "record/runtime_pm.h"
#include "record/throttle.h"
#include "unit.h"

#define ASYNC 0x01
#define AUTO 0x08

static char *seen;

static void note_change(void *context, struct incident *change)
{
	char *more = xasprintf("%s%s %s %" PRIu64 "-%" PRIu64 " e%" PRIu64 " s%" PRIu64 ";", seen,
			       change->name, change->kind == INCIDENT_RESUME ? "up" : "down",
			       incident_start(change), change->time, change->error,
			       change->suspended_ns);

	free(seen);
	seen = more;
	incident_release(change);
}

/* Events are a time unit apart from 1 on, and the array ends with one that has no device. */
static void check_changes(const char *expected, struct pm_event *events)
{
	struct runtime_pm pm = { note_change };

	seen = xstrdup("");
	for (int i = 0; events[i].device; i++) {
		events[i].time = i + 1;
		runtime_pm_add(&pm, &events[i]);
	}
	assert_string_equal(seen, expected);
	runtime_pm_clear(&pm);
	free(seen);
}

/* clang-format off */
#define ENTER(thread, kind, name, flags) { kind, .context = (thread), .device = (name), (flags) }
#define LEAVE(thread, name, result) ENTER(thread, PM_RETURN, name, result)
#define CALL(kind, flags, result) ENTER(1, kind, "npu", flags), LEAVE(1, "npu", result)
#define CHECK(expected, ...) check_changes(expected, (struct pm_event[]){ __VA_ARGS__, {} })
/* clang-format on */

static void calls_that_change_nothing_are_left_out(void **state)
{
	CHECK("", LEAVE(1, "npu", 0), CALL(PM_RESUME, 0, 1), CALL(PM_RESUME, ASYNC, 0),
	      CALL(PM_RESUME, 0, -EACCES), CALL(PM_IDLE, 0, 0), CALL(PM_SUSPEND, ASYNC, 0),
	      CALL(PM_SUSPEND, 0, -EAGAIN), CALL(PM_SUSPEND, 0, 1));
	CHECK("npu up 1-2 e110 s0;npu down 3-4 e5 s0;", CALL(PM_RESUME, 0, -ETIMEDOUT),
	      CALL(PM_SUSPEND, AUTO, -EIO));
}

static void an_autosuspend_counts_once_the_device_is_found_suspended(void **state)
{
	CHECK("", CALL(PM_SUSPEND, AUTO, 0), CALL(PM_RESUME, 0, 1), CALL(PM_SUSPEND, AUTO, 0));
	CHECK("npu down 5-6 e0 s0;npu up 9-10 e0 s3;", CALL(PM_SUSPEND, AUTO, 0),
	      CALL(PM_SUSPEND, AUTO | ASYNC, 0), CALL(PM_SUSPEND, AUTO, 0),
	      CALL(PM_RESUME, ASYNC, 0), CALL(PM_RESUME, 0, 0));
	CHECK("npu down 1-2 e0 s0;npu up 5-6 e0 s3;", CALL(PM_SUSPEND, AUTO, 0),
	      CALL(PM_SUSPEND, 0, 1), CALL(PM_RESUME, 0, 0));
	/* A resume that was asked for meanwhile runs inside the suspend. */
	CHECK("npu up 4-5 e0 s0;", CALL(PM_SUSPEND, AUTO, 0), ENTER(1, PM_SUSPEND, "npu", AUTO),
	      CALL(PM_RESUME, 0, 0), LEAVE(1, "npu", -EAGAIN));
}

static void calls_nest_within_a_thread(void **state)
{
	CHECK("bus up 3-4 e0 s0;npu up 1-7 e0 s0;", ENTER(1, PM_RESUME, "npu", 0),
	      ENTER(2, PM_RESUME, "npu", 0), ENTER(1, PM_RESUME, "bus", 0), LEAVE(1, "bus", 0),
	      CALL(PM_IDLE, ASYNC, -EAGAIN), LEAVE(1, "npu", 0), LEAVE(2, "npu", 1));
}

struct tally {
	u64 written;
	u64 skipped;
	u64 last_hz;
	u64 quiet;
};

static void count_incident(void *context, const struct incident *clock)
{
	struct tally *tally = context;

	if (strcmp(clock->name, "quiet") == 0) {
		tally->quiet++;
		return;
	}
	tally->written++;
	tally->skipped += clock->skipped;
	tally->last_hz = clock->hz;
}

static void add_rate(struct throttle *throttle, u64 time, const char *name, u64 hz)
{
	throttle_add(throttle,
		     &(struct incident){ time, INCIDENT_CLOCK, .hz = hz, .name = xstrdup(name) });
}

static void a_noisy_clock_is_cut_to_its_rate_and_hides_no_other(void **state)
{
	int fd = memfd_create("capture", 0);
	struct throttle throttle = { writer_new(fd, 0) };
	struct tally tally = {};
	struct reader *reader;

	/* For ten seconds. The quiet one is set as often, but changes only ten times. */
	for (u64 i = 1; i <= 10000; i++) {
		add_rate(&throttle, i * NSEC_PER_MSEC, "noisy", i);
		add_rate(&throttle, i * NSEC_PER_MSEC, "quiet", (i - 1) / 1000);
	}
	throttle_catch_up(&throttle, 11 * NSEC_PER_SEC);
	assert_int_equal(writer_finish(throttle.writer, 11 * NSEC_PER_SEC), 0);
	reader = reader_open_fd(fd, "capture");
	correlate_all(reader, &(struct sink){ .context = &tally, .incident = count_incident });
	assert_in_range(tally.written, 500 + 10 * 50 - 2, 500 + 10 * 50 + 2);
	assert_int_equal(tally.written + tally.skipped, 10000);
	assert_int_equal(tally.skipped, throttle.skipped);
	assert_int_equal(tally.last_hz, 10000);
	assert_int_equal(tally.quiet, 10);
	reader_free(reader);
	writer_free(throttle.writer);
	throttle_release(&throttle);
	close(fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(calls_that_change_nothing_are_left_out),
		cmocka_unit_test(an_autosuspend_counts_once_the_device_is_found_suspended),
		cmocka_unit_test(calls_nest_within_a_thread),
		cmocka_unit_test(a_noisy_clock_is_cut_to_its_rate_and_hides_no_other),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
