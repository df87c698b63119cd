// SPDX-License-Identifier: BSD-2-Clause
#include "record/waking.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "util/containers.h"

#define WORDS_AT_ONCE 4096

_Static_assert(DOOR_STUBS <= 64, "a word has a bit for each stub");

struct search {
	int memory;
	const struct door *door;
	bool to_stubs;
	u64 in_constants; /* a bit for each function whose address no code compares */
	size_t count;	  /* of the slots that lead to the door */
	int error;
};

static u64 stub_of(const struct door *door, size_t number)
{
	return door->first_stub + number * door->stub_size;
}

static void change_word(struct search *search, u64 address, u64 word, u64 allowed)
{
	const struct door *door = search->door;

	for (size_t i = 0; i < DOOR_STUBS && door->functions[i]; i++) {
		u64 wanted = search->to_stubs ? stub_of(door, i) : door->functions[i];

		if (!(allowed >> i & 1) || (word != door->functions[i] && word != stub_of(door, i)))
			continue;
		search->count++;
		if (word != wanted &&
		    pwrite(search->memory, &wanted, sizeof(wanted), (off_t)address) < 0)
			search->error = errno;
	}
}

static void search_words(struct search *search, u64 start, u64 size, u64 allowed)
{
	u64 words[WORDS_AT_ONCE], end = start + size;

	for (u64 at = start & -sizeof(u64); at < end && allowed; at += sizeof(words)) {
		ssize_t got = pread(search->memory, words, MIN(sizeof(words), end - at), (off_t)at);

		if (got <= 0)
			return;
		for (size_t i = 0; i < got / sizeof(u64); i++)
			change_word(search, at + i * sizeof(u64), words[i], allowed);
	}
}

/* What is added to the file's addresses, if @mapping is its start. */
static u64 bias_of(const struct elf_file *file, const struct mapping *mapping)
{
	array_for_each(segment, elf_file_segments(file)) {
		if (segment->p_type == PT_LOAD)
			return mapping->start - (segment->p_vaddr - segment->p_offset);
	}
	return 0;
}

typedef void object_visitor(void *context, const struct elf_file *file, u64 bias);

/* A loaded object starts with its header, and has code. */
static void visit_objects(const struct mapping *mappings, object_visitor *visit, void *context)
{
	array_for_each(mapping, mappings) {
		bool has_code = mapping->is_code ||
				(mapping < &arrlast(mappings) &&
				 mapping[1].id.inode == mapping->id.inode && mapping[1].is_code);
		int fd = has_code && !mapping->offset ? open_regular_file(mapping->path) : -1;
		struct elf_file *file = fd < 0 ? NULL : elf_file_open(fd);

		if (file) {
			visit(context, file, bias_of(file, mapping));
			elf_file_close(file);
		}
		if (fd >= 0)
			close(fd);
	}
}

/* The slots of a PLT lie side by side, and are only ever called through. */
static void search_plt(struct search *search, const struct elf_file *file,
		       const struct section *relocations, u64 bias)
{
	u64 size = relocations->header.sh_size;
	Elf64_Rela first;

	if (elf_file_read_section(file, relocations, 0, &first, sizeof(first)) == sizeof(first))
		search_words(search, bias + first.r_offset, size / sizeof(first) * sizeof(u64),
			     UINT64_MAX);
}

/* Only the loader writes to these, so no store of the program's can be lost. */
static void search_object(void *context, const struct elf_file *file, u64 bias)
{
	struct search *search = context;

	array_for_each(segment, elf_file_segments(file)) {
		if (segment->p_type == PT_GNU_RELRO)
			search_words(search, bias + segment->p_vaddr, segment->p_memsz,
				     search->in_constants);
	}
	array_for_each(section, elf_file_sections(file)) {
		if (strcmp(section->name, ".rela.plt") == 0)
			search_plt(search, file, section, bias);
	}
}

struct choice {
	struct door *door;
	struct binary *const *binaries;
	enum role last_role;
	u64 *in_constants;
};

static void add_function(const struct choice *choice, const struct function *function, u64 bias)
{
	u64 *functions = choice->door->functions, address = bias + function->address;

	for (size_t i = 0; i < DOOR_STUBS; i++) {
		functions[i] = functions[i] ?: address;
		if (functions[i] != address)
			continue;
		*choice->in_constants |= (u64) !!(function->places & PLACE_CONSTANTS) << i;
		return;
	}
}

static void choose_functions(void *context, const struct elf_file *file, u64 bias)
{
	const struct choice *choice = context;
	char *build_id = elf_file_build_id(file);

	array_for_each(binary, build_id ? choice->binaries : NULL) {
		if (strcmp((*binary)->build_id ?: "", build_id) != 0)
			continue;
		array_for_each(function, (*binary)->main.functions) {
			if ((*function)->places && (*function)->rule->role <= choice->last_role)
				add_function(choice, *function, bias);
		}
	}
	free(build_id);
}

/*
 * The kernel writes with memcpy(). Before Linux 6.4, that is `rep movsb` on an x86 CPU with ERMS,
 * and one without FSRM may move so short a string a byte at a time. From Linux 6.13, it is `cpyp`
 * on an arm64 CPU with MOPS, which promises no more.
 */
static bool may_tear_words(void)
{
	char *cpus = read_file(NULL, "/proc/cpuinfo");
	bool is_slow = cpus && strstr(cpus, " erms") && !strstr(cpus, " fsrm");
	bool has_mops = cpus && strstr(cpus, " mops");
	struct utsname system;

	free(cpus);
	uname(&system);
	return (is_slow && strverscmp(system.release, "6.4") < 0) ||
	       (has_mops && strverscmp(system.release, "6.13") >= 0);
}

const char *waking_begin(int memory, u64 address, struct door *door, const struct mapping *mappings,
			 struct binary *const *binaries, bool *lacks_slots)
{
	/* Layers are called far more often, so they are a last resort. */
	static const enum role last_roles[] = { ROLE_DRIVER, ROLE_SPAN };
	struct search search = { memory, door, true };

	if (may_tear_words())
		return "on this CPU, this kernel cannot change a running program's pointers safely (--follow meets it as it starts)";
	for (size_t i = 0; i < ARRAY_SIZE(last_roles) && !search.count; i++) {
		visit_objects(
			mappings, choose_functions,
			&(struct choice){ door, binaries, last_roles[i], &search.in_constants });
		if (!*door->functions)
			continue;
		if (pwrite(memory, door->functions, sizeof(door->functions),
			   (off_t)(address + offsetof(struct door, functions))) !=
		    sizeof(door->functions))
			return NULL;
		visit_objects(mappings, search_object, &search);
	}
	*lacks_slots = *door->functions && !search.count;
	return search.error ? "the kernel refuses writes to its read-only memory" : NULL;
}

void waking_end(int memory, const struct door *door, const struct mapping *mappings)
{
	if (*door->functions)
		visit_objects(mappings, search_object,
			      &(struct search){ memory, door, .in_constants = UINT64_MAX });
}
