/* SPDX-License-Identifier: BSD-2-Clause */
/* The recorder's end of the lobbies: news in place of perf's, and memory for agents' channels. */
#ifndef INFTRACE_LOBBY_H
#define INFTRACE_LOBBY_H

#include "record/task_events.h"

#define LOBBY_CHANNEL_NAME "inftrace-channel"

struct lobbies;

struct lobbies_setup {
	u64 token;
	size_t channel_bytes;
	bool tells_of_tasks; /* perf does not */
	task_handler *handle;
	void (*note)(void *context, const char *note);
	void *context;
};

struct lobbies *lobbies_new(const struct lobbies_setup *setup);
/* This and those below take NULL for none. */
void lobbies_free(struct lobbies *lobbies);

bool lobbies_serve(const struct lobbies *lobbies, u32 uid);
/* Takes over a file with a struct lobby_page, which the processes of user @uid write to. */
void lobbies_add(struct lobbies *lobbies, u32 uid, const char *path, int fd);
/* Hands out the news, and answers it. */
void lobbies_drain(struct lobbies *lobbies);
/* If @mapping is memory that was handed out and is not in use yet, points its path at that. */
void lobbies_locate(struct lobbies *lobbies, u32 pid, struct mapping *mapping);

#endif
