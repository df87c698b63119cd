/* SPDX-License-Identifier: BSD-2-Clause */
/* The packages take their version from here too. */
#ifndef INFTRACE_VERSION_H
#define INFTRACE_VERSION_H

#define INFTRACE_VERSION "0.2.0"

#endif
