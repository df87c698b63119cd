// SPDX-License-Identifier: BSD-2-Clause
/* Decodes the records of a chunk. */
#include "capture/label.h"
#include "capture/reader_state.h"

static u32 get_label_id(struct fields *fields)
{
	u64 id = get_number(fields);

	fields->bad |= id > CAPTURE_MAX_LABEL;
	return fields->bad ? 0 : id;
}

static struct label **label_slot(struct reader *reader, u32 id)
{
	while (arrlenu(reader->labels) <= id)
		arrput(reader->labels, NULL);
	return &reader->labels[id];
}

const struct label *reader_take_label(struct reader *reader, u32 id, struct fields *fields)
{
	struct label label = { .id = id };
	struct label **slot = label_slot(reader, label.id);

	if (*slot || !label.id)
		return *slot;
	label_get(fields, &label);
	return *slot = xmemdup(&label, sizeof(label), sizeof(label));
}

/* A definition was in a damaged chunk. The writer repeats each, so look through the whole file. */
static void search_for_labels(struct reader *reader)
{
	struct chunk_cursor *cursor = xcalloc(1, sizeof(*cursor));

	reader->searched_for_labels = true;
	cursor->fd = reader->chunks.fd;
	cursor->pages = reader->chunks.pages;
	cursor->next = pages_first_offset(cursor->pages);
	while (chunk_cursor_next(cursor) > 0) {
		struct fields records = { cursor->payload, cursor->payload + cursor->header.size };

		while (records.at < records.end && !records.bad) {
			enum record_type type;
			struct fields fields = get_record(&records, &type);

			if (type == RECORD_LABEL)
				reader_take_label(reader, get_label_id(&fields), &fields);
		}
	}
	free(cursor);
}

const struct label *reader_label(struct reader *reader, u32 id)
{
	struct label **slot;

	if (id < arrlenu(reader->labels) && reader->labels[id])
		return reader->labels[id];
	if (!reader->searched_for_labels)
		search_for_labels(reader);
	slot = label_slot(reader, id);
	if (!*slot) {
		*slot = xcalloc(1, sizeof(**slot));
		(*slot)->id = id;
	}
	return *slot;
}

static void read_info(struct capture_facts *facts, struct fields *fields)
{
	char *key = get_text(fields), **value = NULL;

	if (!key)
		return;
	if (strcmp(key, "target") == 0)
		value = &facts->target;
	else if (strcmp(key, "host") == 0)
		value = &facts->host;
	else if (strcmp(key, "kernel") == 0)
		value = &facts->kernel;
	array_for_each(info, facts->infos) {
		if (strcmp(info->key, key) == 0)
			value = &info->value;
	}
	if (!value && arrlen(facts->infos) < CAPTURE_MAX_NOTES) {
		arrput(facts->infos, ((struct info){ xstrdup(key) }));
		value = &arrlast(facts->infos).value;
	}
	if (value && !*value)
		*value = get_text(fields);
	free(key);
}

static void read_note(struct capture_facts *facts, struct fields *fields)
{
	char *note = get_text(fields);

	if (note && arrlen(facts->notes) < CAPTURE_MAX_NOTES &&
	    !strings_contain(facts->notes, note))
		arrput(facts->notes, note);
	else
		free(note);
}

static void read_thread(struct reader *reader, struct fields *fields)
{
	u32 tid = get_number(fields);
	char *name = get_text(fields);

	free(hmget(reader->threads, tid));
	hmput(reader->threads, tid, name);
}

static void read_counter(struct capture_facts *facts, struct fields *fields)
{
	struct counter counter;

	if (get_number(fields) != arrlenu(facts->counters) ||
	    arrlen(facts->counters) == CAPTURE_MAX_COUNTERS)
		return;
	counter.name = get_text(fields);
	counter.unit = get_text(fields);
	counter.device = get_text(fields);
	counter.bytes_each = get_number(fields);
	arrput(facts->counters, counter);
}

static inline void read_counts(struct fields *fields, struct counts *counts)
{
	for (counts->count = 0; fields->at < fields->end && counts->count < CAPTURE_MAX_COUNTERS;)
		counts->values[counts->count++] = get_number(fields) - 1;
}

static void read_format(struct reader *reader, struct fields *fields)
{
	char *name = get_text(fields), *text = get_text(fields);
	struct event_format *format = name && text ? event_format_parse(name, text) : NULL;

	if (format && hmgeti(reader->formats, format->id) < 0)
		hmput(reader->formats, format->id, format);
	else
		event_format_free(format);
	free(name);
	free(text);
}

/* False if its format is gone. */
static bool read_kernel_event(struct reader *reader, struct fields *fields, struct record *record)
{
	struct kernel_event *event = &record->event;
	u32 id = get_number(fields);

	event->format = hmget(reader->formats, id);
	event->time = record->time;
	event->cpu = get_number(fields);
	event->pid = get_number(fields);
	event->tid = get_number(fields);
	event->size = get_number(fields);
	event->data = get_bytes(fields, event->size).at;
	return event->format;
}

static void read_track(struct reader *reader, struct fields *fields, struct record *record)
{
	record->track = reader->track_count++;
	record->track_id.pid = get_number(fields);
	record->track_id.tid = get_number(fields);
	record->track_id.lane = get_number(fields);
	record->inference = (struct open_call){ .label = get_label_id(fields) };
	if (record->inference.label) {
		record->inference.start_ns = get_number(fields);
		record->inference.id = get_number(fields);
	}
	record->driver = (struct open_call){ .label = get_label_id(fields) };
	record->driver.start_ns = get_number(fields);
}

static inline void read_track_index(struct reader *reader, struct fields *fields,
				    struct record *record)
{
	u64 index = get_number(fields);

	fields->bad |= index >= reader->track_count;
	record->track = index;
}

static inline void read_track_and_label(struct reader *reader, struct fields *fields,
					struct record *record)
{
	read_track_index(reader, fields, record);
	record->label = reader_label(reader, get_label_id(fields));
	fields->bad |= !record->label->id;
}

static inline void read_layer(struct reader *reader, struct fields *fields, struct record *record)
{
	u64 number;

	read_track_and_label(reader, fields, record);
	record->shapes = record->type == RECORD_SHAPED_LAYER ?
				 reader_label(reader, get_label_id(fields)) :
				 NULL;
	record->type = RECORD_LAYER;
	number = get_number(fields);
	record->flags = number & ((1 << LAYER_END_BITS) - 1);
	record->duration = number >> LAYER_END_BITS;
	record->id = get_number(fields);
	fields->bad |= record->duration > record->time;
	read_counts(fields, &record->counts);
}

static void read_device_call(struct reader *reader, struct fields *fields, struct record *record)
{
	struct host_call *call = &record->call;
	u64 duration, number;

	read_track_and_label(reader, fields, record);
	duration = get_number(fields);
	*call = (struct host_call){ record->time - duration, record->time, record->label->id };
	call->queue = get_label_id(fields);
	number = get_number(fields);
	call->flags = number >> SIZE_COUNT_BITS;
	call->size_count = number & ((1 << SIZE_COUNT_BITS) - 1);
	fields->bad |= duration > record->time || call->size_count > DEVICE_MAX_SIZES;
	for (u32 i = 0; i < call->size_count && !fields->bad; i++)
		call->sizes[i] = get_number(fields);
	record->id = get_number(fields);
	if (call->flags & DEVICE_CALL_AWAITS_TIMES)
		record->command = reader->next_command++;
}

static void read_device_times(struct reader *reader, struct fields *fields, struct record *record)
{
	u64 *stamps = record->times.stamps, number;

	record->command = reader->next_command - get_number(fields);
	record->times = (struct device_times){};
	number = get_number(fields);
	if (!number)
		return;
	stamps[STAMP_START] = record->time;
	fields->bad |= __builtin_add_overflow(record->time, number - 1, &stamps[STAMP_END]);
	for (int i = STAMP_QUEUED; i <= STAMP_SUBMIT; i++) {
		number = get_number(fields);
		stamps[i] = number ? record->time - (number - 1) : 0;
	}
	record->times.lane = get_number(fields);
}

/* True if the record is one for the caller. */
static inline bool read_fields(struct reader *reader, struct fields *fields, struct record *record)
{
	u64 number;

	if (record->type >= RECORD_FIRST_TIMED && record->type <= RECORD_LAST_TIMED) {
		number = get_number(fields);
		reader->time += unzigzag(number);
		record->time = reader->time;
	}
	switch (record->type) {
	case RECORD_LAYER:
	case RECORD_SHAPED_LAYER:
		read_layer(reader, fields, record);
		return true;
	case RECORD_TOKENS:
		read_track_index(reader, fields, record);
		record->tokens = get_number(fields);
		return true;
	case RECORD_TRACING:
		read_track_index(reader, fields, record);
		record->duration = get_number(fields);
		return true;
	case RECORD_INFERENCE_BEGIN:
		record->id = reader->next_inference++;
		/* fallthrough */
	case RECORD_DRIVER_BEGIN:
	case RECORD_MODEL:
		read_track_and_label(reader, fields, record);
		return true;
	case RECORD_INFERENCE_END:
	case RECORD_DRIVER_END:
		read_track_index(reader, fields, record);
		record->flags = get_number(fields);
		read_counts(fields, &record->counts);
		return true;
	case RECORD_DEVICE_CALL:
		read_device_call(reader, fields, record);
		return true;
	case RECORD_DEVICE_TIMES:
		read_device_times(reader, fields, record);
		return true;
	case RECORD_SYSTEM_EVENT:
		record->system.time = record->time;
		get_system_event(fields, &record->system);
		return true;
	case RECORD_INCIDENT:
		record->incident = *fields;
		return true;
	case RECORD_KERNEL_EVENT:
		return read_kernel_event(reader, fields, record);
	case RECORD_EVENT_FORMAT:
		read_format(reader, fields);
		return false;
	case RECORD_COUNTER:
		read_counter(&reader->facts, fields);
		return false;
	case RECORD_NEXT_COMMAND:
		reader->next_command = get_number(fields);
		return false;
	case RECORD_TRACK:
		read_track(reader, fields, record);
		return true;
	case RECORD_INFO:
		read_info(&reader->facts, fields);
		return false;
	case RECORD_NOTE:
		read_note(&reader->facts, fields);
		return false;
	case RECORD_LOST:
		number = get_number(fields);
		reader->facts.lost_events = MAX(reader->facts.lost_events, number);
		return false;
	case RECORD_LABEL:
		reader_take_label(reader, get_label_id(fields), fields);
		return false;
	case RECORD_THREAD:
		read_thread(reader, fields);
		return false;
	default:
		return false;
	}
}

bool reader_next_record(struct reader *reader, struct record *record, bool *malformed)
{
	*malformed = false;
	while (reader->records.at < reader->records.end) {
		struct fields fields = get_record(&reader->records, &record->type);
		bool wanted = !fields.bad && read_fields(reader, &fields, record);

		if (fields.bad) {
			reader->records.at = reader->records.end;
			reader->facts.damaged_chunks++;
			*malformed = true;
		} else if (wanted) {
			return true;
		}
	}
	return false;
}
