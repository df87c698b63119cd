// SPDX-License-Identifier: BSD-2-Clause
/* The scheduler's newer tracepoints, which no kernel of the guests has, from a model of their
 * records. */
#include "record/jobs.h"

#include "unit.h"

#define NO_PROCESS INT32_MAX
#define FORMAT                                                                   \
	"name: job\nID: 7\nformat:\n"                                            \
	"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n" \
	"\tfield:__data_loc char[] name;\toffset:4;\tsize:4;\tsigned:0;\n"       \
	"\tfield:u64 fence_context;\toffset:8;\tsize:8;\tsigned:0;\n"            \
	"\tfield:u64 fence_seqno;\toffset:16;\tsize:8;\tsigned:0;\n\n"

struct job_record {
	u32 common;
	u32 name_place;
	u64 context;
	u64 number;
	char name[8];
};

static struct budget budget;

static struct rule rule = { ROLE_INFERENCE, .runtime = "test", .model = "net" };
static struct function infer = { &rule };

static void fire(struct jobs *jobs, const char *name, u64 time, u32 pid, u64 number)
{
	struct job_record record = { 7, 8 << 16 | offsetof(struct job_record, name), 5, number,
				     "ring" };
	struct event_format *format = event_format_parse(name, FORMAT);

	assert_non_null(format);
	jobs_add_event(jobs, &(struct kernel_event){ format, time, 0, pid, pid, sizeof(record),
						     (u8 *)&record });
	event_format_free(format);
}

static void check_inference(void *seen, const struct inference *inference)
{
	const struct device_call *jobs = inference->calls;

	assert_int_equal(arrlen(jobs), 2);
	assert_string_equal(jobs[0].label->name, "ring");
	assert_memory_equal(jobs[0].times.stamps, ((u64[]){ 110, 0, 130, 150 }),
			    sizeof(u64[NR_STAMPS]));
	assert_memory_equal(jobs[1].times.stamps, ((u64[]){ 160, 0, 170, 900 }),
			    sizeof(u64[NR_STAMPS]));
	/* With no wait seen, only the job that was done in time counts as one. */
	assert_int_equal(inference->device.figures[USE_WAIT], 40);
	assert_int_equal(inference->device.figures[USE_BUSY], 750);
	*(bool *)seen = true;
}

static void jobs_are_joined_by_context_and_number(void **state)
{
	int fd = memfd_create("capture", 0);
	struct writer *writer = writer_new(fd, 1);
	struct names *names = names_new(writer);
	struct counters *counters = counters_open(NULL, false);
	struct spans *spans = spans_new(writer, names, counters, &budget, false);
	struct jobs *jobs = jobs_new(writer, names, spans);
	struct capture_facts facts;
	bool seen = false;

	spans_add_hit(spans, &(struct site){ .entry = &infer },
		      &(struct hit){ 100, 64, .pid = NO_PROCESS, NO_PROCESS }, NULL);
	fire(jobs, "gpu_scheduler:drm_sched_job_queue", 110, NO_PROCESS, 1);
	fire(jobs, "gpu_scheduler:drm_sched_job_queue", 120, NO_PROCESS - 1, 2);
	fire(jobs, "gpu_scheduler:drm_sched_job_run", 130, 9, 1);
	fire(jobs, "gpu_scheduler:drm_sched_job_done", 140, 0, 2);
	fire(jobs, "gpu_scheduler:drm_sched_job_done", 150, 0, 1);
	fire(jobs, "gpu_scheduler:drm_sched_job_queue", 160, NO_PROCESS, 3);
	fire(jobs, "gpu_scheduler:drm_sched_job_run", 170, 9, 3);
	spans_add_hit(spans, &(struct site){ .returns = true },
		      &(struct hit){ 200, 64, .pid = NO_PROCESS, NO_PROCESS }, NULL);
	fire(jobs, "gpu_scheduler:drm_sched_job_done", 900, 0, 3);
	jobs_free(jobs);
	spans_free(spans);
	assert_int_equal(writer_finish(writer, 1000), 0);
	read_inferences(fd, check_inference, &seen, &facts);
	assert_true(seen);
	counters_free(counters);
	names_free(names);
	writer_free(writer);
	close(fd);
}

int main(void)
{
	const struct CMUnitTest jobs[] = { cmocka_unit_test(
		jobs_are_joined_by_context_and_number) };

	return cmocka_run_group_tests(jobs, NULL, NULL);
}
