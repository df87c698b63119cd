// SPDX-License-Identifier: BSD-2-Clause
#include "probe/search.h"

#include "agent/gate_layout.h"
#include "probe/body.h"
#include "probe/name_tables.h"
#include "probe/needles.h"
#include "probe/referrers.h"
#include "probe/vtables.h"
#include "util/containers.h"

struct question {
	const struct rule *rule;
	const struct pattern *pattern;
	struct rule_findings *found;
	u64 last_asked; /* the number of that symbol */
};

struct symbol_search {
	struct elf_file *file;
	struct findings *findings;
	struct needles *needles;
	struct question *questions; /* by needle */
	u32 *from_user;		    /* the numbers of those that want a hint */
	const struct symbol *symbol;
	u64 symbol_count;
};

bool search_uses(const struct rule *rule, const struct pattern *pattern,
		 const struct elf_file *file, const char *path)
{
	return rule->role != ROLE_LEAF &&
	       pattern_fits_file(pattern, elf_file_descriptor(file), path, elf_file_soname(file));
}

static enum match match_of(const struct question *question, const struct symbol *symbol)
{
	if (question->rule->role != ROLE_OPENCL)
		return pattern_match(question->pattern, symbol->name);
	return symbol->is_exported && strcmp(question->pattern->symbol, symbol->name) == 0 ?
		       MATCH_EXACT :
		       MATCH_NONE;
}

static void ask(u32 needle, size_t position, void *context)
{
	struct symbol_search *search = context;
	struct question *question = &search->questions[needle];
	const struct symbol *symbol = search->symbol;
	enum match match;
	u64 *entries;

	if (question->last_asked == search->symbol_count)
		return;
	question->last_asked = search->symbol_count;
	match = match_of(question, symbol);
	if (!match)
		return;
	question->found->has_match = true;
	entries = entries_of(search->file, symbol);
	array_for_each(entry, entries)
		arrput(question->found->functions,
		       ((struct finding){ *entry, xstrdup(symbol->name), match,
					  symbol->is_from_debug_file ? BY_DEBUG_FILE : BY_SYMBOL,
					  symbol->has_own_convention }));
	arrfree(entries);
}

static void examine_symbol(const struct symbol *symbol, void *context)
{
	struct symbol_search *search = context;
	size_t size = strlen(symbol->name);

	if (strcmp(symbol->name, AGENT_HOOK) == 0) {
		search->findings->imports_hook |= symbol->is_import;
		search->findings->exports_hook |= symbol->is_exported;
	}
	if (symbol->is_import)
		return;
	search->symbol = symbol;
	search->symbol_count++;
	needles_scan(search->needles, symbol->name, size, size, ask, search);
	array_for_each(number, search->from_user) {
		struct question *question = &search->questions[*number];

		if (!question->found->near_miss &&
		    pattern_nearly_matches(question->pattern, symbol->name))
			question->found->near_miss = symbol_readable(symbol->name, false);
	}
}

static void search_symbols(struct findings *findings, struct elf_file *file, const char *path,
			   const struct rules *rules)
{
	struct symbol_search search = { file, findings, needles_new() };

	for (size_t i = 0; i < arrlenu(rules->all); i++) {
		const struct rule *rule = rules->all[i];

		array_for_each(pattern, rule->patterns) {
			u32 number;

			if (!search_uses(rule, pattern, file, path))
				continue;
			number = needles_add(search.needles, pattern->needle,
					     strlen(pattern->needle));
			arrput(search.questions,
			       ((struct question){ rule, pattern, &findings->rules[i] }));
			if (rule->from_user)
				arrput(search.from_user, number);
		}
	}
	symbols_visit(file, examine_symbol, &search);
	arrfree(search.from_user);
	arrfree(search.questions);
	needles_free(search.needles);
}

static bool needs_image(const struct rule *rule, const struct rule_findings *found)
{
	return rule->role != ROLE_LEAF && (rule->vtables || rule->refers || found->has_match);
}

static void want_strings(struct image *image, char *const *strings)
{
	array_for_each(string, strings)
		image_want_string(image, *string);
}

static void find_texts(struct image *image, const struct rules *rules,
		       const struct findings *findings)
{
	for (size_t i = 0; i < arrlenu(rules->all); i++) {
		const struct rule *rule = rules->all[i];

		if (!needs_image(rule, &findings->rules[i]))
			continue;
		if (rule->contains)
			image_want_text(image, rule->contains);
		array_for_each(slot, rule->vtables)
			vtable_want(image, slot);
		array_for_each(strings, rule->refers)
			want_strings(image, *strings);
	}
	array_for_each(table, rules->tables)
		want_strings(image, (*table)->starts);
	image_find_wanted(image);
}

static void forget_functions(struct rule_findings *found)
{
	array_for_each(function, found->functions)
		free(function->symbol);
	arrfree(found->functions);
	found->has_match = false;
}

static void search_image(struct findings *findings, struct elf_file *file,
			 const struct rules *rules)
{
	struct referrer_query *queries = NULL;
	struct image image = { file };

	find_texts(&image, rules, findings);
	for (size_t i = 0; i < arrlenu(rules->all); i++) {
		const struct rule *rule = rules->all[i];
		struct rule_findings *found = &findings->rules[i];

		if (!needs_image(rule, found))
			continue;
		if (rule->contains && !image_has_text(&image, rule->contains)) {
			forget_functions(found);
			note_miss(found, MISS_NO_TEXT);
			continue;
		}
		array_for_each(slot, rule->vtables)
			vtable_find(&image, slot, found);
		array_for_each(strings, rule->refers)
			arrput(queries, ((struct referrer_query){ *strings, found }));
	}
	referrers_find(&image, queries);
	findings->tables = name_tables_find(&image, rules->tables);
	arrfree(queries);
	image_release(&image);
}

void search_file(struct findings *findings, struct elf_file *file, const char *path,
		 const struct rules *rules)
{
	*findings = (struct findings){};
	for (size_t i = 0; i < arrlenu(rules->all); i++)
		arrput(findings->rules, (struct rule_findings){});
	search_symbols(findings, file, path, rules);
	search_image(findings, file, rules);
}

void findings_release(struct findings *findings)
{
	array_for_each(found, findings->rules) {
		forget_functions(found);
		free(found->near_miss);
	}
	arrfree(findings->rules);
	array_for_each(table, findings->tables)
		strings_free(*table);
	arrfree(findings->tables);
}
