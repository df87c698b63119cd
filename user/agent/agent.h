/* SPDX-License-Identifier: BSD-2-Clause */
#ifndef INFTRACE_AGENT_H
#define INFTRACE_AGENT_H

#include <stddef.h>

#include "agent/cpu.h"
#include "agent/gate_layout.h"

#define EXPORTED __attribute__((visibility("default")))

/* A descendant may bring an older glibc, which would refuse to start it over a newer symbol. */
#define OLDEST(name) __asm__(".symver " #name ", " #name "@" OLDEST_GLIBC)

/* NULL unless a recorder is there. */
const struct gate_page *agent_gate(void);
/* False if it cannot be opened, or is for another version. Its lobby is that of user @uid. */
bool agent_enter_gate(const char *path, uint32_t uid);
void agent_leave_gate(void);
/* False in a second copy of the agent, which then does nothing. */
bool agent_is_first(void);
/* False if the C library cannot. */
bool agent_at_fork(void (*in_child)(void));
/* Makes the recorder look at this process's maps, and waits until it has. */
void agent_summon_recorder(void);
/* Shared memory that the recorder can open, or MAP_FAILED. It may hold. */
void *agent_map_channel(size_t bytes);
/* Takes up a recorder that has come, or lets go of one that has left. */
void agent_attend(void);
/* For the stub that wakes an idle agent: where its call goes on. */
uintptr_t door_enter(uint32_t number);

#endif
