// SPDX-License-Identifier: BSD-2-Clause
#include <unistd.h>

#include "doctor/checks.h"
#include "record/counters.h"
#include "util/containers.h"
#include "util/perf_event.h"

#define MODULE "ethosu_pmu"
/* The families of device-tree nodes: with registers, and behind a coprocessor. */
#define DIRECT_NPU "=arm,ethos-u"
#define REMOTE_NPU "=arm,ethosu\n"

static int open_counter(void *event)
{
	char **events = NULL;

	arrput(events, event);
	return counters_open(events, false) ? 0 : -ENOTSUP;
}

/* Sets @result only if the counter cannot be opened. */
static bool try_counter(struct checkup *checkup, struct result *result, char *event)
{
	struct trial trial = { event, strlen(event) + 1 };
	bool works = trial_run(&trial, open_counter, checkup->patience_ns);

	if (!works)
		result_set(result, VERDICT_NO, "%s", trial.why);
	trial_release(&trial);
	return works;
}

void check_cpu_counters(struct checkup *checkup, struct result *result)
{
	char event[] = "cycles";

	if (!result_needs_pmu(result, "software"))
		return;
	if (try_counter(checkup, result, event))
		result_set(result, VERDICT_YES, "cycles can be counted");
	else if (geteuid())
		result_set(result, VERDICT_ROOT, "only root may count on every CPU");
	else if (checkup->results[FEATURE_PERF].verdict == VERDICT_YES &&
		 checkup->results[FEATURE_PRIVILEGES].verdict == VERDICT_YES)
		result_advise(
			result,
			"They need a PMU. A virtual machine has one with QEMU's '-cpu host,pmu=on', and a board with a pmu node in its device tree.");
}

static void try_npus(struct checkup *checkup, struct result *result, char **pmus)
{
	char *list = NULL;
	bool works = true;

	array_for_each(pmu, pmus) {
		char *event = xasprintf("%s/" NPU_ACTIVE_CYCLES "/", *pmu);
		char *product = pmu_read(*pmu, "caps/product");

		list = reconcat(list, list ?: "", list ? ", " : "", product ?: "an NPU", " as ",
				*pmu, NULL);
		works = works && try_counter(checkup, result, event);
		free(product);
		free(event);
	}
	if (works || geteuid())
		result_set(result, works ? VERDICT_YES : VERDICT_ROOT, "%s", list);
	else
		result_advise(
			result,
			"The NPU needs its own driver bound, and a counter that nobody else uses:\n"
			"$ sudo dmesg | grep -i ethos");
	free(list);
}

static bool has_device(const char *compatible)
{
	char **paths = list_files("/sys/bus/platform/devices/*/uevent");
	bool found = false;

	array_for_each(path, paths) {
		char *text = read_file(NULL, "%s", *path);

		found |= text && strstr(text, compatible);
		free(text);
	}
	strings_free(paths);
	return found;
}

static void explain_no_pmu(struct result *result)
{
	if (has_device(REMOTE_NPU)) {
		result_set(result, VERDICT_NO, "a coprocessor owns this Ethos-U's registers");
		result_advise(
			result,
			"The NPU's counters need a kernel with Linux's own ethosu driver in place of the vendor's. Its ioctls are timed without that.");
	} else if (!has_device(DIRECT_NPU)) {
		result_set(result, VERDICT_NO, "this machine has no Arm Ethos-U");
	} else if (access("/sys/module/" MODULE, F_OK) == 0) {
		result_set(result, VERDICT_NO, MODULE " is loaded, and has made no PMU");
		result_advise(
			result,
			"Load the driver that runs the NPU's jobs, and see what the kernel says:\n"
			"$ sudo modprobe ethosu; sudo dmesg | grep -i ethos");
	} else {
		result_set(result, VERDICT_NO, "there is an Ethos-U, and " MODULE " is not loaded");
		result_advise(
			result,
			"Install the NPU's counter driver, which 'make deb' packages, and load it:\n"
			"$ sudo apt install linux-headers-$(uname -r) ./inftrace-dkms_*.deb\n"
			"$ sudo modprobe " MODULE);
	}
}

void check_npu(struct checkup *checkup, struct result *result)
{
	char **pmus = counters_list_npus();

	if (pmus)
		try_npus(checkup, result, pmus);
	else
		explain_no_pmu(result);
	strings_free(pmus);
}
