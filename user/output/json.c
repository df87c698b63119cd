// SPDX-License-Identifier: BSD-2-Clause
#include "output/json.h"

#include <yajl/yajl_gen.h>

#define FLUSH_BYTES (1 << 16)

struct json {
	yajl_gen generator;
	FILE *out;
};

struct json *json_new(FILE *out)
{
	struct json *json = xmalloc(sizeof(*json));

	*json = (struct json){ yajl_gen_alloc(NULL), out };
	return json;
}

struct json *json_new_indented(FILE *out)
{
	struct json *json = json_new(out);

	yajl_gen_config(json->generator, yajl_gen_beautify, 1);
	yajl_gen_config(json->generator, yajl_gen_indent_string, "\t");
	return json;
}

void json_free(struct json *json)
{
	if (!json)
		return;
	yajl_gen_free(json->generator);
	free(json);
}

static void flush_past(struct json *json, size_t threshold)
{
	const u8 *buffer;
	size_t size;

	yajl_gen_get_buf(json->generator, &buffer, &size);
	if (size <= threshold)
		return;
	fwrite(buffer, 1, size, json->out);
	yajl_gen_clear(json->generator);
}

static void put_string(struct json *json, const char *text)
{
	yajl_gen_string(json->generator, (const u8 *)text, strlen(text));
}

static void put_key(struct json *json, const char *key)
{
	if (key)
		put_string(json, key);
}

void json_begin_object(struct json *json, const char *key)
{
	put_key(json, key);
	yajl_gen_map_open(json->generator);
}

void json_end_object(struct json *json)
{
	yajl_gen_map_close(json->generator);
	flush_past(json, FLUSH_BYTES);
}

void json_begin_array(struct json *json, const char *key)
{
	put_key(json, key);
	yajl_gen_array_open(json->generator);
}

void json_end_array(struct json *json)
{
	yajl_gen_array_close(json->generator);
}

void json_end_document(struct json *json)
{
	yajl_gen_reset(json->generator, "\n");
	flush_past(json, 0);
}

void json_text(struct json *json, const char *key, const char *text)
{
	put_key(json, key);
	if (text)
		put_string(json, text);
	else
		yajl_gen_null(json->generator);
}

void json_bool(struct json *json, const char *key, bool value)
{
	put_key(json, key);
	yajl_gen_bool(json->generator, value);
}

/* yajl_gen_integer() is signed, and its sprintf() would be half the cost of a timeline. */
static inline void put_decimal(struct json *json, const char *key, u64 value, int decimals)
{
	char digits[MAX_DECIMAL_SIZE], *end = digits + sizeof(digits);
	char *first = decimal_before(end, value, decimals);

	put_key(json, key);
	yajl_gen_number(json->generator, first, end - first);
}

void json_number(struct json *json, const char *key, u64 value)
{
	put_decimal(json, key, value, 0);
}

void json_microseconds(struct json *json, const char *key, bool known, u64 ns)
{
	if (known)
		put_decimal(json, key, ns, MICROSECOND_DECIMALS);
	else
		json_text(json, key, NULL);
	/* An array of them can have millions. */
	flush_past(json, FLUSH_BYTES);
}

void json_measured(struct json *json, const char *key, bool known, u64 value)
{
	if (known)
		json_number(json, key, value);
	else
		json_text(json, key, NULL);
}

void json_signed(struct json *json, const char *key, s64 value)
{
	if (value >= 0) {
		json_number(json, key, value);
		return;
	}
	put_key(json, key);
	yajl_gen_integer(json->generator, value);
}

void json_ratio(struct json *json, const char *key, double part, u64 whole)
{
	put_key(json, key);
	if (whole)
		yajl_gen_double(json->generator, part / (double)whole);
	else
		yajl_gen_null(json->generator);
}

void json_percent(struct json *json, const char *key, u64 part, u64 whole)
{
	json_ratio(json, key, 100.0 * (double)part, whole);
}

char *json_quote(const char *text)
{
	struct json *json = json_new(NULL);
	const u8 *buffer;
	char *quoted;
	size_t size;

	put_string(json, text);
	yajl_gen_get_buf(json->generator, &buffer, &size);
	quoted = xmemdup(buffer, size, size + 1);
	json_free(json);
	return quoted;
}
