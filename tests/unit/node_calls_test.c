// SPDX-License-Identifier: BSD-2-Clause
/* What counts as waiting, where a driver has both a node and the kernel's job scheduler. */
#include "analysis/device.h"

#include "unit.h"

static const struct label model = { 1 };
static const struct label ioctl_label = { 2, DEVICE_IOCTL << LABEL_KIND_SHIFT };
static const struct label job_label = { 3, DEVICE_JOB << LABEL_KIND_SHIFT };

static struct device_call ioctl_call(u64 start_ns, u64 end_ns)
{
	return (struct device_call){ &ioctl_label, .host = { start_ns, end_ns, .size_count = 2 } };
}

/* An ioctl from 100 to 120 queues a job at 110, which is done at 600. */
static struct device_use measure_with(struct device_call later)
{
	struct inference inference = { { &model, .end_ns = 1000 } };
	struct device_use use;

	arrput(inference.calls, ioctl_call(100, 120));
	arrput(inference.calls, ((struct device_call){ &job_label, .host = { 110, 110 },
						       .times.stamps = { 110, 0, 150, 600 } }));
	arrput(inference.calls, later);
	device_measure(&inference);
	use = inference.device;
	inference_release(&inference);
	return use;
}

static void work_between_a_submission_and_its_wait_is_no_wait(void **state)
{
	struct device_use use = measure_with(ioctl_call(400, 610));

	assert_int_equal(use.figures[USE_WAIT], 20 + 210);
	assert_int_equal(use.figures[USE_BUSY], 450);
	assert_int_equal(use.unknown, 0);
}

static void a_job_that_no_call_waits_for_counts_until_it_is_done(void **state)
{
	assert_int_equal(measure_with(ioctl_call(700, 705)).figures[USE_WAIT], 500 + 5);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(work_between_a_submission_and_its_wait_is_no_wait),
		cmocka_unit_test(a_job_that_no_call_waits_for_counts_until_it_is_done),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
