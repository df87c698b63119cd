/* SPDX-License-Identifier: BSD-2-Clause */
/* Writes a capture of bounded size. As a flight recorder, it keeps statistics and some detail. */
#ifndef INFTRACE_FLIGHT_H
#define INFTRACE_FLIGHT_H

#include "capture/pages.h"
#include "capture/writer.h"

struct flight;

/* @fd stays the caller's. */
struct flight *flight_new(int fd, const struct pages_setup *setup);
/* The caller frees it. */
struct writer *flight_writer(struct flight *flight);
void flight_free(struct flight *flight);

#endif
