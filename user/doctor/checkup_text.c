// SPDX-License-Identifier: BSD-2-Clause
#include "doctor/checkup_text.h"

#include "output/table.h"
#include "util/containers.h"

#define NEED(feature) (1U << FEATURE_##feature)

static const char *const verdicts[] = { "yes", "root", "unknown", "no" };

static const struct ability {
	const char *what;
	u32 needs;
	u32 or_else; /* another way to it, or 0 */
} abilities[] = {
	{ "read captures" },
	{ "record a command by the agent alone", NEED(AGENT) },
	{ "record any function, in any process or the whole system", NEED(UPROBES) },
	{ "show thread states", NEED(SCHEDULER), NEED(AGENT) | NEED(PERF) },
	{ "name what preempted or woke a thread", NEED(SCHEDULER) },
	{ "show OpenCL device times", NEED(AGENT) | NEED(OPENCL) },
	{ "record accelerator jobs and tracepoints (-t)", NEED(TRACEFS) },
	{ "time ioctl and poll on an accelerator", NEED(DEVICE_CALLS) },
	{ "time kernel functions (--kernel)", NEED(BPF) | NEED(KPROBES) },
	{ "read CPU counters (-e)", NEED(UPROBES) | NEED(CPU_COUNTERS) },
	{ "read NPU counters", NEED(NPU) | NEED(UPROBES) },
};

/* The result that stands most in the way. NULL if none does. */
static const struct result *obstacle(const struct checkup *checkup, u32 needs)
{
	const struct result *worst = NULL;

	for (int i = 0; i < NR_FEATURES; i++) {
		if (needs & 1U << i && checkup->results[i].verdict > (worst ? worst->verdict : 0))
			worst = &checkup->results[i];
	}
	return worst;
}

static void print_results(const struct checkup *checkup, FILE *out)
{
	struct table table = {};

	for (int column = 0; column < 3; column++)
		table_column(&table, (const char *[]){ "", "check", "found" }[column], ALIGN_LEFT);
	for (int i = 0; i < NR_FEATURES; i++) {
		table_cell(&table, "%s", verdicts[checkup->results[i].verdict]);
		table_cell(&table, "%s", checkup->results[i].name);
		table_cell(&table, "%s", checkup->results[i].detail);
	}
	table_print(&table, out);
}

static void print_abilities(const struct checkup *checkup, FILE *out)
{
	struct table table = {};

	for (int column = 0; column < 3; column++)
		table_column(&table, (const char *[]){ "", "inftrace can", "needs" }[column],
			     ALIGN_LEFT);
	for (size_t i = 0; i < ARRAY_SIZE(abilities); i++) {
		const struct result *lack = obstacle(checkup, abilities[i].needs);
		const struct result *other =
			abilities[i].or_else ? obstacle(checkup, abilities[i].or_else) : lack;

		if (lack && (!other || other->verdict < lack->verdict))
			lack = other;
		table_cell(&table, "%s", verdicts[lack ? lack->verdict : VERDICT_YES]);
		table_cell(&table, "%s", abilities[i].what);
		table_cell(&table, "%s", lack ? lack->name : "");
	}
	table_print_under(&table, "On this machine", out);
}

static void print_remedy(const struct result *result, FILE *out)
{
	char *copy = xstrdup(result->remedy), *rest = copy;

	print_line(out, "  %s: %s", result->name, strsep(&rest, "\n"));
	for (char *command; (command = strsep(&rest, "\n"));)
		print_line(out, "      %s", command);
	free(copy);
}

static void print_remedies(const struct checkup *checkup, FILE *out)
{
	char **printed = NULL;

	for (int i = 0; i < NR_FEATURES; i++) {
		const struct result *result = &checkup->results[i];

		if (!result->remedy || strings_contain(printed, result->remedy))
			continue;
		if (!printed) {
			fputc('\n', out);
			print_heading(out, "To mend");
		}
		arrput(printed, result->remedy);
		print_remedy(result, out);
	}
	arrfree(printed);
}

static void print_missing_options(const struct checkup *checkup, FILE *out)
{
	if (!checkup->missing_options)
		return;
	fputc('\n', out);
	if (checkup->config_path)
		print_heading(out, "Missing from the kernel's configuration, %s",
			      checkup->config_path);
	else
		print_heading(
			out,
			"The kernel's configuration cannot be read. Of these lines, some are missing");
	array_for_each(option, checkup->missing_options)
		fprintf(out, "  CONFIG_%s=y\n", *option);
	fputs("  In the kernel's source tree, before building it:\n      $ scripts/config", out);
	array_for_each(option, checkup->missing_options)
		fprintf(out, " -e %s", *option);
	fputs(" && make olddefconfig\n", out);
}

void checkup_print(const struct checkup *checkup, FILE *out)
{
	print_results(checkup, out);
	print_abilities(checkup, out);
	print_remedies(checkup, out);
	print_missing_options(checkup, out);
}
