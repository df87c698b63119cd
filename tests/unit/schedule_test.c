// SPDX-License-Identifier: BSD-2-Clause
/* Random lives of three threads are played out a nanosecond at a time, which gives the truth. */
#include "unit.h"

#include "analysis/explain.h"
#include "capture/writer.h"

#define THREADS 3
#define PID 100
#define INFERENCES 12
#define LONGEST 400
#define PERIOD 1000

struct thread {
	enum thread_state state;
	u64 since;
	u32 cpu;
};

struct world {
	struct writer *writer;
	struct writer_track track;
	struct thread threads[THREADS];
	bool is_damaged;
	u64 truth[INFERENCES][THREADS][NR_THREAD_STATES];
	bool has_event[INFERENCES][THREADS];
	u64 checked;
};

static void send(struct world *world, struct system_event event)
{
	if (world->is_damaged && !random_below(4)) {
		event.kind = random_below(SYSTEM_COOLING + 2);
		event.values[random_below(SYSTEM_EVENT_VALUES)] =
			random_below(2) ? UINT64_MAX : random_below(1000);
	}
	writer_add_system_event(world->writer, &event);
}

static void change(struct world *world, u32 index, enum thread_state to, u64 time)
{
	struct thread *thread = &world->threads[index];
	u32 waker = thread->state >= STATE_SLEEPING && random_below(3) ?
			    PID + random_below(THREADS) :
			    0;

	send(world, (struct system_event){
			    time,
			    SYSTEM_STATE,
			    thread->cpu,
			    PID + index,
			    waker,
			    { time - thread->since, PID, thread->state | to << STATE_BITS } });
	*thread = (struct thread){ to, time, to == STATE_RUNNABLE ? random_below(2) : thread->cpu };
}

static enum thread_state next_state(enum thread_state state)
{
	return state == STATE_RUNNING  ? STATE_RUNNABLE + random_below(3) :
	       state == STATE_RUNNABLE ? STATE_RUNNING :
					 STATE_RUNNABLE;
}

/* Faults, interrupts, holders and clocks, which overlap each other and the states at will. */
static void add_noise(struct world *world, u64 time)
{
	u32 kind = SYSTEM_HOLDER + random_below(4);

	send(world,
	     (struct system_event){
		     time, kind, random_below(2),
		     kind == SYSTEM_CLOCK ? 0 : PID + random_below(THREADS),
		     .values = { 1 + random_below(40),
				 kind == SYSTEM_CLOCK ? 1 + random_below(FULL_SPEED) : PID, 1 } });
}

static void play(struct world *world, u32 number)
{
	u64 start = (u64)(number + 1) * PERIOD, end = start + 20 + random_below(LONGEST);

	world->threads[0] = (struct thread){ STATE_RUNNING, start - random_below(50) };
	writer_begin_inference(world->writer, &world->track, start, 1);
	for (u64 time = start + 1; time <= end; time++) {
		for (u32 i = 0; i < THREADS; i++) {
			enum thread_state state = world->threads[i].state;

			world->truth[number][i][state]++;
			if (random_below(15))
				continue;
			change(world, i, next_state(state), time);
			world->has_event[number][i] = true;
		}
		if (!random_below(10))
			add_noise(world, time);
		if (!random_below(25))
			writer_add_layer(world->writer, &world->track,
					 &(struct layer_run){ 2 + random_below(3),
							      time - random_below(time - start),
							      time });
		/* Only a running thread can end an inference. */
		end += time == end && world->threads[0].state != STATE_RUNNING;
	}
	send(world, (struct system_event){ end, SYSTEM_WATCHED, world->threads[0].cpu, PID,
					   .values = { end - start } });
	writer_end_inference(world->writer, &world->track, end, 0);
}

static void check_parts(const struct inference *inference, const struct world *world)
{
	u64 reached = inference->call.start_ns, off_cpu_ns = 0;
	struct parts parts = {};

	parts_cut(&parts, inference, true);
	array_for_each(part, parts.all) {
		assert_int_equal(part->start_ns, reached);
		assert_true(part->end_ns > reached);
		reached = part->end_ns;
		if (part->layer)
			assert_true(part->layer->start_ns <= part->start_ns &&
				    part->end_ns <= part->layer->end_ns);
		if (part->cause <= CAUSE_BLOCKED || part->tid != PID)
			off_cpu_ns += part->end_ns - part->start_ns;
	}
	assert_int_equal(reached, inference->call.end_ns);
	if (!world->is_damaged)
		assert_int_equal(call_duration(&inference->call) - off_cpu_ns,
				 world->truth[inference->id - 1][0][STATE_RUNNING]);
	parts_release(&parts);
}

static u64 sum_of(const struct thread_states *states)
{
	u64 sum = 0;

	for (int state = 0; state <= STATE_UNKNOWN; state++)
		sum += states->ns[state];
	return sum;
}

static void check_states(void *context, const struct inference *inference)
{
	const struct call *call = &inference->call;
	struct world *world = context;
	struct schedule schedule = {};
	struct thread_states states;

	assert_true(schedule_build(&schedule, inference) || world->is_damaged);
	for (u32 i = 0; i < THREADS; i++) {
		bool known =
			schedule_states(&schedule, PID + i, call->start_ns, call->end_ns, &states);
		const u64 *truth = world->truth[inference->id - 1][i];
		bool is_seen = !i || (world->has_event[inference->id - 1][i] &&
				      truth[STATE_RUNNING] + truth[STATE_RUNNABLE]);

		assert_int_equal(sum_of(&states), call_duration(call));
		if (!world->is_damaged)
			assert_int_equal(known, is_seen);
		if (!world->is_damaged && known)
			assert_memory_equal(states.ns, truth, NR_THREAD_STATES * sizeof(u64));
	}
	array_for_each(layer, inference->layers) {
		schedule_states(&schedule, PID, layer->start_ns, layer->end_ns, &states);
		assert_int_equal(sum_of(&states), layer->end_ns - layer->start_ns);
	}
	schedule_release(&schedule);
	check_parts(inference, world);
	world->checked++;
}

static void check_explanation(struct reader *reader, u64 id)
{
	u64 sum = 0, previous = UINT64_MAX, by_cause[NR_CAUSES] = {};
	struct explanation explanation;

	assert_int_equal(explain(&explanation, reader, id, 0, false), 0);
	assert_int_equal(explanation.compared, INFERENCES);
	array_for_each(part, explanation.baseline.own.all)
		by_cause[part->cause] += part->end_ns - part->start_ns;
	array_for_each(finding, explanation.findings) {
		assert_in_range(finding->ns, 1, previous);
		sum += previous = finding->ns;
		/* The other causes can take over some of the work. */
		if (finding->cause != CAUSE_PREEMPTED && finding->cause != CAUSE_SLOW_CPU &&
		    finding->cause != CAUSE_UNEXPLAINED) {
			assert_true(finding->ns <= by_cause[finding->cause]);
			by_cause[finding->cause] -= finding->ns;
		}
	}
	assert_int_equal(sum, explanation.excess_ns);
	explanation_release(&explanation);
}

static void check_world(bool is_damaged)
{
	int fd = memfd_create("capture", 0);
	struct world world = { writer_new(fd, 0), { { PID, PID } }, .is_damaged = is_damaged };
	struct reader *reader;

	for (int i = 0; i < 4; i++)
		writer_add_label(world.writer, &(struct label){ .name = "name" });
	for (u32 number = 0; number < INFERENCES; number++)
		play(&world, number);
	assert_int_equal(writer_finish(world.writer, (u64)(INFERENCES + 1) * PERIOD), 0);
	writer_free(world.writer);

	reader = reader_open_fd(fd, "capture");
	assert_int_equal(correlate_all(reader, &(struct sink){ check_states, .context = &world,
							       .wants_schedule = true }),
			 0);
	assert_int_equal(world.checked, INFERENCES);
	check_explanation(reader, 0);
	check_explanation(reader, 1 + random_below(INFERENCES));
	reader_free(reader);
}

static void check_sound_world(void)
{
	check_world(false);
}

static void check_damaged_world(void)
{
	check_world(true);
}

static void parts_sum_and_nothing_counts_twice(void **state)
{
	check_property(100, check_sound_world);
}

static void nonsense_in_events_breaks_no_sum(void **state)
{
	check_property(100, check_damaged_world);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(parts_sum_and_nothing_counts_twice),
		cmocka_unit_test(nonsense_in_events_breaks_no_sum),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
