// SPDX-License-Identifier: BSD-2-Clause
/* Opens a capture and moves through its chunks. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/label.h"
#include "capture/reader_state.h"
#include "util/progress.h"

#define MAX_LIVE_THREADS 8192

static int explain_failure(const struct reader *reader, int err)
{
	if (err == -EPROTONOSUPPORT)
		return fail(
			-err,
			"%s has format version %u, and this inftrace reads up to %u: upgrade inftrace",
			reader->path, reader->chunks.header.version, CAPTURE_PAGED_VERSION);
	return fail(-err, "cannot read %s: %s", reader->path, strerror(-err));
}

static int find_chunk(struct reader *reader)
{
	int found;

	if (reader->is_live) {
		found = reader->is_fed;
		reader->is_fed = false;
		return found;
	}
	/* A chunk that a faulty copy repeated or moved back must not count twice. */
	do
		found = chunk_cursor_next(&reader->chunks);
	while (found > 0 && reader->chunks.header.sequence < reader->next_sequence);
	return found;
}

static void reach_end(struct reader *reader)
{
	reader->facts.truncated = !reader->saw_last;
	reader->facts.damaged_chunks += reader->saw_last && reader->chunks.skipped_bytes;
	/* A flight recorder that was killed had not been keeping what came next. */
	reader->gap_is_meant = !reader->saw_last && reader->facts.kept.slower_than_ns;
	reader->gap_begin_ns = reader->facts.until_ns;
}

/* True if something lies between the chunk and the one that was read before it. */
static bool note_gap(struct reader *reader, const struct chunk_header *header)
{
	u32 missing = header->sequence - reader->next_sequence;
	/* While a capture is being recorded, its start can rotate away under a reader. */
	bool overtaken = missing && pages_were_overtaken(reader->chunks.pages);
	bool meant = overtaken || header->flags & CHUNK_AFTER_OMISSION ||
		     (reader->chunks.first && header->sequence == reader->first_sequence);

	if (!reader->seeking && !overtaken)
		reader->facts.damaged_chunks += missing;
	if (missing || meant) {
		reader->gap_is_meant = meant && (!missing || overtaken || reader->seeking);
		reader->gap_begin_ns = reader->facts.until_ns;
		reader->gap_end_ns = header->begin_ns;
	}
	reader->seeking = false;
	return missing || meant;
}

int reader_next_chunk(struct reader *reader, bool *after_gap)
{
	const struct chunk_header *header = &reader->chunks.header;
	int found = find_chunk(reader);

	if (found < 0)
		return explain_failure(reader, found);
	if (!found) {
		progress_erase();
		reach_end(reader);
		return 0;
	}

	*after_gap = note_gap(reader, header);
	reader->next_sequence = header->sequence + 1;
	reader->saw_last = header->flags & CHUNK_LAST;
	reader->facts.until_ns = header->end_ns;
	progress_update(reader->path, reader->chunks.fd, (off_t)reader_position(reader));
	if (!reader->facts.kept.has_statistics)
		reader->facts.profiled_ns += header->end_ns - header->begin_ns;

	reader->records =
		(struct fields){ reader->chunks.payload, reader->chunks.payload + header->size };
	reader->time = header->begin_ns;
	reader->next_inference = header->next_inference;
	reader->track_count = 0;
	return 1;
}

bool reader_gap_is_meant(const struct reader *reader)
{
	return reader->gap_is_meant;
}

bool reader_leaves_out(const struct reader *reader, u64 start_ns, enum gap_side side)
{
	u64 edge_ns = side == BEFORE_GAP ? reader->gap_begin_ns : reader->gap_end_ns;
	u64 limit_ns = reader->facts.kept.slower_than_ns;

	return reader->gap_is_meant && (!limit_ns || edge_ns < start_ns + limit_ns);
}

void reader_rewind(struct reader *reader)
{
	reader->chunks.next = reader->chunks.first;
	reader->next_sequence = reader->first_sequence;
	reader->records = (struct fields){};
	reader->gap_is_meant = false;
	if (!reader->facts.kept.has_statistics)
		reader->facts.profiled_ns = 0;
	reader->facts.damaged_chunks = 0;
}

static void seek(struct reader *reader, struct seek_goal goal)
{
	reader_rewind(reader);
	reader->next_inference = chunk_cursor_seek(&reader->chunks, &goal);
	reader->seeking = reader->chunks.next != reader->chunks.first;
}

void reader_seek(struct reader *reader, u64 id, u64 time)
{
	seek(reader, (struct seek_goal){ id, time, INT64_MAX });
}

u64 reader_seek_bytes(struct reader *reader, u64 bytes)
{
	seek(reader, (struct seek_goal){ UINT64_MAX, UINT64_MAX, (off_t)bytes });
	return reader->next_inference;
}

u64 reader_size(const struct reader *reader)
{
	return chunk_cursor_size(&reader->chunks);
}

u64 reader_position(const struct reader *reader)
{
	return reader->chunks.next - reader->chunks.first;
}

static void forget_threads(struct reader *reader)
{
	map_for_each(thread, reader->threads)
		free(thread->value);
	hmfree(reader->threads);
}

struct reader *reader_new_live(void)
{
	struct reader *reader = xcalloc(1, sizeof(*reader));

	reader->chunks.fd = -1;
	reader->is_live = reader->searched_for_labels = true;
	return reader;
}

void reader_feed(struct reader *reader, const struct chunk_header *header, const u8 *payload)
{
	/* From a seek point on, those that matter are named again. */
	if (header->flags & CHUNK_SEEK_POINT && hmlen(reader->threads) > MAX_LIVE_THREADS)
		forget_threads(reader);
	reader->chunks.header = *header;
	memcpy(reader->chunks.payload, payload, header->size);
	reader->is_fed = true;
}

/* What is left of a segment whose start has rotated away may lack its definitions. */
static int skip_to_whole_segment(struct reader *reader)
{
	struct chunk_cursor *chunks = &reader->chunks;
	int found = 1;

	while (found > 0 && !(chunks->header.flags & CHUNK_SEEK_POINT))
		found = chunk_cursor_next(chunks);
	chunks->first = chunks->next;
	if (found > 0)
		chunks->first -= (off_t)sizeof(chunks->header) + chunks->header.size;
	reader->first_sequence = chunks->header.sequence;
	reader->facts.kept.rotated_inferences = chunks->header.next_inference - 1;
	reader->facts.kept.rotated_ns =
		chunks->header.begin_ns -
		MIN(pages_setup(chunks->pages)->start_ns, chunks->header.begin_ns);
	return found < 0 ? explain_failure(reader, found) : 0;
}

static void read_totals(struct capture_facts *facts, struct fields totals)
{
	facts->profiled_ns = get_number(&totals);
	facts->lost_events = get_number(&totals);
	facts->kept.inferences = get_number(&totals);
	facts->kept.lacks = get_number(&totals);
	facts->kept.unended = get_number(&totals);
	facts->kept.unended_id = get_number(&totals);
}

static void read_snapshot(struct reader *reader)
{
	struct fields fields;
	struct record record;
	bool malformed;

	reader->snapshot = pages_read_snapshot(reader->chunks.pages);
	if (!reader->snapshot)
		return;
	fields = (struct fields){ reader->snapshot, reader->snapshot + arrlen(reader->snapshot) };
	read_totals(&reader->facts, get_bytes(&fields, get_number(&fields)));
	reader->records = get_bytes(&fields, get_number(&fields));
	while (reader_next_record(reader, &record, &malformed))
		;
	reader->statistics = fields;
	reader->facts.kept.has_statistics = true;
}

static void open_bounded(struct reader *reader)
{
	const struct pages_setup *setup = pages_setup(reader->chunks.pages);

	reader->facts.kept.slower_than_ns = setup->slower_than_ns;
	reader->facts.kept.max_bytes = setup->max_bytes;
	read_snapshot(reader);
}

struct fields reader_statistics(const struct reader *reader)
{
	return reader->statistics;
}

static int check_is_capture(struct reader *reader)
{
	char magic[CAPTURE_MAGIC_SIZE] = "";
	struct stat status;
	int found;

	if (fstat(reader->chunks.fd, &status) || !S_ISREG(status.st_mode))
		return fail(EINVAL,
			    "%s is not a regular file: name a capture that 'inftrace record' wrote",
			    reader->path);
	reader->chunks.pages = pages_open(reader->chunks.fd);
	reader->chunks.next = pages_first_offset(reader->chunks.pages);
	found = chunk_cursor_next(&reader->chunks);
	if (reader->chunks.pages)
		open_bounded(reader);
	if (found > 0 && pages_first_offset(reader->chunks.pages))
		return skip_to_whole_segment(reader);
	if (!found && reader->facts.kept.has_statistics)
		return 0;
	if (found)
		return found > 0 ? 0 : explain_failure(reader, found);
	if (pread(reader->chunks.fd, magic, sizeof(magic), 0) == 0)
		return fail(ENODATA, "%s is empty: record again", reader->path);
	if (memcmp(magic, CAPTURE_MAGIC, sizeof(magic)) == 0)
		return fail(
			ENODATA,
			"%s is cut off or damaged, and no part of it is whole: copy or record it again",
			reader->path);
	return fail(EINVAL,
		    "%s is not an inftrace capture: name a file that 'inftrace record' wrote",
		    reader->path);
}

struct reader *reader_open_fd(int fd, const char *path)
{
	struct reader *reader = xcalloc(1, sizeof(*reader));

	reader->facts.path = reader->path = xstrdup(path);
	reader->chunks.fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (check_is_capture(reader)) {
		reader_free(reader);
		return NULL;
	}
	reader_rewind(reader);
	return reader;
}

struct reader *reader_open(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct reader *reader;

	if (fd < 0) {
		say("cannot open %s: %m%s", path,
		    errno == ENOENT ? ". Name a capture, or make one with 'inftrace record'" :
		    errno == EACCES ? ". A capture is readable only by the user who recorded it" :
				      "");
		return NULL;
	}
	reader = reader_open_fd(fd, path);
	close(fd);
	return reader;
}

struct reader *reader_clone(const struct reader *reader)
{
	return reader_open_fd(reader->chunks.fd, reader->path);
}

void reader_free(struct reader *reader)
{
	if (!reader)
		return;
	array_for_each(label, reader->labels) {
		if (*label)
			label_release(*label);
		free(*label);
	}
	arrfree(reader->labels);
	forget_threads(reader);
	map_for_each(format, reader->formats)
		event_format_free(format->value);
	hmfree(reader->formats);
	array_for_each(counter, reader->facts.counters)
		counter_release(counter);
	arrfree(reader->facts.counters);
	array_for_each(info, reader->facts.infos) {
		free(info->key);
		free(info->value);
	}
	arrfree(reader->facts.infos);
	free(reader->facts.target);
	free(reader->facts.host);
	free(reader->facts.kernel);
	strings_free(reader->facts.notes);
	arrfree(reader->snapshot);
	strings_free(reader->texts);
	pages_free(reader->chunks.pages);
	if (!reader->is_live)
		close(reader->chunks.fd);
	free(reader->path);
	free(reader);
}

const char *reader_thread_name(struct reader *reader, u32 tid)
{
	return hmget(reader->threads, tid);
}

const struct capture_facts *reader_facts(const struct reader *reader)
{
	return &reader->facts;
}
