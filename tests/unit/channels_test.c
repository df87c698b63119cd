// SPDX-License-Identifier: BSD-2-Clause
/* Whatever a process writes in its channel, the recorder survives and its capture is sound. */
#include <sys/stat.h>

#include "analysis/summary.h"
#include "output/perfetto.h"
#include "output/report.h"
#include "record/channels.h"
#include "record/spans.h"

#include "unit.h"

#define TOKEN 0x1234
#define RING_WORDS 8192
#define NO_PROCESS INT32_MAX

static struct budget budget;

static u64 received;

static void on_event(void *spans, const struct task_event *event)
{
	spans_add_event(spans, event);
}

static void on_message(void *spans, u32 pid, const struct message *message, u32 cost)
{
	spans_add_message(spans, pid, message);
	received++;
}

/* Mostly well-formed, so that what comes after the checks is reached too. */
static void send_nonsense(struct channel_header *header, u64 *ring)
{
	static const u8 sizes[] = { [MESSAGE_CALL] = 6, 7, 5, 5 };
	struct message message = { 1 + random_below(4),
				   .function = random_below(NR_OPENCL_FUNCTIONS),
				   .flags = random_below(8), NO_PROCESS, now_ns() };
	u64 words[MESSAGE_MAX_WORDS];

	message.words = sizes[message.type] + (message.type == MESSAGE_TIMES ? 0 : random_below(7));
	memcpy(words, &message, sizeof(words));
	for (u32 i = 2; i < message.words; i++)
		words[i] =
			random_below(4) ? 1 + random_below(5) : (u64)mrand48() << random_below(40);
	if (message.type == MESSAGE_CALL)
		words[2] = message.time - random_below(1000);
	if (!random_below(100))
		words[random_below(2)] ^= UINT64_C(1) << random_below(32);
	for (u32 i = 0; i < message.words; i++)
		ring[header->head++ % RING_WORDS] = words[i];
}

static void check_outputs(int fd)
{
	struct reader *reader = reader_open_fd(fd, "capture");
	FILE *out = fopen("/dev/null", "w");
	struct summary summary;

	assert_int_equal(summary_build(&summary, reader, 0), 0);
	assert_int_equal(summary.facts->damaged_chunks, 0);
	report_text(&summary, out);
	report_json(&summary, out);
	assert_int_equal(perfetto_export(reader, &(struct selection){}, out), 0);
	summary_release(&summary);
	reader_free(reader);
	fclose(out);
}

static void check_scribbles(void)
{
	const size_t size = CHANNEL_HEADER_BYTES + RING_WORDS * sizeof(u64);
	int fd = memfd_create("capture", 0), memory = memfd_create("channel", 0);
	struct writer *writer = writer_new(fd, now_ns());
	struct names *names = names_new(writer);
	struct counters *counters = counters_open(NULL, false);
	struct spans *spans = spans_new(writer, names, counters, &budget, false);
	struct channels *channels = channels_new(&(struct channels_setup){
		TOKEN, RING_WORDS * sizeof(u64), on_event, on_message, spans });
	struct mapping mapping = { .name = "/dev/zero (deleted)",
				   .path = xasprintf("/proc/self/fd/%d", memory) };
	struct channel_header *header;
	struct stat status;

	assert_int_equal(fstat(memory, &status), 0);
	mapping.id.inode = status.st_ino;
	assert_int_equal(ftruncate(memory, size), 0);
	header = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
	assert_false(channels_adopt(channels, NO_PROCESS, &mapping));
	header->token = TOKEN;
	assert_true(channels_adopt(channels, NO_PROCESS, &mapping));
	for (int round = 0; round < 50; round++) {
		for (int i = 0; i < 30; i++)
			send_nonsense(header, (u64 *)header + CHANNEL_HEADER_BYTES / sizeof(u64));
		if (!random_below(20))
			((u64 *)header)[1 + random_below(3)] += random_below(2) ? 3 : mrand48();
		channels_refresh(channels);
		channels_drain(channels, UINT64_MAX);
	}
	channels_free(channels);
	spans_free(spans);
	assert_int_equal(writer_finish(writer, now_ns()), 0);
	check_outputs(fd);

	counters_free(counters);
	names_free(names);
	writer_free(writer);
	free(mapping.path);
	munmap(header, size);
	close(memory);
	close(fd);
}

static void scribbles_harm_neither_recorder_nor_capture(void **state)
{
	check_property(100, check_scribbles);
	assert_true(received > 10000);
}

int main(void)
{
	const struct CMUnitTest channels[] = { cmocka_unit_test(
		scribbles_harm_neither_recorder_nor_capture) };

	return cmocka_run_group_tests(channels, NULL, NULL);
}
