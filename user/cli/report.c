// SPDX-License-Identifier: BSD-2-Clause
#include "output/report.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "output/caveats.h"

struct options {
	const char *path;
	struct summary_options summary;
	int sort;
	enum details details;
	bool json;
	bool csv;
	enum csv_table table;
};

enum {
	KEY_WARMUP = FIRST_LONG_KEY,
	KEY_DEADLINE,
	KEY_SORT,
	KEY_DETAILS,
	KEY_JSON,
	KEY_CSV,
};

static const struct argp_option option_list[] = {
	{ "warmup", KEY_WARMUP, "N", 0, "Leave out each model's first N inferences" },
	{ "deadline", KEY_DEADLINE, "TIME", 0,
	  "Count the inferences that took longer, as in 33ms, and the periods over 10% longer" },
	{ "sort", KEY_SORT, "KEY", 0,
	  "sum (the default), count, avg, min, p50, p99, max, position or name" },
	{ "details", KEY_DETAILS, "only", OPTION_ARG_OPTIONAL,
	  "Add each layer's back end, shapes and data types; with =only, list the layers in order and with no times" },
	{ "json", KEY_JSON, NULL, 0, "Print one JSON object" },
	{ "csv", KEY_CSV, "TABLE", 0,
	  "Print inferences, layers, drivers, kernels, transfers, calls, jobs, counters, periods, spans, histogram, slowest or wake-ups as CSV" },
	{},
};

static int parse_sort(struct argp_state *state, const char *text)
{
	const char *keys[] = { [SORT_BY_POSITION] = "position", [SORT_BY_NAME] = "name" };

	memcpy(keys, statistic_names, sizeof(statistic_names));
	return parse_choice(state, "--sort", text, keys, ARRAY_SIZE(keys));
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	static const char *const tables[NR_CSV_TABLES] = {
		"inferences", "layers",	 "drivers", "kernels",	 "transfers", "calls",	 "jobs",
		"counters",   "periods", "spans",   "histogram", "slowest",   "wake-ups"
	};
	struct options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->path;
		break;
	case KEY_WARMUP:
		options->summary.warmup = parse_count(state, "--warmup", arg, 0);
		break;
	case KEY_DEADLINE:
		options->summary.deadline_ns = parse_duration(state, "--deadline", arg);
		break;
	case KEY_SORT:
		options->sort = parse_sort(state, arg);
		break;
	case KEY_DETAILS:
		if (arg)
			parse_choice(state, "--details", arg, (const char *[]){ "only" }, 1);
		options->details = arg ? DETAILS_ONLY : DETAILS_WITH_TIMES;
		break;
	case ARGP_KEY_END:
		if (options->details == DETAILS_ONLY && options->csv &&
		    options->table != CSV_LAYERS)
			argp_error(state, "--details=only has one table: give --csv layers");
		break;
	case KEY_JSON:
		options->json = true;
		break;
	case KEY_CSV:
		options->csv = true;
		options->table = parse_choice(state, "--csv", arg, tables, ARRAY_SIZE(tables));
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	if (options->json && options->csv)
		argp_error(state, "give --json or --csv, not both");
	return 0;
}

static void print(const struct options *options, struct summary *summary)
{
	bool structure = options->details == DETAILS_ONLY;

	summary_sort(summary, structure ? SORT_BY_POSITION : options->sort);
	if (options->json)
		(structure ? report_structure_json : report_json)(summary, stdout);
	else if (!options->csv)
		report_text_with(summary, options->details, stdout);
	else if (structure)
		report_structure_csv(summary, stdout);
	else
		report_csv(summary, options->table, stdout);
	if (options->csv)
		caveats_say(summary->facts);
}

int command_report(int argc, char **argv)
{
	const struct argp argp = {
		option_list,
		parse_option,
		NULL,
		"Print the statistics of each model and layer in a capture (" DEFAULT_CAPTURE ")."
		"\vExamples:\n"
		"  inftrace report --warmup 3 --sort p99  # the worst tails first\n"
		"  inftrace report --details              # with shapes and back ends\n"
		"  inftrace report old.data --csv layers  # for a spreadsheet",
		(struct argp_child[]){ { &capture_argp }, {} },
	};
	struct options options = { .sort = STAT_SUM };
	struct summary summary;
	struct reader *reader;
	int err;

	argp_parse(&argp, argc, argv, 0, NULL, &options);
	reader = reader_open(options.path);
	if (!reader)
		return EXIT_FAILURE;
	err = summary_build_with(&summary, reader, &options.summary);
	if (!err)
		print(&options, &summary);
	summary_release(&summary);
	reader_free(reader);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}
