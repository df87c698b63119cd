// SPDX-License-Identifier: BSD-2-Clause
#include "probe/call_probes.h"

#include <bpf/bpf.h>
#include <sys/syscall.h>

#include "calls.skel.h"
#include "probe/file_offsets.h"
#include "probe/links.h"
#include "probe/own_ids.h"
#include "probe/ring_position.h"
#include "util/containers.h"
#include "util/perf_event.h"

#ifdef __aarch64__
#include "probe/syscalls_arm64.h"
#else
#include "probe/syscalls_x86_64.h"
#endif

struct call_probes {
	struct call_probes_setup setup;
	struct device_node *nodes;
	struct kernel_function *functions;
	struct calls_bpf *bpf;
	struct ring_buffer *ring;
	const unsigned long *positions;
	int *links;
	u64 lost;
};

static int on_event(void *context, void *data, size_t size)
{
	struct call_probes *probes = context;

	probes->setup.handle(probes->setup.context, data);
	return 0;
}

static bool load(struct call_probes *probes)
{
	struct calls_bpf *bpf = probes->bpf = calls_bpf__open();
	struct syscall_abi abi = SYSCALL_ABI;
	struct bpf_program *program;

	if (!bpf)
		return false;
	abi.kinds[SYS_ioctl] = DEVICE_IOCTL;
	abi.kinds[SYS_ppoll] = DEVICE_POLL;
	abi.kinds[SYS_pselect6] = DEVICE_SELECT;
	bpf->rodata->abi = abi;
	set_own_ids(bpf->rodata);
	bpf->rodata->traces_everyone = probes->setup.whole_system;
	bpf->rodata->wakeup_bytes = probes->setup.ring_bytes / 4;
	bpf_map__set_max_entries(bpf->maps.events, probes->setup.ring_bytes);
	bpf_map__set_max_entries(bpf->maps.devices, MAX(arrlenu(probes->nodes), 1));
	bpf_object__for_each_program(program, bpf->obj)
	{
		bool is_for_nodes = program == bpf->progs.peek || program == bpf->progs.sys_enter;

		bpf_program__set_autoload(program,
					  is_for_nodes ? !!probes->nodes : !!probes->functions);
	}
	bpf_program__set_autoload(bpf->progs.sys_exit, true);
	if (calls_bpf__load(bpf))
		return false;
	probes->ring = ring_buffer__new(call_probes_fd(probes), on_event, probes, NULL);
	probes->positions = ring_positions_map(call_probes_fd(probes));
	return probes->ring && probes->positions;
}

static u64 peek(void *context, u64 address, u64 words[PEEK_WORDS])
{
	LIBBPF_OPTS(bpf_test_run_opts, options);
	struct calls_bpf *bpf = context;

	bpf->bss->peek_address = address;
	if (bpf_prog_test_run_opts(bpf_program__fd(bpf->progs.peek), &options))
		return 0;
	memcpy(words, bpf->bss->peeked, sizeof(bpf->bss->peeked));
	return bpf->bss->peek_address;
}

/* Each of these returns why it failed, to be freed, or else NULL. */
static char *attach_nodes(struct call_probes *probes)
{
	struct calls_bpf *bpf = probes->bpf;

	if (!file_offsets_find(&bpf->bss->offsets, peek, bpf))
		return xstrdup(
			"this kernel's table of descriptors was not found. That needs /dev/null and /dev/zero, and a kernel built without CONFIG_RANDSTRUCT");
	array_for_each(node, probes->nodes) {
		u32 value = node - probes->nodes + 1;

		if (bpf_map_update_elem(bpf_map__fd(bpf->maps.devices), &node->key, &value,
					BPF_ANY))
			return xasprintf("%s could not be added: %m", node->path);
	}
	if (!link_namesake(&probes->links, bpf->progs.sys_enter))
		return xasprintf("the tracepoint sys_enter: %m");
	return NULL;
}

/* Several functions can have one name, so the address is the better way to tell which. */
static bool attach_function(struct call_probes *probes, u32 type, u32 index)
{
	const struct kernel_function *function = &probes->functions[index];
	typeof(probes->bpf->progs) *programs = &probes->bpf->progs;
	char *name =
		concat(function->module ?: "", function->module ? ":" : "", function->name, NULL);
	struct perf_event_attr at_entry = { type, sizeof(at_entry),
					    .kprobe_func = function->address ? 0 : (uintptr_t)name,
					    .kprobe_addr = function->address };
	struct perf_event_attr at_return = at_entry;
	bool is_in;

	at_return.config = 1;
	is_in = link_perf_event(&probes->links, programs->function_exit, &at_return, 0, index) &&
		link_perf_event(&probes->links, programs->function_entry, &at_entry, 0, index);
	free(name);
	return is_in;
}

static char *attach_functions(struct call_probes *probes, u32 type)
{
	typeof(probes->bpf->progs) *programs = &probes->bpf->progs;
	char *refused = NULL, *text;
	size_t attached = 0;
	int error = 0;

	link_interrupts(
		&probes->links,
		&(struct interrupt_programs){ programs->hard_irq_entry, programs->hard_irq_entry,
					      programs->hard_irq_entry, programs->hard_irq_exit,
					      programs->soft_irq_entry, programs->soft_irq_exit });
	array_for_each(function, probes->functions) {
		if (attach_function(probes, type, function - probes->functions)) {
			attached++;
			continue;
		}
		/* Every MODULE:* matches one, and nobody misses it. */
		if (function->is_exit && arrlen(probes->functions) > 1)
			continue;
		error = errno;
		refused =
			reconcat(refused, refused ?: "", refused ? ", " : "", function->name, NULL);
	}
	if (!refused)
		return NULL;
	text = xasprintf(
		"the kernel refuses to probe %s (%s), as it does any function that is marked notrace, noinstr or __init",
		refused, strerror(error));
	free(refused);
	if (!attached)
		return text;
	text = reconcat(text, "Some of --kernel's functions are not timed: ", text, ".", NULL);
	probes->setup.note(probes->setup.context, text);
	free(text);
	return NULL;
}

static char *attach(struct call_probes *probes, u32 kprobe_type)
{
	char *why;

	if (!load(probes))
		return xasprintf(
			"BPF cannot be loaded (%m). That needs root, and Linux 5.15 with CONFIG_BPF_SYSCALL and CONFIG_BPF_EVENTS");
	if (!link_namesake(&probes->links, probes->bpf->progs.sys_exit))
		return xasprintf("the tracepoint sys_exit: %m");
	why = probes->nodes ? attach_nodes(probes) : NULL;
	return why || !probes->functions ? why : attach_functions(probes, kprobe_type);
}

static int find_targets(struct call_probes *probes, u32 *kprobe_type)
{
	int err = device_nodes_find(&probes->nodes, probes->setup.devices);

	err = err ?: kernel_functions_find(&probes->functions, probes->setup.functions);
	if (err || !probes->functions)
		return err;
	if (!pmu_find_type("kprobe", kprobe_type))
		return fail(
			ENOTSUP,
			"--kernel needs kprobes: boot a kernel with CONFIG_KPROBES=y and CONFIG_KPROBE_EVENTS=y");
	return 0;
}

int call_probes_open(struct call_probes **opened, const struct call_probes_setup *setup)
{
	bool is_named = setup->devices || setup->functions;
	struct call_probes *probes;
	char *why = NULL;
	u32 kprobe_type = 0;
	int err;

	*opened = NULL;
	if (setup->only_if_named && !is_named)
		return 0;
	probes = xcalloc(1, sizeof(*probes));
	probes->setup = *setup;
	err = find_targets(probes, &kprobe_type);
	if (!err && (probes->nodes || probes->functions))
		why = attach(probes, kprobe_type);
	if (why && is_named) {
		err = fail(ENOTSUP, "cannot follow %s: %s",
			   setup->functions ? "--kernel" : "--device", why);
	} else if (why) {
		why = reconcat(why, "Calls on ", probes->nodes->path,
			       " and other devices are missing, and their waits look like sleep: ",
			       why, ".", NULL);
		setup->note(setup->context, why);
	}
	*opened = probes->bpf && !why ? probes : NULL;
	if (!*opened)
		call_probes_free(probes);
	free(why);
	return err;
}

void call_probes_free(struct call_probes *probes)
{
	if (!probes)
		return;
	links_close(probes->links);
	ring_positions_unmap(probes->positions);
	ring_buffer__free(probes->ring);
	calls_bpf__destroy(probes->bpf);
	device_nodes_free(probes->nodes);
	kernel_functions_free(probes->functions);
	free(probes);
}

void call_probes_follow(struct call_probes *probes, u32 pid, bool is_traced)
{
	int map;

	if (!probes || probes->setup.whole_system)
		return;
	map = bpf_map__fd(probes->bpf->maps.processes);
	if (!is_traced)
		bpf_map_delete_elem(map, &pid);
	else if (bpf_map_update_elem(map, &pid, &(u8){ 0 }, BPF_ANY))
		probes->setup.note(
			probes->setup.context,
			"Too many processes ran at once, so some lack their calls to devices and kernel functions.");
}

void call_probes_enable(struct call_probes *probes, bool enabled)
{
	if (probes)
		__atomic_store_n(&probes->bpf->bss->enabled, enabled, __ATOMIC_SEQ_CST);
}

int call_probes_fd(const struct call_probes *probes)
{
	return probes ? bpf_map__fd(probes->bpf->maps.events) : -1;
}

void call_probes_drain(struct call_probes *probes)
{
	u64 lost;

	if (!probes)
		return;
	ring_drain(probes->ring, probes->positions);
	__atomic_store_n(&probes->bpf->bss->recorder_asleep, true, __ATOMIC_SEQ_CST);
	lost = __atomic_load_n(&probes->bpf->bss->lost_events, __ATOMIC_RELAXED);
	if (lost != probes->lost)
		probes->setup.lose(probes->setup.context, lost - probes->lost);
	probes->lost = lost;
}

const char *call_probes_device(const struct call_probes *probes, u32 index)
{
	return probes->nodes[index].path;
}

const struct kernel_function *call_probes_function(const struct call_probes *probes, u32 index)
{
	return &probes->functions[index];
}
