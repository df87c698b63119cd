/* SPDX-License-Identifier: BSD-2-Clause */
#ifndef INFTRACE_SAME_FILE_H
#define INFTRACE_SAME_FILE_H

#include "util/util.h"

/*
 * True if both descriptors lead to one file, which a probe on either is then on. Each overlay that
 * shows a file gives it a device number of its own, so stat() cannot tell. It takes CAP_SYS_ADMIN.
 */
bool is_same_file(int one, int other);

#endif
