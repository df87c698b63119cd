/* SPDX-License-Identifier: BSD-2-Clause */
/* The descriptors on which a system call is a call to a device. */
#ifndef INFTRACE_DEVICE_NODES_H
#define INFTRACE_DEVICE_NODES_H

#include "call_records.h"
#include "util/util.h"

struct device_node {
	struct device_key key;
	char *path; /* as /proc/PID/fd shows it */
};

/* Appends those of the array @paths, then this machine's accelerators'. Says why it fails. */
int device_nodes_find(struct device_node **nodes, char *const *paths);
void device_nodes_free(struct device_node *nodes);

#endif
