/* SPDX-License-Identifier: BSD-2-Clause */
/* Gives each model, layer and driver function its label in the capture. */
#ifndef INFTRACE_NAMES_H
#define INFTRACE_NAMES_H

#include "capture/writer.h"
#include "record/call_facts.h"
#include "util/text.h"

/* In a hit that no uprobe has seen, and that has the facts of the last with its object. */
#define BYPASSED_SITE UINT16_MAX

struct names;

/* Where in a process a model is. Another model can come to be in the same place. */
struct model_place {
	u64 runtime; /* a hash of its name, and of the model's if that is known */
	u64 object;
	u64 number;
};

/* What a naming function or a constructor has made at an address. */
struct made {
	u64 key;
	u32 facts;  /* from names_keep_facts() */
	u32 serial; /* 0 if making it again changes nothing */
	u64 check;
	u64 time;
};

struct layer_names {
	u32 label;
	u32 shapes;
	const char *file; /* of its model; may be NULL */
	u64 mark; /* tells the model that it is the first layer of from others; 0 if it cannot */
	u64 caller;
};

struct recalled {
	struct {
		u64 function; /* its address: a stub gives the site of its file's first copy */
		u64 object;
	} key;
	u64 time;
	struct layer_names layer;
};

/* What the addresses of one process mean. Zeroed is empty. */
struct name_space {
	u32 model_count;
	u64 lineage; /* the same in processes forked from one another */
	struct areas areas;
	struct made *layers, *births;
	struct recalled *recalled;
	ptrdiff_t last_recalled;
	struct {
		u64 key;
		u32 value;
	} * namesakes; /* how many models have had each file's name */
	struct {
		struct model_place key;
		u32 value;
	} * models; /* the last that ran there */
};

struct names *names_new(struct writer *writer);
void names_free(struct names *names);

void names_fork(struct names *names, struct name_space *child, struct name_space *parent);
void name_space_release(struct name_space *space);
u64 names_lineage(struct names *names, struct name_space *space);

/* Says once if they do not fit. The caller releases @facts. */
void names_read_facts(struct names *names, const struct name_space *space,
		      const struct function *function, const struct hit *hit,
		      struct call_facts *facts);
/* For names_add_object(), at the entry of a naming function or a constructor. */
u32 names_keep_facts(struct names *names, const struct name_space *space,
		     const struct function *function, const struct hit *hit);
/* A layer or a model has been made at @hit's object, by a call that began at @time. */
void names_add_object(struct names *names, struct name_space *space, const struct rule *rule,
		      const struct hit *hit, u64 time, u32 facts);
/* NULL unless @made can be trusted, and is of the runtime of @rule. */
const struct call_facts *names_facts(const struct names *names, const struct made *made,
				     const struct rule *rule);
/* Any layer named before @time may have been replaced unseen. */
void names_distrust_until(struct names *names, u64 time);

bool names_trust(const struct names *names, u64 named_ns);

/* One label for all that agree in role, runtime, type and @detail. */
u32 names_share(struct names *names, enum role role, const struct label *label, const char *detail);
u32 names_of_function(struct names *names, const struct function *function);
u32 names_of_inner_call(struct names *names, const char *outer, const char *inner);
/* Notes, once, why calls of @function have no end. */
void names_explain_escape(struct names *names, const struct function *function);
struct layer_names names_of_layer(struct names *names, struct name_space *space,
				  const struct function *function, const struct hit *hit);

#endif
