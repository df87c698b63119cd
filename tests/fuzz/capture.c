// SPDX-License-Identifier: BSD-2-Clause
/* The input is a capture. Its checksums are put right, and then the commands read it. */
#include <utf8proc.h>
#include <yajl/yajl_parse.h>

#include "capture/pages.h"
#include "cli/commands.h"

#include "fuzz.h"

#define COMMANDS 11
#define PAGE_ROOM (MIN_PAGE_BYTES - sizeof(struct page_header))

enum output {
	BYTES,
	TEXT,
	JSON,
};

/* It loses a token of some formats that it cannot parse. */
const char *known_leaks(void) __asm__("__lsan_default_suppressions");
const char *known_leaks(void)
{
	return "leak:libtraceevent";
}

/* From the end, because a chunk can hold what looks like another. */
static void seal_chunks(u8 *bytes, size_t size)
{
	struct chunk_header header;

	for (ptrdiff_t at = (ptrdiff_t)size - (ptrdiff_t)sizeof(header); at >= 0; at--) {
		if (bytes[at] != *CAPTURE_MAGIC ||
		    memcmp(bytes + at, CAPTURE_MAGIC, CAPTURE_MAGIC_SIZE) != 0)
			continue;
		memcpy(&header, bytes + at, sizeof(header));
		header = chunk_header_swap(header);
		if (header.size > size - at - sizeof(header))
			continue;
		header = chunk_seal(header, bytes + at + sizeof(header));
		memcpy(bytes + at, &header, sizeof(header));
	}
}

static void seal_snapshot(u8 *bytes, size_t size)
{
	struct snapshot_header header;

	memcpy(&header, bytes, sizeof(header));
	header.checksum = htole64(XXH3_64bits(bytes + sizeof(header),
					      MIN(le64toh(header.size), size - sizeof(header))));
	memcpy(bytes, &header, sizeof(header));
}

static struct page_header page_at(const u8 *bytes)
{
	struct page_header header;

	memcpy(&header, bytes, sizeof(header));
	return (struct page_header){ chunk_header_swap(header.chunk),
				     page_fields_swap(header.fields) };
}

/* A stream's pages are taken in the order of the file, which is theirs until the pool rotates. */
static void seal_stream(u8 *bytes, size_t size, u64 stream)
{
	u8 **parts = NULL, *joined = NULL;

	for (size_t at = 0; at < size; at += MIN_PAGE_BYTES) {
		if (page_at(bytes + at).fields.stream != stream)
			continue;
		arrput(parts, bytes + at + sizeof(struct page_header));
		memcpy(arraddnptr(joined, PAGE_ROOM), arrlast(parts), PAGE_ROOM);
	}
	if (!joined)
		return;
	(stream ? seal_snapshot : seal_chunks)(joined, arrlenu(joined));
	array_for_each(part, parts)
		memcpy(*part, joined + (part - parts) * PAGE_ROOM, PAGE_ROOM);
	arrfree(joined);
	arrfree(parts);
}

static char *sealed_file(const u8 *data, size_t size)
{
	size_t padded = roundup(size + 1, MIN_PAGE_BYTES);
	u8 *bytes = xmemdup(data, size, padded);
	bool is_paged = page_at(bytes).chunk.version == CAPTURE_PAGED_VERSION;
	char *path;

	for (size_t at = 0; is_paged && at < size; at += MIN_PAGE_BYTES) {
		seal_stream(bytes, padded, page_at(bytes + at).fields.stream);
		seal_chunks(bytes + at, sizeof(struct page_header));
	}
	if (!is_paged)
		seal_chunks(bytes, size);
	path = file_of(bytes, size);
	free(bytes);
	return path;
}

static bool is_printable(const u8 *text, size_t size)
{
	utf8proc_int32_t code;

	for (utf8proc_ssize_t length; size; text += length, size -= length) {
		length = utf8proc_iterate(text, (utf8proc_ssize_t)size, &code);
		if (length < 0 || (code != '\n' && utf8proc_category(code) == UTF8PROC_CATEGORY_CC))
			return false;
	}
	return true;
}

static bool is_json(const u8 *text, size_t size)
{
	yajl_handle parser = yajl_alloc(NULL, NULL, NULL);
	bool is_sound;

	yajl_config(parser, yajl_allow_multiple_values, 1);
	is_sound = !yajl_parse(parser, text, size) && (!size || !yajl_complete_parse(parser));
	yajl_free(parser);
	return is_sound;
}

/* Runs a command with its stdout in a file. The arguments end with NULL. */
static void run(enum output output, int (*command)(int, char **), char **argv)
{
	int kept = dup(STDOUT_FILENO), fd = memfd_create("output", 0);
	size_t size;
	char *text;

	fflush(stdout);
	dup2(fd, STDOUT_FILENO);
	command(countargv(argv), argv);
	fflush(stdout);
	dup2(kept, STDOUT_FILENO);
	text = read_file(&size, "/proc/self/fd/%d", fd);
	require(output != TEXT || is_printable((u8 *)text, size), "the text is printable");
	require(output != JSON || is_json((u8 *)text, size), "the JSON parses");
	free(text);
	close(kept);
	close(fd);
}

/* Fuzzing gets further with one command for each input, which its size picks. */
#define RUN(output, name, ...)                                                               \
	do {                                                                                 \
		if (is_replay || !skips--)                                                   \
			run(output, command_##name, (char *[]){ #name, __VA_ARGS__, NULL }); \
	} while (0)

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	static char *const tables[] = { "inferences", "layers", "drivers",   "kernels",
					"transfers",  "calls",	"jobs",	     "counters",
					"periods",    "spans",	"histogram", "slowest" };
	char *path = sealed_file(data, size), *other = "tests/captures/v1-driver.data";
	int skips = (int)(size % COMMANDS);

	RUN(TEXT, report, path, "--details", "--deadline", "1ms");
	RUN(JSON, report, path, "--json", "--warmup", "1");
	RUN(BYTES, report, path, "--csv", tables[size % ARRAY_SIZE(tables)]);
	RUN(TEXT, timeline, path);
	RUN(JSON, timeline, path, "--json");
	RUN(TEXT, explain, path);
	RUN(JSON, explain, path, "--json", "-i", "2");
	RUN(BYTES, export, path, "-o", "-");
	RUN(JSON, export, path, "-o", "-", "--format", size % 2 ? "chrome" : "armnn");
	RUN(TEXT, diff, size % 2 ? other : path, path, "--all");
	RUN(JSON, diff, path, size % 2 ? path : other, "--json", "--repeats");
	free(path);
	return 0;
}
