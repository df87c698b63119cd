// SPDX-License-Identifier: BSD-2-Clause
/*
 * Reads what BPF would, where there is none. The kernel does the copying, so that no address can
 * fault. It copies whole blocks, because most loads are near an earlier one.
 */
#include <errno.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "agent/bypass_state.h"
#include "agent/ring.h"

#define BLOCK_SIZE 1024 /* no more than a page */
#define BLOCKS 16
#define MAX_STEPS 8192

static struct {
	uintptr_t starts[BLOCKS];
	uint32_t count;
	uint8_t bytes[BLOCKS][BLOCK_SIZE];
} blocks;

void bypass_begin_reading(void)
{
	blocks.count = 0;
}

/* NULL if it cannot be read. What follows it is there too, up to the end of its block. */
static const uint8_t *copy_of(uintptr_t address)
{
	uintptr_t start = address & -(uintptr_t)BLOCK_SIZE;
	uint32_t next = blocks.count % BLOCKS;
	struct iovec to = { blocks.bytes[next], BLOCK_SIZE }, from = { (void *)start, BLOCK_SIZE };

	for (uint32_t i = 0; i < blocks.count && i < BLOCKS; i++) {
		if (blocks.starts[i] == start)
			return &blocks.bytes[i][address - start];
	}
	/* Not by its wrapper, which a sanitizer checks. */
	if (stubs.is_sandboxed ||
	    syscall(SYS_process_vm_readv, agent_thread(), &to, 1, &from, 1, 0) != BLOCK_SIZE) {
		stubs.has_missed_facts |= stubs.is_sandboxed || errno == ENOSYS || errno == EPERM;
		return NULL;
	}
	blocks.starts[next] = start;
	blocks.count++;
	return &blocks.bytes[next][address - start];
}

/* Returns the count, with the NUL if it stops at one, or else -1. */
static long copy_bytes(uint8_t *to, size_t size, uintptr_t address, bool stops_at_nul)
{
	const uint8_t *from = NULL;

	for (size_t i = 0; i < size; i++, address++) {
		from = from && address % BLOCK_SIZE ? from + 1 : copy_of(address);
		if (!from)
			return -1;
		to[i] = *from;
		if (stops_at_nul && !*from)
			return (long)i + 1;
	}
	return (long)size;
}

static long read_bytes(void *to, size_t size, const void *from)
{
	return copy_bytes(to, size, (uintptr_t)from, false) < 0 ? -1 : 0;
}

static long read_text(void *to, size_t size, const void *from)
{
	long count = copy_bytes(to, size, (uintptr_t)from, true);

	if (count > 0)
		((char *)to)[count - 1] = '\0';
	return count;
}

#include "machine.h"

uint64_t bypass_follow(const struct read_path *path, const uint64_t *registers)
{
	uint64_t value = path->used ? registers[path->reg] : 0;

	if (!value)
		return 0;
	value += path->offsets[0];
	for (int i = 0; i < path->loads; i++) {
		if (!load(&value, sizeof(value), TYPE_SIGNED, (__s64)value))
			return 0;
		value += path->offsets[i + 1];
	}
	return value;
}

bool bypass_read_facts(struct message *hit, const struct op *ops, uint32_t first,
		       const uint64_t *registers)
{
	static struct machine machine;
	/* Or the compiler would call memcpy(), which clears the upper halves of the vectors. */
	volatile uint8_t *facts = (uint8_t *)hit + offsetof(struct message, whole.facts);
	enum machine_state state = MACHINE_RUNS;

	machine.first = first;
	machine.next = machine.size = 0;
	for (int i = 0; i <= REG_STACK; i++)
		machine.registers[i] = (__s64)registers[i];
	for (int i = 0; i < MAX_STEPS && state == MACHINE_RUNS; i++)
		state = machine_step(&machine, ops);
	/* They would only say that the layout is unknown. */
	hit->whole.facts_size = state == MACHINE_ENDS && !stubs.has_missed_facts ? machine.size : 0;
	for (uint32_t i = 0; i < hit->whole.facts_size; i++)
		facts[i] = machine.facts[i];
	return state != MACHINE_DROPS;
}
