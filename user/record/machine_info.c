// SPDX-License-Identifier: BSD-2-Clause
/* Only settings are recorded. A figure that moves by itself would differ in every diff. */
#include "record/machine_info.h"

#include <sys/utsname.h>

#include "util/containers.h"

#define CPU "/sys/devices/system/cpu/"
#define POLICIES CPU "cpufreq/policy*"
/* GPUs, NPUs and memory controllers. */
#define DEVICES "/sys/class/devfreq/*"

/*
 * The rest of the first line that starts with @prefix; NULL if there is none. The caller frees it.
 */
static char *read_line(const char *folder, const char *file, const char *prefix)
{
	char *text = read_file(NULL, "%s/%s", folder, file), *rest = text, *line, *found = NULL;

	while (!found && (line = strsep(&rest, "\n"))) {
		if (!starts_with(line, prefix))
			continue;
		line += strlen(prefix);
		line += strspn(line, " \t:");
		if (*line)
			found = xstrdup(line);
	}
	free(text);
	return found;
}

/* Takes @value. */
static void add_info(struct writer *writer, const char *key, char *value)
{
	if (value)
		writer_add_info(writer, key, value);
	free(value);
}

static char *read_clocks(const char *folder, const char *const files[2], double per_mhz)
{
	char *low = read_line(folder, files[0], ""), *high = read_line(folder, files[1], "");
	char *text = NULL;

	if (low && high)
		text = xasprintf("%.0f-%.0f MHz", strtod(low, NULL) / per_mhz,
				 strtod(high, NULL) / per_mhz);
	free(low);
	free(high);
	return text;
}

static char *cpu_governor(const char *policy)
{
	return read_line(policy, "scaling_governor", "");
}

static char *cpu_preference(const char *policy)
{
	return read_line(policy, "energy_performance_preference", "");
}

static char *cpu_clocks(const char *policy)
{
	char *governor = cpu_governor(policy);
	bool is_set = governor && strcmp(governor, "userspace") == 0;

	free(governor);
	return read_clocks(policy,
			   is_set ? (const char *[]){ "scaling_setspeed", "scaling_setspeed" } :
				    (const char *[]){ "scaling_min_freq", "scaling_max_freq" },
			   1e3);
}

/* Each value once, since a server has a policy for each of its many CPUs. */
static char *of_policies(const char *root, char *(*read)(const char *policy))
{
	char **policies = list_files("%s" POLICIES, root), **seen = NULL, *text = NULL;

	array_for_each(policy, policies) {
		char *value = read(*policy);

		if (!value || strings_contain(seen, value)) {
			free(value);
			continue;
		}
		text = reconcat(text, text ?: "", text ? ", " : "", value, NULL);
		arrput(seen, value);
	}
	strings_free(seen);
	strings_free(policies);
	return text;
}

static void add_device(struct writer *writer, const char *folder)
{
	char *governor = concat("governor of ", lbasename(folder), NULL);
	char *clocks = concat("clocks of ", lbasename(folder), NULL);

	add_info(writer, governor, read_line(folder, "governor", ""));
	add_info(writer, clocks,
		 read_clocks(folder, (const char *[]){ "min_freq", "max_freq" }, 1e6));
	free(governor);
	free(clocks);
}

void machine_info_write_from(struct writer *writer, const char *root)
{
	static const struct {
		const char *key, *file, *prefix;
	} lines[] = {
		{ "board", "/sys/firmware/devicetree/base/model", "" },
		{ "product", "/sys/class/dmi/id/product_name", "" },
		{ "cpu", "/proc/cpuinfo", "model name" },
		{ "cpu part", "/proc/cpuinfo", "CPU part" },
		{ "cpus online", CPU "online", "" },
		{ "cpus isolated", CPU "isolated", "" },
		{ "smt", CPU "smt/control", "" },
		{ "boost", CPU "cpufreq/boost", "" },
		{ "no turbo", CPU "intel_pstate/no_turbo", "" },
		{ "huge pages", "/sys/kernel/mm/transparent_hugepage/enabled", "" },
		{ "clock source",
		  "/sys/devices/system/clocksource/clocksource0/current_clocksource", "" },
	};
	char **devices = list_files("%s" DEVICES, root);

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		add_info(writer, lines[i].key, read_line(root, lines[i].file, lines[i].prefix));
	add_info(writer, "governor", of_policies(root, cpu_governor));
	add_info(writer, "energy preference", of_policies(root, cpu_preference));
	add_info(writer, "clocks", of_policies(root, cpu_clocks));
	array_for_each(device, devices)
		add_device(writer, *device);
	strings_free(devices);
}

void machine_info_write(struct writer *writer)
{
	struct utsname system;

	uname(&system);
	writer_add_info(writer, "host", system.nodename);
	writer_add_info(writer, "kernel", system.release);
	writer_add_info(writer, "architecture", system.machine);
	machine_info_write_from(writer, "");
}
