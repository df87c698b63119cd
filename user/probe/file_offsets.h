/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Learns how this kernel gets from a descriptor to its device, without BTF: the recorder opens
 * files that it knows, and looks for them from its own task.
 */
#ifndef INFTRACE_FILE_OFFSETS_H
#define INFTRACE_FILE_OFFSETS_H

#include "call_records.h"
#include "util/util.h"

/*
 * Fills @words, with 0 for what cannot be read. For 0 it takes the caller's task, and returns that.
 */
typedef u64 kernel_peeker(void *context, u64 address, u64 words[PEEK_WORDS]);

bool file_offsets_find(struct file_offsets *offsets, kernel_peeker *peek, void *context);

#endif
