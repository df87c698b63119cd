/* SPDX-License-Identifier: BSD-2-Clause */
/* What the agent's C needs to know of each architecture. */
#ifndef INFTRACE_CPU_H
#define INFTRACE_CPU_H

#ifdef __aarch64__
#define OLDEST_GLIBC "GLIBC_2.17"
#define cpu_relax() __asm__ volatile("yield")
#else
#define OLDEST_GLIBC "GLIBC_2.2.5"
#define cpu_relax() __builtin_ia32_pause()
#endif

#endif
