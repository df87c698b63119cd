/* SPDX-License-Identifier: BSD-2-Clause */
/* Tells a BPF object that includes ids.bpf.h who the recorder is. */
#ifndef INFTRACE_OWN_IDS_H
#define INFTRACE_OWN_IDS_H

#include <sys/sysmacros.h>
#include <unistd.h>

#include "probe/namespaces.h"

#define KERNEL_MINOR_BITS 20

static inline u32 kernel_device_number(dev_t device)
{
	return major(device) << KERNEL_MINOR_BITS | minor(device);
}

#define set_own_ids(rodata)                                                        \
	do {                                                                       \
		struct stat namespace_;                                            \
                                                                                   \
		(rodata)->recorder_pid = getpid();                                 \
		if (!in_pid_namespace(&namespace_))                                \
			break;                                                     \
		(rodata)->namespace_dev = kernel_device_number(namespace_.st_dev); \
		(rodata)->namespace_ino = namespace_.st_ino;                       \
	} while (0)

#endif
