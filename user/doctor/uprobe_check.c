// SPDX-License-Identifier: BSD-2-Clause
/* Loads the recorder's own BPF programs, and probes a function in a child. */
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "doctor/checks.h"
#include "probe/mappings.h"
#include "probe/plan.h"
#include "probe/uprobes.h"
#include "session/abilities.h"
#include "util/containers.h"

struct sighting {
	bool was_hit;
	bool has_multi;
	bool has_scheduler;
};

static __attribute__((noinline)) void patient(void)
{
	_exit(0);
}

static u64 offset_of_patient(void)
{
	struct mapping *mappings = mappings_read(getpid());
	u64 address = (uintptr_t)patient, offset = 0;

	array_for_each(mapping, mappings) {
		if (address >= mapping->start && address < mapping->end)
			offset = address - mapping->start + mapping->offset;
	}
	mappings_free(mappings);
	return offset;
}

static bool on_hit(void *context, const struct site *site, const struct hit *hit,
		   const struct hit_counts *counts)
{
	((struct sighting *)context)->was_hit = true;
	return true;
}

/* The child calls patient() when @go closes, or when this process ends. */
static pid_t fork_patient(int *go)
{
	int ends[2];
	pid_t child = pipe(ends) ? -1 : fork();
	char byte;

	if (child < 0)
		return child;
	close(ends[child ? 0 : 1]);
	if (!child && read(ends[0], &byte, 1) >= 0)
		patient();
	if (!child)
		_exit(1);
	*go = ends[1];
	return child;
}

static int probe_patient(void *data)
{
	struct binary self = { .fd = open("/proc/self/exe", O_RDONLY), .main.binary = &self };
	struct sighting *sighting = data;
	int go, *links = NULL, err;
	const char *obstacle = why_no_uprobes();
	struct uprobes *uprobes;
	pid_t child;

	if (obstacle)
		return fail(ENOTSUP, "%s", obstacle);
	child = fork_patient(&go);
	if (child < 0)
		return -errno;
	uprobes = uprobes_new(&(struct uprobes_setup){
		.ring_bytes = getpagesize(), .handle = on_hit, .context = sighting });
	if (!uprobes)
		return -EIO;
	sighting->has_multi = uprobes_kind(uprobes) == UPROBES_MULTI;
	sighting->has_scheduler = uprobes_sched(uprobes);
	hmputs(self.main.sites, (struct site){ .offset = offset_of_patient() });
	err = uprobes_attach(uprobes, &self.main, ALL_SITES, child, &links);
	if (err)
		return fail(-err, "cannot attach a probe: %s", strerror(-err));
	uprobes_enable(uprobes, true);
	close(go);
	waitpid(child, NULL, 0);
	uprobes_consume(uprobes);
	return sighting->was_hit ? 0 : fail(EIO, "a probe was attached, and did not fire");
}

static void describe(struct checkup *checkup, const struct sighting *sighting)
{
	struct result *multi = &checkup->results[FEATURE_UPROBE_MULTI];
	struct result *scheduler = &checkup->results[FEATURE_SCHEDULER];

	result_set(multi, sighting->has_multi ? VERDICT_YES : VERDICT_NO, "%s",
		   sighting->has_multi ? "a file's probes go in and out at once" :
					 "probes work, and each takes tens of ms to remove");
	if (!sighting->has_multi)
		result_advise(multi,
			      "uprobe_multi works from Linux 6.10. On Debian 12:\n"
			      "$ sudo apt install linux-image-6.12-$(dpkg --print-architecture)");
	result_set(scheduler, sighting->has_scheduler ? VERDICT_YES : VERDICT_NO,
		   "BPF %s follow switches and wake-ups",
		   sighting->has_scheduler ? "can" : "cannot");
	if (!sighting->has_scheduler && !checkup->is_locked_down)
		result_advise(scheduler,
			      "Following the scheduler from BPF needs Linux 5.18 or later.");
}

static void try_uprobes(struct checkup *checkup, struct result *result)
{
	struct sighting sighting = {};
	struct trial trial = { &sighting, sizeof(sighting) };

	if (checkup->results[FEATURE_BPF].kernel_lacks)
		result_set(result, VERDICT_NO, "of no use without BPF");
	else if (trial_run(&trial, probe_patient, checkup->patience_ns))
		result_set(result, VERDICT_YES, "a probe was attached, and fired");
	else
		result_blame(checkup, result, &trial);
	if (result->verdict == VERDICT_YES)
		describe(checkup, &sighting);
	else if (checkup->results[FEATURE_BPF].verdict == VERDICT_YES && !checkup->is_locked_down)
		result_advise(
			result,
			"Probes need Linux 5.15 or later. To see what the kernel objects to:\n"
			"$ sudo INFTRACE_DEBUG=1 inftrace record --no-agent -- true");
	trial_release(&trial);
}

void check_uprobes(struct checkup *checkup, struct result *result)
{
	if (result_needs_pmu(result, "uprobe"))
		try_uprobes(checkup, result);
	if (result->verdict == VERDICT_YES)
		return;
	for (int i = FEATURE_UPROBE_MULTI; i <= FEATURE_SCHEDULER; i++)
		result_set(&checkup->results[i], result->verdict, "needs uprobes");
}
