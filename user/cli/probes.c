// SPDX-License-Identifier: BSD-2-Clause
#include "cli/commands.h"
#include "cli/options.h"
#include "output/probe_list.h"
#include "output/table.h"
#include "probe/mappings.h"
#include "probe/namespaces.h"
#include "record/launch.h"
#include "util/containers.h"

#define OPTION_AGENT_ONLY 0x200

struct options {
	struct rules rules;
	const char *path;
	u32 pid;
};

struct survey {
	struct plan *plan;
	struct binary **binaries;
	size_t certain; /* the rest are only likely to be loaded */
};

static const struct argp_option option_list[] = {
	{ "pid", 'p', "PID", 0, "The files that a running process has mapped; needs root" },
	{ "agent-only", OPTION_AGENT_ONLY, NULL, 0,
	  "What record reaches with no uprobes, and what it does not" },
	{},
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct options *options = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = &options->rules;
	else if (key == OPTION_AGENT_ONLY)
		options->rules.agent_only = true;
	else if (key == 'p')
		options->pid = parse_pid(state, arg);
	else if (key == ARGP_KEY_ARG && !options->path)
		options->path = arg;
	else if (key == ARGP_KEY_END && !options->path == !options->pid)
		argp_error(state, "name a program or library, or give -p PID");
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static struct binary *add_file(struct survey *survey, const char *path, const char *name)
{
	struct binary *binary = plan_get(survey->plan, path, name);

	if (binary && !array_contains(survey->binaries, binary))
		arrput(survey->binaries, binary);
	return binary;
}

static void add_files(struct survey *survey, char **paths)
{
	array_for_each(path, paths)
		add_file(survey, *path, *path);
	strings_free(paths);
}

static int add_process(struct survey *survey, u32 pid)
{
	struct mapping *mappings = mappings_read(pid);
	int error = mappings ? 0 : errno;

	array_for_each(mapping, mappings) {
		if (mapping->is_code && !add_file(survey, mapping->path, mapping->name) &&
		    errno == EPERM)
			error = errno;
	}
	mappings_free(mappings);
	survey->certain = arrlenu(survey->binaries);
	if (error == ENOEXEC)
		return fail(error,
			    "process %u has no code mapped: it has ended, or is the kernel's", pid);
	return error ? fail(error, "cannot read the files of process %u: %s. Run this with sudo",
			    pid, strerror(error)) :
		       0;
}

static int add_program(struct survey *survey, const char *path)
{
	struct binary *binary = add_file(survey, path, path);
	struct identity caller;
	char **runtimes = NULL;

	if (!binary)
		return fail(errno, "cannot read %s: %m", path);
	if (!binary->is_elf)
		return fail(
			ENOEXEC,
			"%s is not an ELF program or library for this machine. For a script, use -p while it runs",
			path);
	identity_of_caller(&caller);
	add_files(survey, linked_files(path, &caller));
	identity_release(&caller);
	survey->certain = arrlenu(survey->binaries);

	arrput(runtimes, USER_RUNTIME);
	array_for_each(each, survey->binaries) {
		array_for_each(function, (*each)->main.functions) {
			if (!strings_contain(runtimes, (*function)->rule->runtime))
				arrput(runtimes, (*function)->rule->runtime);
		}
	}
	array_for_each(runtime, runtimes)
		add_files(survey, plan_likely_files(survey->plan, *runtime));
	arrfree(runtimes);
	return 0;
}

static bool print(const struct survey *survey)
{
	char **misses = plan_misses(survey->plan, false);
	bool has_functions = false, complete = !misses;

	plan_share_tables(survey->binaries);
	array_for_each(binary, survey->binaries)
		has_functions |= (*binary)->main.functions || (*binary)->opencl.functions;
	for (size_t i = 0; has_functions && i < arrlenu(survey->binaries); i++) {
		const struct binary *binary = survey->binaries[i];

		if (!binary->main.functions && !binary->opencl.functions &&
		    !binary->supporting.functions)
			continue;
		probe_list_print(binary, i < survey->certain ? "" : " (if it is loaded)", stdout);
		putchar('\n');
	}
	if (!has_functions)
		print_heading(
			stdout,
			"Nothing would be probed: %s%s and its libraries hold no function of a known runtime. Name your own with --inference and --layer. A library that is loaded later is found by 'inftrace probes -p PID'.",
			survey->binaries[0]->path,
			survey->binaries[0]->is_stripped ? ", which is stripped," : "");
	probe_list_print_unfound(survey->plan, stdout);
	fflush(stdout);
	array_for_each(miss, misses)
		say("%s", *miss);
	strings_free(misses);
	return complete;
}

int command_probes(int argc, char **argv)
{
	const struct argp argp = {
		option_list,
		parse_option,
		"BINARY\n-p PID",
		"Show what record would probe in a program and its libraries, and why anything would not be."
		"\vExamples:\n"
		"  inftrace probes ./app                       # known runtimes\n"
		"  inftrace probes --layer '*::forward' ./app  # try a pattern\n"
		"  sudo inftrace probes -p 412                 # a running process",
		(struct argp_child[]){ { &rules_argp }, {} },
	};
	struct options options = {};
	struct survey survey = {};
	bool done;

	argp_parse(&argp, argc, argv, 0, NULL, &options);
	survey.plan = plan_new(&options.rules);
	done = proc_is_own() &&
	       !(options.pid ? add_process(&survey, options.pid) :
			       add_program(&survey, options.path)) &&
	       survey.binaries && print(&survey);
	arrfree(survey.binaries);
	plan_free(survey.plan);
	rules_release(&options.rules);
	return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
