// SPDX-License-Identifier: BSD-2-Clause
#include "cli/options.h"

#include <ctype.h>
#include <math.h>
#include <sys/pidfd.h>
#include <unistd.h>

#include "analysis/select.h"
#include "output/caveats.h"
#include "probe/layout.h"
#include "util/containers.h"

struct unit {
	const char *name;
	u64 scale;
};

u64 parse_count(struct argp_state *state, const char *option, const char *text, u64 least)
{
	char *end;
	u64 count = strtoull(text, &end, 10);

	if (!isdigit(*text) || *end || count < least || count > INT64_MAX)
		argp_error(state, "%s takes a whole number from %" PRIu64 ", not '%s'", option,
			   least, text);
	return count;
}

/* 0 if it is not a positive number with one of @units. */
static u64 parse_with_unit(const char *text, const struct unit *units, size_t count)
{
	char *end;
	double number = strtod(text, &end);

	for (size_t i = 0; i < count; i++) {
		double scaled = number * (double)units[i].scale;

		if (strcasecmp(end, units[i].name) == 0 && scaled >= 1 &&
		    scaled < (double)INT64_MAX)
			return (u64)scaled;
	}
	return 0;
}

u64 parse_duration(struct argp_state *state, const char *option, const char *text)
{
	static const struct unit units[] = {
		{ "us", NSEC_PER_USEC },       { "ms", NSEC_PER_MSEC },
		{ "s", NSEC_PER_SEC },	       { "", NSEC_PER_SEC },
		{ "m", 60 * NSEC_PER_SEC },    { "h", 3600 * NSEC_PER_SEC },
		{ "d", 86400 * NSEC_PER_SEC },
	};
	u64 ns = parse_with_unit(text, units, ARRAY_SIZE(units));

	if (!ns)
		argp_error(state, "%s takes a time such as 500ms, 10s, 5m or 1h, not '%s'", option,
			   text);
	return ns;
}

u64 parse_size(struct argp_state *state, const char *option, const char *text)
{
	static const struct unit units[] = {
		{ "", 1 },	   { "K", 1 << 10 }, { "KB", 1 << 10 }, { "M", 1 << 20 },
		{ "MB", 1 << 20 }, { "G", 1 << 30 }, { "GB", 1 << 30 },
	};
	u64 bytes = parse_with_unit(text, units, ARRAY_SIZE(units));

	if (!bytes)
		argp_error(state, "%s takes a size such as 256K or 64M, not '%s'", option, text);
	return bytes;
}

/* The sign is required, since 0.05 could mean either. */
double parse_percent(struct argp_state *state, const char *option, const char *text)
{
	char *end;
	double percent = strtod(text, &end);

	if (!(isdigit(*text) || *text == '.') || !isfinite(percent) || strcmp(end, "%") != 0)
		argp_error(state, "%s takes a percentage such as 5%%, not '%s'", option, text);
	return percent;
}

int parse_choice(struct argp_state *state, const char *option, const char *text,
		 const char *const *choices, size_t count)
{
	char *list = NULL;

	for (size_t i = 0; i < count; i++) {
		if (strcasecmp(text, choices[i]) == 0)
			return (int)i;
	}
	for (size_t i = 0; i < count; i++)
		list = reconcat(list, list ?: "",
				!i	      ? "" :
				i + 1 < count ? ", " :
						" or ",
				choices[i], NULL);
	argp_error(state, "%s takes %s, not '%s'", option, list, text);
	free(list);
	return 0;
}

u32 parse_pid(struct argp_state *state, const char *text)
{
	pid_t pid = (pid_t)MIN(parse_count(state, "-p", text, 1), INT32_MAX);
	int fd = pidfd_open(pid, 0);

	if (fd < 0 && errno == ESRCH)
		argp_failure(state, EXIT_FAILURE, 0, "there is no process %s", text);
	else if (fd < 0)
		argp_failure(state, EXIT_FAILURE, errno,
			     "%s is not a process's id; it may be a thread's", text);
	close(fd);
	return pid;
}

static error_t parse_capture(int key, char *arg, struct argp_state *state)
{
	const char **path = state->input;

	if (key == ARGP_KEY_INIT)
		*path = DEFAULT_CAPTURE;
	else if (key == ARGP_KEY_ARG && !state->arg_num)
		*path = arg;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

const struct argp capture_argp = { .parser = parse_capture, .args_doc = "[FILE]" };

static error_t parse_selection(int key, char *arg, struct argp_state *state)
{
	struct selection *selection = state->input;

	if (key == 'i')
		selection->id = parse_count(state, "-i", arg, 1);
	else if (key == FIRST_LONG_KEY)
		selection->slowest = parse_count(state, "--slowest", arg, 1);
	else
		return ARGP_ERR_UNKNOWN;
	if (selection->id && selection->slowest)
		argp_error(state, "give -i or --slowest, not both");
	return 0;
}

static const struct argp_option selection_options[] = {
	{ "id", 'i', "ID", 0, "Only this inference; ids count from 1" },
	{ "slowest", FIRST_LONG_KEY, "N", 0, "Only the N slowest inferences that are ok" },
	{},
};

const struct argp selection_argp = { selection_options, parse_selection };

void say_none_selected(const char *path, const struct selection *selection)
{
	struct reader *reader = selection->id ? reader_open(path) : NULL;
	char *why = reader ? caveats_why_absent(reader_facts(reader), selection->id) : NULL;

	if (why)
		say("%s has no detail of inference %" PRIu64 ": %s", path, selection->id, why);
	else if (selection->id)
		say("%s has no inference %" PRIu64
		    ": 'inftrace timeline --json' lists those it has",
		    path, selection->id);
	else
		say("%s has no inference%s: 'inftrace report' may say why", path,
		    selection->slowest ? " that is ok" : "");
	free(why);
	reader_free(reader);
}

enum {
	KEY_RUNTIME_FILE = FIRST_LONG_KEY + NR_ROLES,
	KEY_SHAPES
};

static error_t parse_rules(int key, char *arg, struct argp_state *state)
{
	struct rules *rules = state->input;
	int err = 0;

	array_for_each(rule, key == ARGP_KEY_END && rules->reads_all_shapes ? rules->all : NULL)
		layout_grant_requests(*rule);

	if (key == ARGP_KEY_INIT)
		err = rules_add_built_in(rules);
	else if (key == KEY_SHAPES)
		rules->reads_all_shapes = true;
	else if (key == KEY_RUNTIME_FILE)
		err = rules_add_file(rules, arg);
	else if (key >= FIRST_LONG_KEY && key < FIRST_LONG_KEY + NR_ROLES)
		err = rules_add_user(rules, key - FIRST_LONG_KEY, arg);
	else
		return ARGP_ERR_UNKNOWN;
	if (err)
		exit(EXIT_FAILURE);
	return 0;
}

static const struct argp_option rules_options[] = {
	{ .doc = "Your own functions. SYMBOL is a plain, mangled or demangled name, or a glob. Each option can be repeated." },
	{ "inference", FIRST_LONG_KEY + ROLE_INFERENCE, "[LIB:]SYMBOL", 0,
	  "A call of it is an inference" },
	{ "layer", FIRST_LONG_KEY + ROLE_LAYER, "[LIB:]SYMBOL", 0, "A call of it is a layer" },
	{ "driver", FIRST_LONG_KEY + ROLE_DRIVER, "[LIB:]SYMBOL", 0,
	  "It encloses inferences; the rest of its time is driver overhead" },
	{ "span", FIRST_LONG_KEY + ROLE_SPAN, "[LIB:]SYMBOL", 0,
	  "Time it too, inside an inference or between two" },
	{ "shapes", KEY_SHAPES, NULL, 0, "Read layers' shapes even where that costs microseconds" },
	{ "runtime-file", KEY_RUNTIME_FILE, "FILE", 0,
	  "A description of a runtime, in the format of the built-in ones" },
	{},
};

const struct argp rules_argp = { rules_options, parse_rules };
