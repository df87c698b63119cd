// SPDX-License-Identifier: BSD-2-Clause
/*
 * Gives the recorder's offers stubs. Slots are changed only in the objects that have called the
 * agent's hook, because the loader also lists those that it is still relocating.
 */
#include "agent/bypass_state.h"
#include "agent/objects.h"

#define MAX_OBJECTS 2048

struct known_object {
	struct object object;
	uint64_t identity;
	uintptr_t start, end;
	uint32_t offers_seen;
	uint32_t version; /* of the stubs that its slots are up to date with */
	bool is_listed;
	bool is_relocated;
};

static bool is_installing; /* it guards all of these, and nobody waits for it */
static struct known_object objects[MAX_OBJECTS];
static uint32_t object_count;
static struct changes {
	unsigned long long loads, unloads;
} changes;
static uint32_t version;

static struct known_object describe(const struct dl_phdr_info *info)
{
	struct known_object known = {
		{ info->dlpi_addr, info->dlpi_phdr, info->dlpi_name, info->dlpi_phnum },
		identity_add(0, info->dlpi_phdr, info->dlpi_phnum * sizeof(*info->dlpi_phdr)),
		UINTPTR_MAX
	};

	for (size_t i = 0; i < info->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
		uintptr_t start = info->dlpi_addr + segment->p_vaddr;
		size_t size = identity_size(segment);

		if (size && segments_hold(info->dlpi_phdr, info->dlpi_phnum,
					  segment->p_vaddr + segment->p_filesz - size, PF_R))
			known.identity = identity_add(
				known.identity, (char *)start + segment->p_filesz - size, size);
		if (segment->p_type == PT_LOAD && start < known.start)
			known.start = start;
		if (segment->p_type == PT_LOAD)
			known.end = start + segment->p_memsz;
	}
	return known;
}

static struct known_object *find_known(const struct dl_phdr_info *info)
{
	for (uint32_t i = 0; i < object_count; i++) {
		if (objects[i].object.segments == info->dlpi_phdr)
			return &objects[i];
	}
	return NULL;
}

static int check_listed(struct dl_phdr_info *info, size_t size, void *unused)
{
	struct known_object *known = find_known(info);

	if (known && describe(info).identity == known->identity) {
		known->is_listed = true;
		known->object.path = info->dlpi_name;
	}
	return 0;
}

static int count_changes(struct dl_phdr_info *info, size_t size, void *unused)
{
	changes = (struct changes){ info->dlpi_adds, info->dlpi_subs };
	return 1;
}

/* Other code can come to be at their addresses. */
static void forget_unloaded(void)
{
	for (uint32_t i = 0; i < object_count; i++)
		objects[i].is_listed = false;
	dl_iterate_phdr(check_listed, NULL);
	for (uint32_t i = object_count; i--;) {
		if (objects[i].is_listed)
			continue;
		for (struct stub *stub = stubs.all; stub < stubs.all + stubs.count; stub++) {
			if (stub->function >= objects[i].start && stub->function < objects[i].end)
				*stub = (struct stub){};
		}
		objects[i] = objects[--object_count];
	}
	__atomic_fetch_add(&stubs.destroyed, 1, __ATOMIC_RELAXED);
	if (stubs.count)
		slots_learn_stubs();
}

static bool spans(const struct known_object *known, const void *address)
{
	return (uintptr_t)address >= known->start && (uintptr_t)address < known->end;
}

static int add_new(struct dl_phdr_info *info, size_t size, void *unused)
{
	if (find_known(info))
		return 0;
	stubs.has_missed_function |= object_count == MAX_OBJECTS;
	if (object_count < MAX_OBJECTS)
		objects[object_count++] = describe(info);
	return 0;
}

static void follow_loader(void)
{
	struct changes before = changes;

	dl_iterate_phdr(count_changes, NULL);
	if (changes.unloads != before.unloads)
		forget_unloaded();
	if (changes.loads != before.loads)
		dl_iterate_phdr(add_new, NULL);
}

/* The agent's own calls are left alone. A file that is loaded again has its first slots again. */
static void mark_relocated(const void *address)
{
	for (struct known_object *known = objects; known < objects + object_count; known++) {
		if (spans(known, address) && !spans(known, objects)) {
			known->is_relocated = true;
			known->version = 0;
		}
	}
}

/*
 * A function keeps its stub from one recorder to the next, because dlsym() may have given it out.
 */
static void add_stub(uintptr_t function, const struct bypass *offer)
{
	struct stub *stub = NULL;

	for (struct stub *each = stubs.all; each < stubs.all + stubs.count; each++) {
		if (each->function == function || (!each->function && !stub))
			stub = each;
	}
	if (!stub && stubs.count < FIRST_DOOR_STUB)
		stub = &stubs.all[stubs.count++];
	stubs.has_missed_function |= !stub;
	if (!stub)
		return;
	stub->function = function;
	__atomic_store_n(&stub->offer, offer, __ATOMIC_RELEASE);
}

static bool take_offers(struct known_object *known, const struct bypasses *offers)
{
	uint32_t count = __atomic_load_n(&offers->count, __ATOMIC_ACQUIRE);
	bool found = false;

	for (; known->offers_seen < count; known->offers_seen++) {
		const struct bypass *offer = &offers->all[known->offers_seen];

		if (offer->file == known->identity) {
			add_stub(known->object.base + offer->function, offer);
			found = true;
		}
	}
	return found;
}

static void update_slots(void)
{
	for (struct known_object *known = objects; known < objects + object_count; known++) {
		if (known->is_relocated && known->version != version)
			slots_update(&known->object);
		known->version = version;
	}
}

static void withdraw_offers(void)
{
	for (uint32_t i = 0; i < stubs.count; i++)
		__atomic_store_n(&stubs.all[i].offer, NULL, __ATOMIC_RELEASE);
	for (uint32_t i = 0; i < object_count; i++)
		objects[i].offers_seen = 0;
	__atomic_fetch_add(&stubs.destroyed, 1, __ATOMIC_RELAXED);
	stubs.runtimes_with_destructor = 0;
	slots_learn_stubs();
}

/* The C library's functions alone are no reason for a channel. */
static bool has_work(void)
{
	for (uint32_t i = 0; i < stubs.count; i++) {
		const struct bypass *offer = stubs.all[i].offer;

		if (offer && offer->kind != BYPASS_DESTRUCTOR && !offer->is_supporting)
			return true;
	}
	return false;
}

static void install(const struct gate_page *gate)
{
	bool has_new = false;

	if (stubs.gate && gate != stubs.gate)
		withdraw_offers();
	stubs.gate = gate;
	for (uint32_t i = 0; i < object_count; i++)
		has_new |= take_offers(&objects[i], &gate->bypasses);
	if (has_new) {
		slots_learn_stubs();
		version++;
	}
	if (!has_work() || !bypass_open_channel())
		return;
	update_slots();
	if (stubs.has_missed_function && gate->has_no_uprobes)
		bypass_add_flags(CHANNEL_MISSED_FUNCTION);
}

void bypass_install(const void *address)
{
	const struct gate_page *gate = agent_gate();

	if (__atomic_test_and_set(&is_installing, __ATOMIC_ACQUIRE))
		return;
	follow_loader();
	mark_relocated(address);
	if (gate && gate->bypasses.count)
		install(gate);
	__atomic_clear(&is_installing, __ATOMIC_RELEASE);
}

void bypass_install_all(void)
{
	bypass_install(NULL);
}

void bypass_reset(void)
{
	if (!stubs.gate || __atomic_test_and_set(&is_installing, __ATOMIC_ACQUIRE))
		return;
	follow_loader();
	withdraw_offers();
	version++;
	update_slots();
	bypass_close_channel();
	__atomic_clear(&is_installing, __ATOMIC_RELEASE);
}

bool bypass_may_have(const char *name)
{
	return stubs.gate && gate_may_export(stubs.gate, name);
}

/* Where there are uprobes, those see a layer's call. Only a destructor's would be missed. */
void *bypass_find(void *library, const char *name)
{
	const struct stub *stub =
		slots_take_stub((uintptr_t)real_dlsym(library, name), PLACE_IMPORTS);
	const struct bypass *offer = stub ? stub->offer : NULL;

	return offer && (stubs.gate->has_no_uprobes || offer->kind == BYPASS_DESTRUCTOR) ?
		       (void *)address_of_stub(stub) :
		       NULL;
}
