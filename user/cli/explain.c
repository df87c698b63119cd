// SPDX-License-Identifier: BSD-2-Clause
#include "analysis/select.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "output/caveats.h"
#include "output/explanation.h"
#include "util/progress.h"

enum {
	KEY_JSON = FIRST_LONG_KEY,
	KEY_WARMUP,
	KEY_EXACT,
};

struct options {
	const char *path;
	u64 id;
	u64 warmup;
	bool is_exact;
	bool json;
};

static const struct argp_option option_list[] = {
	{ "id", 'i', "ID", 0, "Explain this inference" },
	{ "warmup", KEY_WARMUP, "N", 0, "Leave out each model's first N inferences" },
	{ "exact", KEY_EXACT, NULL, 0,
	  "With -i, compare with all of a huge capture and not with a sample" },
	{ "json", KEY_JSON, NULL, 0, "Print one JSON object" },
	{},
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct options *options = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = &options->path;
	else if (key == 'i')
		options->id = parse_count(state, "-i", arg, 1);
	else if (key == KEY_WARMUP)
		options->warmup = parse_count(state, "--warmup", arg, 0);
	else if (key == KEY_EXACT)
		options->is_exact = true;
	else if (key == KEY_JSON)
		options->json = true;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static void say_why_not(const struct explanation *explanation, const struct options *options)
{
	const struct inference *inference =
		explanation->kept ? &explanation->kept->inference : NULL;

	if (!inference && (options->id || !options->warmup))
		say_none_selected(options->path, &(struct selection){ options->id, !options->id });
	else if (inference && !breakdown_is_known(inference))
		say("inference %" PRIu64
		    " is %s, so its time cannot be compared: 'inftrace timeline -i %" PRIu64
		    "' shows what was seen of it",
		    inference->id, status_name(status_of(inference->call.flags)), inference->id);
	else
		say("%s has no inference to compare with, of those that are ok%s", options->path,
		    options->warmup ? " and past the warm-up: use a smaller --warmup" :
				      ": record for longer");
}

int command_explain(int argc, char **argv)
{
	const struct argp argp = {
		option_list,
		parse_option,
		NULL,
		"Say why an inference of a capture (" DEFAULT_CAPTURE
		") was slower than its model's median; by default the slowest."
		"\vExamples:\n"
		"  inftrace explain --warmup 3     # the slowest after the first three\n"
		"  inftrace explain -i 812 --json  # one inference, for a script",
		(struct argp_child[]){ { &capture_argp }, {} },
	};
	struct explanation explanation;
	struct options options = {};
	struct reader *reader;
	int err;

	argp_parse(&argp, argc, argv, 0, NULL, &options);
	reader = reader_open(options.path);
	if (!reader)
		return EXIT_FAILURE;
	err = explain(&explanation, reader, options.id, options.warmup, options.is_exact);
	progress_erase();
	if (!err && explanation.compared)
		(options.json ? explanation_json : explanation_text)(&explanation, stdout);
	caveats_say(reader_facts(reader));
	if (explanation.is_sampled)
		say("compared with a sample from all over the capture: --exact reads the whole of it");
	if (!err && !explanation.compared)
		say_why_not(&explanation, &options);
	explanation_release(&explanation);
	reader_free(reader);
	return err || !explanation.compared ? EXIT_FAILURE : EXIT_SUCCESS;
}
