/* SPDX-License-Identifier: BSD-2-Clause */
/* Who a command runs as, and who owns what inftrace writes. */
#ifndef INFTRACE_IDENTITY_H
#define INFTRACE_IDENTITY_H

#include <sys/types.h>

#include "util/util.h"

struct identity {
	uid_t uid;
	gid_t gid;
	gid_t *groups;	    /* an array */
	char **environment; /* never for a process that runs as anybody else */
	u32 shell;	 /* the caller's process, whose umask and limits sudo has changed; or 0 */
	bool is_current; /* the ids and groups are this process's */
};

/* Whoever called sudo, as they were before it; without sudo, the current user. */
void identity_of_caller(struct identity *identity);
/* By name or number. Says why it fails. */
int identity_of_user(struct identity *identity, const char *user);
void identity_release(struct identity *identity);

/* For a child that is about to exec. There is no way back. Says why it fails. */
int identity_assume(struct identity *identity);

#define NO_UID UINT32_MAX

/* Of a thread: its effective user or NO_UID, its process or 0, and its sandbox_depth(). */
u32 identity_uid_of(u32 tid);
u32 identity_process_of(u32 tid);
u32 identity_sandbox(u32 tid);

#endif
