/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Where agents leave word for a recorder that the kernel tells too little. Each user has a file of
 * their own, which nobody else can open. The recorder never maps it, and believes none of it.
 */
#ifndef INFTRACE_LOBBY_LAYOUT_H
#define INFTRACE_LOBBY_LAYOUT_H

#include <stdint.h>
#include <string.h>

/* After the gate's path. */
#define LOBBY_SUFFIX ".%u.lobby"
#define LOBBY_SEATS 256

enum gate_flags {
	GATE_HAS_LOBBIES = 1 << 0,
	/* The recorder may not open a process's own memory. */
	GATE_HANDS_OUT_CHANNELS = 1 << 1,
};

enum news {
	NEWS_EXEC,
	NEWS_FORK,
	NEWS_MAPPINGS,
	NEWS_WANTS_CHANNEL,
	NEWS_CANNOT_TAKE_CHANNEL,
};

struct seat {
	uint32_t ticket; /* written last */
	uint16_t news;
	uint16_t sandbox; /* when the program started */
	uint32_t tid;
	uint32_t parent;
	uint64_t time;
	struct seat_answer {
		uint32_t ticket;
		int32_t fd; /* the recorder's, of memory that starts with the token inverted */
	} answer;
};

struct lobby_page {
	uint32_t recorder_pid;
	uint32_t last_ticket;
	struct seat seats[LOBBY_SEATS];
};

/* From the text of /proc/PID/status, a number that grows with each seccomp filter. */
static inline uint16_t sandbox_depth(const char *status)
{
	uint16_t depth = 0;

	while ((status = strstr(status, "\nSeccomp")) && (status = strchr(status, '\t'))) {
		uint16_t number = 0;

		for (status++; *status >= '0' && *status <= '9'; status++)
			number = number * 10 + *status - '0';
		depth += number;
	}
	return depth;
}

#endif
