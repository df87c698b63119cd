// SPDX-License-Identifier: BSD-2-Clause
#include "output/diff.h"

#include "cli/commands.h"
#include "cli/options.h"
#include "util/containers.h"

#define EXIT_REGRESSION 1

struct options {
	const char *paths[NR_SIDES];
	struct summary_options summary;
	struct diff_options diff;
	bool all;
	bool json;
};

enum {
	KEY_FAIL_ABOVE = FIRST_LONG_KEY,
	KEY_WARMUP,
	KEY_REPEATS,
	KEY_ALL,
	KEY_JSON,
};

static const struct argp_option option_list[] = {
	{ "fail-above", KEY_FAIL_ABOVE, "PERCENT", 0,
	  "Exit 1 if a time rose by more than this, as in 5%, and by more than its noise" },
	{ "warmup", KEY_WARMUP, "N", 0, "Leave out each model's first N inferences, in both" },
	{ "repeats", KEY_REPEATS, NULL, 0,
	  "Each capture has several runs of the program: compare the best of them" },
	{ "all", KEY_ALL, NULL, 0, "Also list what did not change" },
	{ "json", KEY_JSON, NULL, 0, "Print one JSON object" },
	{},
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct options *options = state->input;

	switch (key) {
	case KEY_FAIL_ABOVE:
		options->diff.has_limit = true;
		options->diff.limit_percent = parse_percent(state, "--fail-above", arg);
		break;
	case KEY_WARMUP:
		options->summary.warmup = parse_count(state, "--warmup", arg, 0);
		break;
	case KEY_REPEATS:
		options->diff.joins_repeats = true;
		break;
	case KEY_ALL:
		options->all = true;
		break;
	case KEY_JSON:
		options->json = true;
		break;
	case ARGP_KEY_ARG:
		if (state->arg_num >= NR_SIDES)
			return ARGP_ERR_UNKNOWN;
		options->paths[state->arg_num] = arg;
		break;
	case ARGP_KEY_END:
		if (state->arg_num < NR_SIDES)
			argp_error(state, "name two captures, the old one first");
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static void say_of(const struct subject *subject, const char *what)
{
	char *title = subject_title(subject);

	say("%s %s", title, what);
	free(title);
}

/* So that a gate which passes has said what it could not see. */
static void say_blind_spots(const struct diff *diff)
{
	u64 unclear = 0;

	array_for_each(change, diff->changes) {
		unclear += diff_may_hide_regression(diff, change);
		if (change->verdict == VERDICT_TOO_FEW &&
		    change->sides[SIDE_NEW]->kind == SUBJECT_MODEL)
			say_of(change->sides[SIDE_NEW],
			       "was not compared: too few of its inferences were ok");
	}
	array_for_each(subject, diff->unmatched[SIDE_OLD]) {
		if ((*subject)->kind == SUBJECT_MODEL && (*subject)->level.count)
			say_of(*subject, "was not compared: the new capture does not have it");
	}
	if (unclear)
		say("%" PRIu64
		    " time%s may have risen by over %g%%, but that cannot be told from noise: record for longer, or on a quieter machine",
		    unclear, plural(unclear), diff->options.limit_percent);
}

static void say_regressions(const struct diff *diff)
{
	char *first = NULL;

	/* A model is only named if none of its parts is. */
	array_for_each(change, diff->changes) {
		const struct subject *subject = change->sides[SIDE_NEW];

		if (!change->is_regression || (first && subject->kind == SUBJECT_MODEL))
			continue;
		free(first);
		first = subject_title(subject);
		if (subject->kind != SUBJECT_MODEL)
			break;
	}
	say("%" PRIu64 " regression%s above %g%%, led by %s", diff->regressions,
	    plural(diff->regressions), diff->options.limit_percent, first);
	if (!diff->options.joins_repeats)
		say("a process's random addresses can slow a layer for a whole run: to rule that out, record several runs and give --repeats");
	free(first);
}

static int conclude(const struct diff *diff)
{
	if (diff->options.has_limit)
		say_blind_spots(diff);
	if (diff->regressions) {
		say_regressions(diff);
		return EXIT_REGRESSION;
	}
	if (diff->is_conclusive)
		return EXIT_SUCCESS;
	say("nothing could be compared: both captures need the same model, with %d ok inferences after the warm-up. 'inftrace report' shows what each has",
	    MIN_SAMPLES);
	return diff->options.has_limit ? EXIT_TROUBLE : EXIT_SUCCESS;
}

static int compare(const struct options *options, const struct summary *summaries)
{
	struct diff diff;
	int status;

	diff_build(&diff, &summaries[SIDE_OLD], &summaries[SIDE_NEW], &options->diff);
	if (options->json)
		diff_json(&diff, stdout);
	else
		diff_text(&diff, options->all, stdout);
	fflush(stdout);
	status = conclude(&diff);
	diff_release(&diff);
	return status;
}

int command_diff(int argc, char **argv)
{
	const struct argp argp = {
		option_list, parse_option, "OLD NEW",
		"Rank what changed between two captures, and tell it from noise."
		"\vWith --fail-above, exits 1 on a regression, and 2 if nothing could be compared. Errors exit 2.\n\n"
		"Examples:\n"
		"  inftrace diff old.data new.data                  # what changed\n"
		"  inftrace diff old.data new.data --fail-above 5%  # a gate in CI"
	};
	struct options options = { .summary.keeps_samples = true };
	struct summary summaries[NR_SIDES] = {};
	struct reader *readers[NR_SIDES] = {};
	bool is_read = true;
	int status;

	argp_parse(&argp, argc, argv, 0, NULL, &options);
	for (int side = 0; side < NR_SIDES && is_read; side++) {
		readers[side] = reader_open(options.paths[side]);
		is_read = readers[side];
		/* A flight recorder has only histograms, and the two sides are judged alike. */
		options.summary.keeps_samples &=
			is_read && !reader_facts(readers[side])->kept.has_statistics;
	}
	for (int side = 0; side < NR_SIDES && is_read; side++)
		is_read = !summary_build_with(&summaries[side], readers[side], &options.summary);
	status = is_read ? compare(&options, summaries) : EXIT_TROUBLE;
	for (int side = 0; side < NR_SIDES; side++) {
		summary_release(&summaries[side]);
		reader_free(readers[side]);
	}
	return status;
}
