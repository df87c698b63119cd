/* SPDX-License-Identifier: BSD-2-Clause */
/* How far the kernel is locked down, even against root. */
#ifndef INFTRACE_LOCKDOWN_H
#define INFTRACE_LOCKDOWN_H

enum lockdown {
	LOCKDOWN_UNKNOWN, /* securityfs is not mounted, and this user may not mount it */
	LOCKDOWN_NONE,
	LOCKDOWN_INTEGRITY,	  /* modules must be signed */
	LOCKDOWN_CONFIDENTIALITY, /* also no kprobes, and BPF may not read the kernel's memory */
};

enum lockdown lockdown_level(void);

#endif
