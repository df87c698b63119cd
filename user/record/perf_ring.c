// SPDX-License-Identifier: BSD-2-Clause
/* libbpf's perf_buffer would do, but for the BPF map that it cannot go without. */
#include "record/perf_ring.h"

#include <bpf/libbpf.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "util/containers.h"
#include "util/perf_event.h"

struct buffer {
	int cpu;
	int fd;
	struct perf_event_mmap_page *page;
};

struct perf_ring {
	struct buffer *buffers;
	size_t bytes;
	int epoll;
	int *fds;
	record_handler *handle;
	void *context;
	u64 joined[(UINT16_MAX + 1) / sizeof(u64)]; /* a record that wraps round */
};

struct perf_event_attr perf_ring_attributes(void)
{
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED,
		.sample_id_all = true,
		.use_clockid = true,
		.clockid = CLOCK_BOOTTIME,
		.watermark = true,
	};
}

/* Returns a negative errno. A CPU that is offline is left out. */
static int add_buffer(struct perf_ring *ring, struct perf_event_attr *owner, int cpu)
{
	struct buffer buffer = { cpu };

	buffer.fd = perf_open(owner, -1, cpu);
	/* Anyone may have an event of their own process, and one that is off reports nothing. */
	if (buffer.fd < 0 && errno == EACCES && !owner->task) {
		struct perf_event_attr own = *owner;

		own.disabled = own.exclude_kernel = true;
		buffer.fd = perf_open(&own, 0, cpu);
	}
	if (buffer.fd < 0)
		return errno == ENODEV ? 0 : -errno;
	arrput(ring->fds, buffer.fd);
	buffer.page = mmap(NULL, getpagesize() + ring->bytes, PROT_READ | PROT_WRITE, MAP_SHARED,
			   buffer.fd, 0);
	if (buffer.page == MAP_FAILED)
		return -errno;
	arrput(ring->buffers, buffer);
	epoll_ctl(ring->epoll, EPOLL_CTL_ADD, buffer.fd, &(struct epoll_event){ EPOLLIN });
	return 0;
}

struct perf_ring *perf_ring_try(struct perf_event_attr *owner, size_t bytes, record_handler *handle,
				void *context)
{
	struct perf_ring *ring = xcalloc(1, sizeof(*ring));
	int err = 0;

	ring->bytes = MAX(bytes, (size_t)getpagesize());
	ring->epoll = epoll_create1(EPOLL_CLOEXEC);
	ring->handle = handle;
	ring->context = context;
	for (int cpu = 0; cpu < libbpf_num_possible_cpus() && !err; cpu++)
		err = add_buffer(ring, owner, cpu);
	if (!err && ring->buffers)
		return ring;
	perf_ring_free(ring);
	errno = err ? -err : ENODEV;
	return NULL;
}

struct perf_ring *perf_ring_new(struct perf_event_attr *owner, size_t bytes, record_handler *handle,
				void *context)
{
	struct perf_ring *ring = perf_ring_try(owner, bytes, handle, context);

	if (!ring)
		say("cannot open a buffer for perf events: %m");
	return ring;
}

void perf_ring_free(struct perf_ring *ring)
{
	if (!ring)
		return;
	array_for_each(buffer, ring->buffers)
		munmap(buffer->page, getpagesize() + ring->bytes);
	array_for_each(fd, ring->fds)
		close(*fd);
	close(ring->epoll);
	arrfree(ring->buffers);
	arrfree(ring->fds);
	free(ring);
}

int perf_ring_add(struct perf_ring *ring, struct perf_event_attr *attr, s32 tid)
{
	int err = -EINVAL;

	array_for_each(buffer, ring->buffers) {
		int fd = perf_open_into(attr, tid, buffer->cpu, buffer->fd);

		if (fd >= 0) {
			arrput(ring->fds, fd);
			err = 0;
		} else if (errno != EINVAL && errno != ENODEV) {
			return -errno;
		}
	}
	return err;
}

int perf_ring_fd(const struct perf_ring *ring)
{
	return ring->epoll;
}

static void drain(struct perf_ring *ring, const struct buffer *buffer)
{
	u64 head = __atomic_load_n(&buffer->page->data_head, __ATOMIC_ACQUIRE);
	u64 tail = buffer->page->data_tail;
	const u8 *data = (u8 *)buffer->page + getpagesize();

	while (tail != head) {
		size_t at = tail & (ring->bytes - 1), room = ring->bytes - at;
		const struct perf_event_header *record = (void *)(data + at);

		tail += record->size;
		if (record->size > room) {
			memcpy(mempcpy(ring->joined, record, room), data, record->size - room);
			record = (void *)ring->joined;
		}
		ring->handle(ring->context, buffer->cpu, record);
	}
	__atomic_store_n(&buffer->page->data_tail, tail, __ATOMIC_RELEASE);
}

void perf_ring_drain(struct perf_ring *ring)
{
	array_for_each(buffer, ring->buffers)
		drain(ring, buffer);
}

static u64 time_enabled(int fd)
{
	u64 values[2];

	return read(fd, values, sizeof(values)) == sizeof(values) ? values[1] : 0;
}

bool perf_ring_covers_cpus(struct perf_ring *ring)
{
	array_for_each(buffer, ring->buffers) {
		u64 before = time_enabled(buffer->fd);

		/* Longer than a tick of any clock that perf uses. An event that is off has 0. */
		for (u64 end = now_ns() + 20 * NSEC_PER_MSEC;
		     before && time_enabled(buffer->fd) == before;) {
			if (now_ns() > end && time_enabled(buffer->fd) == before)
				return false;
		}
	}
	return arrlen(ring->buffers) >= sysconf(_SC_NPROCESSORS_ONLN);
}
