// SPDX-License-Identifier: BSD-2-Clause
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <unistd.h>

#include "doctor/checks.h"
#include "probe/call_probes.h"
#include "record/perf_ring.h"
#include "util/containers.h"
#include "util/detached_mount.h"
#include "util/perf_event.h"

#define TRACEPOINT "sched/sched_process_exec"

static void set_lacking(struct result *result)
{
	result_set(result, VERDICT_NO, "not in this kernel");
	result->kernel_lacks = true;
}

bool result_needs_pmu(struct result *result, const char *pmu)
{
	u32 type;
	bool is_there = pmu_find_type(pmu, &type);

	if (!is_there && access("/sys/bus", F_OK)) {
		result_set(result, VERDICT_NO, "/sys is not mounted");
		result_advise(result, "Mount sysfs:\n$ sudo mount -t sysfs sysfs /sys");
	} else if (!is_there) {
		set_lacking(result);
	}
	return is_there;
}

/* An @attempt gives -ENOSYS for what the kernel was built without. */
static void try_feature(const struct checkup *checkup, struct result *result,
			int (*attempt)(void *), const char *success)
{
	struct trial trial = {};

	if (trial_run(&trial, attempt, checkup->patience_ns))
		result_set(result, VERDICT_YES, "%s", success);
	else if (trial.err == -ENOSYS)
		set_lacking(result);
	else
		result_blame(checkup, result, &trial);
	trial_release(&trial);
}

static int open_event(struct perf_event_attr *attr, pid_t pid, int cpu)
{
	return perf_open(attr, pid, cpu) < 0 ? -errno : 0;
}

static int open_switches(void *unused)
{
	struct perf_event_attr attr = perf_ring_attributes();

	attr.context_switch = attr.exclude_kernel = true;
	return open_event(&attr, 0, -1);
}

void check_perf(struct checkup *checkup, struct result *result)
{
	char *paranoia = read_file(NULL, "/proc/sys/kernel/perf_event_paranoid");

	try_feature(checkup, result, open_switches, "this user can follow context switches");
	if (result->verdict == VERDICT_ROOT && paranoia && strtol(paranoia, NULL, 10) > 2)
		result_advise(
			result,
			"To let users follow their own threads, for thread states without root:\n"
			"$ sudo sysctl kernel.perf_event_paranoid=2");
	free(paranoia);
}

static int load_program(void *unused)
{
	int map = bpf_map_create(BPF_MAP_TYPE_ARRAY, NULL, sizeof(int), sizeof(int), 1, NULL);

	if (map < 0)
		return map;
	if (libbpf_probe_bpf_prog_type(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL) == 1)
		return 0;
	/* What a kernel without CONFIG_BPF_EVENTS says. */
	return errno == EINVAL ? -ENOSYS : -errno;
}

void check_bpf(struct checkup *checkup, struct result *result)
{
	try_feature(checkup, result, load_program, "a tracing program was loaded");
}

/* It follows no process, and so sees no call. */
static int watch_a_node(void *unused)
{
	struct call_probes *probes;
	char **devices = NULL;

	arrput(devices, "/dev/null");
	return call_probes_open(
		&probes, &(struct call_probes_setup){ devices, .ring_bytes = getpagesize() });
}

static char *list_known_nodes(void)
{
	struct device_node *nodes = NULL;
	char *list = NULL;

	device_nodes_find(&nodes, NULL);
	array_for_each(node, nodes)
		list = reconcat(list, list ? list : "known nodes: ", list ? ", " : "", node->path,
				NULL);
	device_nodes_free(nodes);
	return list ?: xstrdup("no known node is here; --device names one");
}

void check_device_calls(struct checkup *checkup, struct result *result)
{
	char *nodes = list_known_nodes();

	if (checkup->results[FEATURE_BPF].kernel_lacks)
		result_set(result, VERDICT_NO, "needs BPF");
	else
		try_feature(checkup, result, watch_a_node, nodes);
	free(nodes);
}

/* For this process alone, so that nobody else pays for it. */
static int open_tracepoint(void *unused)
{
	int root = detached_mount("tracefs");
	char *id = read_file(NULL, "/proc/self/fd/%d/events/" TRACEPOINT "/id", root);
	struct perf_event_attr attr = { PERF_TYPE_TRACEPOINT, sizeof(attr),
					.sample_type = PERF_SAMPLE_RAW };

	if (root == -ENOSYS)
		return fail(ENOTSUP, "inftrace mounts it privately, which needs Linux 5.2");
	if (!id)
		return root < 0 ? root : -errno;
	attr.config = strtoull(id, NULL, 10);
	free(id);
	return open_event(&attr, 0, -1);
}

void check_tracefs(struct checkup *checkup, struct result *result)
{
	char *filesystems = read_file(NULL, "/proc/filesystems");

	if (filesystems && !strstr(filesystems, "\ttracefs\n"))
		set_lacking(result);
	else
		try_feature(checkup, result, open_tracepoint,
			    "a tracepoint was opened; it need not be mounted");
	free(filesystems);
}

/* The kernel checks privileges before it looks the function up. So nothing is probed. */
static int ask_for_kprobe(void *unused)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.kprobe_func = (uintptr_t) "inftrace_no_such_function" };
	int err = pmu_find_type("kprobe", &attr.type) ? open_event(&attr, -1, 0) : -ENOSYS;

	return err == -ENOENT ? 0 : err;
}

void check_kprobes(struct checkup *checkup, struct result *result)
{
	if (!result_needs_pmu(result, "kprobe"))
		return;
	/* The kernel would ask about lockdown only once it had found the function. */
	if (checkup->is_locked_down)
		result_set(result, VERDICT_NO, "refused under lockdown");
	else
		try_feature(checkup, result, ask_for_kprobe,
			    "allowed; --kernel uses them, and not fentry");
}

void check_btf(struct checkup *checkup, struct result *result)
{
	bool is_there = access("/sys/kernel/btf/vmlinux", F_OK) == 0;

	result_set(result, is_there ? VERDICT_YES : VERDICT_NO, "inftrace needs none");
}
