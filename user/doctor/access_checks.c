// SPDX-License-Identifier: BSD-2-Clause
#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "doctor/checks.h"
#include "record/gate.h"
#include "record/lockdown.h"

#define OPEN_THE_CONTAINER                                                         \
	"Run inftrace on the host, or give its container the host's privileges:\n" \
	"$ docker run --privileged --pid=host ..."
#define LIFT_LOCKDOWN                                                                                               \
	"Lockdown lasts until a reboot. Take lockdown= off the kernel's command line; or, if Secure Boot set it:\n" \
	"$ sudo mokutil --disable-validation && sudo reboot"

/* Capabilities in another user namespace mean nothing to BPF and perf. */
static bool is_machines_admin(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {};
	char *map = read_file(NULL, "/proc/self/uid_map");
	bool is_outermost = !map || strstr(map, " 4294967295");

	free(map);
	syscall(SYS_capget, &header, sets);
	return is_outermost && sets[0].effective & CAP_TO_MASK(CAP_SYS_ADMIN);
}

void check_privileges(struct checkup *checkup, struct result *result)
{
	if (is_machines_admin()) {
		result_set(result, VERDICT_YES, "%s", geteuid() ? "CAP_SYS_ADMIN" : "root");
	} else if (geteuid()) {
		result_set(result, VERDICT_ROOT, "user %u", geteuid());
		result_advise(result, "Probes need root. To try what is marked 'root':\n"
				      "$ sudo inftrace doctor");
	} else {
		result_set(result, VERDICT_NO, "root, but without CAP_SYS_ADMIN on the host");
		result_advise(result, OPEN_THE_CONTAINER);
	}
}

void check_lockdown(struct checkup *checkup, struct result *result)
{
	enum lockdown level = lockdown_level();

	checkup->is_locked_down = level == LOCKDOWN_CONFIDENTIALITY;
	if (checkup->is_locked_down) {
		result_set(result, VERDICT_NO,
			   "lockdown is confidentiality: even root may not look into the kernel");
		result_advise(result, LIFT_LOCKDOWN);
	} else if (level == LOCKDOWN_INTEGRITY) {
		result_set(result, VERDICT_NO,
			   "lockdown is integrity: tracing works, and modules must be signed");
		result_advise(
			result,
			"Only the NPU's counter driver is affected. Under Secure Boot, to have the kernel trust what DKMS signs:\n"
			"$ sudo mokutil --import /var/lib/dkms/mok.pub && sudo reboot");
	} else if (level == LOCKDOWN_NONE) {
		result_set(result, VERDICT_YES, "no lockdown");
	} else {
		result_set(result, geteuid() ? VERDICT_ROOT : VERDICT_UNKNOWN,
			   "securityfs, which shows lockdown, is not mounted");
	}
}

static int open_gate(void *unused)
{
	struct gate *gate = gate_new(getpagesize());

	gate_free(gate);
	return gate ? 0 : -EIO;
}

void check_agent(struct checkup *checkup, struct result *result)
{
	struct trial trial = {};

	if (trial_run(&trial, open_gate, checkup->patience_ns)) {
		result_set(result, VERDICT_YES, "it can be put where a command will load it");
	} else {
		result_set(result, VERDICT_NO, "%s", trial.why);
		result_advise(
			result,
			"The agent needs a folder of inftrace's own, in a /tmp that can be written and run from:\n"
			"$ sudo mount -o remount,rw,exec /tmp; sudo rm -rf /tmp/inftrace-%u",
			geteuid());
	}
	trial_release(&trial);
}

void result_blame(const struct checkup *checkup, struct result *result, const struct trial *trial)
{
	enum verdict privileges = checkup->results[FEATURE_PRIVILEGES].verdict;

	if (trial->err == -ECHILD) {
		result_set(result, VERDICT_UNKNOWN, "%s", trial->why);
	} else if (privileges == VERDICT_ROOT) {
		result_set(result, VERDICT_ROOT, "only root may use it");
	} else if (privileges == VERDICT_NO) {
		result_set(result, VERDICT_NO, "refused for want of privileges");
	} else if (checkup->is_locked_down) {
		result_set(result, VERDICT_NO, "refused under lockdown");
	} else {
		result_set(result, VERDICT_NO, "%s", trial->why);
		if (trial->err == -EPERM || trial->err == -EACCES)
			result_advise(
				result,
				"A seccomp filter or a security module refuses root. " OPEN_THE_CONTAINER);
	}
}
