// SPDX-License-Identifier: BSD-2-Clause
/* Finds the words of one object that point at a stub's function, and changes them. */
#include <sys/mman.h>
#include <unistd.h>

#include "agent/bypass_state.h"
#include "agent/objects.h"

#define INDEX_SIZE (2 * MAX_STUBS)

struct patcher {
	const struct object *object;
	uintptr_t locked, locked_size; /* the pages that the loader has made read-only */
	bool is_unlocked;
	const ElfW(Sym) * symbols;
	const char *strings;
};

/* Each stub's number plus 1, by the hash of its function. */
static uint16_t by_function[INDEX_SIZE];

static uint16_t *place_in_index(uintptr_t function)
{
	size_t at = bypass_mix(function, 0) % INDEX_SIZE;

	while (by_function[at] && stubs.all[by_function[at] - 1].function != function)
		at = (at + 1) % INDEX_SIZE;
	return &by_function[at];
}

void slots_learn_stubs(void)
{
	for (size_t i = 0; i < INDEX_SIZE; i++)
		by_function[i] = 0;
	for (uint32_t i = 0; i < stubs.count; i++) {
		if (stubs.all[i].offer)
			*place_in_index(stubs.all[i].function) = i + 1;
	}
}

const struct stub *slots_take_stub(uintptr_t function, enum bypass_places places)
{
	uint16_t number = *place_in_index(function);
	const struct bypass *offer = number ? stubs.all[number - 1].offer : NULL;

	if (!offer || !(offer->places & places))
		return NULL;
	if (offer->kind == BYPASS_DESTRUCTOR)
		__atomic_fetch_or(&stubs.runtimes_with_destructor, UINT64_C(1) << offer->runtime,
				  __ATOMIC_RELAXED);
	return &stubs.all[number - 1];
}

static bool holds(const struct object *object, uintptr_t address, uint32_t flags)
{
	return segments_hold(object->segments, object->count, address - object->base, flags);
}

/* The program may have stored something else there meanwhile. */
static void replace(struct patcher *patcher, uintptr_t *slot, uintptr_t old, uintptr_t new)
{
	if ((uintptr_t)slot - patcher->locked < patcher->locked_size && !patcher->is_unlocked) {
		if (mprotect((void *)patcher->locked, patcher->locked_size, PROT_READ | PROT_WRITE))
			return;
		patcher->is_unlocked = true;
	}
	__atomic_compare_exchange_n(slot, &old, new, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED);
}

static void update_slot(struct patcher *patcher, uintptr_t *slot, enum bypass_places place)
{
	uintptr_t value = *slot, number = (value - (uintptr_t)bypass_stubs) / STUB_SIZE;
	const struct stub *stub;

	if (number < stubs.count && value == address_of_stub(&stubs.all[number])) {
		if (stubs.all[number].function && !stubs.all[number].offer)
			replace(patcher, slot, value, stubs.all[number].function);
		value = stubs.all[number].function;
	}
	stub = slots_take_stub(value, place);
	if (stub && *slot == value)
		replace(patcher, slot, value, address_of_stub(stub));
}

static void update_range(struct patcher *patcher, uintptr_t start, size_t size,
			 enum bypass_places place)
{
	for (uintptr_t at = (start + sizeof(at) - 1) & -sizeof(at); at + sizeof(at) <= start + size;
	     at += sizeof(at))
		update_slot(patcher, (uintptr_t *)at, place);
}

/* Some calls of @function will pass its stub by. */
static void miss(void *function)
{
	const struct stub *stub = slots_take_stub((uintptr_t)function, PLACE_IMPORTS);

	if (stub && stub->offer->kind == BYPASS_DESTRUCTOR)
		stubs.runtimes_missing_destructor |= UINT64_C(1) << stub->offer->runtime;
	else if (stub && !stub->offer->is_supporting)
		stubs.has_missed_function = true;
}

/* A slot that the loader has not bound yet leads into the object's own PLT. */
static void bind_early(struct patcher *patcher, uintptr_t *slot, const ElfW(Sym) * symbol)
{
	const struct object *object = patcher->object;
	const char *name = patcher->strings + symbol->st_name;
	bool is_defined = symbol->st_shndx != SHN_UNDEF;
	uintptr_t value = *slot;
	const struct stub *stub;
	struct binding binding;

	if (!holds(object, value, PF_X) || ELF64_ST_TYPE(symbol->st_info) == STT_TLS ||
	    (is_defined && value == object->base + symbol->st_value) ||
	    !gate_may_export(stubs.gate, name))
		return;
	binding = object_would_bind(object->path, name, !is_defined && symbol->st_value);
	if (binding.rival) {
		miss(binding.function);
		miss(binding.rival);
		return;
	}
	stub = slots_take_stub((uintptr_t)binding.function, PLACE_IMPORTS);
	if (stub)
		replace(patcher, slot, value, address_of_stub(stub));
}

static void update_relocated(struct patcher *patcher, const ElfW(Rela) * entry, size_t size,
			     bool may_be_lazy)
{
	for (; size >= sizeof(*entry); size -= sizeof(*entry), entry++) {
		uintptr_t *slot = (uintptr_t *)(patcher->object->base + entry->r_offset);
		size_t symbol = ELF64_R_SYM(entry->r_info);

		if (!symbol || (uintptr_t)slot % sizeof(*slot) ||
		    !holds(patcher->object, (uintptr_t)slot, PF_R | PF_W))
			continue;
		update_slot(patcher, slot, PLACE_IMPORTS);
		if (may_be_lazy)
			bind_early(patcher, slot, &patcher->symbols[symbol]);
	}
}

/* Some loaders add the base to the addresses there. */
static void *dynamic_address(const struct object *object, uintptr_t address)
{
	return (void *)(holds(object, address, 0) ? address : object->base + address);
}

static void update_imports(struct patcher *patcher, const ElfW(Dyn) * entry)
{
	const struct object *object = patcher->object;
	uintptr_t values[DT_JMPREL + 1] = {}, relative = 0;

	for (; entry->d_tag; entry++) {
		if (entry->d_tag > 0 && entry->d_tag <= DT_JMPREL)
			values[entry->d_tag] = entry->d_un.d_val;
		else if (entry->d_tag == DT_RELACOUNT)
			relative = entry->d_un.d_val * sizeof(ElfW(Rela));
	}
	patcher->symbols = dynamic_address(object, values[DT_SYMTAB]);
	patcher->strings = dynamic_address(object, values[DT_STRTAB]);
	if (relative < values[DT_RELASZ])
		update_relocated(patcher, dynamic_address(object, values[DT_RELA] + relative),
				 values[DT_RELASZ] - relative, false);
	if (values[DT_PLTREL] == DT_RELA)
		update_relocated(patcher, dynamic_address(object, values[DT_JMPREL]),
				 values[DT_PLTRELSZ], true);
}

/* Those that are not in use any more may be in any place. */
static enum bypass_places places_in(const struct object *object)
{
	enum bypass_places places = 0;

	for (uint32_t i = 0; i < stubs.count; i++) {
		const struct stub *stub = &stubs.all[i];
		enum bypass_places wanted = stub->offer ? stub->offer->places : ~0U;

		if (stub->function)
			places |=
				holds(object, stub->function, 0) ? wanted : wanted & PLACE_IMPORTS;
	}
	return places;
}

void slots_update(const struct object *object)
{
	enum bypass_places places = places_in(object);
	struct patcher patcher = { object };
	uintptr_t page = getpagesize();

	for (uint32_t i = 0; i < object->count; i++) {
		uintptr_t start = object->base + object->segments[i].p_vaddr;

		if (object->segments[i].p_type != PT_GNU_RELRO)
			continue;
		patcher.locked = start & -page;
		patcher.locked_size =
			((start + object->segments[i].p_memsz) & -page) - patcher.locked;
	}
	for (uint32_t i = 0; i < object->count; i++) {
		const ElfW(Phdr) *segment = &object->segments[i];
		uintptr_t start = object->base + segment->p_vaddr;

		if (segment->p_type == PT_DYNAMIC && places & PLACE_IMPORTS)
			update_imports(&patcher, (void *)start);
		if (segment->p_type == PT_GNU_RELRO && places & PLACE_CONSTANTS)
			update_range(&patcher, start, segment->p_filesz, PLACE_CONSTANTS);
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_W &&
		    places & PLACE_VARIABLES)
			update_range(&patcher, start, segment->p_filesz, PLACE_VARIABLES);
	}
	if (patcher.is_unlocked)
		mprotect((void *)patcher.locked, patcher.locked_size, PROT_READ);
}
