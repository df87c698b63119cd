/* SPDX-License-Identifier: BSD-2-Clause */
/* Puts a device's stamps on the host's clock, from what the host knows of each command. */
#ifndef INFTRACE_DEVICE_CLOCK_H
#define INFTRACE_DEVICE_CLOCK_H

#include "capture/format.h"

/* Zeroed is unset. An offset is host time less device time. */
struct device_clock {
	bool is_set;
	s64 offset;
	u64 first_stamp;
	s64 first_low;
	s64 first_high;
};

/* Zeroed is empty. */
struct queue_lanes {
	struct lane_end {
		u64 device;
		u64 host;
	} * ends;
};

/*
 * Picks the lane for a command, and moves @start past the last one there. False if there are too
 * many.
 */
bool queue_lanes_place(struct queue_lanes *lanes, const u64 *stamps, u64 *start, u32 *lane);

/* What the host saw of a command. */
struct command_bounds {
	u64 call_start_ns;
	u64 call_end_ns;
	u64 seen_ended_ns;
};

/*
 * The command starts no earlier than its enqueue, lasts exactly as long as the device says, and
 * overlaps another of its queue only if it did so on the device.
 */
struct device_times device_clock_map(struct device_clock *clock, struct queue_lanes *lanes,
				     const u64 stamps[NR_STAMPS],
				     const struct command_bounds *bounds);

#endif
