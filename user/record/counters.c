// SPDX-License-Identifier: BSD-2-Clause
#include "record/counters.h"

#include <bpf/libbpf.h>
#include <unistd.h>

#include "record/event_spec.h"
#include "util/containers.h"
#include "util/perf_event.h"

_Static_assert(MAX_COUNTERS <= CAPTURE_MAX_COUNTERS, "a capture can hold every counter");

/* A PMU's count of the times that it lost its set-up. */
#define GUARD_EVENT "resets"

/* In the order in which they are read. */
enum scope {
	SCOPE_THREAD,
	SCOPE_DEVICE,
	SCOPE_GUARD,
};

struct open_counter {
	struct event_spec spec;
	enum scope scope;
	char *name;
	size_t given_as;
	bool is_optional; /* nobody asked for it */
	int error;
	int only_cpu; /* -1 if it can be opened on each */
	int guard;    /* a slot, or -1 */
};

struct counters {
	struct open_counter *slots;
	u32 scope_ends[SCOPE_GUARD];
	int *fds; /* by CPU, then by slot */
	int *opened;
	u32 open_inferences;
	u64 inference_count;
};

static bool pmu_has(const char *pmu, const char *file)
{
	char *text = pmu ? pmu_read(pmu, "%s", file) : NULL;

	free(text);
	return text != NULL;
}

static u64 pmu_number(const char *pmu, const char *file)
{
	char *text = pmu ? pmu_read(pmu, "%s", file) : NULL;
	u64 number = text ? strtoull(text, NULL, 0) : 0;

	free(text);
	return number;
}

/* @name is what reports call it. One that is already there is not added again. */
static int add_slot(struct counters *counters, const char *event, const char *name, bool is_guard,
		    bool is_optional)
{
	struct open_counter slot = { .given_as = arrlenu(counters->slots),
				     .is_optional = is_optional,
				     .only_cpu = -1,
				     .guard = -1 };
	int err = event_spec_parse(&slot.spec, event);
	bool is_known = false;

	if (!err && pmu_has(slot.spec.pmu, "cpumask")) {
		slot.scope = is_guard ? SCOPE_GUARD : SCOPE_DEVICE;
		if (!event_spec_set(&slot.spec, "absolute", 1))
			slot.only_cpu = (int)pmu_number(slot.spec.pmu, "cpumask");
	}
	array_for_each(other, counters->slots)
		is_known |= other->scope == slot.scope && strcmp(other->name, name) == 0;
	if (err || is_known) {
		event_spec_release(&slot.spec);
		return err;
	}
	slot.name = xstrdup(name);
	arrput(counters->slots, slot);
	return 0;
}

static int add_pmu_event(struct counters *counters, const char *pmu, const char *name, bool is_bare,
			 bool is_optional)
{
	char *event = xasprintf("%s/%s/", pmu, name);
	int err = add_slot(counters, event, is_bare ? name : event, strcmp(name, GUARD_EVENT) == 0,
			   is_optional);

	free(event);
	return err;
}

char **counters_list_npus(void)
{
	char **pmus = list_files(PMU_FOLDER "/*/events/" NPU_ACTIVE_CYCLES);

	array_for_each(pmu, pmus) {
		*strstr(*pmu, "/events/") = '\0';
		memmove(*pmu, basename(*pmu), strlen(basename(*pmu)) + 1);
	}
	return pmus;
}

/* The first NPU's go by their bare names. */
static int add_npus(struct counters *counters)
{
	static const char *const usual[] = { NPU_TOTAL_CYCLES,	 NPU_ACTIVE_CYCLES,
					     "npu_idle_cycles",	 "axi0_read_beats",
					     "axi0_write_beats", "axi1_read_beats" };
	char **pmus = counters_list_npus();
	int err = 0;

	array_for_each(pmu, pmus) {
		for (size_t i = 0; i < ARRAY_SIZE(usual) && !err; i++)
			err = add_pmu_event(counters, *pmu, usual[i], pmu == pmus, true);
	}
	strings_free(pmus);
	return err;
}

static int compare_slots(const void *left, const void *right)
{
	const struct open_counter *a = left, *b = right;

	return COMPARE(a->scope, b->scope) ?: COMPARE(a->given_as, b->given_as);
}

static int add_guards(struct counters *counters)
{
	int err = 0;

	for (size_t i = 0, given = arrlenu(counters->slots); i < given && !err; i++) {
		if (pmu_has(counters->slots[i].spec.pmu, "events/" GUARD_EVENT))
			err = add_pmu_event(counters, counters->slots[i].spec.pmu, GUARD_EVENT,
					    false, counters->slots[i].is_optional);
	}
	array_sort(counters->slots, compare_slots);
	array_for_each(slot, counters->slots) {
		for (int scope = slot->scope; scope < SCOPE_GUARD; scope++)
			counters->scope_ends[scope]++;
		array_for_each(guard, counters->slots) {
			if (guard->scope == SCOPE_GUARD &&
			    guard->spec.attr.type == slot->spec.attr.type &&
			    guard->spec.attr.config != slot->spec.attr.config)
				slot->guard = (int)(guard - counters->slots);
		}
	}
	return err;
}

/* A pinned event is never multiplexed. If it does not fit, it reads as empty. */
static int open_on(struct counters *counters, struct open_counter *slot, int cpu)
{
	u64 value;
	int fd;

	slot->spec.attr.pinned = true;
	fd = perf_open(&slot->spec.attr, -1, cpu);
	if (fd < 0)
		return -errno;
	arrput(counters->opened, fd);
	return read(fd, &value, sizeof(value)) == sizeof(value) ? fd : -ENOSPC;
}

static int explain(const struct open_counter *slot, int err)
{
	const char *advice = slot->scope == SCOPE_THREAD ?
				     "" :
				     ". --no-npu leaves an NPU's usual counters closed";

	if (err == -ENOSPC)
		return fail(-err, "counter %s does not fit beside the others in use%s", slot->name,
			    advice);
	if (err == -ENOENT || err == -EOPNOTSUPP || err == -EINVAL)
		return fail(-err, "counter %s is not supported on this machine%s", slot->name,
			    slot->spec.attr.exclude_user || slot->spec.attr.exclude_kernel ?
				    ", or not with that modifier" :
				    "");
	return fail(-err, "cannot open counter %s: %s%s", slot->name, strerror(-err),
		    geteuid() ? ": run this with sudo" : advice);
}

/* CPUs that are offline, or of another kind, are left without. */
static int open_slot(struct counters *counters, struct open_counter *slot, int cpu_count)
{
	int fd = slot->only_cpu < 0 ? -ENODEV : open_on(counters, slot, slot->only_cpu), err = 0;
	bool is_open = false;

	for (int cpu = 0; cpu < cpu_count && fd != -ENOSPC; cpu++) {
		if (slot->only_cpu < 0)
			fd = open_on(counters, slot, cpu);
		counters->fds[cpu * MAX_COUNTERS + (slot - counters->slots)] = fd;
		is_open |= fd >= 0;
		err = err ?: MIN(fd, 0);
	}
	slot->error = fd == -ENOSPC ? fd : is_open ? 0 : err;
	return slot->error && !slot->is_optional ? explain(slot, slot->error) : 0;
}

struct counters *counters_open(char *const *events, bool with_npus)
{
	struct counters *counters = xcalloc(1, sizeof(*counters));
	int cpu_count = libbpf_num_possible_cpus(), err = with_npus ? add_npus(counters) : 0;

	array_for_each(event, events)
		err = err ?: add_slot(counters, *event, *event, false, false);
	err = err ?: add_guards(counters);
	if (!err && arrlen(counters->slots) > MAX_COUNTERS)
		err = fail(E2BIG, "at most %d counters can be read, of which each NPU takes 7",
			   MAX_COUNTERS);
	while (counters->slots && arrlen(counters->fds) < cpu_count * MAX_COUNTERS)
		arrput(counters->fds, -1);
	array_for_each(slot, counters->slots)
		err = err ?: open_slot(counters, slot, cpu_count);
	if (!err)
		return counters;
	counters_free(counters);
	return NULL;
}

void counters_free(struct counters *counters)
{
	if (!counters)
		return;
	array_for_each(slot, counters->slots) {
		event_spec_release(&slot->spec);
		free(slot->name);
	}
	array_for_each(fd, counters->opened)
		close(*fd);
	arrfree(counters->opened);
	arrfree(counters->slots);
	arrfree(counters->fds);
	free(counters);
}

struct counter_fds counters_fds(const struct counters *counters)
{
	return (struct counter_fds){ counters->fds, arrlenu(counters->slots),
				     counters->scope_ends[SCOPE_THREAD] };
}

static bool repeats_earlier(const struct counters *counters, const struct open_counter *slot)
{
	for (const struct open_counter *other = counters->slots; other < slot; other++) {
		if (other->spec.attr.type == slot->spec.attr.type &&
		    other->spec.attr.config == slot->spec.attr.config)
			return true;
	}
	return false;
}

static void note_opening(const struct open_counter *slot, struct writer *writer)
{
	char *note =
		slot->error ?
			xasprintf("Some of %s's counters could not be opened, and are unknown: %s.",
				  slot->spec.pmu,
				  slot->error == -ENOSPC ? "others are using them" :
							   strerror(-slot->error)) :
			NULL;

	if (note)
		writer_add_note(writer, note);
	else if (pmu_number(slot->spec.pmu, "caps/holds_power"))
		writer_add_note(
			writer,
			"The NPU was held powered so that its counters kept counting: it did not suspend between jobs, and no job waited for it to resume. --no-npu leaves it alone.");
	free(note);
}

void counters_describe(const struct counters *counters, struct writer *writer)
{
	for (u32 i = 0; i < counters->scope_ends[SCOPE_DEVICE]; i++) {
		const struct open_counter *slot = &counters->slots[i];
		const char *pmu = slot->spec.pmu, *unit = slot->spec.unit;
		bool counts_beats =
			unit && strcmp(unit, "beats") == 0 && !repeats_earlier(counters, slot);

		writer_add_counter(
			writer,
			&(struct counter){ slot->name, (char *)unit,
					   slot->scope == SCOPE_DEVICE ? (char *)pmu : NULL,
					   counts_beats ? pmu_number(pmu, "caps/axi_beat_bytes") :
							  0 });
		note_opening(slot, writer);
	}
}

struct hit_counts *counters_copy(const struct counters *counters, const struct hit_counts *counts)
{
	size_t size = HIT_COUNTS_SIZE(arrlenu(counters->slots));

	return xmemdup(counts, size, size);
}

static bool was_read(const struct hit_counts *start, const struct hit_counts *end, int slot)
{
	return start->values[slot] != COUNT_UNKNOWN && end->values[slot] != COUNT_UNKNOWN &&
	       end->values[slot] >= start->values[slot];
}

void counters_subtract(const struct counters *counters, const struct hit_counts *start,
		       const struct hit_counts *end, struct counts *out)
{
	out->count = start && end ? counters->scope_ends[SCOPE_DEVICE] : 0;
	for (int i = 0; i < (int)out->count; i++) {
		int guard = counters->slots[i].guard;
		bool known = counters->slots[i].scope == SCOPE_THREAD ?
				     start->thread_failures == end->thread_failures &&
					     end->thread_failures != COUNT_UNKNOWN :
				     was_read(start, end, i);

		known &= guard < 0 || (was_read(start, end, guard) &&
				       start->values[guard] == end->values[guard]);
		out->values[i] = known ? end->values[i] - start->values[i] : NO_COUNT;
	}
}

u64 counters_begin_inference(struct counters *counters)
{
	counters->inference_count++;
	return counters->open_inferences++ ? 0 : counters->inference_count;
}

bool counters_end_inference(struct counters *counters, u64 mark)
{
	counters->open_inferences--;
	return mark != counters->inference_count &&
	       counters->scope_ends[SCOPE_DEVICE] > counters->scope_ends[SCOPE_THREAD];
}
