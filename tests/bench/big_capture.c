// SPDX-License-Identifier: BSD-2-Clause
/*
 * big_capture KEY=NUMBER...: writes a capture of a made-up server to stdout, through the real
 * writer. Its threads take turns on one CPU, so that each has an inference open nearly always.
 *
 *   spans=      how many inferences and layers, roughly
 *   threads=, models=, layers=    each model has that many layers, with names of their own
 *   states=1    with thread states
 *   extras=1    with driver calls, kernels, --span functions, tracepoints, clocks and a worker on
 * CPU 1 endless=1   one more thread runs an inference that never ends, with half of the layers
 *   changed=1   each model's first layer has another name
 *   flight=     as a flight recorder of that many bytes, which keeps what is slower than slow=
 *   top=1       through top's analysis, and prints only how many inferences that counted
 *   start=      in nanoseconds
 *   seed=
 */
#include <unistd.h>

#include "analysis/activity.h"
#include "analysis/live.h"
#include "session/flight.h"
#include "util/containers.h"

#define PID 1000
#define LAYERS_IN_TURN 16
/* As the probes have it, once a wait has had its first few holders. */
#define LEAST_HOLD_NS 100000
#define TRACEPOINT_FORMAT                                                     \
	"name: tick\nID: 7\nformat:\n"                                        \
	"\tfield:unsigned int common_pid;\toffset:0;\tsize:4;\tsigned:0;\n\n" \
	"\tfield:unsigned int number;\toffset:4;\tsize:4;\tsigned:0;\n"

struct thread {
	struct writer_track track;
	u32 model; /* the labels of its layers follow its own */
	u32 layer;
	u64 since_ns;
	bool is_endless;
};

static struct {
	u64 spans, threads, models, layers, start, states, extras, endless, changed, seed, flight,
		slow, top;
} wanted = { 10000, 1, 1, 99, 20000 * NSEC_PER_SEC };

static struct writer *writer;
static struct writer_track worker = { { PID, PID - 1 } };
static struct event_format *tracepoint;
static u32 driver_label, span_label, kernel_label, queue_label;
static u64 now, written;

static u64 random_below(u64 limit)
{
	wanted.seed = wanted.seed * UINT64_C(6364136223846793005) + 1;
	return (wanted.seed >> 32) * limit >> 32;
}

/* One time in a thousand is a hundred times as long, as after a stall. */
static u64 spend(u64 ns)
{
	u64 start_ns = now;

	now += (ns + random_below(ns / 4)) * (random_below(1000) ? 1 : 100);
	return start_ns;
}

static void add_event(u32 kind, u32 tid, u64 since_ns, u64 detail)
{
	writer_add_system_event(
		writer,
		&(struct system_event){
			now, kind, tid == worker.id.tid, tid, 0, { now - since_ns, PID, detail } });
}

static void change_state(struct thread *thread, enum thread_state from, enum thread_state to)
{
	if (wanted.states)
		add_event(SYSTEM_STATE, thread->track.id.tid, thread->since_ns,
			  from | to << STATE_BITS | CHANGE_OF_CALLER);
	thread->since_ns = now;
}

static void add_span(struct writer_track *track, u32 label, u64 ns, u64 owner)
{
	u64 start_ns = spend(ns);

	writer_add_layer(writer, track,
			 &(struct layer_run){ label, start_ns, now, .owner = owner });
	written++;
}

static void add_extras(struct thread *thread)
{
	u64 start_ns = spend(300), command;
	struct host_call call = { start_ns, now, kernel_label, queue_label,
				  DEVICE_CALL_AWAITS_TIMES };
	u32 data[] = { PID, written };

	command = writer_add_device_call(writer, &thread->track, &call, 0);
	start_ns = spend(900);
	writer_add_device_times(writer, command,
				&(struct device_times){ { start_ns, start_ns, start_ns, now } });
	writer_add_kernel_event(writer, &(struct kernel_event){ .format = tracepoint,
								.time = now,
								.pid = PID,
								.tid = PID,
								.size = sizeof(data),
								.data = (u8 *)data });
	add_span(&thread->track, span_label, 200, 0);
	start_ns = now;
	add_span(&worker, thread->model + 1, 500, thread->track.inference.id);
	add_event(SYSTEM_STATE, worker.id.tid, start_ns,
		  STATE_RUNNING | STATE_SLEEPING << STATE_BITS);
	writer_add_system_event(
		writer,
		&(struct system_event){ now, SYSTEM_CLOCK, .values = { 2000000, FULL_SPEED } });
}

static void begin(struct thread *thread)
{
	thread->model = 1 + random_below(wanted.models) * (wanted.layers + 1);
	if (wanted.extras) {
		add_span(&thread->track, span_label, 400, 0);
		writer_begin_driver(writer, &thread->track, spend(100), driver_label);
	}
	writer_begin_inference(writer, &thread->track, spend(100), thread->model);
	written++;
}

static void end(struct thread *thread)
{
	if (wanted.states)
		add_event(SYSTEM_WATCHED, thread->track.id.tid, thread->track.inference.start_ns,
			  0);
	writer_end_inference(writer, &thread->track, spend(100), 0);
	if (wanted.extras)
		writer_end_driver(writer, &thread->track, spend(100), 0);
}

static void take_turn(struct thread *thread)
{
	change_state(thread, STATE_RUNNABLE, STATE_RUNNING);
	for (int i = 0; i < LAYERS_IN_TURN; i++) {
		if (!thread->track.inference.label && written >= wanted.spans)
			break;
		if (!thread->track.inference.label)
			begin(thread);
		thread->layer++;
		add_span(&thread->track, thread->model + thread->layer,
			 600 + thread->layer % 7 * 900, 0);
		if (wanted.extras && !random_below(LAYERS_IN_TURN))
			add_extras(thread);
		spend(200);
		thread->layer %= wanted.layers;
		if (!thread->layer && !thread->is_endless)
			end(thread);
	}
	if (wanted.states && now - thread->since_ns >= LEAST_HOLD_NS)
		add_event(SYSTEM_HOLDER, thread->track.id.tid, thread->since_ns, HOLDER_IS_WATCHED);
	change_state(thread, STATE_RUNNING, STATE_RUNNABLE);
	spend(1000);
}

static void add_labels(void)
{
	char name[64];

	for (u64 model = 0; model < wanted.models; model++) {
		sprintf(name, "net %" PRIu64, model);
		writer_add_label(writer, &(struct label){ .pid = PID, .runtime = "made-up", name });
		for (u64 layer = 0; layer < wanted.layers; layer++) {
			sprintf(name, "net%" PRIu64 "/block%" PRIu64 "/%s", model, layer,
				!layer && wanted.changed ? "fused" : "conv");
			writer_add_label(writer, &(struct label){ .name = name, "Conv" });
		}
	}
	driver_label = writer_add_label(writer, &(struct label){ .name = "serve" });
	span_label = writer_add_label(
		writer, &(struct label){ .name = "resize", .traits = LABEL_USER_SPAN });
	kernel_label = writer_add_label(writer,
					&(struct label){ .flags = DEVICE_KERNEL << LABEL_KIND_SHIFT,
							 .name = "gemm",
							 "clEnqueueNDRangeKernel" });
	queue_label = writer_add_label(writer, &(struct label){ .name = "queue 0" });
}

static int feed_top(void *live, const struct chunk_header *header, const u8 *payload)
{
	live_add_chunk(live, header, payload);
	return 0;
}

static void count_for_top(void *activity, const struct inference *inference)
{
	activity_add(activity, inference);
}

static struct writer *top_writer(struct live *live, struct activity *activity)
{
	live->reader = activity->reader = reader_new_live();
	live->correlator =
		correlator_new(live->reader, &(struct sink){ count_for_top, .context = activity,
							     .ignores_events = true });
	return writer_new_stream(&(struct writer_output){ feed_top, live }, now);
}

static bool parse(const char *argument)
{
#define TAKES(key)                          \
	(starts_with(argument, #key "=") && \
	 (wanted.key = strtoull(argument + sizeof(#key), NULL, 10), true))
	return TAKES(spans) || TAKES(threads) || TAKES(models) || TAKES(layers) || TAKES(states) ||
	       TAKES(extras) || TAKES(endless) || TAKES(changed) || TAKES(start) || TAKES(seed) ||
	       TAKES(flight) || TAKES(slow) || TAKES(top);
}

int main(int argc, char **argv)
{
	struct activity activity = {};
	struct flight *flight = NULL;
	struct thread *threads;
	struct live live = {};
	int err;

	for (int i = 1; i < argc; i++) {
		if (!parse(argv[i]))
			return -fail(EINVAL, "unknown key: %s", argv[i]);
	}
	now = wanted.start;
	if (wanted.flight)
		flight = flight_new(STDOUT_FILENO,
				    &(struct pages_setup){ now, wanted.flight, wanted.slow });
	writer = flight	    ? flight_writer(flight) :
		 wanted.top ? top_writer(&live, &activity) :
			      writer_new(STDOUT_FILENO, now);
	tracepoint = event_format_parse("test:tick", TRACEPOINT_FORMAT);
	if (wanted.extras)
		writer_add_format(writer, tracepoint);
	add_labels();
	threads = xcalloc(wanted.threads + 1, sizeof(*threads));
	for (u32 i = 0; i <= wanted.threads; i++) {
		threads[i] = (struct thread){ { { PID, PID + i } },
					      .since_ns = now,
					      i == wanted.threads };
		writer_name_thread(writer, PID + i, "server");
	}
	for (u64 turn = 0; written < wanted.spans; turn++) {
		take_turn(&threads[turn % wanted.threads]);
		if (wanted.endless)
			take_turn(&threads[wanted.threads]);
	}
	for (u32 i = 0; i < wanted.threads; i++) {
		while (threads[i].track.inference.label)
			take_turn(&threads[i]);
	}
	err = writer_finish(writer, now);
	if (wanted.top)
		printf("%" PRIu64 "\n", activity.count);
	writer_free(writer);
	flight_free(flight);
	activity_release(&activity);
	live_release(&live);
	event_format_free(tracepoint);
	free(threads);
	return -err;
}
