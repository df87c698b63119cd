// SPDX-License-Identifier: BSD-2-Clause
#include <fcntl.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/options.h"
#include "cli/version.h"
#include "util/progress.h"

const char *argp_program_version = "inftrace " INFTRACE_VERSION;

static const struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *job;
	enum progress_mode progress;
} commands[] = {
	{ "record", command_record, "Trace a command, a running process or the whole system" },
	{ "report", command_report, "Print tables of inferences and layers", PROGRESS_ALWAYS },
	{ "timeline", command_timeline, "Draw an inference as bars", PROGRESS_UNTIL_OUTPUT },
	{ "diff", command_diff, "Rank what changed between two captures", PROGRESS_ALWAYS },
	{ "explain", command_explain, "Say why an inference was slower than its model's median",
	  PROGRESS_ALWAYS },
	{ "export", command_export, "Write a trace for Perfetto or other tools", PROGRESS_ALWAYS },
	{ "top", command_top, "Show what is running inference now" },
	{ "probes", command_probes, "Show what would be probed, and why anything would not" },
	{ "doctor", command_doctor, "Try what this machine supports, and say how to mend it" },
};

static void print_usage(FILE *out)
{
	fputs("Usage: inftrace COMMAND [OPTION...]\n"
	      "Shows where each inference's time goes, in a program that is not rebuilt.\n\n",
	      out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(out, "  %-10s%s\n", commands[i].name, commands[i].job);
	fputs("\nEach command has --help, and --version prints the version.\n\n"
	      "Examples:\n"
	      "  sudo inftrace record -- ./app   # trace it, and print the report\n"
	      "  inftrace timeline               # its slowest inference, as bars\n"
	      "  inftrace explain                # why that one was slow\n",
	      out);
}

/* Otherwise a file opened later would become stderr. A launched command finds them closed again. */
static void fill_standard_descriptors(void)
{
	int fd;

	do
		fd = open("/dev/null", O_RDWR | O_CLOEXEC);
	while (fd >= 0 && fd <= STDERR_FILENO);
	close(fd);
}

static int run(const struct command *command, int argc, char **argv)
{
	char name[32];
	int status;

	snprintf(name, sizeof(name), "inftrace %s", command->name);
	argv[0] = name;
	argp_err_exit_status = EXIT_USAGE;
	progress_set_mode(command->progress);
	status = command->run(argc, argv);
	progress_erase();
	if (fflush(stdout) == 0 && !ferror(stdout))
		return status;
	say("cannot write the output: %m");
	return command->run == command_diff ? EXIT_TROUBLE : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
	fill_standard_descriptors();
	if (argc < 2) {
		print_usage(stderr);
		return EXIT_USAGE;
	}
	if (strcmp(argv[1], "--version") == 0 || strcmp(argv[1], "-V") == 0) {
		puts(argp_program_version);
		return EXIT_SUCCESS;
	}
	if (strcmp(argv[1], "help") == 0 && argc == 3) {
		argv[1] = argv[2];
		argv[2] = "--help";
	}
	if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 ||
	    strcmp(argv[1], "help") == 0) {
		print_usage(stdout);
		return EXIT_SUCCESS;
	}
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (strcmp(argv[1], commands[i].name) == 0)
			return run(&commands[i], argc - 1, argv + 1);
	}
	say("there is no command '%s': 'inftrace --help' lists them", argv[1]);
	return EXIT_USAGE;
}
