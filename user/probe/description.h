/* SPDX-License-Identifier: BSD-2-Clause */
/* Which functions to probe and what they mean, from runtime descriptions and from the user. */
#ifndef INFTRACE_DESCRIPTION_H
#define INFTRACE_DESCRIPTION_H

#include <regex.h>

#include "agent/bypass_layout.h"
#include "capture/device_kind.h"
#include "probe/pattern.h"
#include "probe/signature.h"

#define USER_RUNTIME "user"

enum role {
	ROLE_INFERENCE,
	ROLE_DRIVER,
	ROLE_LAYER,
	ROLE_SPAN,	 /* any other function to time */
	ROLE_GRAPH,	 /* runs layers back to back */
	ROLE_ENDING,	 /* ends an inference that another function began */
	ROLE_DESTRUCTOR, /* of the objects of layers that the agent hooks; it is not probed */
	ROLE_NAMING,	 /* makes the object of a layer, and knows its facts */
	ROLE_OPENCL,

	/* These matter only beside the roles above. */
	ROLE_FIRST_SUPPORTING,
	ROLE_CATCH = ROLE_FIRST_SUPPORTING,
	ROLE_LONGJMP,
	ROLE_SWAPCONTEXT,
	ROLE_SETCONTEXT,
	ROLE_CONSTRUCTOR, /* a new model takes this object */
	ROLE_SANDBOX,	  /* prctl(); only a stub looks at it */

	ROLE_LEAF, /* never unwinds, and is not probed itself */
	NR_ROLES,
};

/* Whether a budget takes its probes out between windows. */
static inline bool role_is_windowed(enum role role)
{
	return role == ROLE_LAYER || role == ROLE_GRAPH;
}

extern const char *const role_names[NR_ROLES];

/* The meaning of each of a hit's values. */
enum {
	VALUE_OBJECT = 0, /* what runs a model or a layer */
	VALUE_NUMBER = 1, /* of a model within its object */
	VALUE_CHECK = 1,  /* differs if a layer's address has gone to another kind of object */
	VALUE_SOURCE = 1, /* of a hooked layer's facts, if that is not its object */
	VALUE_QUEUE = 1,
	VALUE_RESULT = 0,
	VALUE_STACK = 0, /* the stack pointer of the context switched to */
};

/* The same for those of a struct hit_more. */
enum {
	MORE_DIMENSIONS = 0,
	MORE_BLOCKING = 0,
	MORE_SIZES = 1, /* global work sizes, a region, or bytes */
	MORE_LOCAL = 4,
};

/* What an OpenCL function does, where that is no enum device_kind. */
enum {
	DOES_MAKE_KERNEL = NR_DEVICE_KINDS,
	DOES_RETAIN_KERNEL,
	DOES_RELEASE_KERNEL,
	DOES_MAKE_IMAGE,
	NR_DEEDS,
};

struct vtable_slot {
	char *class; /* as C++ spells it */
	u32 slot;
};

/* Names by number. The runtime's own table is found in its files if there are @starts. */
struct name_table {
	char *runtime;
	char *name;
	char **entries; /* an array, with NULL for the gaps */
	char **starts;	/* an array of its first entries */
};

struct rule {
	enum role role;
	char *section;
	char *runtime;
	struct pattern *patterns;    /* an array */
	struct vtable_slot *vtables; /* an array */
	char ***refers; /* an array; each is an array of strings that one function refers to */
	char *contains; /* it applies only to files that hold this text; NULL for all */
	s32 *beside;	/* an array: how many slots away from the one found its functions are */
	char *table;	/* or else what the words around a pointer to one look like */
	enum {
		IN_EACH_MODE,
		ONLY_WITH_UPROBES,
		ONLY_WITHOUT_UPROBES
	} mode;
	bool at_calls;	     /* the sites are at the function's calls through a register */
	char *soname;	     /* a glob; the rule's offsets hold only for such files */
	regex_t *types;	     /* an array; the first to match a function or a class gives a type */
	char **cpu_backends; /* an array of globs */
	char *model;	     /* what goes before a model's number */
	bool from_user;	     /* by an option such as --layer */
	bool from_file;
	bool ends_at_next;
	bool ends_layers;
	bool is_hooked;	    /* the agent may take its calls round the uprobe */
	bool never_unwinds; /* so a uretprobe is safe */
	bool checks_object;
	u8 hooked_value; /* which of a hit's values its facts go with */
	enum {
		FAILS_NEVER,
		FAILS_UNLESS_SUCCESS,
		FAILS_WITH_ZERO,
		FAILS_UNLESS_ZERO
	} fails;
	int does;
	u32 success;
	struct signature signature;
	struct read_path at_entry[HIT_VALUES];
	struct read_path at_exit[HIT_VALUES];
	struct read_path more[HIT_MORE_VALUES];
	struct op *program;		  /* an array, which reads its facts; NULL if it has none */
	const struct name_table **tables; /* an array of those that the program uses */
	struct name_table **literals;	  /* those of them that are its own */
};

/* A glob for where a runtime's files are usually installed. */
struct installed {
	char *runtime;
	char *glob;
};

/* Zeroed is empty. */
struct rules {
	struct rule **all;
	struct installed *installed;
	struct name_table **tables;
	bool reads_all_shapes;
	bool agent_only;
	bool has_only_uprobes; /* so no site need suit a stub */
};

/* Each says why it fails. */
int rules_add_description(struct rules *rules, const char *origin, const char *text);
int rules_add_file(struct rules *rules, const char *path);
int rules_add_built_in(struct rules *rules);
int rules_add_user(struct rules *rules, enum role role, const char *pattern);
void rules_release(struct rules *rules);

/* The number of the argument that a stub sends, or -1. */
int rule_hooked_argument(const struct rule *rule);
/* What a stub can make of its "when". */
struct bypass_guard rule_guard(const struct rule *rule);
bool rules_have_leaf(const struct rules *rules, const char *symbol);

/* The type of a layer that is run by @symbol, to free; NULL if the rule gives none. */
char *rule_type_of(const struct rule *rule, const char *symbol);

static inline bool rule_sees_failure(const struct rule *rule, u64 result)
{
	return rule->fails == FAILS_UNLESS_SUCCESS ? (u32)result != rule->success :
	       rule->fails == FAILS_WITH_ZERO	   ? !result :
						     rule->fails == FAILS_UNLESS_ZERO && result;
}

static inline bool rule_applies(const struct rules *rules, const struct rule *rule)
{
	return rule->mode != (rules->agent_only ? ONLY_WITH_UPROBES : ONLY_WITHOUT_UPROBES);
}

static inline bool rule_makes_object(const struct rule *rule)
{
	return rule->role == ROLE_NAMING || rule->role == ROLE_CONSTRUCTOR;
}

static inline bool rule_needs_exits(const struct rule *rule)
{
	return rule_makes_object(rule) ? rule->at_exit[VALUE_OBJECT].used :
					 rule->role < ROLE_DESTRUCTOR;
}

#endif
