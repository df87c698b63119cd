// SPDX-License-Identifier: BSD-2-Clause
#include "probe/pattern.h"

#include <fnmatch.h>
#include <sys/stat.h>

#include <libiberty/demangle.h>

#include "probe/mappings.h"

#include "util/containers.h"

#define IDENTIFIER "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/* The colon after LIB, as against those of "::" and "[abi:". */
static const char *find_separator(const char *text)
{
	for (const char *at = text; *at && *at != '(' && *at != '<'; at++) {
		if (starts_with(at, "::"))
			at++;
		else if (starts_with(at, "[abi:"))
			at += strlen("[abi");
		else if (*at == ':')
			return at;
	}
	return NULL;
}

/* The runs of a glob that stand for themselves. */
static char **find_literals(const char *glob)
{
	char **parts = NULL;

	for (const char *at = glob; *at && *at != '[' && *at != '\\';) {
		size_t size = strcspn(at, "*?[\\");

		if (size)
			arrput(parts, xstrndup(at, size));
		at += size + strspn(at + size, "*?");
	}
	return parts;
}

/*
 * Demangling every symbol of a large library takes seconds. Mangling keeps the parts of a qualified
 * name as they are, except for operators and what is in std, so they rule most out.
 */
static char **find_parts(const char *symbol)
{
	const char *end = symbol + strcspn(symbol, "(<[ ");
	char **parts = NULL;

	if (*end == ' ' || strstr(symbol, "std"))
		return NULL;
	for (const char *at = symbol; at && at < end;) {
		size_t size = strspn(at, IDENTIFIER);

		if (size && strncmp(at, "operator", MIN(size, 8)) != 0)
			arrput(parts, xstrndup(at, size));
		at = strstr(at, "::");
		at = at ? at + 2 : NULL;
	}
	return parts;
}

bool pattern_parse(struct pattern *pattern, const char *text)
{
	const char *separator = find_separator(text);

	if (separator == text || !*(separator ? separator + 1 : text))
		return false;
	*pattern = (struct pattern){ .text = xstrdup(text) };
	pattern->library = separator ? xstrndup(text, separator - text) : NULL;
	pattern->symbol = pattern->text + (separator ? separator + 1 - text : 0);
	pattern->is_glob = strpbrk(pattern->symbol, "*?[");
	pattern->is_mangled = starts_with(pattern->symbol, "_Z");
	pattern->parts =
		pattern->is_mangled ? find_literals(pattern->symbol) : find_parts(pattern->symbol);
	pattern->needle = "";
	array_for_each(part, pattern->parts) {
		if (strlen(*part) > strlen(pattern->needle))
			pattern->needle = *part;
	}
	return true;
}

void pattern_release(struct pattern *pattern)
{
	free(pattern->text);
	free(pattern->library);
	strings_free(pattern->parts);
}

bool pattern_has_path(const struct pattern *pattern)
{
	return pattern->library && strchr(pattern->library, '/');
}

/* "foo", "libfoo" and "libfoo.so" all name libfoo.so.1. */
static bool names_file(const char *library, const char *name)
{
	size_t size = strlen(library);

	if (fnmatch(library, name, 0) == 0)
		return true;
	if (!starts_with(name, library) && starts_with(name, "lib"))
		name += strlen("lib");
	return starts_with(name, library) && name[size] == '.';
}

/* In a container, or after an upgrade, the file at that path here is not the one that is mapped. */
static bool leads_to_file(const char *library, int fd, const char *path)
{
	char *real = realpath(library, NULL);
	bool is_its_path = strcmp(library, path) == 0 || (real && strcmp(real, path) == 0);
	struct stat wanted, found;

	free(real);
	return is_its_path || (stat(library, &wanted) == 0 && fstat(fd, &found) == 0 &&
			       wanted.st_dev == found.st_dev && wanted.st_ino == found.st_ino);
}

bool pattern_fits_file(const struct pattern *pattern, int fd, const char *path, const char *soname)
{
	char *former;
	bool fits;

	if (!pattern->library)
		return true;
	former = mapping_former_path(path);
	fits = pattern_has_path(pattern) ? leads_to_file(pattern->library, fd, former) :
					   names_file(pattern->library, basename(former)) ||
						   (soname && names_file(pattern->library, soname));
	free(former);
	return fits;
}

/* Callers reach these copies in place of the function. ".cold" and ".part" are pieces of one. */
static bool is_whole_copy(const char *suffix)
{
	return !strstr(suffix, ".cold") && !strstr(suffix, ".part") &&
	       (starts_with(suffix, ".constprop.") || starts_with(suffix, ".isra.") ||
		starts_with(suffix, ".lto_priv.") || starts_with(suffix, ".llvm."));
}

static size_t size_without_suffix(const char *symbol)
{
	const char *suffix = strchr(symbol, '.');

	return suffix && is_whole_copy(suffix) ? (size_t)(suffix - symbol) : strlen(symbol);
}

char *symbol_readable(const char *symbol, bool with_parameters)
{
	char *plain = xstrndup(symbol, size_without_suffix(symbol));
	char *demangled =
		cplus_demangle(plain, DMGL_AUTO | DMGL_ANSI | (with_parameters ? DMGL_PARAMS : 0));

	if (!demangled)
		return plain;
	free(plain);
	return demangled;
}

/* Drops template arguments and ABI tags, which few people type. */
static char *simplify(char *name)
{
	char *out = name;
	int depth = 0;

	for (const char *at = name; *at; at++) {
		if (*at == '<' || starts_with(at, "[abi:"))
			depth++;
		else if (depth && (*at == '>' || (depth == 1 && *at == ']')))
			depth--;
		else if (!depth)
			*out++ = *at;
	}
	*out = '\0';
	return name;
}

static enum match match_name(const struct pattern *pattern, const char *name)
{
	if (strcmp(pattern->symbol, name) == 0)
		return MATCH_EXACT;
	return pattern->is_glob && fnmatch(pattern->symbol, name, 0) == 0 ? MATCH_GLOB : MATCH_NONE;
}

static enum match match_demangled(const struct pattern *pattern, const char *symbol)
{
	char *name = symbol_readable(symbol, false);
	enum match match = match_name(pattern, name) ?: match_name(pattern, simplify(name));

	free(name);
	if (match || !strchr(pattern->symbol, '('))
		return match;
	name = symbol_readable(symbol, true);
	match = match_name(pattern, name);
	free(name);
	return match;
}

enum match pattern_match(const struct pattern *pattern, const char *symbol)
{
	enum match match;
	char *plain;

	array_for_each(part, pattern->parts) {
		if (!strstr(symbol, *part))
			return MATCH_NONE;
	}
	if (strstr(symbol, ".cold"))
		return MATCH_NONE;
	if (strcmp(pattern->symbol, symbol) == 0)
		return MATCH_EXACT;
	if (strstr(symbol, ".part.") || strstr(symbol, ".resolver"))
		return MATCH_NONE;
	plain = xstrndup(symbol, size_without_suffix(symbol));
	match = match_name(pattern, plain);
	if (!match && !pattern->is_mangled &&
	    (starts_with(plain, "_Z") || starts_with(plain, "_R")))
		match = match_demangled(pattern, plain);
	free(plain);
	return match;
}

bool pattern_nearly_matches(const struct pattern *pattern, const char *symbol)
{
	return strlen(pattern->needle) >= 4 && !strchr(symbol, '.') &&
	       strcasestr(symbol, pattern->needle);
}
