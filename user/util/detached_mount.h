/* SPDX-License-Identifier: BSD-2-Clause */
/* A mount that is attached nowhere, so that the machine's own mounts neither matter nor change. */
#ifndef INFTRACE_DETACHED_MOUNT_H
#define INFTRACE_DETACHED_MOUNT_H

/* The descriptor of its root, or a negative errno. */
int detached_mount(const char *filesystem);

#endif
