/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Keeps incidents from flooding a capture. Each device, clock and level of the log has a rate of
 * its own, so that a noisy one hides no other, and the latest of each is always written in the end.
 */
#ifndef INFTRACE_THROTTLE_H
#define INFTRACE_THROTTLE_H

#include "capture/writer.h"

/* Zeroed, with @writer set, is empty. */
struct throttle {
	struct writer *writer;
	struct throttled *sources;
	u64 devices_busy_until_ns;
	u64 skipped;
};

/* Takes over @incident. */
void throttle_add(struct throttle *throttle, struct incident *incident);
/* Writes what was held back, as far as the rates allow at @time. */
void throttle_catch_up(struct throttle *throttle, u64 time);
void throttle_release(struct throttle *throttle);

#endif
