// SPDX-License-Identifier: BSD-2-Clause
#include "probe/plan.h"

#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/gate_layout.h"
#include "probe/body.h"
#include "probe/debug_file.h"
#include "probe/reach.h"
#include "probe/same_file.h"
#include "probe/search_cache.h"
#include "util/containers.h"

struct plan {
	const struct rules *rules;
	struct outcome *outcomes; /* beside rules->all */
	struct {
		struct file_version key;
		struct binary *value;
	} * binaries;
};

/* The rule that has a function, or that has the calls in it. */
struct claim {
	struct {
		u64 address;
		u64 at_calls; /* as wide, because a key is hashed with its padding */
	} key;
	size_t rule;
	const struct finding *finding;
	size_t *agreeing; /* an array of the user's rules that ask for its exact end */
};

struct planner {
	struct plan *plan;
	struct binary *binary;
	struct elf_file *file;
	struct claim *claims;
	struct image image;
};

struct plan *plan_new(const struct rules *rules)
{
	struct plan *plan = xcalloc(1, sizeof(*plan));

	plan->rules = rules;
	plan->outcomes = xcalloc(arrlenu(rules->all), sizeof(*plan->outcomes));
	return plan;
}

static void binary_free(struct binary *binary)
{
	site_set_release(&binary->main);
	site_set_release(&binary->opencl);
	site_set_release(&binary->supporting);
	map_for_each(callee, binary->tail_callees) {
		if (callee->value)
			site_set_release(callee->value);
		free(callee->value);
	}
	shfree(binary->tail_callees);
	hmfree(binary->finders);
	array_for_each(table, binary->tables)
		strings_free(*table);
	arrfree(binary->tables);
	arrfree(binary->used_tables);
	if (binary->fd >= 0)
		close(binary->fd);
	free(binary->path);
	free(binary->build_id);
	strings_free(binary->exported_names);
	free(binary);
}

void plan_free(struct plan *plan)
{
	if (!plan)
		return;
	map_for_each(entry, plan->binaries)
		binary_free(entry->value);
	hmfree(plan->binaries);
	for (size_t i = 0; i < arrlenu(plan->rules->all); i++) {
		free(plan->outcomes[i].problem);
		free(plan->outcomes[i].near_miss);
	}
	free(plan->outcomes);
	free(plan);
}

static bool knows_layout(const struct planner *planner, const struct rule *rule)
{
	const char *soname = elf_file_soname(planner->file);

	return !rule->soname || (soname && fnmatch(rule->soname, soname, 0) == 0);
}

/* A user's description comes after those that are built in. */
static bool outranks(const struct planner *planner, const struct rule *rule,
		     const struct rule *holder)
{
	return rule != holder && (!knows_layout(planner, holder) ||
				  (rule->from_file && !holder->from_file && !holder->from_user &&
				   knows_layout(planner, rule)));
}

/*
 * The user's rules come after the descriptions, and win. But one that agrees with a description
 * keeps its names, and only asks for the exact end.
 */
static void add_claim(struct planner *planner, struct claim claim)
{
	struct rule *const *rules = planner->plan->rules->all;
	struct claim *held = hmgetp_null(planner->claims, claim.key);
	const struct rule *rule = rules[claim.rule], *holder = held ? rules[held->rule] : NULL;

	if (holder && rule->from_user && holder->role == rule->role) {
		arrput(held->agreeing, claim.rule);
	} else if (!holder || outranks(planner, rule, holder) ||
		   (rule->from_user &&
		    (!holder->from_user || claim.finding->match > held->finding->match))) {
		if (held)
			arrfree(held->agreeing);
		hmputs(planner->claims, claim);
	}
}

static void add_claims(struct planner *planner, size_t number, const struct rule_findings *found)
{
	const struct rule *rule = planner->plan->rules->all[number];
	struct outcome *outcome = &planner->plan->outcomes[number];
	bool is_claimed = false;

	if (!rule_applies(planner->plan->rules, rule))
		return;
	array_for_each(pattern, rule->patterns)
		outcome->file_seen |=
			search_uses(rule, pattern, planner->file, planner->binary->path);
	array_for_each(finding, found->functions) {
		u64 *addresses = reach_follow_tables(&planner->image, rule, finding->address);

		array_for_each(address, addresses)
			add_claim(planner,
				  (struct claim){ { *address, rule->at_calls }, number, finding });
		is_claimed |= addresses != NULL;
		arrfree(addresses);
	}
	if (found->functions && !is_claimed && !outcome->problem)
		outcome->problem = xstrdup("no table of pointers has the shape that it gives");
	outcome->found |= found->has_match || found->functions;
	outcome->miss = MAX(outcome->miss, found->miss);
	if (outcome->found && !outcome->problem)
		outcome->problem = xstrdup("another option has every function that it matches");
	outcome->near_miss = outcome->near_miss ?: strdup_or_null(found->near_miss);
}

/* The words after the role, or else the role. */
static const char *name_in_section(const struct rule *rule)
{
	const char *words = rule->section + strcspn(rule->section, " \t");

	words += strspn(words, " \t");
	return *words ? words : rule->section;
}

static struct function *make_function(struct planner *planner, const struct claim *claim)
{
	const struct rule *rule = planner->plan->rules->all[claim->rule];
	struct function *function = xcalloc(1, sizeof(*function));
	bool is_in_table = rule->beside || rule->table;

	hmput(planner->binary->finders, function, claim->finding->finder);
	function->rule = rule;
	function->address = claim->key.address;
	function->symbol =
		xstrdup((is_in_table ? NULL : claim->finding->symbol) ?: name_in_section(rule));
	function->type = rule_type_of(rule, function->symbol);
	function->ends_at_next = rule->ends_at_next && !claim->agreeing;
	function->has_own_convention = !is_in_table && claim->finding->has_own_convention;
	if (!knows_layout(planner, rule))
		function->problem = "the description does not know the layout of this version";
	return function;
}

static void note_outcome(struct outcome *outcome, const struct function *function)
{
	outcome->probed |= !function->problem;
	if (function->problem) {
		free(outcome->problem);
		outcome->problem = xstrdup(function->problem);
	}
}

static void add_function(struct planner *planner, struct function *function, struct claim *claim)
{
	struct binary *binary = planner->binary;
	enum role role = function->rule->role;
	struct site_set *set = role < ROLE_OPENCL  ? &binary->main :
			       role == ROLE_OPENCL ? &binary->opencl :
						     &binary->supporting;

	if (planner->plan->rules->agent_only && role != ROLE_OPENCL)
		reach_add_function(set, function);
	else
		sites_add_function(set, planner->file, function);
	binary->has_destructors |= role == ROLE_DESTRUCTOR;

	note_outcome(&planner->plan->outcomes[claim->rule], function);
	array_for_each(rule, claim->agreeing)
		note_outcome(&planner->plan->outcomes[*rule], function);
	arrfree(claim->agreeing);
}

static void add_functions(struct planner *planner)
{
	struct function **functions = NULL;

	map_for_each(claim, planner->claims)
		arrput(functions, make_function(planner, claim));
	reach_find_places(planner->binary, &planner->image, functions);
	for (size_t i = 0; i < arrlenu(functions); i++)
		add_function(planner, functions[i], &planner->claims[i]);
	arrfree(functions);
}

static void plan_binary(struct plan *plan, struct binary *binary)
{
	struct planner planner = { plan, binary, elf_file_open(binary->fd) };
	struct findings findings;
	bool is_agent;

	if (!planner.file)
		return;
	planner.image.file = planner.file;
	debug_file_attach(planner.file);
	search_file_cached(&findings, planner.file, binary->path, plan->rules);
	binary->is_elf = true;
	binary->build_id = elf_file_build_id(planner.file);
	binary->is_stripped = elf_file_is_stripped(planner.file);
	binary->calls_agent = findings.imports_hook;
	is_agent = findings.exports_hook && elf_file_has_string(planner.file, GATE_VARIABLE);
	binary->takes_agents_hook = findings.exports_hook && !is_agent;
	binary->tables = findings.tables;
	binary->used_tables = array_copy(findings.tables);
	findings.tables = NULL;
	for (size_t i = 0; i < arrlenu(plan->rules->all) && !is_agent; i++)
		add_claims(&planner, i, &findings.rules[i]);
	add_functions(&planner);
	binary->takes_layers =
		binary->opencl.functions && elf_file_has_string(planner.file, LAYERS_VARIABLE);
	hmfree(planner.claims);
	image_release(&planner.image);
	findings_release(&findings);
	elf_file_close(planner.file);
}

static struct file_version version_of(int fd)
{
	struct stat status = {};

	fstat(fd, &status);
	return (struct file_version){ status.st_dev, status.st_ino, status.st_size,
				      status.st_mtim };
}

bool plan_is_current(const struct binary *binary)
{
	struct file_version version = version_of(binary->fd);

	return memcmp(&version, &binary->version, sizeof(version)) == 0;
}

/* Containers of one image have the same files. Probed twice, each call would be seen twice. */
static struct binary *find_in_use(struct plan *plan, const struct file_version *version, int fd)
{
	map_for_each(entry, plan->binaries) {
		if (entry->value->users && entry->key.size == version->size &&
		    memcmp(&entry->key.modified, &version->modified, sizeof(version->modified)) ==
			    0 &&
		    is_same_file(entry->value->fd, fd))
			return entry->value;
	}
	return NULL;
}

struct binary *plan_get(struct plan *plan, const char *path, const char *name)
{
	struct file_version version;
	struct binary *binary;
	int fd = open_regular_file(path);

	if (fd < 0)
		return NULL;
	version = version_of(fd);

	binary = hmget(plan->binaries, version);
	if (!binary || !binary->users)
		binary = find_in_use(plan, &version, fd) ?: binary;
	if (!binary && elf_file_is_too_large(fd)) {
		close(fd);
		errno = EFBIG;
		return NULL;
	}
	if (!binary) {
		binary = xcalloc(1, sizeof(*binary));
		binary->path = xstrdup(name);
		binary->version = version;
		binary->fd = fd;
		binary->main = binary->opencl = binary->supporting =
			(struct site_set){ binary, plan->rules };
		sh_new_strdup(binary->tail_callees);
		hmput(plan->binaries, version, binary);
		plan_binary(plan, binary);
	} else if (binary->users) {
		close(fd);
	} else {
		binary->fd = fd;
	}
	binary->users++;
	return binary;
}

void plan_put(struct binary *binary)
{
	if (--binary->users)
		return;
	close(binary->fd);
	binary->fd = -1;
}

/* The returns of the function that @binary exports as @name. Empty if they cannot all be seen. */
static struct site_set *plan_tail_callee(struct binary *binary, const char *name)
{
	struct elf_file *file = elf_file_open(binary->fd);
	struct symbol *symbols = file ? symbols_exported_as(file, name) : NULL;
	struct site_set *set = NULL;
	bool known = true;

	if (symbols)
		debug_file_attach(file);
	array_for_each(symbol, symbols) {
		u64 *entries;

		set = set ?: xcalloc(1, sizeof(*set));
		set->binary = binary;
		set->rules = binary->main.rules;
		entries = entries_of(file, symbol);
		known &= entries != NULL;
		array_for_each(entry, entries)
			known &= sites_add_returns(set, file, *entry);
		arrfree(entries);
	}
	if (!known)
		site_set_release(set);
	arrfree(symbols);
	elf_file_close(file);
	return set;
}

static void add_set(struct site_set ***sets, struct site_set *set)
{
	bool has_stubs = set == &set->binary->main && set->binary->has_destructors;

	if ((hmlen(set->sites) || has_stubs) && !array_contains(*sets, set))
		arrput(*sets, set);
}

/* Which definition the loader picks is not known, so each is probed. */
static void follow_import(struct site_set ***sets, struct binary *const *binaries,
			  struct site *site)
{
	bool found = false, complete = true;

	array_for_each(each, binaries) {
		struct binary *binary = *each;
		struct site_set *callee;

		if (shgeti(binary->tail_callees, site->import) < 0) {
			callee = plan_tail_callee(binary, site->import);
			shput(binary->tail_callees, site->import, callee);
		}
		callee = shget(binary->tail_callees, site->import);
		if (!callee)
			continue;
		found = true;
		complete &= hmlen(callee->sites) > 0;
		add_set(sets, callee);
	}
	if (found)
		site->import_is_probed = complete;
}

static size_t shared_prefix(const char *a, const char *b)
{
	size_t size = 0;

	while (a[size] && a[size] == b[size])
		size++;
	return size;
}

/*
 * A process can have two releases of a runtime. The file that is nearest belongs to the same one.
 */
static void borrow_tables(struct binary *binary, struct binary *const *binaries)
{
	for (size_t i = 0; i < arrlenu(binary->tables); i++) {
		size_t nearest = 0;

		array_for_each(lender, binary->tables[i] ? NULL : binaries) {
			size_t nearness = 1 + shared_prefix(binary->path, (*lender)->path);

			if ((*lender)->tables && (*lender)->tables[i] && nearness > nearest) {
				binary->used_tables[i] = (*lender)->tables[i];
				nearest = nearness;
			}
		}
	}
}

void plan_share_tables(struct binary *const *binaries)
{
	array_for_each(binary, binaries) {
		if ((*binary)->main.functions || (*binary)->supporting.functions)
			borrow_tables(*binary, binaries);
	}
}

const char *binary_name_in_table(const struct binary *binary, const struct name_table *table,
				 u64 index)
{
	for (size_t i = 0; i < arrlenu(binary->used_tables); i++) {
		char **names = binary->used_tables[i];

		if (binary->main.rules->tables[i] == table && names)
			return index < arrlenu(names) ? names[index] : NULL;
	}
	return index < arrlenu(table->entries) ? table->entries[index] : NULL;
}

struct site_set **plan_sets(struct binary *const *binaries)
{
	struct site_set **sets = NULL;

	plan_share_tables(binaries);
	array_for_each(binary, binaries)
		add_set(&sets, &(*binary)->main);
	for (size_t i = 0; i < arrlenu(sets); i++) {
		struct site *sites = sets[i]->sites;

		map_for_each(site, sites) {
			if (site->import)
				follow_import(&sets, binaries, site);
		}
	}
	for (size_t i = 0; sets && i < arrlenu(binaries); i++)
		add_set(&sets, &binaries[i]->supporting);
	array_for_each(binary, binaries)
		add_set(&sets, &(*binary)->opencl);
	return sets;
}

char **plan_likely_files(const struct plan *plan, const char *runtime)
{
	char **paths = NULL;

	array_for_each(installed, plan->rules->installed) {
		char **found = NULL;

		if (!runtime || strcmp(runtime, installed->runtime) == 0)
			found = list_files("%s", installed->glob);
		array_for_each(path, found)
			arrput(paths, *path);
		arrfree(found);
	}
	array_for_each(rule, plan->rules->all) {
		if ((*rule)->from_user && pattern_has_path((*rule)->patterns) &&
		    (!runtime || strcmp(runtime, USER_RUNTIME) == 0))
			arrput(paths, xstrdup((*rule)->patterns->library));
	}
	return paths;
}

char **plan_misses(const struct plan *plan, bool certain_only)
{
	return outcomes_misses(plan->rules, plan->outcomes, certain_only);
}

struct unfound *plan_unfound(const struct plan *plan)
{
	return outcomes_unfound(plan->rules, plan->outcomes);
}
