/* SPDX-License-Identifier: BSD-2-Clause */
/* The functions of the kernel and its modules that --kernel names. */
#ifndef INFTRACE_KERNEL_FUNCTIONS_H
#define INFTRACE_KERNEL_FUNCTIONS_H

#include "util/util.h"

/* Each has two probes, and the kernel takes them out one at a time. */
#define MAX_KERNEL_FUNCTIONS 64

struct kernel_function {
	char *name;
	char *module; /* NULL for the kernel's own */
	u64 address;  /* 0 if the kernel hides it */
	bool is_exit; /* of its module */
};

/* @patterns is an array of [MODULE:]GLOB. Says why it fails. */
int kernel_functions_find(struct kernel_function **functions, char *const *patterns);
void kernel_functions_free(struct kernel_function *functions);

#endif
