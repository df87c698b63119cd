// SPDX-License-Identifier: BSD-2-Clause
#include "probe/reach.h"

#include <fnmatch.h>
#include <unistd.h>

#include "agent/bypass_layout.h"
#include "probe/symbols.h"
#include "util/containers.h"

#define WORD ((s64)sizeof(u64))

struct exports {
	struct binary *binary;
	struct elf_file *file;
	struct {
		u64 key;
		bool value; /* it is exported */
	} * wanted;
};

static bool is_code(struct image *image, u64 address)
{
	return address && elf_file_code_offset(image->file, address) >= 0;
}

static bool word_matches(struct image *image, u64 place, char kind)
{
	u64 target = image_pointer_at(image, place);

	switch (kind) {
	case 'F':
		return is_code(image, target);
	case 'f':
		return is_code(image, target) || target == POINTS_ELSEWHERE ||
		       image_is_null_at(image, place);
	case '0':
		return image_is_null_at(image, place);
	case 'n':
		return !target;
	default:
		return true;
	}
}

/* From the wanted word onwards first, because most pointers are followed by others. */
static bool table_matches(struct image *image, const char *table, u64 place)
{
	s64 size = (s64)strlen(table), wanted = strchr(table, 'F') - table;

	for (s64 i = 1; i <= size; i++) {
		s64 word = (wanted + i) % size;

		if (!word_matches(image, place + (word - wanted) * WORD, table[word]))
			return false;
	}
	return true;
}

u64 *reach_follow_tables(struct image *image, const struct rule *rule, u64 found)
{
	u64 *functions = NULL, *anchors = NULL, *places;

	array_for_each(pointer, rule->table ? image_pointers(image) : NULL) {
		if (table_matches(image, rule->table, pointer->place))
			arrput(functions, pointer->target);
	}
	if (rule->table)
		return functions;
	arrput(anchors, found);
	if (!rule->beside)
		return anchors;
	places = image_pointers_to(image, anchors);
	/* With two tables there is no telling which is meant. */
	array_for_each(distance, arrlen(places) == 1 ? rule->beside : NULL) {
		u64 target = image_pointer_at(image, *places + *distance * WORD);

		if (is_code(image, target))
			arrput(functions, target);
	}
	arrfree(places);
	arrfree(anchors);
	return functions;
}

/* dlsym() tells the agent what a name is bound to, and gives only the newest of its versions. */
static bool has_one_version(struct elf_file *file, const struct symbol *symbol)
{
	struct symbol *versions = symbols_exported_as(file, symbol->name);
	bool same = true;

	array_for_each(version, versions)
		same &= version->address == symbol->address;
	arrfree(versions);
	return same;
}

static void note_export(const struct symbol *symbol, void *context)
{
	struct exports *exports = context;

	if (!symbol->is_exported || symbol->is_import || symbol->is_resolver ||
	    hmgeti(exports->wanted, symbol->address) < 0 || !has_one_version(exports->file, symbol))
		return;
	hmput(exports->wanted, symbol->address, true);
	arrput(exports->binary->exported_names, xstrdup(symbol->name));
}

static u64 identity_of(const struct elf_file *file)
{
	const Elf64_Phdr *segments = elf_file_segments(file);
	u64 identity = identity_add(0, segments, arrlenu(segments) * sizeof(*segments));

	array_for_each(segment, segments) {
		u8 bytes[IDENTITY_BYTES];
		size_t size = identity_size(segment);

		if (pread(elf_file_descriptor(file), bytes, size,
			  (off_t)(segment->p_offset + segment->p_filesz - size)) == (ssize_t)size)
			identity = identity_add(identity, bytes, size);
	}
	return identity;
}

static bool is_among_constants(struct image *image, u64 function)
{
	array_for_each(segment, elf_file_segments(image->file)) {
		array_for_each(pointer,
			       segment->p_type == PT_GNU_RELRO ? image_pointers(image) : NULL) {
			if (pointer->target == function &&
			    pointer->place - segment->p_vaddr < segment->p_filesz)
				return true;
		}
	}
	return false;
}

/*
 * Code that takes a function's address by itself would find it unequal to a pointer in a table. A
 * description vouches that none does, and of a method none can.
 */
static u8 places_of(struct image *image, const struct function *function, bool is_exported)
{
	const struct rule *rule = function->rule;
	bool may_change_tables = !rule->from_user || starts_with(function->symbol, "_ZN");

	if (function->has_own_convention)
		return 0;
	if (rule->table)
		return PLACE_CONSTANTS | PLACE_VARIABLES;
	if (is_exported)
		return PLACE_IMPORTS | (may_change_tables ? PLACE_CONSTANTS : 0);
	return may_change_tables &&
			       (rule->vtables || is_among_constants(image, function->address)) ?
		       PLACE_CONSTANTS :
		       0;
}

/* Its own calls of what it exports are direct. */
static bool is_program(const struct elf_file *file)
{
	array_for_each(segment, elf_file_segments(file)) {
		if (segment->p_type == PT_INTERP)
			return !elf_file_soname(file);
	}
	return false;
}

static bool may_get_stub(const struct rules *rules, const struct rule *rule)
{
	return rules->agent_only ?
		       rule->role != ROLE_OPENCL && rule->role != ROLE_LONGJMP && !rule->at_calls :
		       rule->is_hooked || rule->role == ROLE_DESTRUCTOR;
}

void reach_find_places(struct binary *binary, struct image *image, struct function **functions)
{
	struct exports exports = { binary, image->file };

	array_for_each(function, functions) {
		if (may_get_stub(binary->main.rules, (*function)->rule))
			hmput(exports.wanted, (*function)->address, false);
	}
	if (!exports.wanted)
		return;
	binary->identity = identity_of(image->file);
	if (!is_program(image->file))
		symbols_visit(image->file, note_export, &exports);
	array_for_each(function, functions) {
		if (may_get_stub(binary->main.rules, (*function)->rule))
			(*function)->places = places_of(
				image, *function, hmget(exports.wanted, (*function)->address));
	}
	hmfree(exports.wanted);
}

static const char *why_out_of_reach(const struct function *function)
{
	if (function->rule->role == ROLE_LONGJMP)
		return "only a uprobe sees where it lands, so the calls that it leaves are incomplete";
	if (fnmatch("dl*open", function->symbol, 0) == 0 ||
	    fnmatch("dl*sym", function->symbol, 0) == 0)
		return "what it does depends on its caller, which would be the agent";
	if (function->rule->at_calls)
		return "it is inlined, which takes a uprobe";
	if (function->has_own_convention)
		return "its calling convention has registers that a stub does not keep, so it takes a uprobe";
	return function->places ?
		       NULL :
		       "no library exports it and no vtable has it, so it takes a uprobe";
}

void reach_add_function(struct site_set *set, struct function *function)
{
	const struct rule *rule = function->rule;
	struct site entry = { function->address, .entry = function };
	struct site end = { ~function->address, .returns = true, .exit_rule = rule,
			    .ends_inference =
				    rule->role == ROLE_INFERENCE || rule->role == ROLE_ENDING };

	arrput(set->functions, function);
	function->set = set;
	function->problem = function->problem ?: why_out_of_reach(function);
	if (function->problem || rule->role == ROLE_DESTRUCTOR)
		return;
	function->can_be_bypassed = rule->is_hooked;
	function->has_tail_calls = true;
	hmputs(set->sites, entry);
	if (rule_needs_exits(rule) && !function->ends_at_next)
		hmputs(set->sites, end);
}
