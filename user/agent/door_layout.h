/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A resident is an agent that its user has preloaded, and that idles until a recorder writes to its
 * door. The door is the process's own memory, so only those who may debug it can.
 */
#ifndef INFTRACE_DOOR_LAYOUT_H
#define INFTRACE_DOOR_LAYOUT_H

#include <string.h>

#include "agent/gate_layout.h"

#define RESIDENT_FILE "libinftrace-agent.so"
#define DOOR_MAGIC "inftrace's door"
#define DOOR_STUBS 64

/* Root's is not under /tmp, of which a service may have its own. */
#define ROOT_FOLDER "/run/inftrace"
#define USER_FOLDER "/tmp/inftrace-%u"
/*
 * A FIFO in one of those, which can be opened for writing only while a recorder has it open. That
 * one waits for programs of the name that follows, or for any if none does.
 */
#define BELL_PREFIX "/bell-"

enum door_state {
	DOOR_LOADING,
	DOOR_STARTING, /* it will look at the door before the program runs */
	DOOR_RUNNING,
	DOOR_UNUSED, /* another copy of the agent came first */
};

struct door {
	char magic[sizeof(DOOR_MAGIC)];

	/* The agent's. */
	uint64_t first_stub;
	uint16_t stub_size;
	uint16_t sandbox;
	uint8_t state;
	uint8_t attended; /* the last serial that it has acted on */

	/* The recorder's. It writes the serial last, and one byte cannot be seen in part. */
	uint8_t serial;
	struct invitation {
		char gate_path[MAX_GATE_PATH]; /* empty as it leaves */
		uint32_t uid;
	} invitation;
	uint64_t functions[DOOR_STUBS]; /* where each stub leads; one that is set never changes */
};

/*
 * Name @index of a process, or NULL: that of its program, and that of the script which this may
 * run.
 * @words is /proc/PID/cmdline, with a NUL after its @size bytes.
 */
static inline const char *name_of_process(const char *words, size_t size, int index)
{
	for (const char *word = words; word < words + size; word += strlen(word) + 1) {
		const char *slash = strrchr(word, '/');

		if ((word == words || *word != '-') && !index--)
			return slash ? slash + 1 : word;
	}
	return NULL;
}

#define PROCESS_NAMES 2

#endif
