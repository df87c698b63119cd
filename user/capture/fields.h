/* SPDX-License-Identifier: BSD-2-Clause */
/* The encoding of a record and its fields, in both directions. */
#ifndef INFTRACE_CAPTURE_FIELDS_H
#define INFTRACE_CAPTURE_FIELDS_H

#include "capture/format.h"
#include "util/containers.h"
#include "util/text.h"

#define MAX_VARINT 10

static inline u8 *encode_varint(u8 *at, u64 value)
{
	for (; value >= 0x80; value >>= 7)
		*at++ = value | 0x80;
	*at++ = value;
	return at;
}

/* Makes a difference that is small, in either direction, a small number. */
static inline u64 zigzag(u64 difference)
{
	return (difference << 1) ^ -(difference >> 63);
}

static inline u64 unzigzag(u64 number)
{
	return (number >> 1) ^ -(number & 1);
}

static inline void put_number(u8 **at, u64 value)
{
	*at = encode_varint(*at, value);
}

/* A reader takes a missing last field for 0. */
static inline void put_last_number(u8 **at, u64 value)
{
	if (value)
		put_number(at, value);
}

static inline void put_text(u8 **at, const char *text)
{
	size_t size = text ? strnlen(text, CAPTURE_MAX_TEXT) : 0;

	put_number(at, text ? size + 1 : 0);
	if (text)
		*at = mempcpy(*at, text, size);
}

static inline u8 *begin_record(u8 **at, enum record_type type)
{
	**at = type;
	*at += 2;
	return *at;
}

/* Fills in the length, for which begin_record() left the one byte that most need. */
static inline void end_record(u8 **at, u8 *fields)
{
	size_t size = *at - fields, extra;
	u8 length[MAX_VARINT];

	if (size < 0x80) {
		fields[-1] = size;
		return;
	}
	extra = encode_varint(length, size) - length - 1;
	memmove(fields + extra, fields, size);
	memcpy(fields - 1, length, extra + 1);
	*at += extra;
}

/* The same, at the end of an array. */
static inline void append_number(u8 **bytes, u64 value)
{
	u8 *start = arraddnptr(*bytes, MAX_VARINT);

	stbds_header(*bytes)->length -= start + MAX_VARINT - encode_varint(start, value);
}

static inline void append_bytes(u8 **bytes, const void *more, size_t size)
{
	if (size)
		memcpy(arraddnptr(*bytes, size), more, size);
}

static inline u64 get_number(struct fields *fields)
{
	u64 value = 0;

	if (fields->at == fields->end)
		return 0;
	for (int shift = 0; shift < 64 && fields->at < fields->end; shift += 7) {
		u8 byte = *fields->at++;

		value |= (u64)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	fields->bad = true;
	return 0;
}

static inline struct fields get_bytes(struct fields *fields, u64 size)
{
	struct fields bytes = { fields->at, fields->at, true };

	if (fields->bad || size > (u64)(fields->end - fields->at)) {
		fields->bad = true;
		return bytes;
	}
	fields->at += size;
	return (struct fields){ bytes.at, fields->at, false };
}

static inline char *get_text(struct fields *fields)
{
	u64 size = get_number(fields);
	struct fields text = get_bytes(fields, size ? size - 1 : 0);

	return size && !text.bad ? text_valid((const char *)text.at, size - 1) : NULL;
}

/* All but its time. */
static inline void get_system_event(struct fields *fields, struct system_event *event)
{
	event->kind = get_number(fields);
	event->cpu = get_number(fields);
	event->tid = get_number(fields);
	event->other = get_number(fields);
	for (int i = 0; i < SYSTEM_EVENT_VALUES; i++)
		event->values[i] = get_number(fields);
}

/* Splits the next record off @records, which must not be empty. */
static inline struct fields get_record(struct fields *records, enum record_type *type)
{
	*type = *records->at++;
	return get_bytes(records, get_number(records));
}

#endif
