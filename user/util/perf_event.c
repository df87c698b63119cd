// SPDX-License-Identifier: BSD-2-Clause
#include "util/perf_event.h"

#include <sys/syscall.h>
#include <unistd.h>

int perf_open(const struct perf_event_attr *attr, pid_t pid, int cpu)
{
	return (int)syscall(SYS_perf_event_open, attr, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

int perf_open_into(const struct perf_event_attr *attr, pid_t pid, int cpu, int output)
{
	return (int)syscall(SYS_perf_event_open, attr, pid, cpu, output,
			    PERF_FLAG_FD_CLOEXEC | PERF_FLAG_FD_OUTPUT | PERF_FLAG_FD_NO_GROUP);
}

char *pmu_read(const char *pmu, const char *file_format, ...)
{
	char *file = format_arguments(file_format);
	char *text = read_file(NULL, PMU_FOLDER "/%s/%s", pmu, file);

	if (text)
		text[strcspn(text, "\n")] = '\0';
	free(file);
	return text;
}

bool pmu_find_type(const char *pmu, u32 *type)
{
	char *text = pmu_read(pmu, "type");

	if (!text)
		return false;
	*type = strtoul(text, NULL, 10);
	free(text);
	return true;
}
