// SPDX-License-Identifier: BSD-2-Clause
#include "probe/uprobes.h"

#include <bpf/bpf.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "probe/closer.h"
#include "probe/own_ids.h"
#include "probe/plan.h"
#include "probe/ring_position.h"
#include "probe/trap_costs.h"
#include "probes.skel.h"
#include "util/containers.h"
#include "util/perf_event.h"

/* From Linux 6.6. Debian 12's libbpf and kernel headers are older. */
#define ATTACH_UPROBE_MULTI 48

struct multi_link_attr {
	u32 program;
	u32 target;
	u32 attach_type;
	u32 flags;
	u64 path;
	u64 offsets;
	u64 reference_counters;
	u64 cookies;
	u32 count;
	u32 multi_flags;
	s32 pid;
	u32 padding;
};

/* Links close side by side. Perf events close one at a time, under a lock. */
#define MULTI_CLOSERS 16
#define LEAST_SCHED_RING_BYTES (1U << 20)

struct uprobes {
	enum uprobe_kind kind;
	u32 perf_type;
	struct probes_bpf *bpf;
	struct ring_buffer *ring;
	const unsigned long *positions;
	struct sched_probes *sched;
	struct closer *closer;
	const struct site **sites; /* by id; 0 is unused */
	struct {
		const struct rule *key;
		u32 value;
	} * programs;
	u32 op_count; /* the first is unused */
	u32 trap_ns[NR_TRAP_KINDS];
	struct uprobes_setup setup;
};

static int print_libbpf(enum libbpf_print_level level, const char *format, va_list args)
{
	return getenv("INFTRACE_DEBUG") ? vfprintf(stderr, format, args) : 0;
}

static int on_sample(void *context, void *data, size_t size)
{
	struct uprobes *uprobes = context;
	const struct hit *hit = data;
	u32 count = uprobes->setup.counters.count;
	const struct hit_counts *counts = count && uprobes->bpf->bss->sites[hit->site].has_counts ?
						  data + size - HIT_COUNTS_SIZE(count) :
						  NULL;

	return uprobes->setup.handle(uprobes->setup.context, uprobes->sites[hit->site], hit,
				     counts) ?
		       0 :
		       -EAGAIN;
}

static void size_for_counters(struct probes_bpf *bpf, const struct counter_fds *counters)
{
	bpf->rodata->counter_count = counters->count;
	bpf->rodata->thread_counter_count = counters->thread_count;
	bpf_map__set_max_entries(bpf->maps.counters, MAX(arrlenu(counters->fds), 1));
	bpf_program__set_autoload(bpf->progs.on_switch, counters->thread_count);
	bpf_program__set_autoload(bpf->progs.on_thread_exit, counters->thread_count);
	bpf_program__set_autoattach(bpf->progs.on_site, false);
	if (!counters->thread_count)
		bpf_map__set_max_entries(bpf->maps.threads, 1);
}

static int start_counters(struct probes_bpf *bpf, const struct counter_fds *counters)
{
	int err = 0;

	for (u32 i = 0; i < arrlenu(counters->fds) && !err; i++) {
		if (counters->fds[i] >= 0)
			err = bpf_map_update_elem(bpf_map__fd(bpf->maps.counters), &i,
						  &counters->fds[i], BPF_ANY);
	}
	err = err ?: probes_bpf__attach(bpf);
	return err ? fail(-err, "cannot read these counters from BPF: %s", strerror(-err)) : 0;
}

static int load(struct uprobes *uprobes, enum uprobe_kind kind)
{
	u32 ring_bytes = uprobes->setup.ring_bytes;
	struct probes_bpf *bpf = probes_bpf__open();

	probes_bpf__destroy(uprobes->bpf);
	uprobes->bpf = bpf;
	uprobes->kind = kind;
	if (!bpf)
		return -errno;
	set_own_ids(bpf->rodata);
	bpf->rodata->wakeup_bytes = ring_bytes / 4;
	bpf_map__set_max_entries(bpf->maps.hits, ring_bytes);
	size_for_counters(bpf, &uprobes->setup.counters);
	sched_probes_prepare(
		bpf, uprobes->setup.no_sched ? 0 : MAX(ring_bytes / 4, LEAST_SCHED_RING_BYTES));
	if (kind == UPROBES_MULTI)
		bpf_program__set_expected_attach_type(bpf->progs.on_site, ATTACH_UPROBE_MULTI);
	return probes_bpf__load(bpf);
}

struct link_request {
	const char *path;
	s32 pid;
	bool at_return;
	u32 count;
	const u64 *offsets;
	const u64 *cookies;
};

static int link_multi(struct uprobes *uprobes, const struct link_request *request)
{
	struct multi_link_attr attr = {
		.program = bpf_program__fd(uprobes->bpf->progs.on_site),
		.attach_type = ATTACH_UPROBE_MULTI,
		.path = (uintptr_t)request->path,
		.offsets = (uintptr_t)request->offsets,
		.cookies = (uintptr_t)request->cookies,
		.count = request->count,
		.multi_flags = request->at_return,
		.pid = request->pid,
	};
	int link = (int)syscall(SYS_bpf, BPF_LINK_CREATE, &attr, sizeof(attr));

	return link < 0 ? -errno : link;
}

static int link_perf(struct uprobes *uprobes, const struct link_request *request)
{
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = *request->cookies);
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = uprobes->perf_type,
		.config = request->at_return,
		.uprobe_path = (uintptr_t)request->path,
		.probe_offset = *request->offsets,
	};
	int link, event = perf_open(&attr, request->pid ?: -1, request->pid ? -1 : 0);

	if (event < 0)
		return -errno;
	link = bpf_link_create(bpf_program__fd(uprobes->bpf->progs.on_site), event, BPF_PERF_EVENT,
			       &options);
	close(event);
	return link;
}

/*
 * A kernel that has the link gets as far as refusing a directory. The first to have it filtered by
 * thread instead of by process, and the fix for that came with the check for a negative pid.
 */
static bool multi_works(struct uprobes *uprobes)
{
	u64 offset = 0;

	return link_multi(uprobes, &(struct link_request){ "/", 0, false, 1, &offset }) == -EBADF &&
	       link_multi(uprobes, &(struct link_request){ "/", -1, false, 1, &offset }) == -EINVAL;
}

static int explain_load(int err)
{
	/* The verifier says EACCES of a program that it dislikes. */
	if (err == -EPERM || (err == -EACCES && geteuid()))
		return fail(
			-err, "no privilege to load BPF programs: %s",
			geteuid() ?
				"run this with sudo" :
				"a container or the kernel's lockdown forbids it, even to root");
	return fail(
		-err,
		"cannot load the BPF program: %s. It needs Linux 5.15 or later, with CONFIG_BPF_SYSCALL and CONFIG_BPF_EVENTS; INFTRACE_DEBUG=1 shows libbpf's log",
		strerror(-err));
}

static int set_up(struct uprobes *uprobes, enum uprobe_kind kind)
{
	int err;

	if (!pmu_find_type("uprobe", &uprobes->perf_type))
		return fail(
			ENOTSUP,
			"this kernel has no uprobes, or /sys is not mounted: boot one with CONFIG_UPROBE_EVENTS=y");
	err = load(uprobes, kind == UPROBES_AUTO ? UPROBES_MULTI : kind);
	if (err && !uprobes->setup.no_sched) {
		uprobes->setup.no_sched = true;
		err = load(uprobes, uprobes->kind);
	}
	if (!err && kind != UPROBES_PERF && !multi_works(uprobes)) {
		if (kind == UPROBES_MULTI)
			return fail(ENOTSUP,
				    "this kernel has no working uprobe_multi: leave --uprobes out");
		err = load(uprobes, UPROBES_PERF);
	}
	if (err)
		return explain_load(err);
	err = start_counters(uprobes->bpf, &uprobes->setup.counters);
	if (err)
		return err;
	uprobes->ring =
		ring_buffer__new(bpf_map__fd(uprobes->bpf->maps.hits), on_sample, uprobes, NULL);
	if (!uprobes->ring)
		return fail(errno, "cannot map the ring buffer: %m");
	uprobes->sched = sched_probes_new(uprobes->bpf);
	uprobes->positions = ring_positions_map(uprobes_fd(uprobes));
	return uprobes->positions ? 0 : fail(errno, "cannot map the ring buffer: %m");
}

struct uprobes *uprobes_new(const struct uprobes_setup *setup)
{
	struct uprobes *uprobes = xcalloc(1, sizeof(*uprobes));

	libbpf_set_print(print_libbpf);
	uprobes->setup = *setup;
	arrput(uprobes->sites, NULL);
	uprobes->op_count = 1;
	uprobes->kind = setup->kind;
	if (setup->kind != UPROBES_NONE && set_up(uprobes, setup->kind)) {
		uprobes_free(uprobes);
		return NULL;
	}
	uprobes->closer = closer_new(uprobes->kind == UPROBES_MULTI ? MULTI_CLOSERS : 1);
	return uprobes;
}

void uprobes_free(struct uprobes *uprobes)
{
	if (!uprobes)
		return;
	sched_probes_free(uprobes->sched);
	ring_positions_unmap(uprobes->positions);
	ring_buffer__free(uprobes->ring);
	probes_bpf__destroy(uprobes->bpf);
	closer_free(uprobes->closer);
	arrfree(uprobes->sites);
	hmfree(uprobes->programs);
	free(uprobes);
}

enum uprobe_kind uprobes_kind(const struct uprobes *uprobes)
{
	return uprobes->kind;
}

struct sched_probes *uprobes_sched(const struct uprobes *uprobes)
{
	return uprobes->sched;
}

/* Whose call a tail callee's return ends is not known here. */
static bool may_end_inference(const struct site_set *set, const struct site *site)
{
	return site->ends_inference ||
	       (site->returns && (site->is_uretprobe || set != &set->binary->main));
}

static bool wants_counts(const struct uprobes *uprobes, const struct site_set *set,
			 const struct site *site)
{
	enum role role = site->entry ? site->entry->rule->role : NR_ROLES;

	return role == ROLE_INFERENCE || may_end_inference(set, site) ||
	       (uprobes->setup.counts_layers &&
		(role == ROLE_LAYER || role == ROLE_GRAPH || site->returns));
}

static int load_program(struct uprobes *uprobes, const struct rule *rule)
{
	size_t count = arrlenu(rule->program);

	if (!count || hmget(uprobes->programs, rule))
		return 0;
	if (uprobes->op_count + count > MAX_OPS)
		return -ENOSPC;
	memcpy(uprobes->bpf->bss->ops + uprobes->op_count, rule->program,
	       count * sizeof(struct op));
	hmput(uprobes->programs, rule, uprobes->op_count);
	uprobes->op_count += count;
	return 0;
}

static int number_sites(struct uprobes *uprobes, struct site_set *set)
{
	if (arrlen(uprobes->sites) + hmlen(set->sites) > MAX_SITES)
		return -E2BIG;
	array_for_each(function, uprobes->bpf ? set->functions : NULL) {
		int err = load_program(uprobes, (*function)->rule);

		if (err)
			return err;
	}
	set->first_id = arrlen(uprobes->sites);
	map_for_each(site, set->sites) {
		struct site_reads *reads;

		arrput(uprobes->sites, site);
		if (!uprobes->bpf)
			continue;
		reads = &uprobes->bpf->bss->sites[arrlen(uprobes->sites) - 1];

		*reads = site->reads;
		reads->has_counts = wants_counts(uprobes, set, site);
		if (uprobes->sched)
			reads->watch = sched_probes_watch(site, may_end_inference(set, site));
		reads->program = site->entry ? hmget(uprobes->programs, site->entry->rule) : 0;
	}
	return 0;
}

static int link_all(struct uprobes *uprobes, struct link_request request, int **links)
{
	const u64 *end = request.offsets + request.count;

	request.count = uprobes->kind == UPROBES_MULTI ? request.count : 1;
	while (request.offsets < end) {
		int link = (uprobes->kind == UPROBES_MULTI ? link_multi : link_perf)(uprobes,
										     &request);

		if (link < 0)
			return link;
		arrput(*links, link);
		request.offsets += request.count;
		request.cookies += request.count;
	}
	return 0;
}

static int attach_kind(struct uprobes *uprobes, const struct site_set *set, enum site_choice choice,
		       struct link_request request, int **links)
{
	u64 *offsets = NULL, *cookies = NULL;
	int err;

	map_for_each(site, set->sites) {
		if (site->is_uretprobe != request.at_return ||
		    !(choice & (site->is_always_on ? SITES_ALWAYS_ON : SITES_OF_LAYERS)))
			continue;
		arrput(offsets, site->offset);
		arrput(cookies, (u64)request.pid << COOKIE_PID_SHIFT |
					(set->first_id + (site - set->sites)));
	}
	request.count = arrlenu(offsets);
	request.offsets = offsets;
	request.cookies = cookies;
	err = offsets ? link_all(uprobes, request, links) : 0;
	arrfree(offsets);
	arrfree(cookies);
	return err;
}

/* The program drops the recorder's own hits at once. It times the rest of its work by itself. */
static void time_traps(struct uprobes *uprobes)
{
	u64 offsets[NR_TRAP_KINDS], cookies[NR_TRAP_KINDS] = {};
	struct link_request request = { TRAP_SAMPLES_FILE, getpid(), false,
					NR_TRAP_KINDS,	   offsets,  cookies };
	int *links = NULL;

	if (trap_samples_find(offsets) && link_all(uprobes, request, &links) == 0)
		trap_samples_time(uprobes->trap_ns);
	uprobes_detach(uprobes, links);
}

int uprobes_attach(struct uprobes *uprobes, struct site_set *set, enum site_choice choice, u32 pid,
		   int **links)
{
	/* By descriptor, so that it is the very file that was planned. */
	char *path = xasprintf("/proc/self/fd/%d", set->binary->fd);
	bool is_first = arrlen(uprobes->sites) == 1;
	int err = set->first_id ? 0 : number_sites(uprobes, set);

	if (!uprobes->bpf) {
		free(path);
		return err;
	}
	closer_pause(uprobes->closer, true);
	if (!err && is_first)
		time_traps(uprobes);
	/* In this order, every entry that is seen has its return seen. */
	for (int at_return = 1; at_return >= 0 && !err; at_return--)
		err = attach_kind(uprobes, set, choice,
				  (struct link_request){ path, (s32)pid, at_return }, links);
	closer_pause(uprobes->closer, false);
	free(path);
	return err;
}

void uprobes_detach(struct uprobes *uprobes, int *links)
{
	array_for_each(link, links)
		closer_add(uprobes->closer, *link);
	arrfree(links);
}

/*
 * A link follows the thread group. A perf event ends with its thread, and is too slow to wait for.
 */
void uprobes_settle(struct uprobes *uprobes)
{
	if (uprobes->kind == UPROBES_MULTI)
		closer_wait(uprobes->closer);
}

const struct site *uprobes_site(const struct uprobes *uprobes, u32 id)
{
	return id < arrlenu(uprobes->sites) ? uprobes->sites[id] : NULL;
}

/* A uretprobe's second trap is taken to cost what an emulated instruction's does. */
u32 uprobes_cost(const struct uprobes *uprobes, u32 id)
{
	u32 trap_ns = uprobes->trap_ns[uprobes->sites[id]->instruction.cost];

	return trap_ns ? trap_ns + uprobes->bpf->bss->run_times[id].ns : 0;
}

void uprobes_enable(struct uprobes *uprobes, bool enabled)
{
	if (uprobes->bpf)
		__atomic_store_n(&uprobes->bpf->bss->enabled, enabled, __ATOMIC_SEQ_CST);
}

int uprobes_fd(const struct uprobes *uprobes)
{
	return uprobes->bpf ? bpf_map__fd(uprobes->bpf->maps.hits) : -1;
}

bool uprobes_consume(struct uprobes *uprobes)
{
	unsigned long begun;

	if (!uprobes->bpf)
		return true;
	begun = ring_produced(uprobes->positions);

	ring_buffer__consume(uprobes->ring);

	__atomic_store_n(&uprobes->bpf->bss->recorder_asleep, true, __ATOMIC_SEQ_CST);
	return ring_has_consumed(uprobes->positions, begun);
}

u64 uprobes_lost(const struct uprobes *uprobes)
{
	return uprobes->bpf ? __atomic_load_n(&uprobes->bpf->bss->lost_hits, __ATOMIC_RELAXED) : 0;
}

u64 uprobes_name_lost_ns(const struct uprobes *uprobes)
{
	return uprobes->bpf ? __atomic_load_n(&uprobes->bpf->bss->name_lost_ns, __ATOMIC_RELAXED) :
			      0;
}
