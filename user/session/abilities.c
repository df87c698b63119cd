// SPDX-License-Identifier: BSD-2-Clause
#include "session/abilities.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <unistd.h>

#include "record/lockdown.h"
#include "record/residents.h"
#include "util/containers.h"
#include "util/perf_event.h"

const char *why_no_uprobes(void)
{
	int map;

	if (access(PMU_FOLDER "/uprobe", F_OK))
		return "this kernel has no uprobes (CONFIG_UPROBE_EVENTS), or /sys is not mounted";
	libbpf_set_print(NULL);
	map = bpf_map_create(BPF_MAP_TYPE_ARRAY, NULL, sizeof(int), sizeof(int), 1, NULL);
	if (map == -ENOSYS)
		return "this kernel has no BPF (CONFIG_BPF_SYSCALL)";
	close(map);
	if (map < 0 || libbpf_probe_bpf_prog_type(BPF_PROG_TYPE_KPROBE, NULL) != 1) {
		if (geteuid())
			return "there is no privilege to load BPF programs (run this with sudo)";
		return map < 0 || errno == EPERM ?
			       "a container or the kernel's lockdown forbids BPF, even to root" :
			       "this kernel has no BPF for probes (CONFIG_BPF_EVENTS)";
	}
	if (lockdown_level() == LOCKDOWN_CONFIDENTIALITY)
		return "the kernel's lockdown forbids the BPF that probes need, even to root";
	if (libbpf_probe_bpf_helper(BPF_PROG_TYPE_KPROBE, BPF_FUNC_get_attach_cookie, NULL) != 1)
		return "this kernel's BPF is older than that of Linux 5.15";
	return NULL;
}

static const char *option_needing_probes(const struct session_options *options)
{
	if (options->no_agent)
		return "--no-agent";
	if (options->uprobe_kind != UPROBES_AUTO)
		return "--uprobes";
	if (options->sources.counters)
		return "-e";
	if (options->sources.counts_layers)
		return "--layer-counters";
	return options->whole_system ? "tracing the whole system" : NULL;
}

int choose_agent_only(const struct session_options *options, const char **why)
{
	const char *option = option_needing_probes(options);

	*why = options->rules.agent_only ? "--agent-only was given" : why_no_uprobes();
	if (*why && option)
		return fail(ENOTSUP, "%s needs uprobes and BPF, but %s%s", option, *why,
			    options->whole_system ?
				    ". 'record -- CMD' and --follow work without them" :
				    "");
	array_for_each(pid, *why ? options->pids : NULL) {
		const char *obstacle = resident_why_not(*pid);

		if (obstacle)
			return fail(
				ENOTSUP,
				"-p needs uprobes and BPF, or else the agent. But %s; and as for process %u, %s",
				*why, *pid, obstacle);
	}
	return 0;
}
