// SPDX-License-Identifier: BSD-2-Clause
/* The file is read and not mapped, so that its owner cannot crash the recorder by truncating it. */
#include "probe/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <gelf.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/gate_layout.h"
#include "probe/cfa.h"
#include "probe/references.h"
#include "probe/unwind_index.h"
#include "util/containers.h"

#define MAX_SYMBOL_SIZE 4096
#define MAX_SLOTS (1 << 21)
#define MAX_SEARCHED_BYTES (UINT64_C(8) << 30)
#define MAX_NOTE_BYTES (16 << 20)

struct slot_relocation {
	Elf64_Rela entry;
	const struct section *symbols;
};

struct elf_file {
	int fd;
	Elf *elf;
	bool is_fixed;
	GElf_Phdr *segments;
	struct section *sections;
	char soname[NAME_MAX + 1];
	u64 relative_start; /* the address of the relocations that only add the load address */
	u64 relative_count;
	struct elf_file *debug;

	/* These are read when first needed. */
	struct unwind_index *unwind_index;
	bool has_symbol_extents;
	struct extent *symbol_extents;
	bool has_slot_relocations;
	struct slot_relocation *slot_relocations;
	struct {
		u64 key;
		struct slot value;
	} * slots;

	u64 window_start;
	size_t window_size;
	u8 window[4096];
};

int open_regular_file(const char *path)
{
	struct stat status;

	/* Opening a device can have effects. */
	if (stat(path, &status))
		return -1;
	errno = S_ISDIR(status.st_mode) ? EISDIR : ENOEXEC;
	return S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
}

/* Sections do not overlap. Holding a file to that bounds the time that reading them all takes. */
static void read_sections(struct elf_file *file)
{
	struct stat status = {};
	size_t names = 0;
	u64 left;

	fstat(file->fd, &status);
	left = status.st_size;
	elf_getshdrstrndx(file->elf, &names);
	arrput(file->sections, (struct section){});
	for (Elf_Scn *each = NULL; (each = elf_nextscn(file->elf, each));) {
		struct section section = {};
		Elf64_Shdr *header = &section.header;

		gelf_getshdr(each, header);
		if (header->sh_type == SHT_NOBITS || header->sh_size > left ||
		    header->sh_offset > status.st_size - header->sh_size)
			header->sh_size = 0;
		left -= header->sh_size;
		arrput(file->sections, section);
	}
	for (size_t i = 0; i < arrlenu(file->sections) && names < arrlenu(file->sections); i++) {
		struct section *section = &file->sections[i];

		elf_file_read_section(file, &file->sections[names], section->header.sh_name,
				      section->name, sizeof(section->name) - 1);
	}
}

static void read_dynamic(struct elf_file *file)
{
	const struct section *section = elf_file_section(file, SHT_DYNAMIC);
	Elf64_Dyn entries[1024];
	size_t size =
		section ? elf_file_read_section(file, section, 0, entries, sizeof(entries)) : 0;

	for (size_t i = 0; i < size / sizeof(entries[0]); i++) {
		u64 value = entries[i].d_un.d_val;

		if (entries[i].d_tag == DT_SONAME)
			elf_file_read_section(file, elf_file_linked(file, section), value,
					      file->soname, sizeof(file->soname) - 1);
		else if (entries[i].d_tag == DT_RELA)
			file->relative_start = value;
		else if (entries[i].d_tag == DT_RELACOUNT)
			file->relative_count = value;
	}
}

/* libelf takes memory for each section as it opens a file. No linker makes that many. */
static bool has_uncounted_parts(int fd)
{
	Elf64_Ehdr header = {};

	return pread(fd, &header, sizeof(header), 0) > 0 &&
	       memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 &&
	       header.e_machine == arch.elf_machine &&
	       (header.e_phnum == PN_XNUM || (header.e_shoff && !header.e_shnum));
}

struct elf_file *elf_file_open(int fd)
{
	struct elf_file *file = xcalloc(1, sizeof(*file));
	GElf_Phdr segment;
	GElf_Ehdr header;

	elf_version(EV_CURRENT);
	file->fd = fd;
	file->elf = has_uncounted_parts(fd) ? NULL : elf_begin(fd, ELF_C_READ, NULL);
	if (!gelf_getehdr(file->elf, &header) || header.e_machine != arch.elf_machine ||
	    header.e_ident[EI_CLASS] != ELFCLASS64 ||
	    (header.e_type != ET_EXEC && header.e_type != ET_DYN)) {
		elf_file_close(file);
		return NULL;
	}
	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
		arrput(file->segments, segment);
	file->is_fixed = header.e_type == ET_EXEC;
	read_sections(file);
	read_dynamic(file);
	return file;
}

void elf_file_close(struct elf_file *file)
{
	if (!file)
		return;
	unwind_index_free(file->unwind_index);
	elf_end(file->elf);
	arrfree(file->segments);
	arrfree(file->sections);
	arrfree(file->symbol_extents);
	arrfree(file->slot_relocations);
	map_for_each(slot, file->slots)
		free((char *)slot->value.import);
	hmfree(file->slots);
	if (file->debug)
		close(file->debug->fd);
	elf_file_close(file->debug);
	free(file);
}

bool elf_file_is_too_large(int fd)
{
	struct elf_file *file = elf_file_open(fd);
	u64 searched = 0, notes = 0;

	if (!file)
		return has_uncounted_parts(fd);
	array_for_each(section, file->sections) {
		const Elf64_Shdr *header = &section->header;

		if (header->sh_type != SHT_PROGBITS || section_is_code(section) ||
		    section_is_data(section))
			searched += header->sh_size;
		notes += header->sh_type == SHT_NOTE ? header->sh_size : 0;
	}
	array_for_each(segment, file->segments)
		notes = MAX(notes, segment->p_type == PT_NOTE ? segment->p_filesz : 0);
	elf_file_close(file);
	return searched > MAX_SEARCHED_BYTES || notes > MAX_NOTE_BYTES;
}

void elf_file_set_debug_file(struct elf_file *file, struct elf_file *debug)
{
	file->debug = debug;
}

struct elf_file *elf_file_debug_file(const struct elf_file *file)
{
	return file->debug;
}

int elf_file_descriptor(const struct elf_file *file)
{
	return file->fd;
}

bool elf_file_is_fixed(const struct elf_file *file)
{
	return file->is_fixed;
}

bool elf_file_is_stripped(const struct elf_file *file)
{
	return !file->debug && !elf_file_section(file, SHT_SYMTAB);
}

char *elf_file_build_id(const struct elf_file *file)
{
	const void *id;
	ssize_t size = dwelf_elf_gnu_build_id(file->elf, &id);
	char *text;

	if (size < 2 || size > 64)
		return NULL;
	text = xmalloc(2 * size + 1);
	for (ssize_t i = 0; i < size; i++)
		sprintf(text + 2 * i, "%02x", ((const u8 *)id)[i]);
	return text;
}

bool elf_file_has_string(struct elf_file *file, const char *text)
{
	array_for_each(segment, file->segments) {
		Elf_Data *data;

		if (segment->p_type != PT_LOAD || segment->p_filesz > MAX_LOADER_SEGMENT)
			continue;
		data = elf_getdata_rawchunk(file->elf, (s64)segment->p_offset, segment->p_filesz,
					    ELF_T_BYTE);
		if (data && memmem(data->d_buf, data->d_size, text, strlen(text) + 1))
			return true;
	}
	return false;
}

const char *elf_file_soname(const struct elf_file *file)
{
	return *file->soname ? file->soname : NULL;
}

const Elf64_Phdr *elf_file_segments(const struct elf_file *file)
{
	return file->segments;
}

const struct section *elf_file_sections(const struct elf_file *file)
{
	return file->sections;
}

const struct section *elf_file_section(const struct elf_file *file, u32 type)
{
	array_for_each(section, file->sections) {
		if (section->header.sh_type == type)
			return section;
	}
	return NULL;
}

const struct section *elf_file_linked(const struct elf_file *file, const struct section *section)
{
	u32 link = section->header.sh_link;

	return &file->sections[link < arrlenu(file->sections) ? link : 0];
}

bool section_is_code(const struct section *section)
{
	return section->header.sh_flags & SHF_ALLOC && section->header.sh_flags & SHF_EXECINSTR;
}

/* The code for GPUs, in "fat binaries", is most of the largest libraries. */
bool section_is_data(const struct section *section)
{
	return section->header.sh_type == SHT_PROGBITS && section->header.sh_flags & SHF_ALLOC &&
	       !section_is_code(section) && !starts_with(section->name, ".eh_frame") &&
	       !starts_with(section->name, ".gcc_except_table") && !strstr(section->name, "fatbin");
}

size_t elf_file_read_section(const struct elf_file *file, const struct section *section,
			     u64 position, void *out, size_t size)
{
	ssize_t got;

	if (position >= section->header.sh_size)
		return 0;
	got = pread(file->fd, out, MIN(size, section->header.sh_size - position),
		    (off_t)(section->header.sh_offset + position));
	return MAX(got, 0);
}

bool elf_file_next_chunk(const struct elf_file *file, const struct section *section,
			 struct chunk *chunk)
{
	chunk->position += chunk->size;
	chunk->address = section->header.sh_addr + chunk->position;
	chunk->available = elf_file_read_section(file, section, chunk->position, chunk->bytes,
						 sizeof(chunk->bytes));
	chunk->size = MIN(chunk->available, CHUNK_SIZE);
	return chunk->size;
}

char *elf_file_read_symbol(const struct elf_file *file, const struct section *table, u64 index,
			   Elf64_Sym *out)
{
	char name[MAX_SYMBOL_SIZE];
	size_t size;

	if (elf_file_read_section(file, table, index * sizeof(*out), out, sizeof(*out)) !=
	    sizeof(*out))
		return NULL;
	size = elf_file_read_section(file, elf_file_linked(file, table), out->st_name, name,
				     sizeof(name));
	return size ? xstrndup(name, size) : NULL;
}

static s64 offset_of(const struct elf_file *file, u64 address, u32 flags)
{
	array_for_each(segment, file->segments) {
		if (segment->p_type == PT_LOAD && (segment->p_flags & flags) == flags &&
		    address - segment->p_vaddr < segment->p_filesz)
			return (s64)(address - segment->p_vaddr + segment->p_offset);
	}
	return -1;
}

s64 elf_file_code_offset(const struct elf_file *file, u64 address)
{
	return offset_of(file, address, PF_X);
}

size_t elf_file_read(const struct elf_file *file, u64 address, void *out, size_t size)
{
	ssize_t got = pread(file->fd, out, size, offset_of(file, address, 0));

	return MAX(got, 0);
}

u64 elf_file_word(const struct elf_file *file, u64 address)
{
	u64 word;

	return elf_file_read(file, address, &word, sizeof(word)) == sizeof(word) ? word : 0;
}

bool elf_file_decode(struct elf_file *file, u64 address, const struct instruction *previous,
		     struct instruction *out)
{
	s64 offset = elf_file_code_offset(file, address);
	u64 at = address - file->window_start;

	if (offset < 0)
		return false;
	if (at >= file->window_size || file->window_size - at < MAX_INSTRUCTION_SIZE) {
		ssize_t got = pread(file->fd, file->window, sizeof(file->window), offset);

		file->window_start = address;
		file->window_size = MAX(got, 0);
		at = 0;
	}
	return arch_decode(file->window + at, file->window_size - at, address, previous, out);
}

struct extent elf_file_unwound_extent(struct elf_file *file, u64 address)
{
	if (!file->unwind_index)
		file->unwind_index = unwind_index_read(file);
	return unwind_index_find(file->unwind_index, file, address);
}

static void read_symbol_extents(struct elf_file *file)
{
	const struct elf_file *source = file->debug ?: file;
	const struct section *table =
		elf_file_section(source, SHT_SYMTAB) ?: elf_file_section(source, SHT_DYNSYM);
	struct chunk chunk;

	file->has_symbol_extents = true;
	if (!table)
		return;
	section_for_each_chunk(chunk, source, table) {
		chunk_for_each(entry, chunk, symbols) {
			struct extent extent = { entry->st_value,
						 entry->st_value + entry->st_size };

			if (symbol_is_function(entry))
				arrput(file->symbol_extents, extent);
		}
	}
}

struct extent elf_file_extent(struct elf_file *file, u64 address)
{
	struct extent extent = elf_file_unwound_extent(file, address);

	if (extent.end)
		return extent;
	if (!file->has_symbol_extents)
		read_symbol_extents(file);
	array_for_each(each, file->symbol_extents) {
		if (extent_holds(each, address))
			return *each;
	}
	return extent;
}

/* Nearly all of a large library's relocations are for pointers in its data, and not for slots. */
static void read_slot_relocations(struct elf_file *file, const struct section *section)
{
	struct chunk chunk;

	chunk.size = 0;
	chunk.position = section->header.sh_addr == file->relative_start ?
				 file->relative_count * sizeof(Elf64_Rela) :
				 0;
	while (elf_file_next_chunk(file, section, &chunk) &&
	       arrlen(file->slot_relocations) < MAX_SLOTS) {
		chunk_for_each(entry, chunk, relocations) {
			u32 type = ELF64_R_TYPE(entry->r_info);

			if (type != arch_relocations.relative && type != arch_relocations.absolute)
				arrput(file->slot_relocations,
				       ((struct slot_relocation){
					       *entry, elf_file_linked(file, section) }));
		}
	}
}

static struct slot read_slot(const struct elf_file *file, const struct slot_relocation *relocation)
{
	u64 index = ELF64_R_SYM(relocation->entry.r_info);
	Elf64_Sym symbol;
	char *name;

	if (ELF64_R_TYPE(relocation->entry.r_info) == arch.irelative_relocation)
		return (struct slot){ .resolver = relocation->entry.r_addend };
	name = index ? elf_file_read_symbol(file, relocation->symbols, index, &symbol) : NULL;
	if (name && ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT)
		return (struct slot){ .import = name };
	free(name);
	return (struct slot){};
}

struct slot elf_file_slot(struct elf_file *file, u64 address)
{
	struct slot slot = {};

	if (hmgeti(file->slots, address) >= 0)
		return hmget(file->slots, address);
	array_for_each(section, file->has_slot_relocations ? NULL : file->sections) {
		if (section->header.sh_type == SHT_RELA && section->header.sh_flags & SHF_ALLOC)
			read_slot_relocations(file, section);
	}
	file->has_slot_relocations = true;
	array_for_each(relocation, file->slot_relocations) {
		if (relocation->entry.r_offset == address) {
			slot = read_slot(file, relocation);
			break;
		}
	}
	hmput(file->slots, address, slot);
	return slot;
}

bool elf_file_has_frame(struct elf_file *file, u64 address)
{
	struct extent extent = elf_file_unwound_extent(file, address);
	struct cfa cfa;

	return extent.end && cfa_at(file, extent.description, address - extent.start, &cfa) &&
	       (cfa.is_expression || cfa.reg != arch.dwarf_stack_pointer ||
		cfa.offset != arch.frame.offsets[0]);
}
