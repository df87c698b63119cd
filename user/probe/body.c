// SPDX-License-Identifier: BSD-2-Clause
/*
 * A breakpoint in data, or in the middle of an instruction, would change the program. So code is
 * found by following it. Only where it has ways in that cannot be followed, jump tables and landing
 * pads, is the rest of a function taken to be code, and then all of it has to fit together.
 */
#include "probe/body.h"

#include "probe/constants.h"
#include "util/containers.h"

#define MAX_STEPS (1 << 20)
#define MAX_STUB_STEPS 6

struct walk {
	struct elf_file *file;
	struct body *body;
	bool follows_resolvers;
	u64 *pending;
	struct extent extent; /* the last one looked up */
	struct {
		u64 key;
		u8 value;
	} * sizes;
	struct {
		u64 key;
		bool value;
	} * targets;
	struct {
		u64 key;
		u64 value;
	} * to_sweep; /* the ends of extents, by their starts */
};

static u64 *resolver_choices(struct elf_file *file, u64 resolver);

/* The GOT slot that a call or jump goes through, by itself or by way of a PLT stub. */
static struct slot slot_of(struct elf_file *file, const struct instruction *instruction)
{
	struct constants constants = {};
	struct instruction stub;
	u64 at = instruction->target;

	if (instruction->slot)
		return elf_file_slot(file, instruction->slot);
	for (int i = 0; at && i < MAX_STUB_STEPS && elf_file_decode(file, at, NULL, &stub); i++) {
		constants_run(&constants, &stub);
		if (stub.flow == FLOW_JUMP && stub.slot)
			return elf_file_slot(file, stub.slot);
		if (!stub.is_marker && (!stub.clobbers || stub.clobbers & ~arch.linker_registers))
			break;
		at += stub.size;
	}
	return (struct slot){};
}

const char *import_of(struct elf_file *file, const struct instruction *instruction)
{
	return slot_of(file, instruction).import;
}

static void add_target(struct walk *walk, u64 address)
{
	hmput(walk->targets, address, true);
	arrput(walk->pending, address);
}

static void sweep_later(struct walk *walk)
{
	if (walk->extent.end)
		hmput(walk->to_sweep, walk->extent.start, walk->extent.end);
}

/* A table of functions could start with this one, but not with a place within it. */
static bool indexes_own_code(struct walk *walk, const struct instruction *jump)
{
	u64 first = jump->table ? elf_file_word(walk->file, jump->table) : 0;

	return first != walk->extent.start && extent_holds(&walk->extent, first);
}

static void follow_jump(struct walk *walk, struct step *step)
{
	const struct instruction *jump = &step->instruction;
	struct slot slot;
	u64 *choices;

	if (extent_holds(&walk->extent, jump->target)) {
		add_target(walk, jump->target);
		return;
	}
	if (!jump->target && !jump->slot) {
		/* With a frame on the stack it cannot be a tail call. Without, it may be either. */
		step->escapes = !jump->is_switch && !indexes_own_code(walk, jump) &&
				!elf_file_has_frame(walk->file, jump->address);
		walk->body->has_switch = true;
		sweep_later(walk);
		return;
	}

	walk->body->has_tail_calls = true;
	slot = slot_of(walk->file, jump);
	choices = slot.resolver && walk->follows_resolvers ?
			  resolver_choices(walk->file, slot.resolver) :
			  NULL;
	array_for_each(choice, choices)
		add_target(walk, *choice);
	step->import = slot.import;
	step->escapes = !choices && (slot.import || slot.resolver || !jump->target);
	if (!choices && !step->escapes)
		add_target(walk, jump->target);
	arrfree(choices);
}

/*
 * Assembly has unwind tables throughout or not at all, and a large file's symbols are slow to read.
 */
static bool is_followed_by_code(struct walk *walk)
{
	return walk->extent.description ?
		       elf_file_unwound_extent(walk->file, walk->extent.end).end :
		       elf_file_extent(walk->file, walk->extent.end).end;
}

/* Decodes from @address until the code stops, or joins what is known. */
static bool follow_run(struct walk *walk, u64 address)
{
	struct step step = {}, previous = {};
	struct constants constants = {};

	if (!extent_holds(&walk->extent, address))
		walk->extent = elf_file_extent(walk->file, address);
	if (walk->extent.has_landing_pads)
		sweep_later(walk);
	while (hmgeti(walk->sizes, address) < 0) {
		enum flow flow;

		step = (struct step){};
		if (arrlen(walk->body->steps) == MAX_STEPS ||
		    !elf_file_decode(walk->file, address, &previous.instruction, &step.instruction))
			return false;
		constants_run(&constants, &step.instruction);
		flow = step.instruction.flow;
		if (flow == FLOW_JUMP || flow == FLOW_BRANCH)
			follow_jump(walk, &step);
		hmput(walk->sizes, address, step.instruction.size);
		arrput(walk->body->steps, step);

		address += step.instruction.size;
		if (flow == FLOW_JUMP || flow == FLOW_RETURN || flow == FLOW_TRAP)
			break;
		/* A last call does not return. Assembly may run on into the next function. */
		if (address == walk->extent.end) {
			if (flow != FLOW_CALL && is_followed_by_code(walk))
				add_target(walk, address);
			break;
		}
		if (walk->extent.end && address > walk->extent.end)
			return false;
		previous = step;
	}
	return true;
}

static bool follow_pending(struct walk *walk)
{
	while (arrlen(walk->pending)) {
		if (!follow_run(walk, arrpop(walk->pending)))
			return false;
	}
	return true;
}

static bool sweep_extents(struct walk *walk)
{
	for (ptrdiff_t i = 0; i < hmlen(walk->to_sweep); i++) {
		for (u64 at = walk->to_sweep[i].key; at < walk->to_sweep[i].value;
		     at += hmget(walk->sizes, at)) {
			if (hmgeti(walk->sizes, at) >= 0)
				continue;
			arrput(walk->pending, at);
			if (!follow_pending(walk))
				return false;
		}
	}
	return true;
}

static int compare_steps(const void *left, const void *right)
{
	const struct step *a = left, *b = right;

	return COMPARE(a->instruction.address, b->instruction.address);
}

static bool order_steps(struct walk *walk)
{
	const struct instruction *previous = NULL;

	array_sort(walk->body->steps, compare_steps);
	array_for_each(step, walk->body->steps) {
		struct instruction *instruction = &step->instruction;

		step->is_target = hmgeti(walk->targets, instruction->address) >= 0;
		if (previous && previous->address + previous->size > instruction->address) {
			/* C libraries jump over a lock prefix. No other overlap is code. */
			if (previous->cost != COST_UNSAFE ||
			    instruction->size != previous->size - 1 ||
			    instruction->address != previous->address + 1)
				return false;
			instruction->cost = COST_UNSAFE;
		}
		previous = instruction;
	}
	return true;
}

/* A run has not seen the start of every address. False if what was decoded is a constant. */
static bool check_addresses(struct body *body)
{
	struct constants constants = {};

	array_for_each(step, body->steps) {
		struct instruction copy = step->instruction;

		constants_run(&constants, &copy);
		step->instruction.reference = step->instruction.reference ?: copy.reference;
		if (copy.literal && body_step_at(body, copy.literal))
			return false;
	}
	return true;
}

static bool read_body(struct body *body, struct elf_file *file, u64 entry, bool follows_resolvers)
{
	struct walk walk = { file, body, follows_resolvers };
	bool understood;

	*body = (struct body){};
	arrput(walk.pending, entry);
	understood = follow_pending(&walk) && sweep_extents(&walk) && order_steps(&walk) &&
		     check_addresses(body);
	arrfree(walk.pending);
	hmfree(walk.sizes);
	hmfree(walk.targets);
	hmfree(walk.to_sweep);
	if (!understood)
		body_release(body);
	return understood;
}

bool body_read(struct body *body, struct elf_file *file, u64 entry)
{
	return read_body(body, file, entry, true);
}

void body_release(struct body *body)
{
	arrfree(body->steps);
}

const struct step *body_step_at(const struct body *body, u64 address)
{
	struct step wanted = { .instruction.address = address };

	return body->steps ? bsearch(&wanted, body->steps, arrlenu(body->steps), sizeof(wanted),
				     compare_steps) :
			     NULL;
}

/* A resolver loads the address of each function that it may return. */
static u64 *resolver_choices(struct elf_file *file, u64 resolver)
{
	u64 *choices = NULL;
	struct body body;

	read_body(&body, file, resolver, false);
	array_for_each(step, body.steps) {
		u64 address = step->instruction.reference;

		if (address && elf_file_code_offset(file, address) >= 0 &&
		    elf_file_extent(file, address).start == address)
			arrput(choices, address);
	}
	body_release(&body);
	return choices;
}

u64 *entries_of(struct elf_file *file, const struct symbol *symbol)
{
	u64 *entries = NULL;

	if (symbol->is_resolver)
		return resolver_choices(file, symbol->address);
	arrput(entries, symbol->address);
	return entries;
}
