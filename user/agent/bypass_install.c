// SPDX-License-Identifier: BSD-2-Clause
/*
 * Gives the recorder's offers stubs, in the objects that are ready. Those are the ones that have
 * called the agent's hook: the loader also lists objects that it is still relocating.
 */
#include "agent/bypass_state.h"
#include "agent/objects.h"

#define MAX_OBJECTS 2048

struct ready_object {
	struct object object;
	uint64_t identity;
	uintptr_t start, end;
	uint32_t offers_seen;
	uint32_t version; /* of the stubs that its slots are up to date with */
	bool is_listed;
};

static bool is_installing; /* it guards all of these, and nobody waits for it */
static struct ready_object objects[MAX_OBJECTS];
static uint32_t object_count;
static unsigned long long unloads;
static uint32_t version;
static bool has_missed;

static struct ready_object describe(const struct dl_phdr_info *info)
{
	struct ready_object ready = {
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
			ready.identity = identity_add(
				ready.identity, (char *)start + segment->p_filesz - size, size);
		if (segment->p_type == PT_LOAD && start < ready.start)
			ready.start = start;
		if (segment->p_type == PT_LOAD)
			ready.end = start + segment->p_memsz;
	}
	return ready;
}

static struct ready_object *find_ready(const struct dl_phdr_info *info)
{
	for (uint32_t i = 0; i < object_count; i++) {
		if (objects[i].object.segments == info->dlpi_phdr)
			return &objects[i];
	}
	return NULL;
}

static int check_listed(struct dl_phdr_info *info, size_t size, void *unused)
{
	struct ready_object *ready = find_ready(info);

	if (ready && describe(info).identity == ready->identity) {
		ready->is_listed = true;
		ready->object.path = info->dlpi_name;
	}
	return 0;
}

static int count_unloads(struct dl_phdr_info *info, size_t size, void *count)
{
	*(unsigned long long *)count = info->dlpi_subs;
	return 1;
}

/* Other code can come to be at their addresses. */
static void forget_unloaded(void)
{
	unsigned long long known = unloads;

	dl_iterate_phdr(count_unloads, &unloads);
	if (unloads == known)
		return;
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

/* The agent's own calls are left alone. */
static int add_ready(struct dl_phdr_info *info, size_t size, void *address)
{
	struct ready_object *ready;

	if (!segments_hold(info->dlpi_phdr, info->dlpi_phnum, (uintptr_t)address - info->dlpi_addr,
			   0))
		return 0;
	if (segments_hold(info->dlpi_phdr, info->dlpi_phnum, (uintptr_t)objects - info->dlpi_addr,
			  0))
		return 1;
	ready = find_ready(info);
	if (!ready && object_count < MAX_OBJECTS)
		ready = &objects[object_count++];
	if (ready)
		*ready = describe(info);
	has_missed |= !ready;
	return 1;
}

/* A function keeps its stub from one recorder to the next, because dlsym() may have given it out.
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
	has_missed |= !stub;
	if (!stub)
		return;
	stub->function = function;
	__atomic_store_n(&stub->offer, offer, __ATOMIC_RELEASE);
}

static bool take_offers(struct ready_object *ready, const struct bypasses *offers)
{
	uint32_t count = __atomic_load_n(&offers->count, __ATOMIC_ACQUIRE);
	bool found = false;

	for (; ready->offers_seen < count; ready->offers_seen++) {
		const struct bypass *offer = &offers->all[ready->offers_seen];

		if (offer->file == ready->identity) {
			add_stub(ready->object.base + offer->function, offer);
			found = true;
		}
	}
	return found;
}

static void update_slots(void)
{
	for (struct ready_object *ready = objects; ready < objects + object_count; ready++) {
		if (ready->version != version)
			slots_update(&ready->object);
		ready->version = version;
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
	if (has_work() &&
	    bypass_open_channel(has_missed && gate->has_no_uprobes ? CHANNEL_MISSED_FUNCTION : 0))
		update_slots();
}

void bypass_install(const void *address)
{
	const struct gate_page *gate = agent_gate();

	if (__atomic_test_and_set(&is_installing, __ATOMIC_ACQUIRE))
		return;
	forget_unloaded();
	if (address)
		dl_iterate_phdr(add_ready, (void *)address);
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
	forget_unloaded();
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
