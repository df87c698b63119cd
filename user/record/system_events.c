// SPDX-License-Identifier: BSD-2-Clause
#include "record/system_events.h"

#include <bpf/libbpf.h>

#include "util/containers.h"

#define CPU_FILE "/sys/devices/system/cpu/cpu%u/%s"
#define FULL_CAPACITY 1024
#define MAX_INTERRUPT_NAME 47

/* Each is 0 if unknown. */
struct core {
	u64 capacity; /* at its highest clock */
	u64 highest_khz;
};

struct system_events {
	struct sched_probes *probes;
	struct sched_event *queue; /* by time, from @next on */
	size_t next;
	bool needs_sort;
	struct core *cores;
	bool cores_differ;
};

static u64 read_cpu_number(u32 cpu, const char *name)
{
	char *text = read_file(NULL, CPU_FILE, cpu, name);
	u64 number = text ? strtoull(text, NULL, 10) : 0;

	free(text);
	return number;
}

static void add_core(struct system_events *events, u32 cpu)
{
	struct core core = { read_cpu_number(cpu, "cpu_capacity"),
			     read_cpu_number(cpu, "cpufreq/cpuinfo_max_freq") };

	arrput(events->cores, core);
	events->cores_differ |= core.capacity && core.capacity != FULL_CAPACITY;
	/* Without a table, the hardware may choose its own clock and tell no tracepoint. */
	if (read_cpu_number(cpu, "cpufreq/scaling_available_frequencies"))
		sched_probes_set_clock(events->probes, cpu,
				       read_cpu_number(cpu, "cpufreq/scaling_cur_freq"));
}

struct system_events *system_events_new(struct sched_probes *probes)
{
	struct system_events *events = xcalloc(1, sizeof(*events));

	events->probes = probes;
	for (int cpu = 0; probes && cpu < libbpf_num_possible_cpus(); cpu++)
		add_core(events, cpu);
	return events;
}

void system_events_free(struct system_events *events)
{
	if (!events)
		return;
	arrfree(events->queue);
	arrfree(events->cores);
	free(events);
}

/* An inference's last event says that the others are there. */
static int compare_events(const void *left, const void *right)
{
	const struct sched_event *a = left, *b = right;

	return COMPARE(a->time, b->time) ?: COMPARE(b->kind, a->kind);
}

static void queue_event(void *context, const struct sched_event *event)
{
	struct system_events *events = context;

	events->needs_sort |=
		arrlen(events->queue) && compare_events(&arrlast(events->queue), event) > 0;
	arrput(events->queue, *event);
}

void system_events_drain(struct system_events *events)
{
	if (!events->probes)
		return;
	if (events->next)
		arrdeln(events->queue, 0, events->next);
	events->next = 0;
	sched_probes_drain(events->probes, queue_event, events);
	if (events->needs_sort)
		array_sort(events->queue, compare_events);
	events->needs_sort = false;
}

static void write_clock(const struct system_events *events, struct writer *writer,
			const struct sched_event *event)
{
	struct core core =
		event->cpu < arrlenu(events->cores) ? events->cores[event->cpu] : (struct core){};
	u64 speed = FULL_SPEED * (core.capacity ?: FULL_CAPACITY) / FULL_CAPACITY;

	if (event->khz && core.highest_khz)
		speed = speed * event->khz / core.highest_khz;
	else if (!events->cores_differ)
		speed = 0;
	if (event->kind == SYSTEM_CLOCK || event->khz || speed)
		writer_add_system_event(
			writer, &(struct system_event){ event->time, SYSTEM_CLOCK, event->cpu,
							.values = { event->khz, speed } });
}

static void name_thread(struct writer *writer, u32 tid, const char *name)
{
	const char *known = *name ? writer_thread_name(writer, tid) : name;

	if (!known || strcmp(known, name) != 0)
		writer_name_thread(writer, tid, name);
}

/* Its name is those of its handlers. */
static u32 name_interrupt(struct writer *writer, u32 number)
{
	u32 id = TID_OF_INTERRUPT | number;
	char *name;

	if (writer_thread_name(writer, id))
		return id;
	name = read_file(NULL, "/sys/kernel/irq/%u/actions", number);
	if (name)
		name[MIN(strcspn(name, "\n"), MAX_INTERRUPT_NAME)] = '\0';
	if (name && *name)
		writer_name_thread(writer, id, name);
	free(name);
	return id;
}

static void write_event(const struct system_events *events, struct writer *writer,
			const struct sched_event *event)
{
	struct system_event out = { event->time, event->kind, event->cpu, event->tid,
				    event->other };

	if (event->kind == SYSTEM_CLOCK || event->kind == SYSTEM_WATCHED ||
	    (event->kind == SYSTEM_STATE && (event->detail & STATE_MASK) == STATE_RUNNING))
		write_clock(events, writer, event);
	if (event->kind == SYSTEM_CLOCK)
		return;
	if (event->kind == SYSTEM_WAKE_STEP && event->detail == WAKE_IRQ)
		out.other = name_interrupt(writer, event->other_pid);
	if (event->tid) {
		name_thread(writer, event->other ?: event->tid, event->name);
		out.values[SYSTEM_DURATION] = event->duration;
		out.values[SYSTEM_PID] = event->pid == event->tid ? 0 : event->pid;
		out.values[SYSTEM_DETAIL] = event->detail;
		out.values[SYSTEM_OTHER_PID] =
			event->other_pid == event->other ? 0 : event->other_pid;
	} else {
		out.values[SYSTEM_LEVEL] = event->detail;
	}
	writer_add_system_event(writer, &out);
}

void system_events_write(struct system_events *events, struct writer *writer, u64 until_ns)
{
	while (events->next < arrlenu(events->queue) &&
	       events->queue[events->next].time <= until_ns)
		write_event(events, writer, &events->queue[events->next++]);
}
