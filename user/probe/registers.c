// SPDX-License-Identifier: BSD-2-Clause
#include "probe/registers.h"

struct registers registers_at_start(void)
{
	struct registers registers;

	for (int i = 0; i < MAX_REGISTERS; i++)
		registers.of[i] = (struct origin){ true, i, 0 };
	return registers;
}

void registers_run(struct registers *registers, const struct instruction *instruction)
{
	struct origin assigned =
		instruction->assigns ? registers->of[instruction->from] : (struct origin){};

	for (int i = 0; i < MAX_REGISTERS; i++)
		registers->of[i].known &= !(instruction->clobbers >> i & 1);
	if (instruction->assigns) {
		assigned.known &= !__builtin_add_overflow(assigned.addend, instruction->addend,
							  &assigned.addend);
		registers->of[instruction->to] = assigned;
	}
}

bool move_later(struct read_path *path, const void *run)
{
	const struct registers *registers = run;

	for (int i = 0; i < MAX_REGISTERS; i++) {
		const struct origin *origin = &registers->of[i];

		if (origin->known && origin->reg == path->reg) {
			path->reg = i;
			return !__builtin_sub_overflow(path->offsets[0], origin->addend,
						       &path->offsets[0]);
		}
	}
	return false;
}

/* From a path that holds at the end of the run, one that holds at its start. */
static bool move_earlier(struct read_path *path, const void *run)
{
	const struct origin *origin = &((const struct registers *)run)->of[path->reg];

	path->reg = origin->reg;
	return origin->known &&
	       !__builtin_add_overflow(path->offsets[0], origin->addend, &path->offsets[0]);
}

bool move_before(struct read_path *path, const void *run)
{
	const struct instruction *instruction = run;
	struct registers registers = registers_at_start();

	if (!instruction->loads || instruction->load.to != path->reg) {
		registers_run(&registers, instruction);
		return move_earlier(path, &registers);
	}
	if (path->loads++ == MAX_LOADS)
		return false;
	memmove(path->offsets + 1, path->offsets, MAX_LOADS * sizeof(*path->offsets));
	path->offsets[0] = instruction->load.offset;
	path->reg = instruction->load.from;
	return true;
}

bool move_reads(struct site_reads *reads, const void *run,
		bool (*move)(struct read_path *, const void *))
{
	struct read_path *paths[4 + HIT_VALUES + HIT_MORE_VALUES] = { &reads->guard, &reads->frame,
								      &reads->return_address,
								      &reads->kept };

	for (int i = 0; i < HIT_VALUES + HIT_MORE_VALUES; i++)
		paths[4 + i] = i < HIT_VALUES ? &reads->values[i] : &reads->more[i - HIT_VALUES];
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		if (paths[i]->used && paths[i]->reg != KEPT_REGISTER && !move(paths[i], run))
			return false;
	}
	return true;
}
