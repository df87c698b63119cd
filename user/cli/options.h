/* SPDX-License-Identifier: BSD-2-Clause */
/* Options that commands share. A parser that is given bad text says why and exits. */
#ifndef INFTRACE_OPTIONS_H
#define INFTRACE_OPTIONS_H

#include <argp.h>

#include "util/util.h"

#define DEFAULT_CAPTURE "inftrace.data"
#define EXIT_USAGE 2
/* Keys from here on have no short option. */
#define FIRST_LONG_KEY 0x100

/* [FILE], for a const char *. */
extern const struct argp capture_argp;
/* -i and --slowest, for a struct selection. */
extern const struct argp selection_argp;
/* --inference, --layer and --driver, for a struct rules. It adds the built-in ones first. */
extern const struct argp rules_argp;

u64 parse_count(struct argp_state *state, const char *option, const char *text, u64 least);
u64 parse_duration(struct argp_state *state, const char *option, const char *text);
u64 parse_size(struct argp_state *state, const char *option, const char *text);
double parse_percent(struct argp_state *state, const char *option, const char *text);
/* The index of @text in @choices. */
int parse_choice(struct argp_state *state, const char *option, const char *text,
		 const char *const *choices, size_t count);
/* A process that exists. */
u32 parse_pid(struct argp_state *state, const char *text);

struct selection;

/* Says why a selection that had to find something found nothing. */
void say_none_selected(const char *path, const struct selection *selection);

#endif
