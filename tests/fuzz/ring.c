// SPDX-License-Identifier: BSD-2-Clause
/*
 * The input is what a process writes in its two rings, as whole messages. Types that no message has
 * stand for the other things that can happen, and take the next word as their value.
 */
#include <sys/stat.h>

#include "analysis/summary.h"
#include "output/report.h"
#include "probe/plan.h"
#include "record/channels.h"
#include "record/offers.h"

#include "fuzz.h"

#define TOKEN 0x1234
#define RING_WORDS 4096
#define CHANNEL_BYTES (CHANNEL_HEADER_BYTES + RING_WORDS * sizeof(u64))
#define NO_PROCESS INT32_MAX

enum {
	STRAY_WRITE = 13, /* to a word of the header */
	DRAIN,
	THREAD_EXITS,
};

struct rig {
	struct names *names;
	struct spans *spans;
	struct channels *channels;
	struct channel_header *headers[2];
	u64 heads[2];
};

static struct gate *gate;
static const struct site **sites;
static u64 clock_ns;

/* The linker puts this in the place of now_ns(), so that an input does the same on any day. */
u64 fixed_now_ns(void) __asm__("__wrap_now_ns");
u64 fixed_now_ns(void)
{
	return clock_ns += NSEC_PER_USEC;
}

static void free_gate(void)
{
	gate_free(gate);
}

/* Arm NN has every kind of fact. These are its sites, as record numbers them for armnn_app. */
static void set_up(void)
{
	static const char *const files[] = { "libarmnn.so", "libstdc++.so.6", "libc.so.6",
					     "armnn*/Arm_CpuRef_backend.so" };
	static struct rules rules = { .agent_only = true };
	static struct binary **binaries;
	static struct plan *plan;

	gate = gate_new(RING_WORDS * sizeof(u64));
	require(gate && !rules_add_built_in(&rules), "the recorder starts");
	atexit(free_gate);
	gate_page(gate)->has_no_uprobes = true;
	plan = plan_new(&rules);
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		char **paths = list_files("/usr/lib/*/%s", files[i]);
		struct site_set **sets;
		struct binary *binary;

		require(paths, "Arm NN is installed");
		binary = plan_get(plan, *paths, *paths);
		arrput(binaries, binary);
		sets = plan_sets(binaries);
		array_for_each(set, sets) {
			map_for_each(site, (*set)->binary == binary ? (*set)->sites : NULL)
				arrput(sites, site);
		}
		arrfree(sets);
		strings_free(paths);
	}
}

static void on_event(void *rig, const struct task_event *event)
{
	spans_add_event(((struct rig *)rig)->spans, event);
}

static bool is_of_stub(const struct message *message)
{
	return message->type == MESSAGE_HIT || message->type == MESSAGE_WHOLE_HIT;
}

static void on_message(void *context, u32 pid, const struct message *message, u32 cost)
{
	struct rig *rig = context;
	size_t count = arrlenu(sites);

	require(count, "Arm NN has sites");
	if (is_of_stub(message))
		offers_take_hit(gate, rig->names, rig->spans, sites[(message->site - 1U) % count],
				pid, message);
	else
		spans_add_message(rig->spans, pid, message);
}

static struct channel_header *open_channel(struct rig *rig, enum channel_kind kind)
{
	int fd = memfd_create("channel", 0);
	struct mapping mapping = { .name = "/dev/zero (deleted)",
				   .path = xasprintf("/proc/self/fd/%d", fd) };
	struct channel_header *header;
	struct stat status;

	require(!ftruncate(fd, (off_t)CHANNEL_BYTES) && !fstat(fd, &status), "there is memory");
	mapping.id.inode = status.st_ino;
	header = mmap(NULL, CHANNEL_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	*header = (struct channel_header){ TOKEN, .kind = kind };
	channels_adopt(rig->channels, NO_PROCESS, &mapping);
	require(channels_are_open(rig->channels), "the channel is adopted");
	free(mapping.path);
	close(fd);
	return header;
}

static void drain(struct rig *rig, u64 time)
{
	channels_refresh(rig->channels);
	channels_drain(rig->channels, time);
}

static void send_words(struct rig *rig, enum channel_kind kind, const u64 *words, size_t count)
{
	struct channel_header *header = rig->headers[kind];
	u64 *ring = (u64 *)header + CHANNEL_HEADER_BYTES / sizeof(u64);

	if (rig->heads[kind] + count - header->tail > RING_WORDS)
		drain(rig, UINT64_MAX);
	for (size_t i = 0; i < count; i++)
		ring[rig->heads[kind]++ % RING_WORDS] = words[i];
	header->head = rig->heads[kind];
}

static void play(struct rig *rig, const u64 *words, size_t count)
{
	for (size_t at = 0, size; at + 1 < count; at += size) {
		struct message message;
		u64 value = words[at + 1];

		memcpy(&message, &words[at], sizeof(u64));
		size = message.type < STRAY_WRITE ? MIN(MAX(message.words, 1U), count - at) : 2;
		if (message.type == STRAY_WRITE)
			((u64 *)rig->headers[message.tid % 2])[message.words % 32] = value;
		else if (message.type == DRAIN)
			drain(rig, value);
		else if (message.type == THREAD_EXITS)
			on_event(rig, &(struct task_event){ MIN(value, clock_ns), TASK_EXIT,
							    NO_PROCESS, message.tid });
		else
			send_words(rig, is_of_stub(&message), &words[at], size);
	}
	drain(rig, UINT64_MAX);
}

static void check_capture(int fd)
{
	struct reader *reader = reader_open_fd(fd, "capture");
	struct summary summary;

	require(reader && !summary_build(&summary, reader, 0), "the capture opens");
	require(!summary.facts->damaged_chunks && !summary.facts->truncated, "it is whole");
	report_text(&summary, stdout);
	summary_release(&summary);
	reader_free(reader);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	int fd = memfd_create("capture", 0);
	u64 *words = xmemdup(data, size, size + 1);
	struct writer *writer = writer_new(fd, 1);
	struct counters *counters = counters_open(NULL, false);
	struct rig rig = { names_new(writer) };
	struct budget budget = {};

	if (!gate)
		set_up();
	clock_ns = UINT64_C(1) << 56;
	rig.spans = spans_new(writer, rig.names, counters, &budget, size % 2);
	rig.channels = channels_new(&(struct channels_setup){ TOKEN, RING_WORDS * sizeof(u64),
							      on_event, on_message, &rig });
	for (size_t i = 0; i < ARRAY_SIZE(rig.headers); i++)
		rig.headers[i] = open_channel(&rig, i);
	play(&rig, words, size / sizeof(u64));

	channels_free(rig.channels);
	spans_free(rig.spans);
	require(!writer_finish(writer, clock_ns), "the capture is written");
	check_capture(fd);

	for (size_t i = 0; i < ARRAY_SIZE(rig.headers); i++)
		munmap(rig.headers[i], CHANNEL_BYTES);
	budget_release(&budget);
	counters_free(counters);
	names_free(rig.names);
	writer_free(writer);
	free(words);
	close(fd);
	return 0;
}
