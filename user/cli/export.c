// SPDX-License-Identifier: BSD-2-Clause
#include <unistd.h>

#include "cli/commands.h"
#include "cli/options.h"
#include "output/armnn.h"
#include "output/caveats.h"
#include "output/chrome.h"
#include "output/destination.h"
#include "output/perfetto.h"
#include "util/progress.h"

enum format {
	FORMAT_PERFETTO,
	FORMAT_CHROME,
	FORMAT_ARMNN,
	NR_FORMATS,
};

struct options {
	const char *path;
	const char *output;
	enum format format;
	struct selection selection;
};

static const struct argp_option option_list[] = {
	{ "output", 'o', "OUT", 0, "The file to write, or - for stdout" },
	{ "format", FIRST_LONG_KEY, "FORMAT", 0,
	  "perfetto (the default), chrome for trace-event JSON, or armnn for the JSON of Arm NN's profiler" },
	{},
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	static const char *const formats[NR_FORMATS] = { "perfetto", "chrome", "armnn" };
	struct options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->path;
		state->child_inputs[1] = &options->selection;
		break;
	case 'o':
		options->output = arg;
		break;
	case FIRST_LONG_KEY:
		options->format =
			parse_choice(state, "--format", arg, formats, ARRAY_SIZE(formats));
		break;
	case ARGP_KEY_END:
		if (!options->output)
			argp_error(state, "name the file to write, as in -o trace.pftrace");
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static bool export(struct reader *reader, const struct options *options)
{
	static typeof(perfetto_export) *const exporters[NR_FORMATS] = { perfetto_export,
									chrome_export,
									armnn_export };
	bool picks = options->selection.id || options->selection.slowest, keep;
	struct destination destination;
	s64 count;

	if (destination_open(&destination, options->output, options->path))
		return false;
	if (isatty(fileno(destination.stream)))
		progress_set_mode(PROGRESS_NEVER);
	count = exporters[options->format](reader, &options->selection, destination.stream);
	caveats_say(reader_facts(reader));
	if (!count && picks)
		say_none_selected(options->path, &options->selection);
	keep = count > 0 || (!count && !picks);
	return destination_close(&destination, keep) == 0 && keep;
}

int command_export(int argc, char **argv)
{
	const struct argp argp = {
		option_list,
		parse_option,
		NULL,
		"Write a capture (" DEFAULT_CAPTURE
		") for other tools; by default as a trace for Perfetto's UI and trace processor."
		"\vExamples:\n"
		"  inftrace export -o app.pftrace                  # all, for Perfetto\n"
		"  inftrace export -i 7 --format chrome -o 7.json  # one, as JSON",
		(struct argp_child[]){ { &capture_argp }, { &selection_argp }, {} },
	};
	struct options options = {};
	struct reader *reader;
	bool done;

	argp_parse(&argp, argc, argv, 0, NULL, &options);
	reader = reader_open(options.path);
	done = reader && export(reader, &options);
	reader_free(reader);
	return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
