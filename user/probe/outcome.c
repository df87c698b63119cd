// SPDX-License-Identifier: BSD-2-Clause
#include "probe/outcome.h"

#include "util/containers.h"

static const char *const causes[NR_MISSES] = {
	[MISS_NO_SYMBOL] = "no symbol matches; it may be inlined, or its file stripped",
	[MISS_NO_TEXT] = "no file that could have it holds the runtime's 'contains' text",
	[MISS_NO_STRING] = "no file holds its strings",
	[MISS_NO_CLASS] = "no file has the RTTI of its class",
	[MISS_NO_REFERENCE] = "no function in the unwind tables refers to all of its strings",
	[MISS_NO_VTABLE] = "its class has RTTI, but no vtable",
	[MISS_NO_SLOT] = "its class's vtable has no function in that slot",
	[MISS_SLOT_ELSEWHERE] = "that slot is pure virtual, or its function is in another file",
	[MISS_NOT_CONFIRMED] =
		"code seems to refer to its strings, but decoding does not confirm it",
};

static char *explain_miss(const struct pattern *pattern, const struct outcome *outcome)
{
	if (outcome->problem)
		return xasprintf("it cannot be probed: %s", outcome->problem);
	if (pattern->library && !outcome->file_seen)
		return xasprintf("no file named %s was loaded", pattern->library);
	if (outcome->near_miss)
		return xasprintf("no such function was found. Did you mean %s?",
				 outcome->near_miss);
	return xstrdup(
		"no such function was found. It may be inlined, or its file stripped; 'nm -C FILE' lists what is there");
}

/* The runtimes that some function has been found of, as an array to free. */
static char **runtimes_found(const struct rules *rules, const struct outcome *outcomes)
{
	char **runtimes = NULL;

	for (size_t i = 0; i < arrlenu(rules->all); i++) {
		const struct rule *rule = rules->all[i];

		if (outcomes[i].found && (rule->role < ROLE_OPENCL || rule->from_file))
			arrput(runtimes, rule->runtime);
	}
	return runtimes;
}

static void add_idle_descriptions(char ***misses, const struct rules *rules,
				  const struct outcome *outcomes)
{
	char **settled = runtimes_found(rules, outcomes);

	for (size_t i = 0; i < arrlenu(rules->all); i++) {
		const struct rule *rule = rules->all[i];

		if (!rule->from_file || rule->role == ROLE_LEAF ||
		    strings_contain(settled, rule->runtime))
			continue;
		arrput(settled, rule->runtime);
		arrput(*misses,
		       xasprintf("--runtime-file: no function of %s was found. For [%s], %s",
				 rule->runtime, rule->section, causes[outcomes[i].miss]));
	}
	arrfree(settled);
}

/*
 * The section that best tells why no function of @first's runtime and role is probed. -1 if one is,
 * or if an earlier section has answered for them.
 */
static ptrdiff_t find_idle_role(const struct rules *rules, const struct outcome *outcomes,
				ptrdiff_t first)
{
	const struct rule *wanted = rules->all[first];
	ptrdiff_t best = first;

	for (ptrdiff_t i = 0; i < arrlen(rules->all); i++) {
		const struct rule *rule = rules->all[i];

		if (rule->role != wanted->role || strcmp(rule->runtime, wanted->runtime) != 0)
			continue;
		if (i < first || outcomes[i].probed)
			return -1;
		if (outcomes[i].found && !outcomes[best].found)
			best = i;
	}
	return best;
}

/* Single sections may be for other versions, but not all those for inferences, or for layers. */
static void add_idle_roles(char ***misses, const struct rules *rules,
			   const struct outcome *outcomes)
{
	char **present = runtimes_found(rules, outcomes);

	for (ptrdiff_t i = 0; i < arrlen(rules->all); i++) {
		const struct rule *rule = rules->all[i];
		bool matters = rule->from_file && strings_contain(present, rule->runtime) &&
			       (rule->role == ROLE_INFERENCE || rule->role == ROLE_LAYER);
		ptrdiff_t idle = matters ? find_idle_role(rules, outcomes, i) : -1;

		if (idle >= 0)
			arrput(*misses,
			       xasprintf("--runtime-file: no %s of %s can be probed. For [%s], %s",
					 role_names[rule->role], rule->runtime,
					 rules->all[idle]->section,
					 outcomes[idle].problem ?: causes[outcomes[idle].miss]));
	}
	arrfree(present);
}

char **outcomes_misses(const struct rules *rules, const struct outcome *outcomes, bool certain_only)
{
	char **misses = NULL;

	for (size_t i = 0; i < arrlenu(rules->all); i++) {
		const struct rule *rule = rules->all[i];
		const struct outcome *outcome = &outcomes[i];
		char *cause;

		if (!rule->from_user || outcome->probed ||
		    (certain_only && !(rule->patterns->library && outcome->file_seen)))
			continue;
		cause = explain_miss(rule->patterns, outcome);
		arrput(misses, xasprintf("--%s %s: %s", role_names[rule->role],
					 rule->patterns->text, cause));
		free(cause);
	}
	if (!certain_only) {
		add_idle_descriptions(&misses, rules, outcomes);
		add_idle_roles(&misses, rules, outcomes);
	}
	return misses;
}

struct unfound *outcomes_unfound(const struct rules *rules, const struct outcome *outcomes)
{
	char **present = runtimes_found(rules, outcomes);
	struct unfound *unfound = NULL;

	for (size_t i = 0; i < arrlenu(rules->all); i++) {
		const struct rule *rule = rules->all[i];

		if (!outcomes[i].found && rule_applies(rules, rule) && !rule->from_user &&
		    rule->role != ROLE_LEAF &&
		    (rule->from_file || strings_contain(present, rule->runtime)))
			arrput(unfound, ((struct unfound){ rule, causes[outcomes[i].miss] }));
	}
	arrfree(present);
	return unfound;
}
