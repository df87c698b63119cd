// SPDX-License-Identifier: BSD-2-Clause
#include "record/residents.h"

#include <fcntl.h>
#include <unistd.h>

#include "record/identity.h"
#include "record/waking.h"
#include "util/containers.h"

#define MAX_DATA_BYTES (64 << 10)
#define RETRY_NS (100 * NSEC_PER_MSEC)

struct resident {
	u32 key;
	int memory; /* it reads as empty after an exec, and never names another process */
	u64 address;
	struct door door;
	u64 retry_ns;	 /* 0 unless it could not be woken yet */
	bool is_settled; /* it has come, and no slot leads to its door */
};

struct residents {
	struct residents_setup setup;
	char *gate_path;      /* it outlasts the gate */
	struct resident *all; /* a hash table */
};

static bool is_resident_file(const struct mapping *mapping)
{
	return starts_with(basename(mapping->name), RESIDENT_FILE);
}

static const struct mapping *find_image(const struct mapping *mappings)
{
	array_for_each(mapping, mappings) {
		if (is_resident_file(mapping) && !mapping->offset)
			return mapping;
	}
	return NULL;
}

bool resident_is_in(u32 pid)
{
	struct mapping *mappings = mappings_read(pid);
	bool found = find_image(mappings);

	mappings_free(mappings);
	return found;
}

static bool read_door(struct resident *resident)
{
	struct door *door = &resident->door;

	return pread(resident->memory, door, sizeof(*door), (off_t)resident->address) ==
		       sizeof(*door) &&
	       memcmp(door->magic, DOOR_MAGIC, sizeof(door->magic)) == 0;
}

/* Its variables are the last of the file's mappings, once the loader has made them all. */
static u64 find_door(int memory, const struct mapping *mappings, const struct mapping *image)
{
	const struct mapping *last = image;
	char *data = xmalloc(MAX_DATA_BYTES), *found;
	ssize_t size;
	u64 address;

	while (last < &arrlast(mappings) && last[1].id.inode == image->id.inode)
		last++;
	size = pread(memory, data, MIN(last->end - last->start, MAX_DATA_BYTES),
		     (off_t)last->start);
	found = size > 0 && last > image + 1 ? memmem(data, size, DOOR_MAGIC, sizeof(DOOR_MAGIC)) :
					       NULL;
	address = found ? last->start + (found - data) : 0;
	free(data);
	return address;
}

/* Returns why it cannot be invited, or NULL. Its address is 0 if it is not all there yet. */
static const char *open_resident(struct resident *resident, const struct mapping *mappings)
{
	const struct mapping *image = find_image(mappings);
	char *path = xasprintf("/proc/%u/mem", resident->key), start[AGENT_MARKED_BYTES];

	resident->memory = image ? open(path, O_RDWR | O_CLOEXEC) : -1;
	free(path);
	if (!image)
		return mappings || errno != EACCES ?
			       "it was not started with the agent in LD_PRELOAD" :
			       "it is another user's (run this with sudo)";
	if (resident->memory < 0)
		return errno == ESRCH || errno == ENOENT ?
			       NULL :
			       "there is no permission to debug it (run this with sudo)";
	/*
	 * Since @mappings were read it may have become another program, such as a set-user-ID one.
	 */
	if (!resident_is_in(resident->key) ||
	    pread(resident->memory, start, sizeof(start), (off_t)image->start) != sizeof(start))
		return NULL;
	if (agent_mark(start) != gate_agent_mark())
		return "its agent is of another version of inftrace (start it again)";
	resident->address = find_door(resident->memory, mappings, image);
	if (!read_door(resident) || resident->door.state == DOOR_UNUSED)
		resident->address = 0;
	else if (resident->door.state == DOOR_RUNNING &&
		 identity_sandbox(resident->key) > resident->door.sandbox)
		return "it has put on a seccomp filter, which might kill it for waking the agent (--follow meets it as it starts)";
	return NULL;
}

const char *resident_why_not(u32 pid)
{
	struct mapping *mappings = mappings_read(pid);
	struct resident resident = { pid };
	const char *why = open_resident(&resident, mappings);

	if (!why && gate_finds_another(NULL, mappings))
		why = "another inftrace is using its agent";
	close(resident.memory);
	mappings_free(mappings);
	return why;
}

struct residents *residents_new(const struct residents_setup *setup)
{
	struct residents *residents;

	if (!gate_path_for_residents(setup->gate))
		return NULL;
	residents = xcalloc(1, sizeof(*residents));
	residents->setup = *setup;
	residents->gate_path = xstrdup(gate_path_for_residents(setup->gate));
	return residents;
}

static bool write_door(const struct resident *resident, size_t offset, const void *data,
		       size_t size)
{
	return pwrite(resident->memory, data, size, (off_t)(resident->address + offset)) ==
	       (ssize_t)size;
}

static bool knock(const struct resident *resident, const struct invitation *invitation)
{
	u8 serial = resident->door.serial + 1;

	serial += serial == resident->door.attended;
	return write_door(resident, offsetof(struct door, invitation), invitation,
			  sizeof(*invitation)) &&
	       write_door(resident, offsetof(struct door, serial), &serial, sizeof(serial));
}

static void settle(struct resident *resident, const struct mapping *mappings)
{
	if (!resident->is_settled)
		waking_end(resident->memory, &resident->door, mappings);
	resident->is_settled = true;
}

void residents_forget(struct residents *residents, u32 pid)
{
	struct resident *resident = residents ? hmgetp_null(residents->all, pid) : NULL;

	if (!resident)
		return;
	close(resident->memory);
	(void)hmdel(residents->all, pid);
}

static bool is_invited(const struct residents *residents, const struct resident *resident)
{
	return strncmp(resident->door.invitation.gate_path, residents->gate_path, MAX_GATE_PATH) ==
	       0;
}

/* Under a filter that is new, its stubs stay and do nothing. */
static void dismiss(struct resident *resident)
{
	struct mapping *mappings = mappings_read(resident->key);

	if (!mappings)
		return;
	settle(resident, mappings);
	mappings_free(mappings);
	if (identity_sandbox(resident->key) <= resident->door.sandbox)
		knock(resident, &(struct invitation){});
}

void residents_dismiss(struct residents *residents)
{
	while (residents && hmlen(residents->all)) {
		if (read_door(residents->all) && is_invited(residents, residents->all))
			dismiss(residents->all);
		residents_forget(residents, residents->all->key);
	}
}

void residents_free(struct residents *residents)
{
	if (!residents)
		return;
	hmfree(residents->all);
	free(residents->gate_path);
	free(residents);
}

static void note(struct residents *residents, const char *what, u32 pid, const char *why)
{
	char *text = xasprintf("The agent of process %u %s: %s.", pid, what, why);

	residents->setup.note(residents->setup.context, text);
	free(text);
}

static bool can_see(u32 pid, const char *path)
{
	char *seen = xasprintf("/proc/%u/root%s", pid, path);
	bool found = access(seen, F_OK) == 0;

	free(seen);
	return found;
}

/* Returns why not, or NULL. */
static const char *invite(struct residents *residents, struct resident *resident,
			  const struct mapping *mappings)
{
	const char *path = residents->gate_path;
	struct invitation invitation = { .uid = identity_uid_of(resident->key) };

	/* It is the child of one that was invited. */
	if (is_invited(residents, resident))
		return NULL;
	if (gate_finds_another(residents->setup.gate, mappings))
		return "another inftrace is using it";
	if (!can_see(resident->key, path))
		return "its files are a container's, without the recorder's folder";
	snprintf(invitation.gate_path, sizeof(invitation.gate_path), "%s", path);
	if (gate_admit(residents->setup.gate, invitation.uid) || !knock(resident, &invitation))
		return "it could not be written to";
	return NULL;
}

/* NULL unless the process has a resident that has been invited. */
static struct resident *find_or_invite(struct residents *residents, u32 pid,
				       const struct mapping *mappings, bool if_running)
{
	struct resident new = { pid }, *known = hmgetp_null(residents->all, pid);
	const char *why;

	if (known && read_door(known))
		return known;
	residents_forget(residents, pid);
	if (!find_image(mappings))
		return NULL;
	why = open_resident(&new, mappings);
	/* One that has the gate uninvited is under the command. */
	if ((new.door.state == DOOR_RUNNING && !if_running) ||
	    (!is_invited(residents, &new) &&
	     gate_find_agent(residents->setup.gate, pid, mappings).holds))
		new.address = 0;
	else if (why || (new.address && (why = invite(residents, &new, mappings))))
		note(residents, "was left idle", pid, why);
	if (why || !new.address || !read_door(&new)) {
		close(new.memory);
		return NULL;
	}
	hmputs(residents->all, new);
	return hmgetp(residents->all, pid);
}

void residents_greet(struct residents *residents, u32 pid, const struct mapping *mappings)
{
	if (residents)
		find_or_invite(residents, pid, mappings, false);
}

/* An agent that has come holds until the end of a round, so its slots are whole when it looks. */
void residents_visit(struct residents *residents, u32 pid, const struct mapping *mappings,
		     struct binary *const *binaries)
{
	struct resident *resident =
		residents ? find_or_invite(residents, pid, mappings, true) : NULL;
	bool lacks_slots = false;
	const char *why;

	if (!resident || resident->door.state != DOOR_RUNNING)
		return;
	if (resident->door.attended == resident->door.serial) {
		settle(resident, mappings);
	} else if (residents->setup.wants_stubs) {
		why = waking_begin(resident->memory, resident->address, &resident->door, mappings,
				   binaries, &lacks_slots);
		if (lacks_slots && gate_page(residents->setup.gate)->has_no_uprobes)
			resident->retry_ns = now_ns() + RETRY_NS;
		if (why)
			note(residents, "wakes only at an OpenCL call or a dlopen()", pid, why);
	}
}

u32 residents_take_due(struct residents *residents)
{
	map_for_each(resident, residents ? residents->all : NULL) {
		if (resident->retry_ns && resident->retry_ns <= now_ns()) {
			resident->retry_ns = 0;
			return resident->key;
		}
	}
	return 0;
}
