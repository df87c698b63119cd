// SPDX-License-Identifier: BSD-2-Clause
#include "record/gate.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>
#include <xxhash.h>

#include "agent/channel_layout.h"
#include "agent/door_layout.h"
#include "agent/lobby_layout.h"
#include "record/environment.h"
#include "util/containers.h"

#define ADVICE ". Mend that, or record with --no-agent"

/* Hidden, because arm64's linker would give both labels one entry of the GOT. */
extern const u8 __attribute__((visibility("hidden"))) agent_image[], agent_image_end[];
__asm__(".pushsection .rodata\n"
	"agent_image: .incbin \"" AGENT_FILE "\"\n"
	"agent_image_end:\n"
	".popsection");

struct gate {
	char *agent_path; /* NULL with no command */
	char *path;
	int fd; /* locked, which tells other recorders that the gate is in use */
	struct gate_page *page;
	struct lobbies *lobbies;
	bool is_for_residents;
	bool has_guests;
};

/* Whoever can write here can run code in the command. */
static int make_folder(const char *folder, bool holds_code)
{
	struct statvfs mount;
	struct stat status;

	if ((mkdir(folder, 0755) && errno != EEXIST) || lstat(folder, &status) ||
	    statvfs(folder, &mount))
		return fail(errno, "cannot make %s for the agent: %m" ADVICE, folder);
	if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() || status.st_mode & 022)
		return fail(
			EPERM,
			"%s cannot hold the agent: it is not a folder that only this user can write" ADVICE,
			folder);
	if (holds_code && mount.f_flag & ST_NOEXEC)
		return fail(EPERM, "%s cannot hold the agent: it is mounted noexec" ADVICE, folder);
	return chmod(folder, 0755) ? fail(errno, "cannot open up %s: %m" ADVICE, folder) : 0;
}

/* Others see @path whole and locked, or not at all. Returns its descriptor. */
static int publish(const char *path, const void *data, size_t size, mode_t mode)
{
	char *draft = xasprintf("%.*s/draft-XXXXXX", (int)(strrchr(path, '/') - path), path);
	int fd = mkostemp(draft, O_CLOEXEC);

	errno = fd < 0 ? errno : ENOSPC;
	if (fd < 0 || write(fd, data, size) != (ssize_t)size || fchmod(fd, mode) ||
	    flock(fd, LOCK_EX) || rename(draft, path)) {
		int err = fail(errno, "cannot write %s: %m" ADVICE, path);

		unlink(draft);
		close(fd);
		fd = err;
	}
	free(draft);
	return fd;
}

/* It stays after the recording: the loader would complain to any descendant that missed it. */
static int install_agent(struct gate *gate, const char *folder)
{
	size_t size = (uintptr_t)agent_image_end - (uintptr_t)agent_image, found_size = 0;
	char *found;
	int fd = 0;

	gate->agent_path = xasprintf("%s/agent-%016" PRIx64 ".so", folder,
				     (u64)XXH3_64bits(agent_image, size));
	found = read_file(&found_size, "%s", gate->agent_path);
	if (!found || found_size != size || memcmp(found, agent_image, size) != 0) {
		fd = publish(gate->agent_path, agent_image, size, 0644);
		close(fd);
	}
	free(found);
	return MIN(fd, 0);
}

/* Anyone can take the lock of one that is, so its page is asked too. */
static bool is_abandoned(const char *path)
{
	static struct gate_page page;
	int fd = open_regular_file(path);
	ssize_t size = offsetof(struct gate_page, bypasses);
	bool is_free = fd >= 0 &&
		       (flock(fd, LOCK_SH | LOCK_NB) == 0 ||
			(read(fd, &page, size) == size && page.agent_mark == gate_agent_mark() &&
			 page.round && !gate_has_recorder(&page)));

	close(fd);
	return is_free;
}

static void remove_gates_of_the_dead(const char *folder)
{
	char **paths = list_files("%s/gate-*", folder);

	array_for_each(path, paths) {
		if (is_abandoned(*path))
			unlink(*path);
	}
	strings_free(paths);
}

u64 gate_agent_mark(void)
{
	return agent_mark(agent_image);
}

static int open_page(struct gate *gate, const char *folder, u32 ring_bytes)
{
	struct gate_page first = { gate_agent_mark(),
				   .token = (u64)arc4random() << 32 | arc4random(),
				   .ring_bytes = ring_bytes };
	pthread_mutexattr_t attributes;
	struct gate_page *page;

	gate->path = xasprintf("%s/gate-%08x%08x", folder, arc4random(), arc4random());
	gate->fd = publish(gate->path, &first, sizeof(first), 0644);
	if (gate->fd < 0)
		return gate->fd;
	page = mmap(NULL, sizeof(*page), PROT_READ | PROT_WRITE, MAP_SHARED, gate->fd, 0);
	if (page == MAP_FAILED)
		return fail(errno, "cannot map %s: %m" ADVICE, gate->path);
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&page->recorder, &attributes);
	pthread_mutex_lock(&page->recorder);
	gate->page = page;
	return 0;
}

struct gate *gate_open(u32 ring_bytes, bool for_command, bool for_residents)
{
	struct gate *gate = xcalloc(1, sizeof(*gate));
	/* /run and /dev/shm are often mounted noexec. */
	char *own = xasprintf(USER_FOLDER, geteuid());
	const char *folder = for_residents && !geteuid() ? ROOT_FOLDER : own;

	gate->fd = -1;
	gate->is_for_residents = for_residents;
	if ((for_command && (make_folder(own, true) || install_agent(gate, own))) ||
	    make_folder(folder, false) || open_page(gate, folder, ring_bytes)) {
		gate_free(gate);
		gate = NULL;
	} else {
		remove_gates_of_the_dead(folder);
	}
	free(own);
	return gate;
}

struct gate *gate_new(u32 ring_bytes)
{
	return gate_open(ring_bytes, true, false);
}

const char *gate_path_for_residents(const struct gate *gate)
{
	return gate && gate->is_for_residents ? gate->path : NULL;
}

bool gate_has_guests(const struct gate *gate)
{
	return gate && gate->has_guests;
}

void gate_free(struct gate *gate)
{
	if (!gate)
		return;
	if (gate->page) {
		pthread_mutex_unlock(&gate->page->recorder);
		munmap(gate->page, sizeof(*gate->page));
	}
	lobbies_free(gate->lobbies);
	if (gate->fd >= 0) {
		unlink(gate->path);
		close(gate->fd);
	}
	free(gate->path);
	free(gate->agent_path);
	free(gate);
}

void gate_open_lobbies(struct gate *gate, struct lobbies_setup setup)
{
	if (!gate || (!setup.tells_of_tasks && mappings_are_reachable()))
		return;
	setup.token = gate->page->token;
	setup.channel_bytes = CHANNEL_HEADER_BYTES + gate->page->ring_bytes;
	gate->lobbies = lobbies_new(&setup);
	gate->page->flags |=
		GATE_HAS_LOBBIES | (mappings_are_reachable() ? 0 : GATE_HANDS_OUT_CHANNELS);
}

struct lobbies *gate_lobbies(const struct gate *gate)
{
	return gate ? gate->lobbies : NULL;
}

int gate_admit(struct gate *gate, u32 uid)
{
	char *path;
	int fd;

	if (gate)
		gate->has_guests = true;
	if (!gate_lobbies(gate) || lobbies_serve(gate->lobbies, uid))
		return 0;
	path = xasprintf("%s" LOBBY_SUFFIX, gate->path, uid);
	fd = publish(path, &(struct lobby_page){ getpid() }, sizeof(struct lobby_page), 0600);
	if (fd >= 0)
		lobbies_add(gate->lobbies, uid, path, fd);
	if (fd >= 0 && fchown(fd, uid, -1))
		fd = fail(errno, "cannot give %s to user %u: %m", path, uid);
	free(path);
	return MIN(fd, 0);
}

bool gate_locate_channel(const struct gate *gate, u32 pid, struct mapping *mapping)
{
	if (gate && strcmp(mapping->name, "/memfd:" LOBBY_CHANNEL_NAME " (deleted)") == 0) {
		lobbies_locate(gate->lobbies, pid, mapping);
		return true;
	}
	return gate && strcmp(mapping->name, "/dev/zero (deleted)") == 0;
}

static void prepend(char ***environment, const char *name, const char *first)
{
	const char *rest = environment_get(*environment, name);

	environment_set(environment, "%s=%s%s%s", name, first, rest ? ":" : "", rest ?: "");
}

void gate_export(const struct gate *gate, char ***environment)
{
	const char *preload;

	if (!gate)
		return;
	environment_set(environment, GATE_VARIABLE "=%s", gate->path);
	preload = environment_get(*environment, "LD_PRELOAD");
	environment_set(environment, "LD_PRELOAD=%s%s%s", preload ?: "", preload ? ":" : "",
			gate->agent_path);
	/* The agent's own default does not reach a program that defines one. */
	prepend(environment, "ASAN_OPTIONS", "verify_asan_link_order=0");
	/* The first is nearest the driver, so the program's own layers see nothing of ours. */
	prepend(environment, LAYERS_VARIABLE, gate->agent_path);
}

struct gate_page *gate_page(struct gate *gate)
{
	return gate ? gate->page : NULL;
}

u64 gate_token(const struct gate *gate)
{
	return gate->page->token;
}

static bool is_mapped(const struct mapping *mappings, const char *path)
{
	array_for_each(mapping, mappings) {
		if (starts_with(basename(mapping->name), basename(path)))
			return true;
	}
	return false;
}

/* A launcher may have passed on some of the variables and not others. */
struct agent_state gate_find_agent(const struct gate *gate, u32 pid, const struct mapping *mappings)
{
	struct agent_state state = {};
	char **environment;

	state.holds = gate && is_mapped(mappings, gate->path);
	if (!gate || !gate->agent_path || !is_mapped(mappings, gate->agent_path))
		return state;
	environment = environment_read(pid, "environ");
	state.holds |= strcmp(environment_get(environment, GATE_VARIABLE) ?: "", gate->path) == 0;
	state.is_layer = state.holds && strstr(environment_get(environment, LAYERS_VARIABLE) ?: "",
					       gate->agent_path);
	strings_free(environment);
	return state;
}

bool gate_finds_another(const struct gate *gate, const struct mapping *mappings)
{
	array_for_each(mapping, mappings) {
		if (fnmatch("/*/inftrace*/gate-*[0-9a-f]", mapping->name, 0) == 0 &&
		    (!gate || strcmp(mapping->name, gate->path) != 0) &&
		    !is_abandoned(mapping->path))
			return true;
	}
	return false;
}

void gate_advance(struct gate *gate)
{
	if (gate)
		__atomic_add_fetch(&gate->page->round, 1, __ATOMIC_SEQ_CST);
}

void gate_forget_facts(struct gate *gate, u64 lost_ns)
{
	if (gate && lost_ns > gate->page->facts_lost_ns)
		gate->page->facts_lost_ns = lost_ns;
}

void gate_switch_layers(struct gate *gate, bool on)
{
	if (gate)
		__atomic_store_n(&gate->page->skips_layers, !on, __ATOMIC_SEQ_CST);
}

void gate_hold_forks(struct gate *gate)
{
	if (gate)
		__atomic_store_n(&gate->page->holds_forks, true, __ATOMIC_SEQ_CST);
}
