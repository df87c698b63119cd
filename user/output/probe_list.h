/* SPDX-License-Identifier: BSD-2-Clause */
#ifndef INFTRACE_PROBE_LIST_H
#define INFTRACE_PROBE_LIST_H

#include "probe/plan.h"

/* A table of the functions that a rule matched, with their sites or the reason for having none. */
void probe_list_print(const struct binary *binary, const char *remark, FILE *out);
/*
 * A table of the described functions that no file has, with the causes. Nothing if there are none.
 */
void probe_list_print_unfound(const struct plan *plan, FILE *out);

#endif
