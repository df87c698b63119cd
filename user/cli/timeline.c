// SPDX-License-Identifier: BSD-2-Clause
#include "output/timeline.h"
#include "analysis/select.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "output/caveats.h"

struct options {
	const char *path;
	struct selection selection;
	bool json;
};

static const struct argp_option option_list[] = {
	{ "json", FIRST_LONG_KEY, NULL, 0, "Print a line of JSON for each; by default for all" },
	{},
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct options *options = state->input;

	if (key == ARGP_KEY_INIT) {
		state->child_inputs[0] = &options->path;
		state->child_inputs[1] = &options->selection;
	} else if (key == FIRST_LONG_KEY) {
		options->json = true;
	} else {
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static void print_json(void *json, const struct inference *inference)
{
	timeline_json(inference, json);
}

static void print_bars(void *printed, const struct inference *inference)
{
	if (*(bool *)printed)
		putchar('\n');
	*(bool *)printed = true;
	timeline_text(inference, stdout);
}

static s64 print(struct reader *reader, const struct options *options)
{
	const struct selection *selection = &options->selection;
	bool printed = false;
	struct json *json;
	s64 count;

	if (options->json) {
		json = json_new(stdout);
		count = select_inferences(reader, selection, print_json, json);
		json_free(json);
		return count;
	}
	if (selection->id || selection->slowest)
		return select_inferences(reader, selection, print_bars, &printed);
	count = select_inferences(reader, &(struct selection){ .slowest = 1 }, print_bars,
				  &printed);
	return count ?:
		       select_inferences(reader, &(struct selection){ .id = 1 }, print_bars,
					 &printed);
}

int command_timeline(int argc, char **argv)
{
	const struct argp argp = {
		option_list,
		parse_option,
		NULL,
		"Draw an inference of a capture (" DEFAULT_CAPTURE
		") as bars; by default the slowest."
		"\vExamples:\n"
		"  inftrace timeline -i 7                      # one inference\n"
		"  inftrace timeline --slowest 3               # the three slowest\n"
		"  inftrace timeline --json | jq .duration_ns  # every duration",
		(struct argp_child[]){ { &capture_argp }, { &selection_argp }, {} },
	};
	struct options options = {};
	struct reader *reader;
	s64 count;

	argp_parse(&argp, argc, argv, 0, NULL, &options);
	reader = reader_open(options.path);
	if (!reader)
		return EXIT_FAILURE;
	count = print(reader, &options);
	caveats_say(reader_facts(reader));
	reader_free(reader);
	/* An empty list of all inferences is an answer. */
	if (!count && (!options.json || options.selection.id || options.selection.slowest)) {
		say_none_selected(options.path, &options.selection);
		return EXIT_FAILURE;
	}
	return count < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
