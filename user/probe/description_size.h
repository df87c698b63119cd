/* SPDX-License-Identifier: BSD-2-Clause */
#ifndef INFTRACE_DESCRIPTION_SIZE_H
#define INFTRACE_DESCRIPTION_SIZE_H

#include "probe/sections.h"

/* Fails, at the line that is too much, if a description has more of something than is cheap. */
int description_check_size(const struct sections *sections);

#endif
