/* SPDX-License-Identifier: BSD-2-Clause */
/* One recording, from starting its command to that command's end. */
#ifndef INFTRACE_SESSION_H
#define INFTRACE_SESSION_H

#include "record/recorder.h"

/* Takes the stream in place of a capture. */
struct watcher {
	struct writer_output output;
	/* After each round of the recorder. Returns when it next has work, or 0 to stop. */
	u64 (*step)(void *context, struct recorder *recorder, struct writer *writer);
};

struct session_options {
	struct rules rules;
	char **command; /* ends with NULL; NULL if there is none */
	u32 *pids;	/* an array */
	bool whole_system;
	const char *follows; /* the name of programs with a resident; NULL if there is none */
	const char *output;
	u64 duration_ns;	       /* 0 for no limit */
	u64 max_bytes;		       /* likewise */
	u64 slower_than_ns;	       /* 0 to keep all detail */
	const struct watcher *watcher; /* NULL to write @output */
	bool no_agent;
	bool quiet;
	const char *user;
	char **assignments; /* an array of NAME=VALUE */
	enum uprobe_kind uprobe_kind;
	u32 ring_bytes;
	struct sources sources;
};

/*
 * Calls @on_capture once the capture is whole, before the slow work of detaching. With a watcher,
 * @fd is -1. Returns the status to exit with.
 */
int session_run(const struct session_options *options,
		void (*on_capture)(const struct session_options *options, int fd));

#endif
