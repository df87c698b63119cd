// SPDX-License-Identifier: BSD-2-Clause
#include "agent/news.h"

#include <fcntl.h>
#include <stdio.h>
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

size_t read_small_file(const char *path, char *text, size_t room)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? 0 : read(fd, text, room - 1);

	if (fd >= 0)
		close(fd);
	size = size < 0 ? 0 : size;
	text[size] = '\0';
	return size;
}

uint16_t first_sandbox(void)
{
	static int depth = -1;

	if (depth < 0) {
		char status[4096];

		read_small_file("/proc/self/status", status, sizeof(status));
		depth = sandbox_depth(status);
		own_pid = read_thread_id();
	}
	return depth;
}

void news_open(const struct gate_page *gate, const char *gate_path, uint32_t uid)
{
	char path[2 * MAX_GATE_PATH];

	if (!(gate->flags & GATE_HAS_LOBBIES))
		return;
	first_sandbox();
	snprintf(path, sizeof(path), "%s" LOBBY_SUFFIX, gate_path, uid);
	__atomic_store_n(&lobby, map_shared_file(path, sizeof(*lobby), true), __ATOMIC_RELEASE);
}

/* It stays mapped, for threads that are in it. */
void news_close(void)
{
	__atomic_store_n(&lobby, NULL, __ATOMIC_RELEASE);
}

uint32_t news_post(enum news news)
{
	struct lobby_page *page = __atomic_load_n(&lobby, __ATOMIC_ACQUIRE);
	struct seat *seat;
	uint32_t ticket, parent = own_pid;

	if (news == NEWS_FORK)
		own_pid = read_thread_id();
	if (!page)
		return 0;
	ticket = __atomic_add_fetch(&page->last_ticket, 1, __ATOMIC_RELAXED);
	seat = &page->seats[ticket % LOBBY_SEATS];
	seat->news = news;
	seat->sandbox = news == NEWS_WANTS_CHANNEL ? first_sandbox() : 0;
	seat->tid = read_thread_id();
	seat->parent = parent;
	seat->time = agent_now();
	__atomic_store_n(&seat->ticket, ticket, __ATOMIC_SEQ_CST);
	return ticket;
}

void *news_map_answer(const struct gate_page *gate, uint32_t ticket, size_t bytes)
{
	const struct lobby_page *page = __atomic_load_n(&lobby, __ATOMIC_ACQUIRE);
	const struct seat *seat = page && ticket ? &page->seats[ticket % LOBBY_SEATS] : NULL;
	void *memory = MAP_FAILED;
	uint64_t first;
	char path[64];
	int fd;

	if (!seat || seat->answer.ticket != ticket || !gate_has_recorder(gate))
		return MAP_FAILED;
	snprintf(path, sizeof(path), "/proc/%u/fd/%d", page->recorder_pid, seat->answer.fd);
	fd = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (fd >= 0 && pread(fd, &first, sizeof(first), 0) == sizeof(first) &&
	    first == ~gate->token)
		memory =
			mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, fd, 0);
	if (fd >= 0)
		close(fd);
	if (memory == MAP_FAILED)
		news_post(NEWS_CANNOT_TAKE_CHANNEL);
	return memory;
}
