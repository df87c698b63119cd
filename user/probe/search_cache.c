// SPDX-License-Identifier: BSD-2-Clause
#include "probe/search_cache.h"

#include <sys/stat.h>

#include "probe/cache.h"
#include "util/containers.h"

#define MIN_FILE_SIZE (4 << 20) /* a smaller one is searched in a few milliseconds */

struct decoder {
	struct bytes left;
	bool failed;
};

static void put_number(char **out, u64 number)
{
	memcpy(arraddnptr(*out, sizeof(number)), &number, sizeof(number));
}

/* @text may be NULL. */
static void put_text(char **out, const char *text)
{
	size_t size = text ? strlen(text) + 1 : 0;

	put_number(out, size);
	if (text)
		memcpy(arraddnptr(*out, size), text, size);
}

static void put_texts(char **out, char *const *texts)
{
	put_number(out, arrlenu(texts));
	array_for_each(text, texts)
		put_text(out, *text);
}

static const char *take(struct decoder *decoder, u64 size)
{
	decoder->failed |= size > decoder->left.size;
	if (decoder->failed)
		return NULL;
	decoder->left.size -= size;
	decoder->left.data += size;
	return decoder->left.data - size;
}

/* One that is not under @limit fails, and gives 0. */
static u64 get_number(struct decoder *decoder, u64 limit)
{
	const char *bytes = take(decoder, sizeof(u64));
	u64 number = 0;

	if (bytes)
		memcpy(&number, bytes, sizeof(number));
	decoder->failed |= number >= limit;
	return decoder->failed ? 0 : number;
}

static u64 get_count(struct decoder *decoder)
{
	return get_number(decoder, decoder->left.size);
}

static char *get_text(struct decoder *decoder)
{
	u64 size = get_count(decoder);
	const char *text = take(decoder, size);

	return text && size ? xstrndup(text, size) : NULL;
}

static void put_version(char **key, const struct stat *status)
{
	const u64 parts[] = { status->st_dev,	       status->st_ino,
			      status->st_size,	       status->st_mtim.tv_sec,
			      status->st_mtim.tv_nsec, status->st_ctim.tv_sec,
			      status->st_ctim.tv_nsec };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		put_number(key, parts[i]);
}

/*
 * Stripping or patching a file keeps its build id, but changes its sections. Anyone can give a file
 * any id, so files of different owners never share an entry.
 */
static void put_file(char **key, const struct elf_file *file, const struct stat *status)
{
	const struct elf_file *debug = elf_file_debug_file(file);
	char *build_id = elf_file_build_id(file);
	struct stat debug_status = {};

	put_text(key, build_id);
	if (!build_id)
		put_version(key, status);
	put_number(key, status->st_size);
	put_number(key, status->st_uid);
	put_number(key, arrlenu(elf_file_sections(file)));
	array_for_each(section, elf_file_sections(file)) {
		put_number(key, section->header.sh_addr);
		put_number(key, section->header.sh_size);
	}
	if (debug)
		fstat(elf_file_descriptor(debug), &debug_status);
	put_version(key, &debug_status);
	free(build_id);
}

/* All of a rule that search_file() looks at. */
static void put_rule(char **key, const struct rule *rule, const struct elf_file *file,
		     const char *path)
{
	put_number(key, rule->role);
	put_number(key, rule->from_user);
	put_text(key, rule->contains);
	put_number(key, arrlenu(rule->patterns));
	array_for_each(pattern, rule->patterns)
		put_text(key, search_uses(rule, pattern, file, path) ? pattern->symbol : NULL);
	put_number(key, arrlenu(rule->vtables));
	array_for_each(slot, rule->vtables) {
		put_text(key, slot->class);
		put_number(key, slot->slot);
	}
	put_number(key, arrlenu(rule->refers));
	array_for_each(strings, rule->refers)
		put_texts(key, *strings);
}

/*
 * An array, or NULL if the file is not to be cached. Another build of inftrace may search
 * otherwise.
 */
static char *make_key(const struct elf_file *file, const char *path, const struct rules *rules)
{
	struct stat status, program;
	char *key = NULL;

	if (fstat(elf_file_descriptor(file), &status) || status.st_size < MIN_FILE_SIZE ||
	    stat("/proc/self/exe", &program))
		return NULL;
	put_version(&key, &program);
	put_file(&key, file, &status);
	put_number(&key, arrlenu(rules->all));
	array_for_each(rule, rules->all)
		put_rule(&key, *rule, file, path);
	array_for_each(table, rules->tables)
		put_texts(&key, (*table)->starts);
	return key;
}

/* Each function's first bytes go with it, and show if the code has changed under the same key. */
static char *encode(const struct findings *findings, const struct elf_file *file)
{
	char *out = NULL;

	put_number(&out, findings->imports_hook);
	put_number(&out, findings->exports_hook);
	array_for_each(found, findings->rules) {
		put_number(&out, found->has_match);
		put_number(&out, found->miss);
		put_text(&out, found->near_miss);
		put_number(&out, arrlenu(found->functions));
		array_for_each(function, found->functions) {
			put_number(&out, function->address);
			put_number(&out, elf_file_word(file, function->address));
			put_text(&out, function->symbol);
			put_number(&out, function->match);
			put_number(&out, function->finder);
			put_number(&out, function->has_own_convention);
		}
	}
	array_for_each(table, findings->tables)
		put_texts(&out, *table);
	return out;
}

static struct rule_findings decode_rule(struct decoder *decoder, const struct elf_file *file)
{
	struct rule_findings found = {};

	found.has_match = get_number(decoder, 2);
	found.miss = get_number(decoder, NR_MISSES);
	found.near_miss = get_text(decoder);
	for (u64 count = get_count(decoder); count && !decoder->failed; count--) {
		struct finding function = { get_number(decoder, UINT64_MAX) };

		if (get_number(decoder, UINT64_MAX) != elf_file_word(file, function.address))
			decoder->failed = true;
		function.symbol = get_text(decoder);
		function.match = get_number(decoder, MATCH_EXACT + 1);
		function.finder = get_number(decoder, NR_FINDERS);
		function.has_own_convention = get_number(decoder, 2);
		arrput(found.functions, function);
	}
	return found;
}

static bool decode(struct findings *findings, struct bytes value, const struct elf_file *file,
		   const struct rules *rules)
{
	struct decoder decoder = { value };

	*findings = (struct findings){};
	findings->imports_hook = get_number(&decoder, 2);
	findings->exports_hook = get_number(&decoder, 2);
	for (size_t i = 0; i < arrlenu(rules->all); i++)
		arrput(findings->rules, decode_rule(&decoder, file));
	for (size_t i = 0; i < arrlenu(rules->tables); i++) {
		char **names = NULL;

		for (u64 count = get_count(&decoder); count && !decoder.failed; count--)
			arrput(names, get_text(&decoder));
		arrput(findings->tables, names);
	}
	if (!decoder.failed && !decoder.left.size)
		return true;
	findings_release(findings);
	return false;
}

static struct bytes bytes_of(char *array)
{
	return (struct bytes){ array, arrlenu(array) };
}

void search_file_cached(struct findings *findings, struct elf_file *file, const char *path,
			const struct rules *rules)
{
	char *key = make_key(file, path, rules), *encoded = NULL;
	struct bytes value = key ? cache_get(bytes_of(key)) : (struct bytes){};

	if (!value.data || !decode(findings, value, file, rules)) {
		search_file(findings, file, path, rules);
		encoded = key ? encode(findings, file) : NULL;
	}
	if (encoded)
		cache_put(bytes_of(key), bytes_of(encoded));
	arrfree(encoded);
	free(value.data);
	arrfree(key);
}
