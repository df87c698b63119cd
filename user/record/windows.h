/* SPDX-License-Identifier: BSD-2-Clause */
/* Takes the layers' probes and stubs out and puts them back, as a budget decides. */
#ifndef INFTRACE_WINDOWS_H
#define INFTRACE_WINDOWS_H

#include "capture/writer.h"
#include "record/attachments.h"
#include "record/budget.h"
#include "record/gate.h"

/* Call it when every event so far has been handled. @gate may be NULL. */
void windows_follow(struct budget *budget, struct attachments *attachments, struct gate *gate,
		    struct writer *writer);

#endif
