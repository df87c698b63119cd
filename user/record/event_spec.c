// SPDX-License-Identifier: BSD-2-Clause
#include "record/event_spec.h"

#include "util/containers.h"
#include "util/perf_event.h"

#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name

static const struct generic_event {
	const char *name;
	u32 type;
	u32 config;
	const char *unit;
} generic_events[] = {
	{ "cycles", HARDWARE(CPU_CYCLES), "cycles" },
	{ "cpu-cycles", HARDWARE(CPU_CYCLES), "cycles" },
	{ "bus-cycles", HARDWARE(BUS_CYCLES), "cycles" },
	{ "ref-cycles", HARDWARE(REF_CPU_CYCLES), "cycles" },
	{ "stalled-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND), "cycles" },
	{ "stalled-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND), "cycles" },
	{ "instructions", HARDWARE(INSTRUCTIONS) },
	{ "cache-references", HARDWARE(CACHE_REFERENCES) },
	{ "cache-misses", HARDWARE(CACHE_MISSES) },
	{ "branches", HARDWARE(BRANCH_INSTRUCTIONS) },
	{ "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS) },
	{ "branch-misses", HARDWARE(BRANCH_MISSES) },
	{ "cpu-clock", SOFTWARE(CPU_CLOCK), "ns" },
	/* A CPU's clock, counted while the thread is on it. */
	{ "task-clock", SOFTWARE(CPU_CLOCK), "ns" },
	{ "page-faults", SOFTWARE(PAGE_FAULTS) },
	{ "faults", SOFTWARE(PAGE_FAULTS) },
	{ "minor-faults", SOFTWARE(PAGE_FAULTS_MIN) },
	{ "major-faults", SOFTWARE(PAGE_FAULTS_MAJ) },
	{ "context-switches", SOFTWARE(CONTEXT_SWITCHES) },
	{ "cs", SOFTWARE(CONTEXT_SWITCHES) },
	{ "cpu-migrations", SOFTWARE(CPU_MIGRATIONS) },
	{ "migrations", SOFTWARE(CPU_MIGRATIONS) },
	{ "alignment-faults", SOFTWARE(ALIGNMENT_FAULTS) },
	{ "emulation-faults", SOFTWARE(EMULATION_FAULTS) },
};

/* A format is a field and its bit ranges, as in config1:0-7,32. */
bool event_spec_set(struct event_spec *spec, const char *term, u64 value)
{
	char *format = starts_with(term, "config") ? xasprintf("%s:0-63", term) :
						     pmu_read(spec->pmu, "format/%s", term);
	char *at = format, *name = strsep(&at, ":");
	__u64 *field = !at			    ? NULL :
		       strcmp(name, "config") == 0  ? &spec->attr.config :
		       strcmp(name, "config1") == 0 ? &spec->attr.config1 :
		       strcmp(name, "config2") == 0 ? &spec->attr.config2 :
						      NULL;

	for (char *range; field && (range = strsep(&at, ","));) {
		u64 first = strtoul(range, &range, 10),
		    last = *range ? strtoul(range + 1, NULL, 10) : first;

		for (u64 bit = first; bit <= last && bit < 64; bit++, value >>= 1)
			*field = (*field & ~(UINT64_C(1) << bit)) | (value & 1) << bit;
	}
	free(format);
	return field && !value;
}

static void read_unit(struct event_spec *spec, const char *event)
{
	char *scale = pmu_read(spec->pmu, "events/%s.scale", event);

	free(spec->unit);
	spec->unit = pmu_read(spec->pmu, "events/%s.unit", event);
	if (scale)
		spec->unit = reconcat(spec->unit, scale, " ", spec->unit ?: "", NULL);
	free(scale);
}

/* False at a term that the PMU lacks. A named event is a list of terms too. */
static bool set_terms(struct event_spec *spec, char *terms, bool takes_names)
{
	bool known = true;

	for (char *value; known && (value = strsep(&terms, ","));) {
		char *term = strsep(&value, "="), *end = "";
		char *named = takes_names && !value && *term ?
				      pmu_read(spec->pmu, "events/%s", term) :
				      NULL;
		u64 number = value ? strtoull(value, &end, 0) : 1;

		if (named)
			read_unit(spec, term);
		known = named ? set_terms(spec, named, false) :
				!*end && end != value && event_spec_set(spec, term, number);
		free(named);
	}
	return known;
}

static int parse_pmu_event(struct event_spec *spec, const char *pmu, char *terms, const char *text)
{
	if (!pmu_find_type(pmu, &spec->attr.type))
		return fail(ENOENT, "-e %s: this machine has no PMU named %s; see " PMU_FOLDER,
			    text, pmu);
	spec->pmu = xstrdup(pmu);
	if (!set_terms(spec, terms, true))
		return fail(ENOENT,
			    "-e %s: %s has no such event, term or value; see " PMU_FOLDER "/%s",
			    text, pmu, pmu);
	return 0;
}

/* As in L1-dcache-load-misses. */
static bool parse_cache_event(struct perf_event_attr *attr, const char *name)
{
	static const char *const caches[] = { "L1-dcache", "L1-icache", "LLC", "dTLB",
					      "iTLB",	   "branch",	"node" };
	static const char *const uses[][2] = { { "-loads", "-load-misses" },
					       { "-stores", "-store-misses" },
					       { "-prefetches", "-prefetch-misses" } };

	for (size_t cache = 0; cache < ARRAY_SIZE(caches); cache++) {
		for (size_t i = 0; starts_with(name, caches[cache]) && i < 2 * ARRAY_SIZE(uses);
		     i++) {
			if (strcmp(name + strlen(caches[cache]), uses[i / 2][i % 2]) != 0)
				continue;
			attr->type = PERF_TYPE_HW_CACHE;
			attr->config = cache | i / 2 << 8 | i % 2 << 16;
			return true;
		}
	}
	return false;
}

static int parse_name(struct event_spec *spec, char *name, const char *text)
{
	char **paths, *end;
	int err;

	for (size_t i = 0; i < ARRAY_SIZE(generic_events); i++) {
		if (strcasecmp(name, generic_events[i].name) != 0)
			continue;
		spec->attr.type = generic_events[i].type;
		spec->attr.config = generic_events[i].config;
		spec->unit = strdup_or_null(generic_events[i].unit);
		return 0;
	}
	if (parse_cache_event(&spec->attr, name))
		return 0;
	if (name[0] == 'r' && name[1]) {
		spec->attr.type = PERF_TYPE_RAW;
		spec->attr.config = strtoull(name + 1, &end, 16);
		if (!*end)
			return 0;
		spec->attr.config = 0;
	}
	paths = *name ? list_files(PMU_FOLDER "/*/events/%s", name) : NULL;
	if (!paths)
		return fail(
			ENOENT,
			"-e %s: there is no such counter; 'perf list' shows them. A tracepoint takes -t",
			text);
	*strstr(paths[0], "/events/") = '\0';
	err = parse_pmu_event(spec, basename(paths[0]), name, text);
	strings_free(paths);
	return err;
}

int event_spec_parse(struct event_spec *spec, const char *text)
{
	char *copy = xstrdup(text), *rest = copy;
	bool has_pmu = strchr(text, '/');
	char *name = strsep(&rest, has_pmu ? "/" : ":"),
	     *terms = has_pmu ? strsep(&rest, "/") : NULL;
	const char *modes = rest ?: "";
	int err;

	*spec = (struct event_spec){ .attr.size = sizeof(spec->attr) };
	err = has_pmu ? parse_pmu_event(spec, name, terms, text) : parse_name(spec, name, text);
	if (!err && modes[strspn(modes, "uk")])
		err = fail(EINVAL, "-e %s: only the modifiers u and k are known", text);
	if (!err && *modes && spec->attr.type == PERF_TYPE_SOFTWARE &&
	    spec->attr.config == PERF_COUNT_SW_CPU_CLOCK)
		err = fail(EINVAL, "-e %s: a clock cannot tell user time from the kernel's", text);
	spec->attr.exclude_user = *modes && !strchr(modes, 'u');
	spec->attr.exclude_kernel = *modes && !strchr(modes, 'k');
	free(copy);
	return err;
}

void event_spec_release(struct event_spec *spec)
{
	free(spec->pmu);
	free(spec->unit);
}
