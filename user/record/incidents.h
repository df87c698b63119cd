/* SPDX-License-Identifier: BSD-2-Clause */
/* Brings the kernel's log, runtime PM, clocks and the stacks of stuck threads into the capture. */
#ifndef INFTRACE_INCIDENTS_H
#define INFTRACE_INCIDENTS_H

#include "record/spans.h"

struct incidents;

/* @queue gets events of type TASK_INCIDENT, to be given to incidents_add() in order. */
struct incidents *incidents_new(struct writer *writer, struct spans *spans, task_handler *queue,
				void *context);
void incidents_free(struct incidents *incidents);

/* Takes in all that has happened. It reads nothing of the machine before @device_is_in_play. */
void incidents_drain(struct incidents *incidents, bool device_is_in_play);
void incidents_add(struct incidents *incidents, const struct kernel_event *sample);
/* Before each flush, and with @is_last before the spans end. */
void incidents_settle(struct incidents *incidents, bool is_last);

#endif
