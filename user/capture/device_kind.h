/* SPDX-License-Identifier: BSD-2-Clause */
/* What a call to a device's API does. Captures store these numbers, and the agent shares them. */
#ifndef INFTRACE_DEVICE_KIND_H
#define INFTRACE_DEVICE_KIND_H

enum device_kind {
	DEVICE_KERNEL = 1,
	DEVICE_WRITE = 2,
	DEVICE_READ = 3,
	DEVICE_COPY = 4,
	DEVICE_FILL = 5,
	DEVICE_MAP = 6,
	DEVICE_UNMAP = 7,
	DEVICE_FLUSH = 8,
	DEVICE_WAIT = 9,
	DEVICE_BUILD = 10,
	/* These are the kernel's. */
	DEVICE_JOB = 11,
	DEVICE_FENCE_WAIT = 12,
	/* And these are system calls on a device's node. */
	DEVICE_IOCTL = 13,
	DEVICE_POLL = 14,
	DEVICE_SELECT = 15,
	NR_DEVICE_KINDS,
};

enum device_call_flags {
	DEVICE_CALL_FAILED = 1 << 0,
	DEVICE_CALL_BLOCKS = 1 << 1,
	DEVICE_CALL_AWAITS_TIMES = 1 << 2,
};

/*
 * A transfer has its bytes. A kernel has its global sizes, then as many local ones, 0 if not given.
 */
#define DEVICE_MAX_SIZES 6

/* The sizes of a call on a node. It has a result once it has ended: if it failed, the errno. */
enum {
	NODE_REQUEST,
	NODE_RESULT,
};

enum stamp {
	STAMP_QUEUED,
	STAMP_SUBMIT,
	STAMP_START,
	STAMP_END,
	NR_STAMPS,
};

static inline const char *device_kind_name(enum device_kind kind)
{
	return (const char *[NR_DEVICE_KINDS]){ "",	      "kernel", "write", "read",
						"copy",	      "fill",	"map",	 "unmap",
						"flush",      "wait",	"build", "job",
						"fence-wait", "ioctl",	"poll",	 "select" }[kind];
}

#endif
