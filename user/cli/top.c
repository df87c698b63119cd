// SPDX-License-Identifier: BSD-2-Clause
#include "analysis/live.h"
#include "cli/commands.h"
#include "cli/session_options.h"
#include "output/activity_text.h"
#include "output/caveats.h"
#include "output/prometheus.h"
#include "output/screen.h"

#define MIN_INTERVAL_NS (100 * NSEC_PER_MSEC)
#define KEY_POLL_NS (50 * NSEC_PER_MSEC)
#define SCREEN_NAME_BYTES 32

enum {
	KEY_PROMETHEUS = FIRST_LONG_KEY,
};

struct top {
	struct session_options session;
	u64 interval_ns;
	u64 frames_left;
	bool batch;
	bool silent;

	struct live live;
	struct activity activity;
	struct prometheus prometheus;
	struct screen_view *screen;
	u64 from_ns; /* the interval's start; 0 before the first */
	u64 polled_ns;
	bool has_shown;
	int error;
};

static const struct argp_option option_list[] = {
	{ "interval", 'i', "TIME", 0, "The time that each frame covers (1s)" },
	{ "count", 'n', "N", 0, "Stop after this many frames" },
	{ "batch", 'b', NULL, 0, "Print each frame as plain text, as without a terminal" },
	{ "quiet", 'q', NULL, 0, "Show no frames" },
	{ "prometheus", KEY_PROMETHEUS, "FILE", 0,
	  "Keep histograms there, for node_exporter's textfile collector" },
	{},
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct top *top = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &top->session;
		break;
	case 'i':
		top->interval_ns = parse_duration(state, "-i", arg);
		if (top->interval_ns < MIN_INTERVAL_NS)
			argp_error(state, "-i is at least 100ms");
		break;
	case 'n':
		top->frames_left = parse_count(state, "-n", arg, 1);
		break;
	case 'b':
		top->batch = true;
		break;
	case 'q':
		top->silent = true;
		break;
	case KEY_PROMETHEUS:
		if (strcmp(arg, "-") == 0)
			argp_error(state,
				   "--prometheus takes a file, which it replaces at each frame");
		top->prometheus.path = arg;
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static int take_chunk(void *context, const struct chunk_header *header, const u8 *payload)
{
	struct top *top = context;

	live_add_chunk(&top->live, header, payload);
	return 0;
}

static void add_inference(void *context, const struct inference *inference)
{
	struct top *top = context;

	activity_add(&top->activity, inference);
	if (top->prometheus.path)
		prometheus_add(&top->prometheus, inference);
}

static void add_open(void *activity, const struct inference *inference)
{
	activity_add_open(activity, inference);
}

static bool process_lives(void *recorder, u32 pid)
{
	return recorder_follows(recorder, pid);
}

static void show_frame(struct top *top, u64 time)
{
	if (top->screen) {
		char *text = NULL;
		size_t size;
		FILE *out = open_memstream(&text, &size);

		activity_text(&top->activity, top->from_ns, time, SCREEN_NAME_BYTES, out);
		fclose(out);
		screen_show(top->screen, text);
	} else if (!top->silent) {
		fputs(top->has_shown ? "\n" : "", stdout);
		activity_text(&top->activity, top->from_ns, time, CAPTURE_MAX_TEXT, stdout);
		fflush(stdout);
	}
	top->has_shown = true;
}

static void write_metrics(struct top *top)
{
	if (top->prometheus.path && !top->error)
		top->error = prometheus_write(&top->prometheus);
}

static void begin(struct top *top)
{
	top->from_ns = now_ns();
	/* A command has the terminal too. */
	if (!top->batch && !top->silent && !top->session.command)
		top->screen = screen_open();
	if (top->screen)
		screen_show(top->screen, xstrdup("inftrace top  measuring; q quits"));
}

static u64 step(void *context, struct recorder *recorder, struct writer *writer)
{
	struct top *top = context;
	u64 time = now_ns();

	if (!top->from_ns)
		begin(top);
	if (top->screen && time - top->polled_ns >= KEY_POLL_NS) {
		top->polled_ns = time;
		if (!screen_poll(top->screen))
			return 0;
	}
	if (time >= top->from_ns + top->interval_ns) {
		writer_flush(writer, time);
		correlator_each_open(top->live.correlator, add_open, &top->activity);
		show_frame(top, time);
		write_metrics(top);
		activity_restart(&top->activity, time, process_lives, recorder);
		top->from_ns = time;
		top->frames_left--;
	}
	return top->frames_left && !top->error && !ferror(stdout) ?
		       top->from_ns + top->interval_ns :
		       0;
}

static void finish(const struct session_options *options, int fd)
{
	struct top *top = options->watcher->output.context;

	if (top->from_ns && top->frames_left && (top->activity.count || !top->has_shown))
		show_frame(top, now_ns());
	screen_close(top->screen);
	write_metrics(top);
	caveats_say(reader_facts(top->live.reader));
}

int command_top(int argc, char **argv)
{
	const struct argp argp = {
		option_list,
		parse_option,
		"\n-p PID\n-- CMD [ARG...]",
		"Show what is running inference now; by default, in the whole system. Needs root."
		"\vStops at q or Ctrl-C, after -n or -d, or when CMD or PID ends.\n\n"
		"Examples:\n"
		"  sudo inftrace top                          # the whole system\n"
		"  sudo inftrace top -p 412 -b -n 3           # three frames of text\n"
		"  sudo inftrace top -q --prometheus ml.prom  # only metrics",
		(struct argp_child[]){ { &session_argp }, {} },
	};
	struct top top = { { .quiet = true, .sources.no_sched = true }, NSEC_PER_SEC, UINT64_MAX };
	struct watcher watcher = { { take_chunk, &top }, step };
	struct sink sink = { .inference = add_inference, .context = &top, .ignores_events = true };
	int status = EXIT_FAILURE;

	argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &top);
	top.session.whole_system |=
		!top.session.command && !top.session.pids && !top.session.follows;
	top.session.watcher = &watcher;
	top.live.reader = top.activity.reader = top.prometheus.reader = reader_new_live();
	top.live.correlator = correlator_new(top.live.reader, &sink);
	write_metrics(&top);
	if (!top.error)
		status = session_run(&top.session, finish);

	prometheus_release(&top.prometheus);
	activity_release(&top.activity);
	live_release(&top.live);
	session_options_release(&top.session);
	return top.error ? EXIT_FAILURE : status;
}
