// SPDX-License-Identifier: BSD-2-Clause
#include "probe/sched_probes.h"

#include <unistd.h>

#include "probe/layout.h"
#include "probe/links.h"
#include "probe/ring_position.h"
#include "probes.skel.h"
#include "util/containers.h"

struct sched_probes {
	struct probes_bpf *bpf;
	struct ring_buffer *ring;
	const unsigned long *positions;
	int *links;
	bool follows_clocks;
	sched_handler *handle;
	void *context;
};

void sched_probes_prepare(struct probes_bpf *bpf, u32 ring_bytes)
{
	struct bpf_program *programs[] = {
		bpf->progs.sched_switch,       bpf->progs.sched_waking,
		bpf->progs.sched_wakeup,       bpf->progs.sched_migrate_task,
		bpf->progs.sched_process_exec, bpf->progs.device_irq_entry,
		bpf->progs.timer_irq_entry,    bpf->progs.other_irq_entry,
		bpf->progs.softirq_raise,      bpf->progs.hard_irq_exit,
		bpf->progs.soft_irq_entry,     bpf->progs.soft_irq_exit,
		bpf->progs.fault_entry,	       bpf->progs.fault_exit,
		bpf->progs.cpu_frequency,      bpf->progs.thermal_zone_trip,
		bpf->progs.cdev_update,	       bpf->progs.sched_exit_tp,
	};
	int cpu_count = libbpf_num_possible_cpus();
	bool is_on = ring_bytes && cpu_count > 0 && cpu_count <= MAX_WATCHED_CPUS;

	for (size_t i = 0; i < ARRAY_SIZE(programs); i++) {
		bpf_program__set_autoload(programs[i], is_on);
		bpf_program__set_autoattach(programs[i], false);
	}
	bpf->rodata->watched_cpu_count = is_on ? cpu_count : 0;
	bpf->rodata->lingering_facts = UINT64_C(1) << FACT_CONTINUES;
	bpf_map__set_max_entries(bpf->maps.sched_events, is_on ? ring_bytes : (u32)getpagesize());
	if (!is_on)
		bpf_map__set_max_entries(bpf->maps.watched_threads, 1);
}

static bool attach(struct sched_probes *probes, const struct bpf_program *program)
{
	return link_namesake(&probes->links, program);
}

static bool attach_interrupts(struct sched_probes *probes)
{
	typeof(probes->bpf->progs) *programs = &probes->bpf->progs;

	return link_interrupts(
		&probes->links,
		&(struct interrupt_programs){ programs->device_irq_entry, programs->timer_irq_entry,
					      programs->other_irq_entry, programs->hard_irq_exit,
					      programs->soft_irq_entry, programs->soft_irq_exit });
}

static bool attach_software(struct sched_probes *probes, const struct bpf_program *program,
			    u64 config)
{
	struct perf_event_attr attr = { PERF_TYPE_SOFTWARE, sizeof(attr), config,
					.sample_period = 1 };

	for (int cpu = 0; cpu < (int)probes->bpf->rodata->watched_cpu_count; cpu++) {
		if (!link_perf_event(&probes->links, program, &attr, cpu, 0) && errno != ENODEV)
			return false;
	}
	return true;
}

static bool attach_faults(struct sched_probes *probes)
{
	typeof(probes->bpf->progs) *programs = &probes->bpf->progs;

	return attach_software(probes, programs->fault_exit, PERF_COUNT_SW_PAGE_FAULTS_MIN) &&
	       attach_software(probes, programs->fault_exit, PERF_COUNT_SW_PAGE_FAULTS_MAJ) &&
	       attach_software(probes, programs->fault_entry, PERF_COUNT_SW_PAGE_FAULTS);
}

static int on_event(void *context, void *data, size_t size)
{
	struct sched_probes *probes = context;

	probes->handle(probes->context, data);
	return 0;
}

struct sched_probes *sched_probes_new(struct probes_bpf *bpf)
{
	struct sched_probes *probes = xcalloc(1, sizeof(*probes));
	int fd = bpf_map__fd(bpf->maps.sched_events);

	probes->bpf = bpf;
	probes->ring = ring_buffer__new(fd, on_event, probes, NULL);
	probes->positions = ring_positions_map(fd);
	/*
	 * Before Linux 5.18, a switch does not pass the state, and the kernel refuses the program.
	 */
	if (!bpf->rodata->watched_cpu_count || !probes->ring || !probes->positions ||
	    !attach(probes, bpf->progs.sched_switch) || !attach(probes, bpf->progs.sched_waking) ||
	    !attach(probes, bpf->progs.sched_wakeup) ||
	    !attach(probes, bpf->progs.sched_migrate_task) ||
	    !attach(probes, bpf->progs.sched_process_exec)) {
		sched_probes_free(probes);
		return NULL;
	}
	bpf->bss->missing_sources = (attach_interrupts(probes) ? 0 : MISSING_INTERRUPTS) |
				    (attach_faults(probes) ? 0 : MISSING_FAULTS);
	attach(probes, bpf->progs.softirq_raise);
	attach(probes, bpf->progs.sched_exit_tp);
	attach(probes, bpf->progs.thermal_zone_trip);
	attach(probes, bpf->progs.cdev_update);
	probes->follows_clocks = attach(probes, bpf->progs.cpu_frequency);
	return probes;
}

void sched_probes_free(struct sched_probes *probes)
{
	if (!probes)
		return;
	links_close(probes->links);
	ring_positions_unmap(probes->positions);
	ring_buffer__free(probes->ring);
	free(probes);
}

u32 sched_probes_watch(const struct site *site, bool may_end_inference)
{
	u32 watch = may_end_inference ? WATCH_MAY_END : 0;

	switch (site->entry ? site->entry->rule->role : NR_ROLES) {
	case ROLE_INFERENCE:
		return watch | WATCH_BEGINS;
	case ROLE_ENDING:
		return watch | WATCH_RESUMES;
	case ROLE_CATCH:
	case ROLE_LONGJMP:
		return watch | WATCH_UNWINDS;
	default:
		return watch;
	}
}

void sched_probes_set_clock(struct sched_probes *probes, u32 cpu, u32 khz)
{
	u32 unknown = 0;

	if (probes->follows_clocks && cpu < MAX_WATCHED_CPUS)
		__atomic_compare_exchange_n(&probes->bpf->bss->cpus[cpu].khz, &unknown, khz, false,
					    __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

void sched_probes_drain(struct sched_probes *probes, sched_handler *handle, void *context)
{
	probes->handle = handle;
	probes->context = context;
	ring_drain(probes->ring, probes->positions);
}

u64 sched_probes_lost(const struct sched_probes *probes)
{
	return __atomic_load_n(&probes->bpf->bss->lost_sched_events, __ATOMIC_RELAXED);
}
