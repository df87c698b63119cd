/* SPDX-License-Identifier: BSD-2-Clause */
/* Which sets of sites are probed in which process. Process 0 is every process. */
#ifndef INFTRACE_ATTACHMENTS_H
#define INFTRACE_ATTACHMENTS_H

#include "probe/plan.h"
#include "probe/uprobes.h"

struct attachments;

/* Says why when it returns NULL. */
struct attachments *attachments_new(struct uprobes *uprobes, bool switches_layers);
void attachments_free(struct attachments *attachments);

/* When @set got its probes in @pid; 0 if it has none. */
u64 attachments_time(struct attachments *attachments, const struct site_set *set, u32 pid);
/*
 * A set that fails is left with no probes, and has a time all the same. Returns a negative errno.
 */
int attachments_add(struct attachments *attachments, struct site_set *set, u32 pid);
void attachments_drop(struct attachments *attachments, const struct site_set *set, u32 pid);
void attachments_drop_process(struct attachments *attachments, u32 pid);
/* Takes the layers' probes out of every process, or puts them back. Returns a negative errno. */
int attachments_switch_layers(struct attachments *attachments, bool on);
/* Call it before probing a dropped process anew, or its hits could come twice. */
void attachments_settle(struct attachments *attachments);

/*
 * The kernel keeps a probe at its offset when a file is overwritten, where it would land in the
 * middle of other code. The descriptor is readable when that has begun.
 */
int attachments_fd(const struct attachments *attachments);
void attachments_drop_overwritten(struct attachments *attachments);

#endif
