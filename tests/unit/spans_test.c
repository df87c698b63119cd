// SPDX-License-Identifier: BSD-2-Clause
/* A model of a program makes random calls, and the hits that its probes would give. */
#include "record/spans.h"

#include "record/stack.h"
#include "unit.h"

#define TOP_FRAME 0x7ffff000
#define FRAME_SIZE 64

static struct budget budget;

static struct rule inference_rule = { ROLE_INFERENCE, .runtime = "test", .model = "net" };
static struct rule layer_rule = { ROLE_LAYER, .runtime = "test", .from_user = true };
static struct rule catch_rule = { ROLE_CATCH };
static struct function infer = { &inference_rule, .symbol = "infer" };
static struct function layer = { &layer_rule, .symbol = "layer" };
static struct function catcher = { &catch_rule };

struct truth {
	u64 key; /* its start */
	u64 end_ns;
	u64 layer_count;
	u64 layer_sum;
	bool unwound;
};

struct program {
	struct spans *spans;
	u64 time;
	u32 thread;
	u32 losses;
	u32 losing; /* how many of the next hits are lost */
	u32 loss_odds;
	struct truth *truths;
	u64 by_status[NR_STATUSES];
};

static u64 hit(struct program *program, struct site site, u64 frame)
{
	/* A thread's id is all that the machine would be asked about, and no thread has this one.
	 */
	struct hit record = { program->time += 1 + random_below(100),
			      frame,
			      0x1234,
			      .pid = INT32_MAX,
			      .tid = INT32_MAX - program->thread,
			      .losses = program->losses };

	if (program->loss_odds && !random_below(program->loss_odds))
		program->losing = 1 + random_below(30);
	if (program->losing) {
		program->losing--;
		program->losses++;
	} else {
		spans_add_hit(program->spans, &site, &record, NULL);
	}
	return record.time;
}

/* False if an exception has left it. */
static bool run_layers(struct program *program, struct truth *truth, u64 frame)
{
	while (TOP_FRAME - frame < 5 * FRAME_SIZE && random_below(5) < 3) {
		u64 start = hit(program, (struct site){ .entry = &layer }, frame);

		if (!random_below(100) || !run_layers(program, truth, frame - FRAME_SIZE))
			return false;
		truth->layer_sum += hit(program, (struct site){ .returns = true }, frame) - start;
		truth->layer_count++;
	}
	return true;
}

static void run_inference(struct program *program)
{
	struct truth truth = { hit(program, (struct site){ .entry = &infer }, TOP_FRAME) };

	truth.unwound = !run_layers(program, &truth, TOP_FRAME - FRAME_SIZE);
	truth.end_ns = hit(program,
			   truth.unwound ? (struct site){ .entry = &catcher } :
					   (struct site){ .returns = true, .ends_inference = true },
			   TOP_FRAME);
	hmputs(program->truths, truth);
}

static void check_inference(void *context, const struct inference *inference)
{
	struct program *program = context;
	struct truth truth = hmgets(program->truths, inference->call.start_ns);
	enum status status = status_of(inference->call.flags);
	u64 sum = 0;

	program->by_status[status]++;
	if (status == STATUS_UNWOUND)
		assert_true(truth.unwound);
	if (status != STATUS_OK || layers_were_off(inference))
		return;
	array_for_each(each, inference->layers)
		sum += each->end_ns - each->start_ns;
	assert_false(truth.unwound);
	assert_int_equal(inference->call.end_ns, truth.end_ns);
	assert_int_equal(arrlen(inference->layers), truth.layer_count);
	assert_int_equal(sum, truth.layer_sum);
}

static void run_program(struct program *program, void (*run)(struct program *), int times)
{
	int fd = memfd_create("capture", 0);
	struct writer *writer = writer_new(fd, 0);
	struct names *names = names_new(writer);
	struct counters *counters = counters_open(NULL, false);
	struct capture_facts facts;

	program->spans = spans_new(writer, names, counters, &budget, false);
	for (int i = 0; i < times; i++)
		run(program);
	spans_free(program->spans);
	assert_int_equal(writer_finish(writer, program->time), 0);
	read_inferences(fd, check_inference, program, &facts);
	hmfree(program->truths);
	counters_free(counters);
	names_free(names);
	writer_free(writer);
	close(fd);
}

static void check_whole(void)
{
	struct program program = {};

	run_program(&program, run_inference, 500);
	assert_int_equal(program.by_status[STATUS_OK] + program.by_status[STATUS_UNWOUND], 500);
}

static void every_call_gets_its_own_times(void **state)
{
	check_property(50, check_whole);
}

static void check_lossy(void)
{
	struct program program = { .loss_odds = 200 };

	run_program(&program, run_inference, 500);
	assert_true(program.by_status[STATUS_OK] > 200);
	assert_true(program.by_status[STATUS_INCOMPLETE] > 0);
}

static void lost_hits_never_make_a_wrong_inference(void **state)
{
	check_property(200, check_lossy);
}

static u64 hit_on(struct program *program, u32 thread, struct site site, u64 frame)
{
	program->thread = thread;
	budget_spend(&budget, program->time, 0);
	return hit(program, site, frame);
}

/* A window closes within a worker's layer. In the next, the worker runs one deeper in its stack. */
static void run_two_windows(struct program *program)
{
	const struct site begin = { .entry = &infer }, enter = { .entry = &layer },
			  leave = { .returns = true };
	struct truth truth;

	hit_on(program, 0, begin, TOP_FRAME);
	hit_on(program, 1, enter, TOP_FRAME);
	budget_close(&budget, ++program->time);
	hit_on(program, 0, leave, TOP_FRAME);
	budget_open(&budget, ++program->time, 0);

	truth = (struct truth){ hit_on(program, 0, begin, TOP_FRAME), .layer_count = 1 };
	truth.layer_sum = hit_on(program, 1, enter, TOP_FRAME - FRAME_SIZE);
	truth.layer_sum = hit_on(program, 1, leave, TOP_FRAME - FRAME_SIZE) - truth.layer_sum;
	truth.end_ns = hit_on(program, 0, leave, TOP_FRAME);
	hmputs(program->truths, truth);
}

/* With two inferences open, nothing tells whose the worker's layer is. */
static void run_into_a_window(struct program *program)
{
	budget_close(&budget, ++program->time);
	for (u32 thread = 0; thread < 2; thread++)
		hit_on(program, thread, (struct site){ .entry = &infer }, TOP_FRAME);
	budget_open(&budget, ++program->time, 0);
	hit_on(program, 2, (struct site){ .entry = &layer }, TOP_FRAME);
	assert_true(spans_make_stack(program->spans, INT32_MAX, INT32_MAX - 2, 0)->owner);
	hit_on(program, 2, (struct site){ .returns = true }, TOP_FRAME);
	for (u32 thread = 0; thread < 2; thread++)
		hit_on(program, thread, (struct site){ .returns = true }, TOP_FRAME);
}

static void workers_keep_to_their_inferences_across_windows(void **state)
{
	struct program program = {};

	run_program(&program, run_two_windows, 1);
	run_program(&program, run_into_a_window, 1);
	assert_int_equal(program.by_status[STATUS_OK], 4);
	budget = (struct budget){};
}

int main(void)
{
	const struct CMUnitTest spans[] = {
		cmocka_unit_test(every_call_gets_its_own_times),
		cmocka_unit_test(lost_hits_never_make_a_wrong_inference),
		cmocka_unit_test(workers_keep_to_their_inferences_across_windows),
	};

	return cmocka_run_group_tests(spans, NULL, NULL);
}
