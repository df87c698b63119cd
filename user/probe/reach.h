/* SPDX-License-Identifier: BSD-2-Clause */
/* How the agent's stubs get at a function, and its sites where there are no uprobes. */
#ifndef INFTRACE_REACH_H
#define INFTRACE_REACH_H

#include "probe/image.h"
#include "probe/plan.h"

/* What the beside or table key of @rule makes of the function at @found, as an array to free. */
u64 *reach_follow_tables(struct image *image, const struct rule *rule, u64 found);

/* Sets the places of those of the array @functions that may get stubs, and what @binary needs. */
void reach_find_places(struct binary *binary, struct image *image, struct function **functions);

/* Instead of sites_add_function(). A return site has the entry's key, inverted. */
void reach_add_function(struct site_set *set, struct function *function);

#endif
