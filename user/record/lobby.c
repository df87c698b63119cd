// SPDX-License-Identifier: BSD-2-Clause
#include "record/lobby.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/gate_layout.h"
#include "agent/lobby_layout.h"
#include "record/identity.h"
#include "util/containers.h"

/* Those that nobody has taken yet. A user must not use up the recorder's descriptors. */
#define MAX_HANDOUTS 512

struct lobby {
	u32 uid;
	char *path;
	int fd;
	u32 tickets[LOBBY_SEATS]; /* the last that was seen in each */
};

struct handout {
	u32 pid;
	int fd;
	u64 inode;
	u64 expires_ns;
};

struct lobbies {
	struct lobbies_setup setup;
	struct lobby *all;
	struct handout *handouts;
};

struct lobbies *lobbies_new(const struct lobbies_setup *setup)
{
	struct lobbies *lobbies = xcalloc(1, sizeof(*lobbies));

	lobbies->setup = *setup;
	return lobbies;
}

static void close_handouts(struct lobbies *lobbies, u64 now)
{
	for (ptrdiff_t i = arrlen(lobbies->handouts) - 1; i >= 0; i--) {
		if (lobbies->handouts[i].expires_ns > now)
			continue;
		close(lobbies->handouts[i].fd);
		arrdelswap(lobbies->handouts, i);
	}
}

void lobbies_free(struct lobbies *lobbies)
{
	if (!lobbies)
		return;
	array_for_each(lobby, lobbies->all) {
		unlink(lobby->path);
		close(lobby->fd);
		free(lobby->path);
	}
	close_handouts(lobbies, UINT64_MAX);
	arrfree(lobbies->handouts);
	arrfree(lobbies->all);
	free(lobbies);
}

bool lobbies_serve(const struct lobbies *lobbies, u32 uid)
{
	array_for_each(lobby, lobbies ? lobbies->all : NULL) {
		if (lobby->uid == uid)
			return true;
	}
	return false;
}

void lobbies_add(struct lobbies *lobbies, u32 uid, const char *path, int fd)
{
	arrput(lobbies->all, ((struct lobby){ uid, xstrdup(path), fd }));
}

static off_t offset_of(size_t seat)
{
	return (off_t)(offsetof(struct lobby_page, seats) + seat * sizeof(struct seat));
}

/* Sealed, so that nobody can truncate it under the recorder. Returns -1 and errno if it fails. */
static int make_handout(struct lobbies *lobbies, u32 pid)
{
	u64 first = ~lobbies->setup.token;
	struct stat status;
	int fd = -1;

	errno = EMFILE;
	if (arrlen(lobbies->handouts) < MAX_HANDOUTS)
		fd = memfd_create(LOBBY_CHANNEL_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (fd < 0)
		return -1;
	if (ftruncate(fd, (off_t)lobbies->setup.channel_bytes) ||
	    write(fd, &first, sizeof(first)) < 0 ||
	    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) ||
	    fstat(fd, &status)) {
		close(fd);
		return -1;
	}
	arrput(lobbies->handouts, ((struct handout){ pid, fd, status.st_ino,
						     now_ns() + MAX_HOLD_SECONDS * NSEC_PER_SEC }));
	return fd;
}

static void hand_out(struct lobbies *lobbies, const struct lobby *lobby, const struct seat *seat)
{
	struct seat_answer answer = { seat->ticket };
	char *note = NULL;

	if (identity_sandbox(seat->tid) > seat->sandbox)
		note = xstrdup(
			"A process had put on a seccomp filter, which might have killed it for opening the agent's channel, so some of its calls are missing. Record as root to see them.");
	else if ((answer.fd = make_handout(lobbies, identity_process_of(seat->tid))) < 0 ||
		 pwrite(lobby->fd, &answer, sizeof(answer),
			offset_of(seat->ticket % LOBBY_SEATS) +
				(off_t)offsetof(struct seat, answer)) < 0)
		note = xasprintf("Some processes got no channel, so their calls are missing: %m.");
	if (note)
		lobbies->setup.note(lobbies->setup.context, note);
	free(note);
}

static void tell(struct lobbies *lobbies, struct task_event event)
{
	lobbies->setup.handle(lobbies->setup.context, &event);
}

static void tell_of_exec(struct lobbies *lobbies, struct task_event event)
{
	char *name = read_file(NULL, "/proc/%u/comm", event.pid);

	event.type = TASK_EXEC;
	if (name)
		snprintf(event.name, sizeof(event.name), "%.*s", (int)strcspn(name, "\n"), name);
	free(name);
	tell(lobbies, event);
}

/* A user can speak only for their own processes. */
static bool is_own(const struct lobby *lobby, u32 tid)
{
	return identity_uid_of(tid) == lobby->uid;
}

static void hear(struct lobbies *lobbies, const struct lobby *lobby, const struct seat *seat)
{
	struct task_event event = { MIN(seat->time, now_ns()), TASK_MMAP,
				    identity_process_of(seat->tid), seat->tid };
	u32 parent_uid;

	/* It does not wait to be heard, so it may be gone. */
	if (seat->news == NEWS_CANNOT_TAKE_CHANNEL) {
		lobbies->setup.note(
			lobbies->setup.context,
			"A process could not open the agent's channel, so its calls are missing: it had no descriptor or memory to spare, or had left the recorder's /proc or user namespace. Record as root to see them.");
		return;
	}
	if (!event.pid || !is_own(lobby, seat->tid))
		return;
	if (seat->news == NEWS_WANTS_CHANNEL) {
		hand_out(lobbies, lobby, seat);
		return;
	}
	if (seat->news == NEWS_EXEC && lobbies->setup.tells_of_tasks)
		tell_of_exec(lobbies, event);
	if (seat->news == NEWS_FORK && lobbies->setup.tells_of_tasks) {
		/* A daemon's parent has ended by now. */
		parent_uid = identity_uid_of(seat->parent);
		event.type = TASK_FORK;
		if (parent_uid == lobby->uid || parent_uid == NO_UID)
			event.parent_pid = event.parent_tid = seat->parent;
	}
	tell(lobbies, event);
}

static void drain(struct lobbies *lobbies, struct lobby *lobby)
{
	struct lobby_page page;

	if (pread(lobby->fd, &page, sizeof(page), 0) != sizeof(page))
		return;
	for (size_t i = 0; i < LOBBY_SEATS; i++) {
		u32 ticket = page.seats[i].ticket;
		struct seat seat;

		if (ticket == lobby->tickets[i])
			continue;
		if (lobby->tickets[i] && ticket - lobby->tickets[i] > LOBBY_SEATS)
			tell(lobbies, (struct task_event){ now_ns(), TASK_LOST });
		lobby->tickets[i] = ticket;
		/* Only a second reading is sure to have what was written before the ticket. */
		if (pread(lobby->fd, &seat, sizeof(seat), offset_of(i)) == sizeof(seat))
			hear(lobbies, lobby, &seat);
	}
}

void lobbies_drain(struct lobbies *lobbies)
{
	if (!lobbies)
		return;
	close_handouts(lobbies, now_ns());
	array_for_each(lobby, lobbies->all)
		drain(lobbies, lobby);
}

void lobbies_locate(struct lobbies *lobbies, u32 pid, struct mapping *mapping)
{
	array_for_each(handout, lobbies ? lobbies->handouts : NULL) {
		u64 first;

		if (handout->pid != pid || handout->inode != mapping->id.inode)
			continue;
		free(mapping->path);
		mapping->path = xasprintf("/proc/self/fd/%d", handout->fd);
		if (pread(handout->fd, &first, sizeof(first), 0) == sizeof(first) &&
		    first == lobbies->setup.token)
			handout->expires_ns = 0;
	}
}
