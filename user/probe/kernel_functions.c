// SPDX-License-Identifier: BSD-2-Clause
#include "probe/kernel_functions.h"

#include <fnmatch.h>

#include "util/containers.h"

#define SYMBOLS "/proc/kallsyms"

struct wish {
	const char *text;
	char *module; /* NULL for any */
	const char *glob;
	size_t plain; /* how much of @glob has no wildcard */
	size_t matches;
};

static struct wish wish_of(const char *text)
{
	const char *colon = strchr(text, ':');
	struct wish wish = { text, colon ? xstrndup(text, colon - text) : NULL,
			     colon ? colon + 1 : text };

	/* A module's file can have dashes where its name has underscores. */
	for (char *at = wish.module; at && !strchr(wish.module, '[') && (at = strchr(at, '-'));)
		*at = '_';
	wish.plain = strcspn(wish.glob, "*?[\\");
	return wish;
}

static bool grants(const struct wish *wish, const struct kernel_function *function)
{
	return strncmp(wish->glob, function->name, wish->plain) == 0 &&
	       (!wish->module || fnmatch(wish->module, function->module ?: "vmlinux", 0) == 0) &&
	       fnmatch(wish->glob, function->name, 0) == 0;
}

/* Padding, labels and the cold parts of functions have symbols too, but nothing calls them. */
static bool is_called(const char *name)
{
	return *name != '$' && *name != '.' && !starts_with(name, "__pfx_") &&
	       !starts_with(name, "__cfi_") && !strstr(name, ".cold");
}

/* A line is an address, a type, a name, and after a tab perhaps a module in brackets. */
static bool parse_line(char *line, struct kernel_function *function)
{
	char *rest = strchr(line, ' ');

	if (!rest || !rest[1] || !strchr("tTwW", rest[1]) || rest[2] != ' ')
		return false;
	rest += 3;
	function->name = strsep(&rest, "\t\n");
	function->module = rest && *rest++ == '[' ? strsep(&rest, "]") : NULL;
	return true;
}

static void add(struct kernel_function **functions, struct kernel_function function)
{
	/* One function can have several names. */
	for (size_t i = 0; function.address && i < MIN(arrlenu(*functions), MAX_KERNEL_FUNCTIONS);
	     i++) {
		if ((*functions)[i].address == function.address)
			return;
	}
	function.name = xstrdup(function.name);
	function.module = strdup_or_null(function.module);
	arrput(*functions, function);
}

static void read_symbols(FILE *file, struct wish *wishes, struct kernel_function **functions)
{
	struct kernel_function function = {};
	char *line = NULL;
	u64 *exits = NULL;
	size_t size;

	while (getline(&line, &size, file) > 0) {
		bool is_wanted = false;

		if (!parse_line(line, &function))
			continue;
		if (function.module && strcmp(function.name, "cleanup_module") == 0)
			arrput(exits, strtoull(line, NULL, 16));
		array_for_each(wish, wishes) {
			if (!grants(wish, &function) || !is_called(function.name))
				continue;
			wish->matches++;
			is_wanted = true;
		}
		if (!is_wanted)
			continue;
		function.address = strtoull(line, NULL, 16);
		add(functions, function);
	}
	array_for_each(each, *functions)
		each->is_exit = each->address && array_contains(exits, each->address);
	arrfree(exits);
	free(line);
}

static int check(const struct wish *wishes, const struct kernel_function *functions)
{
	const struct wish *widest = wishes;

	array_for_each(wish, wishes) {
		if (!wish->matches)
			return fail(
				ENOENT,
				"--kernel '%s' matches no function in " SYMBOLS
				". Its module must be loaded, and a function that was inlined is not there",
				wish->text);
		widest = wish->matches > widest->matches ? wish : widest;
	}
	if (!widest || arrlen(functions) <= MAX_KERNEL_FUNCTIONS)
		return 0;
	return fail(
		E2BIG,
		"--kernel can time %d functions, and '%s' matches %zu%s. Narrow it, as in 'MODULE:*job*'; " SYMBOLS
		" lists them",
		MAX_KERNEL_FUNCTIONS, widest->text, widest->matches,
		widest->matches > MAX_KERNEL_FUNCTIONS ? "" : ", with the others too many");
}

int kernel_functions_find(struct kernel_function **functions, char *const *patterns)
{
	struct wish *wishes = NULL;
	FILE *file;
	int err;

	if (!arrlen(patterns))
		return 0;
	file = fopen(SYMBOLS, "re");
	if (!file)
		return fail(errno,
			    "--kernel cannot read " SYMBOLS ": %m. It needs CONFIG_KALLSYMS=y");
	array_for_each(pattern, patterns)
		arrput(wishes, wish_of(*pattern));
	read_symbols(file, wishes, functions);
	fclose(file);
	err = check(wishes, *functions);
	array_for_each(wish, wishes)
		free(wish->module);
	arrfree(wishes);
	return err;
}

void kernel_functions_free(struct kernel_function *functions)
{
	array_for_each(function, functions) {
		free(function->name);
		free(function->module);
	}
	arrfree(functions);
}
