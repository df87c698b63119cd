// SPDX-License-Identifier: BSD-2-Clause
#include "doctor/checkup.h"

#include <sys/utsname.h>
#include <zlib.h>

#include "doctor/checks.h"
#include "util/containers.h"

static const struct {
	const char *name;
	check *run;
	const char
		*options[8]; /* of the kernel: those that a person sets, with what they depend on */
} features[NR_FEATURES] = {
	[FEATURE_PRIVILEGES] = { "privileges", check_privileges },
	[FEATURE_LOCKDOWN] = { "open kernel", check_lockdown },
	[FEATURE_AGENT] = { "agent", check_agent },
	[FEATURE_PERF] = { "perf", check_perf, { "PERF_EVENTS" } },
	[FEATURE_BPF] = { "BPF", check_bpf, { "BPF_SYSCALL" } },
	[FEATURE_UPROBES] = { "uprobes",
			      check_uprobes,
			      { "PERF_EVENTS", "FTRACE", "UPROBE_EVENTS" } },
	[FEATURE_UPROBE_MULTI] = { "uprobe_multi" },
	[FEATURE_SCHEDULER] = { "scheduler" },
	[FEATURE_DEVICE_CALLS] = { "device calls", check_device_calls },
	/*
	 * It has no switch of its own. A kernel that lacks it lacks uprobes too, which select it.
	 */
	[FEATURE_TRACEFS] = { "tracefs", check_tracefs, { "FTRACE" } },
	[FEATURE_KPROBES] = { "kprobes",
			      check_kprobes,
			      { "PERF_EVENTS", "FTRACE", "KALLSYMS", "KPROBES", "KPROBE_EVENTS" } },
	[FEATURE_BTF] = { "BTF", check_btf },
	[FEATURE_CPU_COUNTERS] = { "CPU counters", check_cpu_counters },
	[FEATURE_OPENCL] = { "OpenCL", check_opencl },
	[FEATURE_NPU] = { "NPU counters", check_npu },
};

void result_set(struct result *result, enum verdict verdict, const char *detail_format, ...)
{
	char *detail = format_arguments(detail_format);

	free(result->detail);
	result->detail = detail;
	result->verdict = verdict;
}

void result_advise(struct result *result, const char *remedy_format, ...)
{
	free(result->remedy);
	result->remedy = format_arguments(remedy_format);
}

/* The options that are built in, by their bare names. zlib reads a plain file too. */
static char **read_options(const char *path)
{
	gzFile file = gzopen(path, "re");
	char line[256], name[sizeof(line)], value, **options = NULL;

	while (file && gzgets(file, line, sizeof(line))) {
		if (sscanf(line, "CONFIG_%255[^=]=%c", name, &value) == 2 && value == 'y')
			arrput(options, xstrdup(name));
	}
	gzclose(file);
	return options;
}

static char **read_configuration(struct checkup *checkup)
{
	struct utsname kernel;
	char **paths = NULL, **options = NULL;

	uname(&kernel);
	arrput(paths, xstrdup("/proc/config.gz"));
	arrput(paths, xasprintf("/boot/config-%s", kernel.release));
	arrput(paths, xasprintf("/lib/modules/%s/build/.config", kernel.release));
	array_for_each(path, paths) {
		if (!options && (options = read_options(*path)))
			checkup->config_path = xstrdup(*path);
	}
	strings_free(paths);
	return options;
}

/* With no file to read, what works shows which options are there. */
static char **deduce_configuration(const struct checkup *checkup)
{
	char **options = NULL;

	for (int i = 0; i < NR_FEATURES; i++) {
		for (const char *const *option = features[i].options; *option; option++) {
			if (checkup->results[i].verdict == VERDICT_YES)
				arrput(options, xstrdup(*option));
		}
	}
	return options;
}

static void find_missing_options(struct checkup *checkup)
{
	char **present = read_configuration(checkup) ?: deduce_configuration(checkup);

	for (int i = 0; i < NR_FEATURES; i++) {
		const struct result *result = &checkup->results[i];
		bool is_suspect = checkup->config_path ? result->verdict != VERDICT_YES :
							 result->kernel_lacks;

		for (const char *const *option = features[i].options; is_suspect && *option;
		     option++) {
			if (!strings_contain(present, *option) &&
			    !strings_contain(checkup->missing_options, *option))
				arrput(checkup->missing_options, xstrdup(*option));
		}
	}
	strings_free(present);
}

void checkup_run(struct checkup *checkup)
{
	for (int i = 0; i < NR_FEATURES; i++)
		checkup->results[i].name = features[i].name;
	for (int i = 0; i < NR_FEATURES; i++) {
		if (features[i].run)
			features[i].run(checkup, &checkup->results[i]);
	}
	find_missing_options(checkup);
}

void checkup_release(struct checkup *checkup)
{
	for (int i = 0; i < NR_FEATURES; i++) {
		free(checkup->results[i].detail);
		free(checkup->results[i].remedy);
	}
	free(checkup->config_path);
	strings_free(checkup->missing_options);
}
