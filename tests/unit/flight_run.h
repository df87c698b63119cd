/* SPDX-License-Identifier: BSD-2-Clause */
/* A random run with a little of everything, written to a plain capture and to a bounded one. */
#ifndef INFTRACE_FLIGHT_RUN_H
#define INFTRACE_FLIGHT_RUN_H

#include "session/flight.h"

#include "unit.h"

#define LIMIT_NS (20 * NSEC_PER_MSEC)
#define THREADS 3
#define LAYERS 6
#define NEIGHBOURS 8
#define MIB (1 << 20)

enum {
	MODEL = 1,
	PROMPT,
	GENERATION,
	DRIVER,
	KERNEL,
	QUEUE,
	SHAPES,
	SPAN,
	FIRST_LAYER
};
enum {
	PLAIN,
	BOUNDED,
	NR_COPIES
};

struct copy {
	int fd;
	struct writer *writer;
	struct writer_track tracks[THREADS + 1];
};

struct thread {
	u32 step;
	u64 resumes_ns;
};

struct run {
	struct copy copies[NR_COPIES];
	struct flight *flight;
	struct thread threads[THREADS];
	u64 time;
	u64 flushed_ns;
	u64 begun;
	u64 slow_one_in;
	u64 *commands; /* whose times are still to come */
	u64 *digests;  /* of the plain capture's inferences, by id less 1 */
	u64 *slow;
	bool *kept;
};

#define for_each_copy(copy, run) \
	for (struct copy *copy = (run)->copies; copy < (run)->copies + NR_COPIES; copy++)

static inline void describe(struct writer *writer)
{
	struct label labels[] = {
		{ .pid = 7, .runtime = "test", .name = "net" },
		{ .pid = 7, .runtime = "test", .name = "llm", .phase = PHASE_PROMPT, .family = 1 },
		{ .pid = 7,
		  .runtime = "test",
		  .name = "llm",
		  .phase = PHASE_GENERATION,
		  .family = 1 },
		{ .runtime = "test", .name = "driver" },
		{ .flags = DEVICE_KERNEL << LABEL_KIND_SHIFT, .name = "gemm", .type = "enqueue" },
		{ .name = "queue" },
		{},
		{ .name = "decode", .traits = LABEL_USER_SPAN },
	};

	arrput(labels[SHAPES - 1].tensors, ((struct tensor){ "f32", false, 2, { 1, 8 } }));
	for (size_t i = 0; i < ARRAY_SIZE(labels); i++)
		writer_add_label(writer, &labels[i]);
	arrfree(labels[SHAPES - 1].tensors);
	for (int i = 0; i < LAYERS; i++)
		writer_add_label(writer, &(struct label){ .name = (char[]){ (char)('a' + i), 0 },
							  .backend = i % 2 ? "cpu" : "gpu",
							  .traits = i % 2 ? LABEL_ON_CPU : 0 });
	writer_add_info(writer, "target", "a test");
	writer_add_counter(writer, &(struct counter){ "cycles" });
	writer_name_thread(writer, 7, "app");
}

static inline void start(struct run *run, u64 max_bytes, u64 slower_than_ns, u64 slow_one_in)
{
	*run = (struct run){ .time = NSEC_PER_SEC, .slow_one_in = slow_one_in };
	for_each_copy(copy, run) copy->fd = memfd_create("capture", 0);
	run->flight = flight_new(run->copies[BOUNDED].fd,
				 &(struct pages_setup){ run->time, max_bytes, slower_than_ns });
	run->copies[BOUNDED].writer = flight_writer(run->flight);
	run->copies[PLAIN].writer = writer_new(run->copies[PLAIN].fd, run->time);
	for_each_copy(copy, run)
	{
		for (u32 i = 0; i <= THREADS; i++)
			copy->tracks[i].id = (struct track_id){ 7, 7 + i };
		describe(copy->writer);
		assert_int_equal(writer_flush(copy->writer, run->time), 0);
	}
}

static inline void add_step(struct run *run, struct copy *copy, u32 index, u64 noise)
{
	struct writer_track *track = &copy->tracks[index];
	struct writer *writer = copy->writer;
	u32 step = run->threads[index].step;
	u64 time = run->time, command;

	if (!step) {
		writer_begin_driver(writer, track, time - 10, DRIVER);
		writer_begin_inference(writer, track, time, index ? MODEL : PROMPT + !!(noise % 4));
		writer_set_tokens(writer, track, 1 + noise % 3);
	} else if (step <= LAYERS) {
		*writer_next_counts(writer) = (struct counts){ 1, { noise } };
		writer_add_layer(writer, track,
				 &(struct layer_run){ FIRST_LAYER + step - 1, time - 100 - noise,
						      time, .shapes = SHAPES });
	} else {
		command = writer_add_device_call(writer, track,
						 &(struct host_call){ time - 50,
								      time - 40,
								      KERNEL,
								      QUEUE,
								      DEVICE_CALL_AWAITS_TIMES,
								      2,
								      { 64, 8 } },
						 0);
		if (copy == run->copies)
			arrput(run->commands, command);
		*writer_next_counts(writer) = (struct counts){ 1, { noise } };
		writer_end_inference(writer, track, time - 30, noise % 50 ? 0 : CALL_FAILED);
		writer_end_driver(writer, track, time - 20, 0);
		writer_add_layer(writer, track, &(struct layer_run){ SPAN, time - 10, time });
	}
}

static inline void end_commands(struct run *run)
{
	array_for_each(command, run->commands) {
		for_each_copy(copy, run) writer_add_device_times(
			copy->writer, *command,
			&(struct device_times){ { [STAMP_START] = run->time - 100 - *command % 100,
						  [STAMP_END] = run->time } });
	}
	array_clear(run->commands);
}

/* Until that many more have begun, and all have ended. */
static inline void advance(struct run *run, u64 count)
{
	u64 last = run->begun + count, open = 0;

	while (run->begun < last || open) {
		u32 index = random_below(THREADS);
		struct thread *thread = &run->threads[index];
		u64 noise = random_below(5000);

		run->time += 10000 + noise;
		if (run->time < thread->resumes_ns || (!thread->step && run->begun == last))
			continue;
		for_each_copy(copy, run) add_step(run, copy, index, noise);
		run->begun += !thread->step;
		open += !thread->step - (thread->step > LAYERS);
		thread->step = (thread->step + 1) % (LAYERS + 2);
		if (thread->step == 2 && !random_below(run->slow_one_in))
			thread->resumes_ns = run->time + LIMIT_NS;
		if (!random_below(300))
			end_commands(run);
		if (run->time - run->flushed_ns < 500 * NSEC_PER_MSEC)
			continue;
		run->flushed_ns = run->time;
		for_each_copy(copy, run) assert_int_equal(writer_flush(copy->writer, run->time), 0);
	}
	end_commands(run);
}

static inline void finish(struct run *run)
{
	for_each_copy(copy, run) assert_int_equal(writer_finish(copy->writer, run->time), 0);
}

static inline void release(struct run *run)
{
	for_each_copy(copy, run)
	{
		writer_free(copy->writer);
		close(copy->fd);
	}
	flight_free(run->flight);
	arrfree(run->commands);
	arrfree(run->digests);
	arrfree(run->slow);
	arrfree(run->kept);
}

#endif
