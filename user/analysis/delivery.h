/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A device can run a command long after its inference has ended. This holds spans back until their
 * commands have their times, and hands inferences and driver calls on in the order they ended.
 */
#ifndef INFTRACE_DELIVERY_H
#define INFTRACE_DELIVERY_H

#include "analysis/correlate.h"

struct delivery;

struct delivery *delivery_new(const struct sink *sink);
void delivery_free(struct delivery *delivery);

/* Appends @call to @inference, which is open, or takes it as loose for NULL. */
void delivery_add_call(struct delivery *delivery, struct inference *inference,
		       const struct device_call *call);
void delivery_add_times(struct delivery *delivery, u64 command, const struct device_times *times);
/* The caller can reuse either at once. */
void delivery_add_inference(struct delivery *delivery, struct inference *inference);
void delivery_add_driver(struct delivery *delivery, const struct driver_call *driver);
/* The same, ahead of any that are held. It must await no times. */
void delivery_add_now(struct delivery *delivery, struct inference *inference);
/* Hands on all that is held, with the missing times unknown. */
void delivery_flush(struct delivery *delivery);

/* The same for those that ended before @before_ns. */
void delivery_give_up(struct delivery *delivery, u64 before_ns);
/* No longer awaits the times of an open inference's commands. */
void delivery_forget(struct delivery *delivery, struct inference *inference);
/* At a gap that was left on purpose, drops those whose times it has taken. */
void delivery_leave_out(struct delivery *delivery, const struct reader *reader);

/* The lowest id that is held; UINT64_MAX if there is none. */
u64 delivery_oldest(const struct delivery *delivery);

#endif
