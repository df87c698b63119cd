// SPDX-License-Identifier: BSD-2-Clause
#include "probe/trap_costs.h"

#include <link.h>

#define BATCHES 8
#define CALLS 8

#ifdef __aarch64__
#define JUMP "b"
#define MOVE "mov x9, x0"
#else
#define JUMP "jmp"
#define MOVE "mov %rdi, %rax"
#endif

__asm__(".pushsection .text\n"
	".balign 4\n"
	"trap_emulated: " JUMP " 1f\n"
	"1: ret\n"
	"trap_stepped: " MOVE "\n"
	"ret\n"
	".popsection\n");

__attribute__((visibility("hidden"))) void trap_emulated(void), trap_stepped(void);

/* The program comes first. */
static int find_offsets(struct dl_phdr_info *program, size_t size, void *context)
{
	u64 address = (uintptr_t)trap_emulated - program->dlpi_addr, *offsets = context;

	for (size_t i = 0; i < program->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &program->dlpi_phdr[i];

		if (segment->p_type != PT_LOAD || address - segment->p_vaddr >= segment->p_filesz)
			continue;
		offsets[COST_EMULATED] = address - segment->p_vaddr + segment->p_offset;
		offsets[COST_STEPPED] =
			offsets[COST_EMULATED] + (uintptr_t)trap_stepped - (uintptr_t)trap_emulated;
		return 1;
	}
	return -1;
}

bool trap_samples_find(u64 offsets[NR_TRAP_KINDS])
{
	return dl_iterate_phdr(find_offsets, offsets) == 1;
}

static u32 time_batch(enum probe_cost kind)
{
	u64 start_ns = now_ns();

	for (int i = 0; i < CALLS; i++) {
		if (kind == COST_EMULATED)
			trap_emulated();
		else
			trap_stepped();
	}
	return (now_ns() - start_ns) / CALLS;
}

void trap_samples_time(u32 ns[NR_TRAP_KINDS])
{
	for (int kind = 0; kind < NR_TRAP_KINDS; kind++) {
		ns[kind] = UINT32_MAX;
		for (int i = 0; i < BATCHES; i++) {
			u32 each = time_batch(kind);

			ns[kind] = MIN(ns[kind], each);
		}
	}
}
