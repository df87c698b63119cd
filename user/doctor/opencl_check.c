// SPDX-License-Identifier: BSD-2-Clause
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "doctor/checks.h"
#include "probe/plan.h"
#include "record/environment.h"
#include "record/identity.h"

#define INSTALL_A_DRIVER                                                                      \
	"Install your GPU vendor's OpenCL driver. Debian has Mesa's, and PoCL for the CPU:\n" \
	"$ sudo apt install ocl-icd-libopencl1 mesa-opencl-icd pocl-opencl-icd"

extern const u8 __attribute__((visibility("hidden"))) opencl_probe[], opencl_probe_end[];
__asm__(".pushsection .rodata\n"
	"opencl_probe: .incbin \"opencl_probe.so\"\n"
	"opencl_probe_end:\n"
	".popsection");

/* What opencl_probe.c printed. */
struct answer {
	bool started;
	bool ended;
	const char *library;
	u32 platform_count;
	u32 timed_count;
	u32 device_count;
	char *devices;
};

/* As the user that a recorded command would run as: theirs are the groups and paths that count. */
static int run_probe(void *unused)
{
	size_t size = (uintptr_t)opencl_probe_end - (uintptr_t)opencl_probe;
	int fd = memfd_create("opencl_probe", 0);
	struct identity caller;

	if (fd < 0 || write(fd, opencl_probe, size) != (ssize_t)size)
		return -errno;
	identity_of_caller(&caller);
	environment_set(&caller.environment, "LD_PRELOAD=/proc/self/fd/%d", fd);
	if (identity_assume(&caller))
		return -EPERM;
	/* A change of user clears this. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	execl("/bin/sh", "sh", "-c", "", NULL);
	return -errno;
}

static struct answer parse_answer(char *text)
{
	struct answer answer = {};

	for (char *value; (value = strsep(&text, "\n"));) {
		const char *key = strsep(&value, " ");

		answer.started |= strcmp(key, "start") == 0;
		answer.ended |= strcmp(key, "end") == 0;
		answer.platform_count += strcmp(key, "platform") == 0;
		answer.timed_count += strcmp(key, "times") == 0;
		if (strcmp(key, "library") == 0)
			answer.library = value;
		if (strcmp(key, "device") == 0)
			answer.devices = reconcat(answer.devices, answer.devices ?: "",
						  answer.device_count++ ? ", " : "", value, NULL);
	}
	return answer;
}

static bool takes_layers(const char *library)
{
	struct rules rules = {};
	struct plan *plan = rules_add_built_in(&rules) ? NULL : plan_new(&rules);
	struct binary *binary = plan ? plan_get(plan, library, library) : NULL;
	bool takes = binary && binary->takes_layers;

	plan_free(plan);
	rules_release(&rules);
	return takes;
}

static void judge_devices(const struct answer *answer, struct result *result)
{
	if (!answer->timed_count) {
		result_set(result, VERDICT_NO, "%s gave no device times for a transfer",
			   answer->devices);
		result_advise(result,
			      "Update the OpenCL driver. Its own view of itself:\n$ clinfo");
		return;
	}
	result_set(result, VERDICT_YES, "%s; %u of %u gave device times", answer->devices,
		   answer->timed_count, answer->device_count);
	if (!takes_layers(answer->library))
		result_advise(
			result,
			"%s takes no layers, so only a program that opens it with dlopen() gets device times. For the others:\n"
			"$ sudo apt install ocl-icd-libopencl1",
			answer->library);
}

void check_opencl(struct checkup *checkup, struct result *result)
{
	struct trial trial = {};
	struct answer answer;

	trial_run(&trial, run_probe, checkup->patience_ns);
	answer = parse_answer(trial.output);
	if (!answer.started) {
		result_set(result, VERDICT_UNKNOWN, "not tried: %s",
			   trial.why ?: "/bin/sh loads no libraries");
	} else if (!answer.ended) {
		result_set(result, VERDICT_NO, "the driver is broken: %s",
			   trial.err == -ECHILD ? trial.why : "it ended the process");
		result_advise(
			result,
			"Try each OpenCL driver alone, and reinstall or remove the one that fails:\n"
			"$ for icd in /etc/OpenCL/vendors/*.icd; do echo $icd; OCL_ICD_VENDORS=$icd inftrace doctor | grep -m1 OpenCL; done");
	} else if (!answer.platform_count) {
		result_set(result, VERDICT_NO, "%s%s", answer.library ?: "no OpenCL library",
			   answer.library ? " finds no driver" : " can be loaded");
		result_advise(result, INSTALL_A_DRIVER);
	} else if (!answer.device_count) {
		result_set(result, VERDICT_NO, "the driver finds no device");
		result_advise(
			result,
			"PoCL needs a home that it can write its cache to. A GPU needs these groups, from the next login:\n"
			"$ sudo usermod -aG video,render $USER");
	} else {
		judge_devices(&answer, result);
	}
	free(answer.devices);
	trial_release(&trial);
}
