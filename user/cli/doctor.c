// SPDX-License-Identifier: BSD-2-Clause
#include <sys/utsname.h>

#include "cli/commands.h"
#include "cli/options.h"
#include "doctor/checkup_text.h"
#include "output/table.h"
#include "probe/namespaces.h"

static const struct argp_option option_list[] = {
	{ "timeout", FIRST_LONG_KEY, "TIME", 0, "Give up on a check after this long (20s)" },
	{},
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct checkup *checkup = state->input;

	if (key != FIRST_LONG_KEY)
		return ARGP_ERR_UNKNOWN;
	checkup->patience_ns = parse_duration(state, "--timeout", arg);
	return 0;
}

int command_doctor(int argc, char **argv)
{
	const struct argp argp = {
		option_list, parse_option, NULL,
		"Try what this machine supports, and give the command that mends each lack."
		"\vExits 1 if neither the agent nor uprobes can be had.\n\n"
		"Examples:\n"
		"  inftrace doctor       # what this user can record\n"
		"  sudo inftrace doctor  # everything"
	};
	struct checkup checkup = { .patience_ns = 20 * NSEC_PER_SEC };
	struct utsname kernel;
	bool can_record;

	argp_parse(&argp, argc, argv, 0, NULL, &checkup);
	if (!namespaces_allow_recording())
		return EXIT_FAILURE;
	uname(&kernel);
	print_heading(stdout, "%s on Linux %s, %s", argp_program_version, kernel.release,
		      kernel.machine);
	checkup_run(&checkup);
	checkup_print(&checkup, stdout);
	can_record = checkup.results[FEATURE_AGENT].verdict == VERDICT_YES ||
		     checkup.results[FEATURE_UPROBES].verdict == VERDICT_YES;
	checkup_release(&checkup);
	return can_record ? EXIT_SUCCESS : EXIT_FAILURE;
}
