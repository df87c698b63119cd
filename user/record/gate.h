/* SPDX-License-Identifier: BSD-2-Clause */
/* The recorder's side of the agent: puts it where a command can load it, and lets it go on. */
#ifndef INFTRACE_GATE_H
#define INFTRACE_GATE_H

#include "agent/gate_layout.h"
#include "probe/mappings.h"
#include "probe/plan.h"
#include "record/lobby.h"

struct gate;

/* Says why when it returns NULL. Every other function takes NULL for "no agent". */
struct gate *gate_open(u32 ring_bytes, bool for_command, bool for_residents);
/* For a command alone. */
struct gate *gate_new(u32 ring_bytes);
/* Releases all who wait, now and later. */
void gate_free(struct gate *gate);

/* NULL unless it is for them. */
const char *gate_path_for_residents(const struct gate *gate);
/* That of the agent that goes with this recorder. */
u64 gate_agent_mark(void);
/* True once any user has been admitted, whose agents may then be holding. */
bool gate_has_guests(const struct gate *gate);

/* Has agents say what the kernel will not, if anything. It fills in the token and the size. */
void gate_open_lobbies(struct gate *gate, struct lobbies_setup setup);
/* NULL if there is no need for any. */
struct lobbies *gate_lobbies(const struct gate *gate);
/* Before an agent of this user finds the gate. Says why it fails. */
int gate_admit(struct gate *gate, u32 uid);
/* True if @mapping may be a channel, which its path then opens. */
bool gate_locate_channel(const struct gate *gate, u32 pid, struct mapping *mapping);

/* Adds to the environment of a command. */
void gate_export(const struct gate *gate, char ***environment);
struct gate_page *gate_page(struct gate *gate);
/* What a channel starts with. */
u64 gate_token(const struct gate *gate);
struct agent_state {
	bool holds;
	bool is_layer; /* an OpenCL loader will load it */
};

struct agent_state gate_find_agent(const struct gate *gate, u32 pid,
				   const struct mapping *mappings);

/* Call it before asking the kernel what is new, and again once that has its probes. */
/* True if the process is the command of another recorder, which is still there. */
bool gate_finds_another(const struct gate *gate, const struct mapping *mappings);

void gate_advance(struct gate *gate);
/* A new @lost_ns makes agents have the facts of each object read again. */
void gate_forget_facts(struct gate *gate, u64 lost_ns);
void gate_hold_forks(struct gate *gate);
void gate_switch_layers(struct gate *gate, bool on);

#endif
