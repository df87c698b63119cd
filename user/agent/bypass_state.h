/* SPDX-License-Identifier: BSD-2-Clause */
/* What the files of the stubs share. */
#ifndef INFTRACE_BYPASS_STATE_H
#define INFTRACE_BYPASS_STATE_H

#include <link.h>

#include "agent/bypass.h"
#include "agent/channel_layout.h"

struct stub {
	uintptr_t function;	    /* 0 if it is free */
	const struct bypass *offer; /* NULL while it only passes calls on */
};

struct stubs {
	const struct gate_page *gate;
	uint64_t destroyed;
	uint64_t runtimes_with_destructor;    /* a bit for each that has one in a slot */
	uint64_t runtimes_missing_destructor; /* the same for those with one that is not */
	bool has_missed_function;
	bool is_sandboxed; /* so any system call could be fatal */
	bool has_missed_facts;
	uint32_t count;
	struct stub all[FIRST_DOOR_STUB];
};

extern struct stubs stubs;

static inline uintptr_t address_of_stub(const struct stub *stub)
{
	return (uintptr_t)bypass_stubs + (size_t)STUB_SIZE * (stub - stubs.all);
}

static inline bool gate_may_export(const struct gate_page *gate, const char *name)
{
	uint32_t bit = name_filter_bit(name);

	return gate->bypasses.names[bit / 8] >> bit % 8 & 1;
}

/* bypass.c. False if there is no channel. */
bool bypass_open_channel(void);
void bypass_add_flags(enum channel_flags flags);
void bypass_close_channel(void);

/* bypass_read.c, for one caller at a time. It first forgets what it has read so far. */
void bypass_begin_reading(void);
/* @registers are by the numbers that a path has. 0 if it cannot be read. */
uint64_t bypass_follow(const struct read_path *path, const uint64_t *registers);
/* Adds the facts to @hit, which is in a union long_message. False if the call does not count. */
bool bypass_read_facts(struct message *hit, const struct op *ops, uint32_t first,
		       const uint64_t *registers);

/* A loaded file. */
struct object {
	uintptr_t base;
	const ElfW(Phdr) * segments;
	const char *path;
	uint32_t count;
};

/* bypass_slots.c. Call it when the stubs have changed. */
void slots_learn_stubs(void);
/* NULL unless @function has a stub that is in use, and is to be redirected in one of @places. */
const struct stub *slots_take_stub(uintptr_t function, enum bypass_places places);
/* Points the slots of stubs that are in use at them, and those of the others at their functions. */
void slots_update(const struct object *object);

#endif
