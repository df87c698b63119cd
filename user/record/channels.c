// SPDX-License-Identifier: BSD-2-Clause
#include "record/channels.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "probe/namespaces.h"
#include "record/identity.h"
#include "util/containers.h"

#define KNOWN_CALL_FLAGS (DEVICE_CALL_FAILED | DEVICE_CALL_BLOCKS | DEVICE_CALL_AWAITS_TIMES)

struct channel {
	struct file_id id;
	u32 pid;
	bool has_layers;
	u64 adopted_ns;
	u64 refreshed_ns;
	volatile struct channel_header *header;
	const volatile u64 *ring;
	u64 head;
	u64 tail;
	u64 lost;
	u32 call_cost;
	u32 times_cost;
	bool is_astray;
	u64 stray_head; /* what the header has said since it was written over */
	u64 next_ns;	/* the time of the message at the tail, if it has been looked at */
};

struct channels {
	struct channels_setup setup;
	dev_t anonymous_device;
	struct channel *all;
	u64 lost;
	u64 flags;
};

static size_t size_of(const struct channels *channels)
{
	return CHANNEL_HEADER_BYTES + (size_t)channels->setup.ring_bytes;
}

struct channels *channels_new(const struct channels_setup *setup)
{
	struct channels *channels = xcalloc(1, sizeof(*channels));
	int fd = memfd_create("inftrace", MFD_CLOEXEC);
	struct stat status = {};

	fstat(fd, &status);
	close(fd);
	channels->anonymous_device = status.st_dev;
	channels->setup = *setup;
	return channels;
}

void channels_free(struct channels *channels)
{
	if (!channels)
		return;
	array_for_each(channel, channels->all)
		munmap((void *)channel->header, size_of(channels));
	arrfree(channels->all);
	free(channels);
}

static void announce(struct channels *channels, struct task_event event)
{
	channels->setup.announce(channels->setup.context, &event);
}

/* By its inode too, because the process may have mapped something else there since. */
static bool is_channel_memory(const struct channels *channels, const struct mapping *mapping,
			      const struct stat *status)
{
	return status->st_dev == channels->anonymous_device &&
	       status->st_ino == mapping->id.inode && (size_t)status->st_size == size_of(channels);
}

/* The recorder would die of SIGBUS. Anonymous memory has no descriptor to truncate it by. */
static bool can_shrink(const struct mapping *mapping, int fd)
{
	return starts_with(mapping->name, "/memfd:") && !(fcntl(fd, F_GET_SEALS) & F_SEAL_SHRINK);
}

static void *map_channel(const struct channels *channels, const struct mapping *mapping)
{
	void *memory = MAP_FAILED;
	struct stat status;
	u64 token;
	int fd;

	if (stat(mapping->path, &status) || !is_channel_memory(channels, mapping, &status))
		return MAP_FAILED;
	fd = open(mapping->path, O_RDWR | O_CLOEXEC | O_NONBLOCK);
	if (fstat(fd, &status) == 0 && is_channel_memory(channels, mapping, &status) &&
	    !can_shrink(mapping, fd) && pread(fd, &token, sizeof(token), 0) == sizeof(token) &&
	    token == channels->setup.token)
		memory = mmap(NULL, size_of(channels), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	return memory;
}

/* A child has it too, if another thread forked while it was being opened. */
static bool is_inherited(const struct channel *channel)
{
	u32 owner = identity_process_of(channel->header->opener);

	return owner && owner != channel->pid && shares_ids_and_clock(channel->pid);
}

bool channels_adopt(struct channels *channels, u32 pid, const struct mapping *mapping)
{
	struct channel new = { mapping->id, pid };

	array_for_each(channel, channels->all) {
		if (memcmp(&channel->id, &mapping->id, sizeof(channel->id)) == 0)
			return channel->pid == pid && !channel->has_layers;
	}
	new.header = map_channel(channels, mapping);
	if (new.header == MAP_FAILED)
		return false;
	if (is_inherited(&new)) {
		munmap((void *)new.header, size_of(channels));
		return false;
	}
	new.ring = (void *)((volatile char *)new.header + CHANNEL_HEADER_BYTES);
	new.adopted_ns = new.refreshed_ns = now_ns();
	new.head = new.tail = new.header->tail;
	new.has_layers = new.header->kind == CHANNEL_LAYERS;
	/* A preloaded library can give the process a clock of its own. */
	new.header->is_accepted =
		shares_ids_and_clock(pid) && new.adopted_ns - new.header->opened_ns < NSEC_PER_SEC;
	new.header->is_sandboxed = identity_sandbox(pid) > identity_sandbox(getpid());
	arrput(channels->all, new);
	if (!new.has_layers)
		announce(channels, (struct task_event){ new.adopted_ns, TASK_CHANNEL, pid });
	return !new.has_layers;
}

void channels_close(struct channels *channels, u32 pid, u64 time)
{
	for (ptrdiff_t i = arrlen(channels->all) - 1; i >= 0; i--) {
		if (channels->all[i].pid != pid || channels->all[i].adopted_ns > time)
			continue;
		munmap((void *)channels->all[i].header, size_of(channels));
		arrdelswap(channels->all, i);
	}
}

bool channels_are_open(const struct channels *channels)
{
	return arrlen(channels->all);
}

static void count_loss(struct channels *channels, struct channel *channel, u64 count, u64 since_ns)
{
	channels->lost += count;
	announce(channels,
		 (struct task_event){ since_ns, TASK_BLIND, channel->pid, .until_ns = now_ns() });
}

static u64 ring_words(const struct channels *channels)
{
	return channels->setup.ring_bytes / sizeof(u64);
}

/* After a stray write, the next head that the agent stores is the first to mark a message's end. */
static void take_head(struct channels *channels, struct channel *channel, u64 head)
{
	bool is_sound =
		channel->header->token == channels->setup.token &&
		head - channel->head <= ring_words(channels) - (channel->head - channel->tail);

	if (is_sound && !channel->is_astray) {
		channel->head = head;
		return;
	}
	if (channel->is_astray && head == channel->stray_head)
		return;
	count_loss(channels, channel, 1, MIN(channel->next_ns, channel->refreshed_ns));
	if (channel->is_astray)
		channel->head = head;
	channel->is_astray = !channel->is_astray;
	channel->stray_head = head;
	channel->header->tail = channel->tail = channel->head;
	channel->header->token = channels->setup.token;
}

void channels_refresh(struct channels *channels)
{
	array_for_each(channel, channels->all) {
		u64 head = __atomic_load_n(&channel->header->head, __ATOMIC_ACQUIRE);
		u64 lost = channel->header->lost, now = now_ns();

		/* No process can send more than a message a nanosecond. */
		if (lost != channel->lost)
			count_loss(channels, channel,
				   lost - channel->lost < now - channel->refreshed_ns ?
					   lost - channel->lost :
					   1,
				   channel->refreshed_ns);
		channel->lost = lost;
		channel->call_cost = channel->header->call_cost.ns;
		channel->times_cost = channel->header->times_cost.ns;
		take_head(channels, channel, head);
		channels->flags |= channel->header->flags;
		channel->refreshed_ns = now;
	}
}

static bool is_sound(struct message *message, u64 latest_ns)
{
	if (message->time > latest_ns)
		return false;
	switch (message->type) {
	case MESSAGE_CALL:
		return message->words - WORDS_BEFORE(call.sizes) <= DEVICE_MAX_SIZES &&
		       message->function < NR_OPENCL_FUNCTIONS &&
		       !(message->flags & ~KNOWN_CALL_FLAGS) && message->call.start_ns &&
		       message->call.start_ns <= message->time;
	case MESSAGE_HIT:
		return message->words == HIT_WORDS;
	case MESSAGE_WHOLE_HIT:
		return message->words >= WHOLE_HIT_WORDS(0) &&
		       message->whole.facts_size <= MAX_FACTS_SENT &&
		       message->words == WHOLE_HIT_WORDS(message->whole.facts_size);
	case MESSAGE_TIMES:
		return message->words == WORDS_BEFORE(times.stamps) + NR_STAMPS;
	case MESSAGE_KERNEL_NAME:
	case MESSAGE_QUEUE:
		if (message->words <= WORDS_BEFORE(name.text) || message->words > MESSAGE_MAX_WORDS)
			return false;
		((char *)message)[message->words * sizeof(u64) - 1] = '\0';
		return true;
	default:
		return false;
	}
}

static bool copy_message(const struct channels *channels, const struct channel *channel,
			 struct message *message)
{
	const volatile u64 *ring = channel->ring;
	u64 mask = ring_words(channels) - 1, word = ring[channel->tail & mask];

	memcpy(message, &word, sizeof(word));
	if (message->words < 2 ||
	    message->words > MIN(WHOLE_HIT_WORDS(MAX_FACTS_SENT), channel->head - channel->tail))
		return false;
	for (u32 i = 1; i < message->words; i++) {
		word = ring[(channel->tail + i) & mask];
		memcpy((char *)message + i * sizeof(word), &word, sizeof(word));
	}
	return is_sound(message, channel->refreshed_ns);
}

static void drain(struct channels *channels, struct channel *channel, u64 time)
{
	union long_message room;
	struct message *message = &room.message;

	while (channel->tail != channel->head) {
		/* There is no telling where the next one starts, or how many there were. */
		if (!copy_message(channels, channel, message)) {
			count_loss(channels, channel, 1, channel->next_ns);
			channel->tail = channel->head;
			break;
		}
		channel->next_ns = MAX(channel->next_ns, message->time);
		if (message->time > time)
			break;
		channel->tail += message->words;
		channels->setup.receive(channels->setup.context, channel->pid, message,
					message->type == MESSAGE_TIMES ? channel->times_cost :
									 channel->call_cost);
	}
	__atomic_store_n(&channel->header->tail, channel->tail, __ATOMIC_RELEASE);
}

static bool is_due(const struct channel *channel, u64 time)
{
	return channel->tail != channel->head && channel->next_ns <= time;
}

/* A thread's layers and its OpenCL calls are in two channels, and have to come out in turn. */
static u64 end_of_turn(const struct channels *channels, const struct channel *channel, u64 time)
{
	array_for_each(other, channels->all) {
		if (other != channel && other->pid == channel->pid && is_due(other, time))
			time = other->next_ns;
	}
	return time;
}

void channels_drain(struct channels *channels, u64 time)
{
	for (bool more = true; more;) {
		more = false;
		array_for_each(channel, channels->all) {
			if (!is_due(channel, time))
				continue;
			drain(channels, channel, end_of_turn(channels, channel, time));
			more |= is_due(channel, time);
		}
	}
}

u64 channels_lost(const struct channels *channels)
{
	return channels->lost;
}

u64 channels_flags(const struct channels *channels)
{
	return channels->flags;
}
