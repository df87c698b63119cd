/* SPDX-License-Identifier: BSD-2-Clause */
/* Makes residents of one name wait for this recorder as they start, and finds them. */
#ifndef INFTRACE_BELL_H
#define INFTRACE_BELL_H

#include "record/gate.h"

struct bell;

/* An empty @name is any. Says why when it returns NULL. The others take that NULL. */
struct bell *bell_new(const struct gate *gate, const char *name);
void bell_free(struct bell *bell);
/* The processes of that name with a resident, as an array to free: at first, and after a ring. */
u32 *bell_answer(struct bell *bell);

#endif
