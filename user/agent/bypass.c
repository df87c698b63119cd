// SPDX-License-Identifier: BSD-2-Clause
#include "agent/bypass.h"

#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "agent/ring.h"

#define SEEN_BITS 14

struct stub {
	struct bypass bypass;
	uintptr_t function;
};

/* The uprobe has read the facts of this object, for this stub and thread. */
struct seen {
	uint64_t object;
	uint64_t stub_and_thread;
	uint64_t epoch;
};

static const struct gate_page *gate;
static struct stub stubs[MAX_STUBS];
static uint32_t stub_count;
static uint64_t destroyed;

static bool is_busy; /* it guards these two, and nobody waits for it */
static struct ring ring;
static struct seen seen[1 << SEEN_BITS];

/* By thread, because another's uprobe may not have fired yet. */
static bool has_seen(uint32_t stub, uint64_t object)
{
	struct seen now = { object, (uint64_t)stub << 32 | agent_thread(),
			    __atomic_load_n(&destroyed, __ATOMIC_RELAXED) + gate->facts_lost_ns };
	struct seen *before =
		&seen[(object + now.stub_and_thread) * 0x9e3779b97f4a7c15 >> (64 - SEEN_BITS)];
	bool same = before->object == now.object &&
		    before->stub_and_thread == now.stub_and_thread && before->epoch == now.epoch;

	*before = now;
	return same;
}

/* Two processes that find themselves on one ring both go back to the uprobes. */
static bool may_send(void)
{
	if (!ring.header || !ring.header->is_accepted)
		return false;
	if (ring_is_shared(&ring))
		ring.header->is_accepted = false;
	return ring.header->is_accepted;
}

static bool send_hit(uint32_t number, const uint64_t *arguments, uint64_t frame)
{
	const struct bypass *bypass = &stubs[number].bypass;
	struct message message;

	message.type = MESSAGE_HIT;
	message.site = bypass->site;
	message.hit.object = arguments[bypass->argument];
	message.hit.frame = frame;
	if (!may_send() ||
	    (bypass->kind == BYPASS_WITH_FACTS && !has_seen(number, message.hit.object)))
		return false;
	message.time = agent_now();
	if (!ring_send(&ring, &message, HIT_WORDS))
		return false;
	ring_time(&ring, message.time);
	return true;
}

struct route bypass_enter(uint32_t number, const uint64_t *arguments, uint64_t frame)
{
	const struct stub *stub = &stubs[number];
	bool sent = false;

	if (stub->bypass.kind == BYPASS_DESTRUCTOR) {
		__atomic_fetch_add(&destroyed, 1, __ATOMIC_RELAXED);
	} else if (gate_has_recorder(gate) && !gate->skips_layers &&
		   !__atomic_test_and_set(&is_busy, __ATOMIC_ACQUIRE)) {
		sent = send_hit(number, arguments, frame);
		__atomic_clear(&is_busy, __ATOMIC_RELEASE);
	}
	if (!sent)
		return (struct route){ stub->function };
	return (struct route){ (uintptr_t)bypass_pushes + (size_t)STUB_SIZE * stub->bypass.pushed,
			       stub->function + stub->bypass.skipped };
}

/* What is looked for, and found, among the loaded objects. */
struct object {
	uintptr_t address;
	uintptr_t base;
	const ElfW(Phdr) * segments;
	size_t count;
};

static int find_object(struct dl_phdr_info *info, size_t size, void *context)
{
	struct object *object = context;

	for (size_t i = 0; i < info->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &info->dlpi_phdr[i];

		if (segment->p_type == PT_LOAD &&
		    object->address - info->dlpi_addr - segment->p_vaddr < segment->p_memsz) {
			*object = (struct object){ object->address, info->dlpi_addr,
						   info->dlpi_phdr, info->dlpi_phnum };
			return 1;
		}
	}
	return 0;
}

static bool has_build_id(const struct object *object, const uint8_t *id)
{
	for (size_t i = 0; i < object->count; i++) {
		const ElfW(Phdr) *segment = &object->segments[i];

		if (segment->p_type == PT_NOTE && segment->p_vaddr &&
		    memmem((void *)(object->base + segment->p_vaddr), segment->p_memsz, id,
			   BUILD_ID_SIZE))
			return true;
	}
	return false;
}

/* Points the slots of the stubs from @first on at them. Returns how many it found. */
static size_t redirect(uintptr_t *slot, const uintptr_t *end, uint32_t first, bool destructors)
{
	uintptr_t lowest = UINTPTR_MAX, highest = 0;
	size_t count = 0;

	for (uint32_t i = first; i < stub_count; i++) {
		lowest = stubs[i].function < lowest ? stubs[i].function : lowest;
		highest = stubs[i].function > highest ? stubs[i].function : highest;
	}
	for (; slot < end; slot++) {
		for (uint32_t i = first; *slot >= lowest && *slot <= highest && i < stub_count;
		     i++) {
			if (*slot == stubs[i].function &&
			    (stubs[i].bypass.kind == BYPASS_DESTRUCTOR) == destructors) {
				__atomic_store_n(slot,
						 (uintptr_t)bypass_stubs + (size_t)STUB_SIZE * i,
						 __ATOMIC_RELEASE);
				count++;
			}
		}
	}
	return count;
}

/* Only what the loader has made read-only is sure to hold no variable. */
static void patch(const struct object *object, const ElfW(Phdr) * constants, uint32_t first)
{
	uintptr_t start = object->base + constants->p_vaddr, page = getpagesize();
	uintptr_t from = start & -page, to = (start + constants->p_memsz) & -page;
	uintptr_t *slots = (uintptr_t *)(start & -sizeof(*slots));
	const uintptr_t *end = slots + constants->p_memsz / sizeof(*slots);
	bool needs_destructor = false;

	for (uint32_t i = first; i < stub_count; i++)
		needs_destructor |= stubs[i].bypass.kind == BYPASS_WITH_FACTS;
	if (mprotect((void *)from, to - from, PROT_READ | PROT_WRITE))
		return;
	if (!needs_destructor || redirect(slots, end, first, true))
		redirect(slots, end, first, false);
	mprotect((void *)from, to - from, PROT_READ);
}

/* A child takes the uprobes, which saves every fork() the cost of a channel. */
static void forked(void)
{
	/* A signal's handler can fork, and then return into a stub. */
	if (__atomic_load_n(&is_busy, __ATOMIC_RELAXED))
		ring_blank(&ring);
	else
		ring_forget(&ring);
}

static void add_stubs(const struct object *object)
{
	uint32_t count = __atomic_load_n(&gate->bypass_count, __ATOMIC_ACQUIRE), first = stub_count;

	for (uint32_t i = 0; i < count; i++) {
		if (!has_build_id(object, gate->bypasses[i].build_id))
			continue;
		if (stub_count == MAX_STUBS) {
			stub_count = first;
			return;
		}
		stubs[stub_count++] = (struct stub){ gate->bypasses[i],
						     object->base + gate->bypasses[i].function };
	}
}

void bypass_install(const void *address)
{
	static bool is_installing, has_opened;
	const struct gate_page *page = agent_gate();
	struct object object = { (uintptr_t)address };
	uint32_t first;

	if (!page || !page->bypass_count || __atomic_test_and_set(&is_installing, __ATOMIC_ACQUIRE))
		return;
	gate = page;
	first = stub_count;
	if (dl_iterate_phdr(find_object, &object))
		add_stubs(&object);
	if (stub_count > first && !has_opened && agent_at_fork(forked))
		ring_open(&ring, CHANNEL_LAYERS, 0);
	has_opened |= stub_count > first;
	for (size_t i = 0; stub_count > first && ring.header && i < object.count; i++) {
		if (object.segments[i].p_type == PT_GNU_RELRO)
			patch(&object, &object.segments[i], first);
	}
	__atomic_clear(&is_installing, __ATOMIC_RELEASE);
}
