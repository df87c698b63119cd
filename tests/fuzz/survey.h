/* SPDX-License-Identifier: BSD-2-Clause */
#ifndef INFTRACE_FUZZ_SURVEY_H
#define INFTRACE_FUZZ_SURVEY_H

#include "output/probe_list.h"

#include "fuzz.h"

/* All that record and probes do with a file, short of attaching. */
static inline void survey(const struct rules *rules, const char *path)
{
	struct plan *plan = plan_new(rules);
	struct binary **binaries = NULL;
	struct site_set **sets;

	arrput(binaries, plan_get(plan, path, "input"));
	require(binaries[0] || errno == EFBIG, "the file opens, or is too large");
	if (!binaries[0])
		array_clear(binaries);
	sets = plan_sets(binaries);
	array_for_each(binary, binaries)
		probe_list_print(*binary, "", stdout);
	probe_list_print_unfound(plan, stdout);
	strings_free(plan_misses(plan, false));
	arrfree(sets);
	arrfree(binaries);
	plan_free(plan);
}

#endif
