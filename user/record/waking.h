/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * An idle agent runs no code, so the slots of a few traced functions are pointed at stubs of its
 * door. Such a stub always leads on to its function, so a recorder can die at any point.
 */
#ifndef INFTRACE_WAKING_H
#define INFTRACE_WAKING_H

#include "agent/door_layout.h"
#include "probe/mappings.h"
#include "probe/plan.h"

/*
 * @memory is /proc/PID/mem, which has @door at @address. Returns why it could not, or NULL. It
 * @lacks_slots while the loader has bound none.
 */
const char *waking_begin(int memory, u64 address, struct door *door, const struct mapping *mappings,
			 struct binary *const *binaries, bool *lacks_slots);
/* Puts the slots back, those that an earlier recorder left too. */
void waking_end(int memory, const struct door *door, const struct mapping *mappings);

#endif
