// SPDX-License-Identifier: BSD-2-Clause
#include "probe/rule_keys.h"

#include "probe/expression.h"
#include "probe/layout.h"
#include "probe/small_regex.h"
#include "util/containers.h"

#define MAX_VTABLE_SLOT 4096

#define IN(role) (1U << ROLE_##role)
#define IN_LAYERS (IN(LAYER) | IN(NAMING))
#define IN_CALLS (IN(INFERENCE) | IN(ENDING) | IN(DRIVER))

/* Elsewhere these would do nothing, or take the place of another key's value in a hit. */
static const struct {
	const char *key;
	u32 roles;
} key_roles[] = {
	{ "object", IN_LAYERS | IN(INFERENCE) | IN(CONSTRUCTOR) | IN(OPENCL) },
	{ "model", IN(INFERENCE) },
	{ "number", IN(INFERENCE) },
	{ "phase", IN(INFERENCE) },
	{ "tokens", IN(INFERENCE) },
	{ "continues", IN(INFERENCE) },
	{ "success", IN_CALLS | IN(OPENCL) },
	{ "failed", IN_CALLS | IN(OPENCL) },
	{ "check", IN_LAYERS },
	{ "type", IN_LAYERS },
	{ "backend", IN_LAYERS },
	{ "inputs", IN_LAYERS },
	{ "outputs", IN_LAYERS },
	{ "step", IN(LAYER) },
	{ "source", IN(LAYER) },
	{ "caller", IN(LAYER) | IN(GRAPH) },
	{ "stack", IN(SWAPCONTEXT) | IN(SETCONTEXT) },
};

char *rule_key_check_role(const struct rule *rule, const char *key)
{
	for (size_t i = 0; i < ARRAY_SIZE(key_roles); i++) {
		if (strcmp(key, key_roles[i].key) == 0 && !(key_roles[i].roles >> rule->role & 1))
			return xasprintf(
				"%s means nothing in [%s]: it is for a section such as [%s]", key,
				role_names[rule->role],
				role_names[__builtin_ctz(key_roles[i].roles)]);
	}
	return NULL;
}

static char *set_value(struct rule *rule, int index, const char *text)
{
	struct read_path path = {};
	bool at_exit;
	char *error = compile_path(&rule->signature, text, &path, &at_exit);

	(at_exit ? rule->at_exit : rule->at_entry)[index] = path;
	return error;
}

static char *set_at_entry(const struct rule *rule, struct read_path *path, const char *text)
{
	bool at_exit;
	char *error = compile_path(&rule->signature, text, path, &at_exit);

	return error || !at_exit ? error :
				   xstrdup("this is read at the entry, so it cannot use result");
}

/* Only a function that makes an object can have it as its result. */
static char *set_of_object(struct rule *rule, int index, const char *text)
{
	return rule_makes_object(rule) || rule->role == ROLE_OPENCL ?
		       set_value(rule, index, text) :
		       set_at_entry(rule, &rule->at_entry[index], text);
}

/* @text is the address of three words. */
static char *set_triple(const struct rule *rule, struct read_path *paths, const char *text)
{
	char *error = set_at_entry(rule, paths, text);

	if (error || paths->loads == MAX_LOADS)
		return error ?: xstrdup("this value has too many loads");
	for (int i = 2; i >= 0; i--) {
		paths[i] = paths[0];
		paths[i].offsets[paths[i].loads++] += i * (s32)sizeof(u64);
	}
	return NULL;
}

static char *expect_word(const char *text, const char *word)
{
	return strcasecmp(text, word) == 0 ? NULL : xasprintf("expected %s, not '%s'", word, text);
}

static char *set_deed(struct rule *rule, const char *text)
{
	static const char *const others[] = { "make-kernel", "retain-kernel", "release-kernel",
					      "make-image" };

	for (rule->does = DEVICE_KERNEL; rule->does < NR_DEEDS; rule->does++) {
		if (strcasecmp(text, rule->does < NR_DEVICE_KINDS ?
					     device_kind_name(rule->does) :
					     others[rule->does - NR_DEVICE_KINDS]) == 0)
			return NULL;
	}
	return xstrdup("expected what an OpenCL function does, such as kernel, read or wait");
}

static char *set_success(struct rule *rule, const char *text)
{
	char *end;

	rule->fails = FAILS_UNLESS_SUCCESS;
	rule->success = strtol(text, &end, 0);
	return *end ? xasprintf("expected a number, not '%s'", text) :
		      set_value(rule, VALUE_RESULT, "result");
}

static char *set_failed(struct rule *rule, const char *text)
{
	bool at_exit;
	char *error = compile_path(&rule->signature, text, &rule->at_exit[VALUE_RESULT], &at_exit);

	rule->fails = FAILS_UNLESS_ZERO;
	return error || at_exit ? error :
				  xstrdup("this is read at the return, so it has to use result");
}

static char *add_pattern(struct rule *rule, const char *text)
{
	char *bare = unquote(text);
	struct pattern pattern;
	bool is_valid = pattern_parse(&pattern, bare);

	free(bare);
	if (!is_valid)
		return xstrdup("expected SYMBOL or LIB:SYMBOL");
	arrput(rule->patterns, pattern);
	return NULL;
}

static char *add_vtable(struct rule *rule, const char *text)
{
	char **words = split_words(text), *end = NULL;
	u64 slot = arrlen(words) == 2 ? strtoull(words[1], &end, 10) : UINT64_MAX;
	bool valid = slot < MAX_VTABLE_SLOT && !*end;

	if (valid)
		arrput(rule->vtables, ((struct vtable_slot){ xstrdup(words[0]), slot }));
	strings_free(words);
	return valid ? NULL : xstrdup("expected a class and a slot's number, as in ns::Class 2");
}

static char *add_distance(struct rule *rule, const char *text)
{
	char *end;
	long distance = strtol(text, &end, 10);

	if (*end || !*text || distance <= -MAX_VTABLE_SLOT || distance >= MAX_VTABLE_SLOT)
		return xasprintf("expected a number of slots, not '%s'", text);
	arrput(rule->beside, distance);
	return NULL;
}

static char *set_table(struct rule *rule, const char *text)
{
	rule->table = unquote(text);
	return rule->table[strspn(rule->table, "Ff0n*")] || !strchr(rule->table, 'F') ||
			       strchr(rule->table, 'F') != strrchr(rule->table, 'F') ?
		       xstrdup("expected one F, and f, 0, n or * for each word around it") :
		       NULL;
}

static char *set_mode(struct rule *rule, const char *text)
{
	rule->mode = strcasecmp(text, "uprobes") == 0 ? ONLY_WITH_UPROBES : ONLY_WITHOUT_UPROBES;
	return rule->mode == ONLY_WITH_UPROBES || strcasecmp(text, "agent") == 0 ?
		       NULL :
		       xasprintf("expected uprobes or agent, not '%s'", text);
}

char *parse_texts(const char *text, char ***texts)
{
	*texts = split_words(text);
	return *text == '"' && *texts && !strings_contain(*texts, "") ?
		       NULL :
		       xstrdup("expected texts in double quotes, none of them empty");
}

static char *add_type(struct rule *rule, const char *text)
{
	regex_t regex;
	char *error = small_regex_compile(&regex, text);

	if (error)
		return error;
	arrput(rule->types, regex);
	return regex.re_nsub ? NULL : xstrdup("expected a (group), which gives the type");
}

static char *set_end(struct rule *rule, const char *text)
{
	rule->ends_at_next = strcasecmp(text, "next") == 0;
	rule->ends_layers = strcasecmp(text, "layers") == 0;
	if (rule->ends_at_next && rule->role != ROLE_LAYER)
		return xstrdup("only a layer can end at the next");
	return rule->ends_at_next || rule->ends_layers || strcasecmp(text, "exact") == 0 ?
		       NULL :
		       xasprintf("expected exact, next or layers, not '%s'", text);
}

char *unknown_key(const char *key, const char *kind)
{
	return xasprintf("[%s] has no key '%s'", kind, key);
}

static char *set_opencl_key(struct rule *rule, const char *key, const char *value)
{
	if (strcmp(key, "does") == 0)
		return set_deed(rule, value);
	if (strcmp(key, "queue") == 0)
		return set_at_entry(rule, &rule->at_entry[VALUE_QUEUE], value);
	if (strcmp(key, "dimensions") == 0)
		return set_at_entry(rule, &rule->more[MORE_DIMENSIONS], value);
	if (strcmp(key, "blocking") == 0)
		return set_at_entry(rule, &rule->more[MORE_BLOCKING], value);
	if (strcmp(key, "bytes") == 0)
		return set_at_entry(rule, &rule->more[MORE_SIZES], value);
	if (strcmp(key, "global") == 0 || strcmp(key, "region") == 0)
		return set_triple(rule, &rule->more[MORE_SIZES], value);
	if (strcmp(key, "local") == 0)
		return set_triple(rule, &rule->more[MORE_LOCAL], value);
	if (strcmp(key, "failure") == 0) {
		rule->fails = FAILS_WITH_ZERO;
		return expect_word(value, "0") ?: set_value(rule, VALUE_RESULT, "result");
	}
	if (strcmp(key, "unwinds") != 0)
		return unknown_key(key, role_names[rule->role]);
	rule->never_unwinds = true;
	return expect_word(value, "never");
}

bool rule_key_is_fact(const struct rule *rule, const char *key)
{
	return rule->role == ROLE_OPENCL ? strcmp(key, "name") == 0 :
					   layout_has_key(key) || layout_is_named_by(key);
}

bool rule_key_repeats(const char *key)
{
	return strcmp(key, "symbol") == 0 || strcmp(key, "vtable") == 0 ||
	       strcmp(key, "refers") == 0 || strcmp(key, "type_pattern") == 0 ||
	       strcmp(key, "beside") == 0;
}

char *rule_set_key(struct rule *rule, const char *key, const char *value)
{
	if (strcmp(key, "symbol") == 0)
		return add_pattern(rule, value);
	if (strcmp(key, "vtable") == 0)
		return add_vtable(rule, value);
	if (strcmp(key, "refers") == 0)
		return parse_texts(value, arraddnptr(rule->refers, 1));
	if (strcmp(key, "beside") == 0)
		return add_distance(rule, value);
	if (strcmp(key, "table") == 0)
		return set_table(rule, value);
	if (strcmp(key, "only") == 0)
		return set_mode(rule, value);
	if (strcmp(key, "source") == 0) {
		rule->hooked_value = VALUE_SOURCE;
		return set_at_entry(rule, &rule->at_entry[VALUE_SOURCE], value);
	}
	if (strcmp(key, "type_pattern") == 0)
		return add_type(rule, value);
	if (strcmp(key, "object") == 0)
		return set_of_object(rule, VALUE_OBJECT, value);
	if (strcmp(key, "number") == 0)
		return set_at_entry(rule, &rule->at_entry[VALUE_NUMBER], value);
	if (strcmp(key, "stack") == 0)
		return set_at_entry(rule, &rule->at_entry[VALUE_STACK], value);
	if (rule->fails && (strcmp(key, "success") == 0 || strcmp(key, "failed") == 0))
		return xstrdup("an earlier line already says how this function fails");
	if (strcmp(key, "success") == 0)
		return set_success(rule, value);
	if (strcmp(key, "failed") == 0)
		return set_failed(rule, value);
	if (strcmp(key, "end") == 0)
		return set_end(rule, value);
	if (strcmp(key, "check") == 0) {
		rule->checks_object = true;
		return set_of_object(rule, VALUE_CHECK, value);
	}
	if (strcmp(key, "hook") == 0) {
		rule->is_hooked = true;
		return expect_word(value, "slots");
	}
	if (strcmp(key, "at") == 0) {
		rule->at_calls = true;
		return expect_word(value, "calls");
	}
	if (strcmp(key, "soname") == 0)
		rule->soname = unquote(value);
	else if (strcmp(key, "model") == 0)
		rule->model = unquote(value);
	else if (rule->role == ROLE_OPENCL)
		return set_opencl_key(rule, key, value);
	else
		return unknown_key(key, role_names[rule->role]);
	return NULL;
}

static bool rule_can_drop(const struct rule *rule)
{
	array_for_each(op, rule->program) {
		if (op->code == OP_DROP)
			return true;
	}
	return false;
}

const char *rule_check(const struct rule *rule)
{
	if (!rule->patterns && !rule->vtables && !rule->refers)
		return "this section finds no function: give it symbol, vtable or refers";
	if (rule->at_calls && !rule->ends_at_next)
		return "at = calls is for a layer with end = next";
	if (rule->role == ROLE_SANDBOX && rule->mode != ONLY_WITHOUT_UPROBES)
		return "this section needs only = agent";
	if (rule->beside && rule->table)
		return "beside does not go with table";
	if (rule->is_hooked &&
	    (rule->role != ROLE_LAYER ||
	     (!rule->ends_at_next && rule->mode != ONLY_WITHOUT_UPROBES) || rule->at_calls ||
	     rule->checks_object || rule_hooked_argument(rule) < 0))
		return "hook is for a layer with end = next and no check, whose object or source is an argument";
	if (rule->is_hooked && rule_can_drop(rule) && !rule_guard(rule).type)
		return "hook goes only with a when such as s32[arg0] == 0, on the first line of the facts";
	if (rule->hooked_value && (!rule->is_hooked || rule->at_entry[VALUE_OBJECT].used))
		return "source is for a layer with hook and no object";
	if (rule_makes_object(rule) && !rule->at_entry[VALUE_OBJECT].used &&
	    !rule->at_exit[VALUE_OBJECT].used)
		return "this section needs an object";
	if (rule_makes_object(rule) && rule->checks_object &&
	    rule->at_exit[VALUE_CHECK].used != rule->at_exit[VALUE_OBJECT].used)
		return "object and check are read together: both use result, or neither does";
	if (rule->role == ROLE_OPENCL && !rule->does)
		return "this section needs does";
	return NULL;
}
