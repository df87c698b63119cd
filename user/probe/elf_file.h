/* SPDX-License-Identifier: BSD-2-Clause */
/* The sections and code of one ELF file. Addresses are the file's own, as nm prints them. */
#ifndef INFTRACE_ELF_FILE_H
#define INFTRACE_ELF_FILE_H

#include <elf.h>

#include "probe/arch.h"

struct elf_file;

#define CHUNK_SIZE (4096 * sizeof(Elf64_Sym)) /* whole symbols, relocations and words */
#define CHUNK_OVERLAP 512

struct section {
	char name[32];	   /* cut short if need be */
	Elf64_Shdr header; /* its size is 0 unless all of it is in the file */
};

/* A piece of a section. What starts in its @size bytes may go on in the rest of @available. */
struct chunk {
	u64 position;
	u64 address;
	size_t size;
	size_t available;
	union {
		u8 bytes[CHUNK_SIZE + CHUNK_OVERLAP];
		u64 words[CHUNK_SIZE / sizeof(u64)];
		s32 offsets[CHUNK_SIZE / sizeof(s32)];
		Elf64_Sym symbols[CHUNK_SIZE / sizeof(Elf64_Sym)];
		Elf64_Rela relocations[CHUNK_SIZE / sizeof(Elf64_Rela)];
	};
};

#define section_for_each_chunk(chunk, file, section) \
	for ((chunk).position = (chunk).size = 0; elf_file_next_chunk(file, section, &(chunk));)
#define chunk_for_each(item, chunk, member)                  \
	for (typeof(&*(chunk).member) item = (chunk).member; \
	     (item) < (chunk).member + (chunk).size / sizeof(*(item)); (item)++)

/* A function, or a part that the compiler has split off. Empty if unknown. */
struct extent {
	u64 start;
	u64 end;
	bool has_landing_pads;
	u64 description; /* the address of its FDE, if it has one */
};

/* What the loader puts in a word of the GOT. Both are 0 if it puts nothing there. */
struct slot {
	const char *import;
	u64 resolver;
};

/* A descriptor for reading. -1 and errno if @path is anything but a regular file. */
int open_regular_file(const char *path);

/* NULL unless it is a program or library for this machine. @fd stays the caller's. */
struct elf_file *elf_file_open(int fd);
void elf_file_close(struct elf_file *file);
/* True for an ELF file that would take minutes, or gigabytes, to search. */
bool elf_file_is_too_large(int fd);

/* Takes over @debug, which has the symbols that were stripped from @file, and its descriptor. */
void elf_file_set_debug_file(struct elf_file *file, struct elf_file *debug);
/* NULL if it has none. */
struct elf_file *elf_file_debug_file(const struct elf_file *file);

int elf_file_descriptor(const struct elf_file *file);
/* True unless it is position-independent. */
bool elf_file_is_fixed(const struct elf_file *file);
bool elf_file_is_stripped(const struct elf_file *file);
/* In hexadecimal, to free. NULL if it has none. */
char *elf_file_build_id(const struct elf_file *file);
/* It searches only segments as small as an OpenCL loader's. */
bool elf_file_has_string(struct elf_file *file, const char *text);
/* NULL if it has none. */
const char *elf_file_soname(const struct elf_file *file);

/* Both are arrays, by their numbers. */
const Elf64_Phdr *elf_file_segments(const struct elf_file *file);
const struct section *elf_file_sections(const struct elf_file *file);
/* The first of that type, or NULL. */
const struct section *elf_file_section(const struct elf_file *file, u32 type);
/* The section that @section's header links to. It is empty if there is none. */
const struct section *elf_file_linked(const struct elf_file *file, const struct section *section);
bool section_is_code(const struct section *section);
/* True if the program's constants or variables can be there. */
bool section_is_data(const struct section *section);
/* Both say how many bytes they have read. */
size_t elf_file_read_section(const struct elf_file *file, const struct section *section,
			     u64 position, void *out, size_t size);
size_t elf_file_read(const struct elf_file *file, u64 address, void *out, size_t size);
bool elf_file_next_chunk(const struct elf_file *file, const struct section *section,
			 struct chunk *chunk);
/* Entry @index of a symbol table. Returns its name, to free, or NULL if there is none. */
char *elf_file_read_symbol(const struct elf_file *file, const struct section *table, u64 index,
			   Elf64_Sym *out);

/* Where the code at @address is in the file, or -1 if there is none. */
s64 elf_file_code_offset(const struct elf_file *file, u64 address);
bool elf_file_decode(struct elf_file *file, u64 address, const struct instruction *previous,
		     struct instruction *out);
/* 0 if the file has nothing at @address. */
u64 elf_file_word(const struct elf_file *file, u64 address);
/* By the unwind tables alone; and by those or else the symbols. */
struct extent elf_file_unwound_extent(struct elf_file *file, u64 address);
struct extent elf_file_extent(struct elf_file *file, u64 address);
struct slot elf_file_slot(struct elf_file *file, u64 address);
/* True if the unwind tables say that the function has something on the stack at @address. */
bool elf_file_has_frame(struct elf_file *file, u64 address);

static inline bool extent_holds(const struct extent *extent, u64 address)
{
	return address >= extent->start && address < extent->end;
}

static inline bool symbol_is_function(const Elf64_Sym *entry)
{
	int type = ELF64_ST_TYPE(entry->st_info);

	return entry->st_shndx != SHN_UNDEF && (type == STT_FUNC || type == STT_GNU_IFUNC);
}

#endif
