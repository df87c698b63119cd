// SPDX-License-Identifier: BSD-2-Clause
#include "probe/description.h"

#include <unistd.h>

#include "probe/arch.h"
#include "probe/description_size.h"
#include "probe/expression.h"
#include "probe/layout.h"
#include "probe/rule_keys.h"
#include "util/containers.h"

#define MAX_FILE_SIZE (1 << 20)
#define MAX_TABLE_SIZE 65536

const char *const role_names[NR_ROLES] = {
	"inference",  "driver",	     "layer",	"span",	 "graph",   "ending",
	"destructor", "naming",	     "opencl",	"catch", "longjmp", "swapcontext",
	"setcontext", "constructor", "sandbox", "leaf",
};

struct parser {
	struct rules *rules;
	struct sections sections;
	bool from_file;
	char *runtime;
	char *contains;
	char **cpu_backends;
	struct name_table **tables;
};

static struct rule *add_rule(struct rules *rules, enum role role, const char *runtime,
			     const char *words)
{
	struct rule *rule = xcalloc(1, sizeof(*rule));

	rule->role = role;
	rule->runtime = xstrdup(runtime);
	rule->section = xasprintf("%s%s%s", role_names[role], *words ? " " : "", words);
	arrput(rules->all, rule);
	return rule;
}

static void table_free(struct name_table *table)
{
	free(table->runtime);
	free(table->name);
	strings_free(table->entries);
	strings_free(table->starts);
	free(table);
}

static void rule_free(struct rule *rule)
{
	array_for_each(pattern, rule->patterns)
		pattern_release(pattern);
	arrfree(rule->patterns);
	array_for_each(vtable, rule->vtables)
		free(vtable->class);
	arrfree(rule->vtables);
	array_for_each(texts, rule->refers)
		strings_free(*texts);
	arrfree(rule->refers);
	array_for_each(regex, rule->types)
		regfree(regex);
	arrfree(rule->types);
	array_for_each(table, rule->literals)
		table_free(*table);
	arrfree(rule->literals);
	arrfree(rule->tables);
	arrfree(rule->program);
	strings_free(rule->cpu_backends);
	arrfree(rule->beside);
	free(rule->table);
	free(rule->contains);
	free(rule->section);
	free(rule->runtime);
	free(rule->soname);
	free(rule->model);
	free(rule);
}

/* Of @runtime, or of all for NULL. */
static void drop_runtime(struct rules *rules, const char *runtime)
{
	for (ptrdiff_t i = arrlen(rules->all) - 1; i >= 0; i--) {
		if (!runtime || strcasecmp(rules->all[i]->runtime, runtime) == 0) {
			rule_free(rules->all[i]);
			arrdel(rules->all, i);
		}
	}
	for (ptrdiff_t i = arrlen(rules->tables) - 1; i >= 0; i--) {
		if (!runtime || strcasecmp(rules->tables[i]->runtime, runtime) == 0) {
			table_free(rules->tables[i]);
			arrdel(rules->tables, i);
		}
	}
	for (ptrdiff_t i = arrlen(rules->installed) - 1; i >= 0; i--) {
		if (!runtime || strcasecmp(rules->installed[i].runtime, runtime) == 0) {
			free(rules->installed[i].runtime);
			free(rules->installed[i].glob);
			arrdel(rules->installed, i);
		}
	}
}

static char *check_single(const struct ini_section *section, const struct line *line)
{
	for (const struct line *earlier = section->lines; earlier < line; earlier++) {
		if (strcmp(earlier->key, line->key) == 0)
			return xasprintf("%s was already given on line %d", line->key,
					 earlier->number);
	}
	return NULL;
}

static char *set_runtime_key(struct parser *parser, const struct ini_section *section,
			     const struct line *line)
{
	const char *value = line->value;

	if (strcmp(line->key, "installed") == 0) {
		arrput(parser->rules->installed,
		       ((struct installed){ xstrdup(parser->runtime), unquote(value) }));
	} else if (strcmp(line->key, "cpu") == 0) {
		arrput(parser->cpu_backends, unquote(value));
	} else if (strcmp(line->key, "contains") == 0 && !parser->contains) {
		parser->contains = unquote(value);
	} else {
		return check_single(section, line) ?:
			       strcmp(line->key, "name") == 0 ?
			       NULL :
			       unknown_key(line->key, section->kind);
	}
	return NULL;
}

static int read_runtime(struct parser *parser)
{
	const struct ini_section *section = parser->sections.all;
	const struct line *lines =
		section && strcmp(section->kind, "runtime") == 0 ? section->lines : NULL;
	int err = 0;

	array_for_each(line, lines) {
		if (strcmp(line->key, "name") == 0 && !parser->runtime)
			parser->runtime = unquote(line->value);
	}
	if (!lines || !parser->runtime)
		return sections_fail(&parser->sections, section ? section->number : 1,
				     xstrdup("a description starts with [runtime] and its name"));
	if (strcasecmp(parser->runtime, USER_RUNTIME) == 0)
		return sections_fail(
			&parser->sections, section->number,
			xstrdup("the name " USER_RUNTIME
				" is for the functions of --inference and --layer: take another"));
	drop_runtime(parser->rules, parser->runtime);
	array_for_each(line, lines)
		err = err   ?:
			      sections_fail(&parser->sections, line->number,
					    set_runtime_key(parser, section, line));
	return err;
}

static char *add_entries(struct name_table *table, const struct line *line)
{
	char *end, **words, *error = NULL;
	u64 index = strtoull(line->key, &end, starts_with(line->key, "0x") ? 16 : 10);

	if (*end || end == line->key || index >= MAX_TABLE_SIZE)
		return xasprintf("expected starts, or a number below %d, not '%s'", MAX_TABLE_SIZE,
				 line->key);
	if (!strchr(line->value, '"') && strstr(line->value, ", "))
		return xstrdup("entries are set apart by spaces, and not by commas");
	words = split_words(line->value);
	if (!words)
		return xstrdup("a quote is not closed");
	array_for_each(word, words) {
		while (arrlenu(table->entries) <= index)
			arrput(table->entries, NULL);
		if (table->entries[index] && !error)
			error = xasprintf("entry %" PRIu64 " is already %s", index,
					  table->entries[index]);
		free(table->entries[index]);
		table->entries[index++] = *word;
	}
	arrfree(words);
	return error;
}

static char *set_table_key(struct name_table *table, const struct line *line)
{
	char *error;

	if (table->starts || (table->entries && strcmp(line->key, "starts") == 0))
		return xstrdup("a table with starts has no other line");
	if (strcmp(line->key, "starts") != 0)
		return add_entries(table, line);
	error = parse_texts(line->value, &table->starts);
	return error || arrlen(table->starts) > 1 ? error : xstrdup("give at least two entries");
}

static int read_table(struct parser *parser, const struct ini_section *section)
{
	struct name_table *table = xcalloc(1, sizeof(*table));
	bool is_taken = false;
	int err = 0;

	table->runtime = xstrdup(parser->runtime);
	table->name = xstrdup(section->words);
	array_for_each(other, parser->tables)
		is_taken |= strcasecmp((*other)->name, table->name) == 0;
	arrput(parser->rules->tables, table);
	arrput(parser->tables, table);
	if (!*table->name || table->name[identifier_size(table->name)] ||
	    is_reserved_name(table->name) || is_taken)
		return sections_fail(
			&parser->sections, section->number,
			xstrdup("a table needs a name of its own, of letters, digits and _"));
	array_for_each(line, section->lines)
		err = err   ?:
			      sections_fail(&parser->sections, line->number,
					    set_table_key(table, line));
	return err;
}

static bool is_used(const struct sections *sections, const struct ini_section *layout)
{
	array_for_each(section, sections->all) {
		array_for_each(line, section->lines) {
			if (layout_is_named_by(line->key) && layout_has_name(layout, line->value))
				return true;
		}
	}
	return false;
}

static int check_layout(struct parser *parser, const struct ini_section *section)
{
	array_for_each(line, section->lines) {
		if (!layout_has_key(line->key) || strcmp(line->key, "when") == 0)
			return sections_fail(&parser->sections, line->number,
					     unknown_key(line->key, section->kind));
	}
	if (is_used(&parser->sections, section))
		return 0;
	return sections_fail(
		&parser->sections, section->number,
		xasprintf("no function takes this layout: give one the line 'layout = %.*s'",
			  (int)strcspn(section->words, " \t"), section->words));
}

static int read_function(struct parser *parser, const struct ini_section *section, enum role role)
{
	struct rule *rule = add_rule(parser->rules, role, parser->runtime, section->words);
	struct ini_section facts = { section->number };
	int err = 0;

	rule->contains = strdup_or_null(parser->contains);
	rule->from_file = parser->from_file;
	rule->ends_layers = role == ROLE_GRAPH;
	array_for_each(glob, parser->cpu_backends)
		arrput(rule->cpu_backends, xstrdup(*glob));
	array_for_each(line, section->lines) {
		if (!err && strcmp(line->key, IN_MEMORY_KEY) == 0)
			err = sections_fail(&parser->sections, line->number,
					    signature_add(&rule->signature, line->value));
	}
	array_for_each(line, section->lines) {
		err = err   ?:
			      sections_fail(&parser->sections, line->number,
					    rule_key_check_role(rule, line->key));
		if (rule_key_is_fact(rule, line->key))
			arrput(facts.lines, *line);
		else if (!err && strcmp(line->key, IN_MEMORY_KEY) != 0)
			err = sections_fail(
				&parser->sections, line->number,
				(rule_key_repeats(line->key) ? NULL : check_single(section, line)) ?:
					rule_set_key(rule, line->key, line->value));
	}
	err = err ?: layout_compile(rule, &parser->sections, &facts, parser->tables);
	arrfree(facts.lines);
	return err   ?:
		       sections_fail(&parser->sections, section->number,
				     strdup_or_null(rule_check(rule)));
}

static int read_section(struct parser *parser, const struct ini_section *section)
{
	for (int role = 0; role < NR_ROLES; role++) {
		if (strcmp(section->kind, role_names[role]) == 0)
			return read_function(parser, section, role);
	}
	if (strcmp(section->kind, "layout") == 0)
		return check_layout(parser, section);
	if (section == parser->sections.all || strcmp(section->kind, "names") == 0)
		return 0;
	return sections_fail(
		&parser->sections, section->number,
		strcmp(section->kind, "runtime") == 0 ?
			xstrdup("a file describes one runtime") :
			xasprintf(
				"'%s' is no kind of section: expected one such as inference, layer, driver, layout or names",
				section->kind));
}

static int add_description(struct rules *rules, const char *origin, const char *text,
			   bool from_file)
{
	struct parser parser = { rules, .from_file = from_file };
	int err = sections_parse(&parser.sections, origin, text)   ?:
			  description_check_size(&parser.sections) ?:
								     read_runtime(&parser);

	array_for_each(section, parser.sections.all) {
		if (!err && strcmp(section->kind, "names") == 0)
			err = read_table(&parser, section);
	}
	array_for_each(section, parser.sections.all)
		err = err ?: read_section(&parser, section);
	sections_release(&parser.sections);
	strings_free(parser.cpu_backends);
	arrfree(parser.tables);
	free(parser.contains);
	free(parser.runtime);
	return err;
}

int rules_add_description(struct rules *rules, const char *origin, const char *text)
{
	return add_description(rules, origin, text, true);
}

int rules_add_file(struct rules *rules, const char *path)
{
	FILE *file = fopen(path, "re");
	char *text = xcalloc(1, MAX_FILE_SIZE + 2);
	size_t size = file ? fread(text, 1, MAX_FILE_SIZE + 1, file) : 0;
	int err;

	if (!file || ferror(file))
		err = fail(errno, "cannot read %s: %m", path);
	else if (size > MAX_FILE_SIZE)
		err = fail(EFBIG, "%s is too large for a description, which has at most 1 MB",
			   path);
	else if (strlen(text) < size)
		err = fail(EINVAL, "%s holds NUL bytes: a description is text, saved as UTF-8",
			   path);
	else
		err = rules_add_description(rules, path, text);
	free(text);
	if (file)
		fclose(file);
	return err;
}

int rules_add_built_in(struct rules *rules)
{
	static const struct {
		const char *file;
		const char *text;
	} descriptions[] = {
#include "descriptions.inc"
	};
	int err = 0;

	for (size_t i = 0; i < ARRAY_SIZE(descriptions) && !err; i++)
		err = add_description(rules, descriptions[i].file, descriptions[i].text, false);
	return err;
}

static int explain_missing_file(enum role role, const struct pattern *pattern)
{
	bool may_be_mapped = errno == ENOENT && *pattern->library == '/';
	int err =
		fail(errno, "--%s %s: cannot read %s: %m%s", role_names[role], pattern->text,
		     pattern->library,
		     may_be_mapped ? ". It is taken for a container's file, or a deleted one" : "");

	return may_be_mapped ? 0 : err;
}

int rules_add_user(struct rules *rules, enum role role, const char *pattern)
{
	struct rule *rule = add_rule(rules, role, USER_RUNTIME, "");
	char *error = rule_set_key(rule, "symbol", pattern);
	int err = 0;

	rule->from_user = true;
	if (error)
		err = fail(EINVAL, "--%s '%s': %s", role_names[role], pattern, error);
	else if (pattern_has_path(rule->patterns) && access(rule->patterns->library, R_OK))
		err = explain_missing_file(role, rule->patterns);
	free(error);
	return err;
}

void rules_release(struct rules *rules)
{
	drop_runtime(rules, NULL);
	arrfree(rules->all);
	arrfree(rules->tables);
	arrfree(rules->installed);
}

int rule_hooked_argument(const struct rule *rule)
{
	const struct read_path *object = &rule->at_entry[rule->hooked_value];
	const u8 *argument = memchr(arch.arguments, object->reg, arch.argument_count);

	return object->used && !object->loads && !object->offsets[0] && argument ?
		       (int)(argument - arch.arguments) :
		       -1;
}

/* A program that starts with "when = TYPE[argN] == NUMBER" has these ops, and no others do. */
struct bypass_guard rule_guard(const struct rule *rule)
{
	static const u8 codes[] = { OP_TRY, OP_LOAD, OP_EQUAL, OP_EXPECT, OP_JUMP_UNLESS, OP_DROP };
	const struct op *load, *equal;

	for (size_t i = 0; i < ARRAY_SIZE(codes); i++) {
		if (i >= arrlenu(rule->program) || rule->program[i].code != codes[i])
			return (struct bypass_guard){};
	}
	load = &rule->program[1];
	equal = &rule->program[2];
	if (load->b >= REG_STACK || load->constant || load->type % TYPE_SIGNED > sizeof(s32) ||
	    equal->a != load->to || equal->b != REG_ZERO ||
	    equal->constant != (s32)equal->constant || equal[1].b != equal->to || equal[1].constant)
		return (struct bypass_guard){};
	return (struct bypass_guard){ load->type, load->b, (s32)equal->constant };
}

bool rules_have_leaf(const struct rules *rules, const char *symbol)
{
	array_for_each(rule, rules->all) {
		array_for_each(pattern, (*rule)->role == ROLE_LEAF ? (*rule)->patterns : NULL) {
			if (pattern_match(pattern, symbol))
				return true;
		}
	}
	return false;
}

char *rule_type_of(const struct rule *rule, const char *symbol)
{
	char *name = rule->types ? symbol_readable(symbol, false) : NULL, *type = NULL;
	regmatch_t groups[2];

	array_for_each(regex, rule->types) {
		if (!type && regexec(regex, name, 2, groups, 0) == 0 && groups[1].rm_so >= 0)
			type = xstrndup(name + groups[1].rm_so, groups[1].rm_eo - groups[1].rm_so);
	}
	free(name);
	return type;
}
