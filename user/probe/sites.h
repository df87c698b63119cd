/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Chooses the instructions to probe. A return is seen by a probe at or just before it. A
 * uretprobe's false return address breaks unwinding, so only a function that never unwinds gets
 * one.
 */
#ifndef INFTRACE_SITES_H
#define INFTRACE_SITES_H

#include "probe/description.h"
#include "probe/elf_file.h"

struct function {
	const struct rule *rule;
	u64 address;
	char *symbol;
	char *type;
	bool ends_at_next;
	bool has_own_convention;
	u8 places; /* enum bypass_places; 0 if it can have no stub */

	/* sites_add_function() sets the rest. */
	const struct site_set *set;
	const char *problem; /* why it has no sites */
	bool reenters;	     /* its entry site can be hit again within one call */
	bool has_tail_calls;
	bool can_be_bypassed; /* a stub can stand in for its site, with nothing to do before it */
	u32 return_count;
	u32 blind_jump_count; /* tail calls through a pointer */
	char **imports;	      /* tail calls to other files */
};

/* One instruction can be several of an entry, a return and an escape. */
struct site {
	u64 key; /* its address; inverted for a uretprobe */
	bool is_uretprobe;
	bool is_always_on; /* more than layers depend on it */
	u64 offset;
	struct instruction instruction;
	struct site_reads reads;

	const struct function *entry;
	bool returns;
	bool ends_inference;
	const struct rule *exit_rule; /* whose at_exit values it reads */
	bool escapes;		      /* a tail call that leaves the probed code... */
	char *import;		      /* ...for this function... */
	bool import_is_probed;	      /* ...unless its returns have been found. */
};

/* Sites of one file that are attached together. Zeroed is empty. */
struct site_set {
	struct binary *binary;
	const struct rules *rules;
	struct function **functions;
	struct site *sites; /* a hash table */
	u32 first_id;	    /* the attacher's; 0 until it is first attached */
};

/* The set takes over @function. */
void sites_add_function(struct site_set *set, struct elf_file *file, struct function *function);
/*
 * Adds only the returns of the code at @address. False, and nothing added, if they are not known.
 */
bool sites_add_returns(struct site_set *set, struct elf_file *file, u64 address);
void site_set_release(struct site_set *set);

#endif
