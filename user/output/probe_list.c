// SPDX-License-Identifier: BSD-2-Clause
#include "output/probe_list.h"

#include "output/table.h"
#include "util/containers.h"

static void end_cell(struct table *table, const struct function *function)
{
	char *text;

	if (function->problem) {
		table_cell(table, "not probed: %s", function->problem);
		return;
	}
	if (!rule_needs_exits(function->rule) || function->ends_at_next) {
		table_cell(table, "%s",
			   function->ends_at_next ? "next layer" :
			   function->rule->never_unwinds && !function->set->rules->agent_only ?
						    "uretprobe" :
						    "");
		return;
	}
	if (function->set->rules->agent_only) {
		table_cell(table, "its return");
		return;
	}
	text = xasprintf("%u return%s", function->return_count, plural(function->return_count));
	array_for_each(import, function->imports)
		text = reconcat(text, text, ", tail call to ", *import, NULL);
	table_cell(table, "%s%s", text,
		   function->blind_jump_count ? ", unknown after a tail call through a pointer" :
						"");
	free(text);
}

static void stub_cell(struct table *table, const struct function *function)
{
	if (function->rule->role == ROLE_OPENCL)
		table_cell(table, "the agent's wrapper");
	else if (function->places & PLACE_IMPORTS)
		table_cell(table, "stub, in the GOT%s",
			   function->places & PLACE_CONSTANTS ? " and tables" : "");
	else
		table_cell(table, "stub, in tables");
}

static void add_rows(struct table *table, const struct site_set *set)
{
	static const char *const finders[NR_FINDERS] = {
		[BY_SYMBOL] = "symbol",
		[BY_DEBUG_FILE] = "debug file",
		[BY_VTABLE] = "vtable",
		[BY_STRINGS] = "strings",
	};
	struct {
		const struct function *key;
		const struct instruction *value;
	} *entries = NULL;

	map_for_each(site, set->sites)
		hmput(entries, site->entry, &site->instruction);
	array_for_each(each, set->functions) {
		const struct function *function = *each;
		const struct instruction *entry = hmget(entries, function);
		char *name = symbol_readable(function->symbol, false);

		table_cell(table, "%s", role_names[function->rule->role]);
		table_cell(table, "%s", function->rule->runtime);
		table_cell(table, "%#" PRIx64, function->address);
		table_cell(table, "%s", finders[hmget(set->binary->finders, function)]);
		if (set->rules->agent_only && !function->problem)
			stub_cell(table, function);
		else if (entry)
			table_cell(table, "%+" PRId64 " %s, %s%s",
				   (s64)(entry->address - function->address), entry->mnemonic,
				   entry->cost == COST_EMULATED ? "emulated" : "stepped",
				   function->can_be_bypassed ? ", or a stub" : "");
		else
			table_unknown(table);
		end_cell(table, function);
		table_cell(table, "%s", name);
		free(name);
	}
	hmfree(entries);
}

static void print_name_tables(const struct binary *binary, FILE *out)
{
	for (size_t i = 0; i < arrlenu(binary->used_tables); i++) {
		char **names = binary->used_tables[i];

		if (names)
			print_heading(out, "[names %s] has %u entries, from %s to %s%s",
				      binary->main.rules->tables[i]->name, (u32)arrlenu(names),
				      names[0], arrlast(names),
				      binary->tables[i] ? "" : ", in another file");
	}
}

void probe_list_print(const struct binary *binary, const char *remark, FILE *out)
{
	static const char *const headings[] = { "role",	 "runtime", "address", "found by",
						"probe", "end",	    "function" };
	struct table table = {};

	for (size_t i = 0; i < ARRAY_SIZE(headings); i++)
		table_column(&table, headings[i], ALIGN_LEFT);
	add_rows(&table, &binary->main);
	add_rows(&table, &binary->opencl);
	add_rows(&table, &binary->supporting);
	print_heading(out, "%s%s", binary->path, remark);
	table_print(&table, out);
	if (binary->main.functions)
		print_name_tables(binary, out);
}

void probe_list_print_unfound(const struct plan *plan, FILE *out)
{
	struct unfound *unfound = plan_unfound(plan);
	struct table table = {};

	if (!unfound)
		return;
	table_column(&table, "runtime", ALIGN_LEFT);
	table_column(&table, "section", ALIGN_LEFT);
	table_column(&table, "cause", ALIGN_LEFT);
	array_for_each(each, unfound) {
		table_cell(&table, "%s", each->rule->runtime);
		table_cell(&table, "[%s]", each->rule->section);
		table_cell(&table, "%s", each->cause);
	}
	print_heading(out, "Described, but not found. Some may be for other versions.");
	table_print(&table, out);
	arrfree(unfound);
}
