/* SPDX-License-Identifier: BSD-2-Clause */
/* The functions that the recorder offers to the agent's stubs, in the gate's page. */
#ifndef INFTRACE_BYPASS_LAYOUT_H
#define INFTRACE_BYPASS_LAYOUT_H

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "records.h"

#define MAX_BYPASSES 2048
#define MAX_BYPASS_RULES 256
#define NAME_FILTER_BITS (1 << 16)
#define IDENTITY_BYTES 512

enum bypass_kind {
	BYPASS_PLAIN,	   /* its object says all */
	BYPASS_WITH_FACTS, /* the same, after the first call for each object has had them read */
	BYPASS_DESTRUCTOR, /* of such objects */
	BYPASS_WHOLE,	   /* all is read at each call; only where there are no uprobes */
	BYPASS_SANDBOX,	   /* prctl(), which comes before a seccomp filter */
};

/* Where pointers to a function are redirected. */
enum bypass_places {
	PLACE_IMPORTS = 1 << 0,	  /* wherever the loader or dlsym() finds it by name */
	PLACE_CONSTANTS = 1 << 1, /* in what is read-only once its file is relocated */
	PLACE_VARIABLES = 1 << 2, /* in the rest of its file's initialised data */
};

/* A call counts only if the variable that an argument points at has this value. */
struct bypass_guard {
	uint8_t type; /* 0 if every call counts */
	uint8_t argument;
	int32_t value;
};

struct bypass {
	uint16_t site;
	uint16_t return_site; /* 0 if its end is not wanted */
	uint8_t kind;
	uint8_t argument; /* the number of the one that is its object */
	uint8_t pushed;	  /* picks the code of bypass_pushes that stands for the probed one... */
	uint8_t skipped;  /* ...and this many bytes of the function, after which it goes on */
	struct bypass_guard guard;
	bool is_layer : 1;
	bool is_supporting : 1; /* it matters only beside others */
	uint8_t runtime;	/* a number below 64, which ties a destructor to its layers */
	uint8_t places;
	uint8_t rule;
	uint64_t file;	   /* its identity */
	uint64_t function; /* its address in the file */
};

/* A path's register is an argument's number or REG_STACK, and at a return one of these. */
enum {
	STUB_RESULT,
	STUB_KEPT,
};
struct bypass_rule {
	struct read_path at_entry[HIT_VALUES];
	struct read_path at_exit[HIT_VALUES];

	uint16_t program; /* where its ops start; 0 if it has none */
	bool keeps;	  /* the address of a result in memory, for the return */
	bool gives_a_name;
};

/* It only grows. All that an entry of @all needs is in place before @count includes it. */
struct bypasses {
	uint32_t count;
	uint32_t rule_count;
	uint32_t op_count;
	struct bypass all[MAX_BYPASSES];
	struct bypass_rule rules[MAX_BYPASS_RULES];
	uint8_t names[NAME_FILTER_BITS / 8]; /* a bit for each name that they are exported by */
	struct op ops[MAX_OPS];
};

/* The agent runs these before the sanitizers are ready for a call to the C library. */
static inline uint64_t bypass_mix(uint64_t hash, uint64_t value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 29;
}

static inline uint32_t name_filter_bit(const char *name)
{
	uint64_t hash = 0;

	while (*name)
		hash = hash * 131 + (uint8_t)*name++;
	return bypass_mix(hash, 0) % NAME_FILTER_BITS;
}

/*
 * A file is known by its segments' headers, its build id, and, as many have none, the addresses of
 * its last functions in the unwind index. Those are the last bytes of a segment, and this many.
 */
static inline size_t identity_size(const Elf64_Phdr *segment)
{
	if (!segment->p_vaddr || (segment->p_type != PT_NOTE && segment->p_type != PT_GNU_EH_FRAME))
		return 0;
	return segment->p_filesz < IDENTITY_BYTES ? segment->p_filesz : IDENTITY_BYTES;
}

static inline uint64_t identity_add(uint64_t identity, const void *bytes, size_t size)
{
	for (uint32_t word, at = 0; at + sizeof(word) <= size; at += sizeof(word)) {
		__builtin_memcpy(&word, (const char *)bytes + at, sizeof(word));
		identity = bypass_mix(identity + 1, word);
	}
	return identity;
}

#endif
