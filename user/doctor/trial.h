/* SPDX-License-Identifier: BSD-2-Clause */
/* Tries something in a process of its own, which may crash or hang. */
#ifndef INFTRACE_TRIAL_H
#define INFTRACE_TRIAL_H

#include "util/util.h"

/* Zeroed is one that needs nothing and gives nothing but its result. */
struct trial {
	void *data; /* what the attempt changes here comes back */
	size_t size;

	/* trial_run() sets the rest. */
	int err;      /* the attempt's own negative errno, or -ECHILD if it did not return */
	char *output; /* what it printed */
	char *why;    /* its first message, or how it ended; NULL if it succeeded */
};

/* True if @attempt returned 0. */
bool trial_run(struct trial *trial, int (*attempt)(void *data), u64 patience_ns);
void trial_release(struct trial *trial);

#endif
