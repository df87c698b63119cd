// SPDX-License-Identifier: BSD-2-Clause
#include "probe/symbols.h"

#include "util/containers.h"

#define NAMES_WINDOW (16 << 20)
#define MAX_NAME_SIZE (64 << 10)

/* The start of .gnu.hash. A Bloom filter, the buckets and a hash for each symbol follow. */
struct hash_header {
	u32 bucket_count;
	u32 first_symbol;
	u32 filter_words;
	u32 filter_shift;
};

struct lookup {
	const char *name;
	struct symbol *found;
};

static struct symbol symbol_of(const Elf64_Sym *entry, const char *name, bool is_dynamic)
{
	return (struct symbol){
		.name = name,
		.address = entry->st_value,
		.is_import = entry->st_shndx == SHN_UNDEF,
		.is_exported = is_dynamic && entry->st_shndx != SHN_UNDEF,
		.is_resolver = ELF64_ST_TYPE(entry->st_info) == STT_GNU_IFUNC,
		.has_own_convention = entry->st_other & STO_AARCH64_VARIANT_PCS,
	};
}

/* The names can take 100 MB, in no order, so the table is read once for each window on them. */
static void visit_table(const struct elf_file *file, u32 type, bool is_debug_file,
			symbol_visitor *visit, void *context)
{
	const struct section *table = elf_file_section(file, type), *names;
	struct chunk chunk;
	size_t room, size;
	char *window;

	if (!table)
		return;
	names = elf_file_linked(file, table);
	room = MIN(names->header.sh_size, NAMES_WINDOW + MAX_NAME_SIZE);
	window = xmalloc(room + 1);
	for (u64 start = 0; (size = elf_file_read_section(file, names, start, window, room));
	     start += NAMES_WINDOW) {
		window[size] = '\0';
		section_for_each_chunk(chunk, file, table) {
			chunk_for_each(entry, chunk, symbols) {
				struct symbol symbol;

				if (entry->st_name - start >= MIN(size, NAMES_WINDOW) ||
				    !(symbol_is_function(entry) ||
				      (type == SHT_DYNSYM && entry->st_shndx == SHN_UNDEF)))
					continue;
				symbol = symbol_of(entry, window + (entry->st_name - start),
						   type == SHT_DYNSYM);
				symbol.is_from_debug_file = is_debug_file;
				visit(&symbol, context);
			}
		}
	}
	free(window);
}

void symbols_visit(const struct elf_file *file, symbol_visitor *visit, void *context)
{
	const struct elf_file *debug = elf_file_debug_file(file);

	visit_table(file, SHT_DYNSYM, false, visit, context);
	visit_table(debug ?: file, SHT_SYMTAB, debug, visit, context);
}

static void keep_if_named(const struct symbol *symbol, void *context)
{
	struct lookup *lookup = context;

	if (!symbol->is_exported || strcmp(symbol->name, lookup->name) != 0)
		return;
	arrput(lookup->found, *symbol);
	arrlast(lookup->found).name = lookup->name;
}

static bool read_u32(const struct elf_file *file, const struct section *section, u64 position,
		     u32 *out)
{
	return elf_file_read_section(file, section, position, out, sizeof(*out)) == sizeof(*out);
}

static void look_up(const struct elf_file *file, const struct section *hashes,
		    struct lookup *lookup)
{
	struct hash_header header = {};
	u32 hash = 5381, index, link = 0;
	u64 buckets, links;

	for (const char *at = lookup->name; *at; at++)
		hash = hash * 33 + (u8)*at;
	elf_file_read_section(file, hashes, 0, &header, sizeof(header));
	buckets = sizeof(header) + header.filter_words * sizeof(u64);
	links = buckets + header.bucket_count * sizeof(u32);
	if (!header.bucket_count ||
	    !read_u32(file, hashes, buckets + hash % header.bucket_count * sizeof(u32), &index) ||
	    !index || index < header.first_symbol)
		return;
	/* The lowest bit marks the last of a bucket. */
	for (; !(link & 1) &&
	       read_u32(file, hashes, links + (index - header.first_symbol) * sizeof(u32), &link);
	     index++) {
		Elf64_Sym entry;
		char *name = (link | 1) == (hash | 1) ?
				     elf_file_read_symbol(file, elf_file_linked(file, hashes),
							  index, &entry) :
				     NULL;

		if (name && symbol_is_function(&entry)) {
			struct symbol symbol = symbol_of(&entry, name, true);

			keep_if_named(&symbol, lookup);
		}
		free(name);
	}
}

struct symbol *symbols_exported_as(const struct elf_file *file, const char *name)
{
	const struct section *hashes = elf_file_section(file, SHT_GNU_HASH);
	struct lookup lookup = { name };

	if (hashes)
		look_up(file, hashes, &lookup);
	else
		visit_table(file, SHT_DYNSYM, false, keep_if_named, &lookup);
	return lookup.found;
}
