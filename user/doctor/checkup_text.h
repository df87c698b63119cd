/* SPDX-License-Identifier: BSD-2-Clause */
/* Prints the results, what follows from them for each way of recording, and the remedies. */
#ifndef INFTRACE_CHECKUP_TEXT_H
#define INFTRACE_CHECKUP_TEXT_H

#include "doctor/checkup.h"

void checkup_print(const struct checkup *checkup, FILE *out);

#endif
