/* SPDX-License-Identifier: BSD-2-Clause */
/* The agent's end of a lobby. */
#ifndef INFTRACE_NEWS_H
#define INFTRACE_NEWS_H

#include "agent/agent.h"
#include "agent/lobby_layout.h"

/* Maps the first @bytes of a file, with only calls that the loader makes. NULL if it cannot. */
void *map_shared_file(const char *path, size_t bytes, bool writes);
/* Likewise. Returns the size of the text, after which it puts a NUL. */
size_t read_small_file(const char *path, char *text, size_t room);
/* This process's sandbox_depth() when it was first asked for, which has to be as it starts. */
uint16_t first_sandbox(void);

/* Enters the lobby of user @uid, if the gate has any. */
void news_open(const struct gate_page *gate, const char *gate_path, uint32_t uid);
void news_close(void);
/* Makes no system call. Returns the ticket, or 0 if there is no lobby. */
uint32_t news_post(enum news news);
/* The memory that the recorder has answered with, or MAP_FAILED. */
void *news_map_answer(const struct gate_page *gate, uint32_t ticket, size_t bytes);

#endif
