// SPDX-License-Identifier: BSD-2-Clause
#include "agent/news.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "agent/ring.h"

static struct lobby_page *lobby;
static uint32_t own_pid;

void *map_shared_file(const char *path, size_t bytes, bool writes)
{
	int fd = open(path, (writes ? O_RDWR : O_RDONLY) | O_CLOEXEC);
	void *memory;

	if (fd < 0)
		return NULL;
	memory = mmap(NULL, bytes, PROT_READ | (writes ? PROT_WRITE : 0), MAP_SHARED, fd, 0);
	close(fd);
	return memory == MAP_FAILED ? NULL : memory;
}

uint16_t first_sandbox(void)
{
	static char status[4096];
	static bool has_read;
	int fd = has_read ? -1 : open("/proc/self/status", O_RDONLY | O_CLOEXEC);

	has_read = true;
	if (fd >= 0) {
		if (read(fd, status, sizeof(status) - 1) < 0)
			*status = '\0';
		close(fd);
	}
	return sandbox_depth(status);
}

/* The old one stays mapped, for threads that are in it. */
void news_open(const struct gate_page *gate, const char *gate_path)
{
	char path[2 * MAX_GATE_PATH];
	struct lobby_page *page = NULL;

	if (gate->flags & GATE_HAS_LOBBIES) {
		first_sandbox();
		snprintf(path, sizeof(path), "%s" LOBBY_SUFFIX, gate_path,
			 (unsigned int)getauxval(AT_EUID));
		page = map_shared_file(path, sizeof(*page), true);
	}
	__atomic_store_n(&lobby, page, __ATOMIC_RELEASE);
}

uint32_t news_post(enum news news)
{
	struct lobby_page *page = __atomic_load_n(&lobby, __ATOMIC_ACQUIRE);
	struct seat *seat;
	uint32_t ticket;

	if (!page)
		return 0;
	ticket = __atomic_add_fetch(&page->last_ticket, 1, __ATOMIC_RELAXED);
	seat = &page->seats[ticket % LOBBY_SEATS];
	seat->news = news;
	seat->sandbox = news == NEWS_WANTS_CHANNEL ? first_sandbox() : 0;
	seat->tid = read_thread_id();
	seat->parent = own_pid;
	seat->time = agent_now();
	if (news == NEWS_EXEC || news == NEWS_FORK)
		own_pid = read_thread_id();
	__atomic_store_n(&seat->ticket, ticket, __ATOMIC_SEQ_CST);
	return ticket;
}

void *news_map_answer(const struct gate_page *gate, uint32_t ticket, size_t bytes)
{
	const struct seat *seat = ticket ? &lobby->seats[ticket % LOBBY_SEATS] : NULL;
	void *memory = MAP_FAILED;
	uint64_t first;
	char path[64];
	int fd;

	if (!seat || seat->answer.ticket != ticket || !gate_has_recorder(gate))
		return MAP_FAILED;
	snprintf(path, sizeof(path), "/proc/%u/fd/%d", lobby->recorder_pid, seat->answer.fd);
	fd = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (fd < 0)
		return MAP_FAILED;
	if (pread(fd, &first, sizeof(first), 0) == sizeof(first) && first == ~gate->token)
		memory =
			mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, fd, 0);
	close(fd);
	return memory;
}
