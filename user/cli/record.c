// SPDX-License-Identifier: BSD-2-Clause
#include "capture/pages.h"
#include "cli/commands.h"
#include "cli/session_options.h"
#include "output/caveats.h"
#include "output/report.h"
#include "util/containers.h"

#define DEFAULT_FLIGHT_BYTES (256 << 20)

enum {
	KEY_LAYER_COUNTERS = FIRST_LONG_KEY,
	KEY_NO_SCHED,
	KEY_KEEP_SLOWER_THAN,
	KEY_MAX_SIZE,
	KEY_DEVICE,
	KEY_KERNEL,
};

static const struct argp_option option_list[] = {
	{ "output", 'o', "FILE", 0,
	  "The capture (" DEFAULT_CAPTURE "); one that exists is kept as FILE.old" },
	{ "keep-slower-than", KEY_KEEP_SLOWER_THAN, "TIME", 0,
	  "Keep statistics of all inferences, and detail only around slower ones" },
	{ "max-size", KEY_MAX_SIZE, "SIZE", 0,
	  "Drop the oldest detail to stay within this; 256M with --keep-slower-than" },
	{ "quiet", 'q', NULL, 0, "Print no report" },
	{ "event", 'e', "EVENT", 0, "A perf counter for each inference, spelled as for perf stat" },
	{ "layer-counters", KEY_LAYER_COUNTERS, NULL, 0, "Read the counters at each layer too" },
	{ "no-sched", KEY_NO_SCHED, NULL, 0,
	  "Leave out thread states, page faults and interrupts" },
	{ "tracepoint", 't', "SYSTEM:EVENT", 0,
	  "A kernel tracepoint, with its fields; globs are allowed" },
	{ "device", KEY_DEVICE, "PATH", 0,
	  "Time each ioctl and poll on this node, as on those of known accelerators" },
	{ "kernel", KEY_KERNEL, "[MODULE:]GLOB", 0,
	  "Time these functions of the kernel, in the traced threads" },
	{},
};

/* A comma between a PMU's slashes separates terms, and not events. */
static void add_counters(struct sources *sources, char *list)
{
	bool in_terms = false;

	arrput(sources->counters, list);
	for (char *at = list; *at; at++) {
		in_terms ^= *at == '/';
		if (*at == ',' && !in_terms) {
			*at = '\0';
			arrput(sources->counters, at + 1);
		}
	}
}

static void add_tracepoints(struct argp_state *state, struct sources *sources, char *list)
{
	for (char *pattern; (pattern = strsep(&list, ","));) {
		if (!strchr(pattern, ':') || strchr(pattern, '/'))
			argp_error(state, "-t takes SYSTEM:EVENT, as in 'irq:*', not '%s'",
				   pattern);
		arrput(sources->tracepoints, pattern);
	}
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct session_options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = options;
		break;
	case 'o':
		if (strcmp(arg, "-") == 0)
			argp_error(state, "-o takes a file: stdout is the command's");
		options->output = arg;
		break;
	case 'q':
		options->quiet = true;
		break;
	case 'e':
		add_counters(&options->sources, arg);
		break;
	case 't':
		add_tracepoints(state, &options->sources, arg);
		break;
	case KEY_KEEP_SLOWER_THAN:
		options->slower_than_ns = parse_duration(state, "--keep-slower-than", arg);
		break;
	case KEY_MAX_SIZE:
		options->max_bytes = parse_size(state, "--max-size", arg);
		if (options->max_bytes < MIN_BOUNDED_BYTES)
			argp_error(state, "--max-size is at least 1M");
		break;
	case KEY_DEVICE:
		arrput(options->sources.devices, arg);
		break;
	case KEY_KERNEL:
		arrput(options->sources.kernel_functions, arg);
		break;
	case KEY_NO_SCHED:
		options->sources.no_sched = true;
		break;
	case KEY_LAYER_COUNTERS:
		options->sources.counts_layers = true;
		break;
	case ARGP_KEY_END:
		if (!options->command && !options->pids && !options->whole_system &&
		    !options->follows)
			argp_error(state,
				   "name what to trace: -- CMD, -p PID, --follow NAME or -a");
		if (options->slower_than_ns && !options->max_bytes)
			options->max_bytes = DEFAULT_FLIGHT_BYTES;
		if (options->sources.tracepoints)
			arrput(options->sources.tracepoints, NULL);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static void print_report(const struct session_options *options, int fd)
{
	struct reader *reader = options->quiet ? NULL : reader_open_fd(fd, options->output);
	struct summary summary = {};

	if (reader && summary_build(&summary, reader, 0) == 0) {
		summary_sort(&summary, STAT_SUM);
		fputc('\n', stderr);
		report_text(&summary, stderr);
		fputc('\n', stderr);
		say("wrote %s; see also 'inftrace timeline' and 'inftrace export'",
		    options->output);
	}
	summary_release(&summary);
	reader_free(reader);
}

int command_record(int argc, char **argv)
{
	const struct argp argp = {
		option_list,
		parse_option,
		"-- CMD [ARG...]\n-p PID\n--follow NAME\n-a [-- CMD [ARG...]]",
		"Trace inferences into a capture, then print the report on stderr. Sees more as root."
		"\vStops when CMD or PID ends, at Ctrl-C, or after -d. Exits with CMD's status.\n\n"
		"Examples:\n"
		"  sudo inftrace record -- python app.py            # a command\n"
		"  sudo inftrace record -p 412 -d 10s               # a running process\n"
		"  sudo inftrace record -a --keep-slower-than 20ms  # wait for a stall\n"
		"  sudo inftrace record --inference run -- ./app    # your own function",
		(struct argp_child[]){ { &session_argp }, {} },
	};
	struct session_options options = { .output = DEFAULT_CAPTURE };
	int status;

	argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &options);
	setvbuf(stderr, NULL, _IOLBF, 0);
	status = session_run(&options, print_report);
	session_options_release(&options);
	return status;
}
