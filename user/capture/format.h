/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The capture file, as docs/capture-format.md specifies it. Every number here is stored in users'
 * files: add to them, and never change one.
 */
#ifndef INFTRACE_CAPTURE_FORMAT_H
#define INFTRACE_CAPTURE_FORMAT_H

#include <endian.h>
#include <xxhash.h>

#include "capture/device_kind.h"
#include "util/util.h"

#define CAPTURE_MAGIC "INFTRACE"
#define CAPTURE_MAGIC_SIZE 8
#define CAPTURE_VERSION 1
/* Of the chunks that head the pages of a bounded capture, which an older reader would misread. */
#define CAPTURE_PAGED_VERSION 2
#define CAPTURE_MAX_NOTES 256
#define CAPTURE_MAX_PAYLOAD (1 << 18)
#define CAPTURE_MAX_TEXT 4096
#define CAPTURE_MAX_COUNTERS 32
#define CAPTURE_MAX_RANK 8
#define CAPTURE_MAX_TENSORS 32
#define CAPTURE_MAX_ELEMENT 64
#define CAPTURE_MAX_LABEL (1 << 22)

enum chunk_flags {
	CHUNK_SEEK_POINT = 1 << 0,
	CHUNK_LAST = 1 << 1,
	CHUNK_AFTER_OMISSION = 1 << 2,
	CHUNK_PAGE = 1 << 3,
};

/* Little-endian in the file. */
struct chunk_header {
	char magic[CAPTURE_MAGIC_SIZE];
	u16 version;
	u16 flags;
	u32 size;
	u32 capture_id;
	u32 sequence;
	u64 begin_ns;
	u64 end_ns;
	u64 next_inference;
	u64 checksum;
};

_Static_assert(sizeof(struct chunk_header) == 56, "the chunk header has no padding");

enum record_type {
	RECORD_INFO = 1,
	RECORD_NOTE = 2,
	RECORD_LOST = 3,
	RECORD_LABEL = 4,
	RECORD_THREAD = 5,
	RECORD_TRACK = 6,
	RECORD_MODEL = 7,
	RECORD_NEXT_COMMAND = 8,
	RECORD_COUNTER = 9,
	RECORD_EVENT_FORMAT = 10,
	RECORD_TOKENS = 11,
	RECORD_TRACING = 12,

	/* These start with a time, which a reader must follow even in a type it does not know. */
	RECORD_FIRST_TIMED = 64,
	RECORD_DRIVER_BEGIN = 64,
	RECORD_DRIVER_END = 65,
	RECORD_INFERENCE_BEGIN = 66,
	RECORD_INFERENCE_END = 67,
	RECORD_LAYER = 68,
	RECORD_DEVICE_CALL = 69,
	RECORD_DEVICE_TIMES = 70,
	RECORD_KERNEL_EVENT = 71,
	RECORD_SHAPED_LAYER = 72,
	RECORD_SYSTEM_EVENT = 73,
	RECORD_INCIDENT = 80,
	RECORD_LAST_TIMED = 127,
};

/* What went wrong with an inference or a driver call; 0 if nothing. */
enum call_flags {
	CALL_FAILED = 1 << 0,
	CALL_UNWOUND = 1 << 1,
	CALL_END_UNSEEN = 1 << 2,
	CALL_START_UNSEEN = 1 << 3,
	CALL_HAS_GAPS = 1 << 4,
	CALL_SHARES_COUNTERS = 1 << 5,
	/* Its layers had no probes for some of its time, so any that it has do not count. */
	CALL_WITHOUT_LAYERS = 1 << 6,
	/* Never stored: it reaches into a part that was left out on purpose, and is not shown. */
	CALL_LEFT_OUT = 1 << 30,
};

/* What a flight recorder's statistics had no room for. */
enum statistics_lack {
	LACKS_LATE_MODELS = 1 << 0,
	LACKS_LAYERS = 1 << 1,
};

enum layer_end {
	LAYER_END_EXACT = 0,
	LAYER_END_NEXT = 1,
	LAYER_END_UNWOUND = 2,
	LAYER_END_UNKNOWN = 3,
};

#define LAYER_END_BITS 2
#define SIZE_COUNT_BITS 3

enum label_flags {
	/* Many layers share the label, and only their places in the inference tell them apart. */
	LABEL_BY_POSITION = 1 << 0,
};

enum label_traits {
	/* The layer's back end is one that takes what no accelerator does. */
	LABEL_ON_CPU = 1 << 0,
	/* Its spans are no layers, but calls to a second runtime from within an inference. */
	LABEL_INNER_CALL = 1 << 1,
	/* Nor are these, which are calls of a function that the user wants timed. */
	LABEL_USER_SPAN = 1 << 2,
	/* Such a function is the kernel's, and the label's type is its module. */
	LABEL_IN_KERNEL = 1 << 3,
};

#define PHASE_PROMPT "prompt"
#define PHASE_GENERATION "generation"

#define RANK_UNKNOWN UINT32_MAX

struct tensor {
	char *element; /* its data type; NULL if unknown */
	bool is_output;
	u32 rank;
	s64 dimensions[CAPTURE_MAX_RANK];
};

/* The label of a call to a device has its enum device_kind above the flags. */
#define LABEL_KIND_SHIFT 1

/*
 * Names a model, a layer, a driver function, a call to a device, or a queue. A text that is not
 * known is NULL.
 */
struct label {
	u32 id;
	u32 flags;
	u32 pid; /* the process that first ran a model */
	char *runtime;
	char *name;
	char *type;
	char *backend; /* of a layer */
	char *phase;   /* of a model, which has a label for each */
	u32 family;    /* the same number in those labels; 0 if it has no phases */
	u32 traits;    /* enum label_traits */
	/*
	 * An array, inputs first. A label that has these names nothing: layers share it as shapes.
	 */
	struct tensor *tensors;
};

struct info {
	char *key;
	char *value;
};

/* An open inference or driver call. */
struct open_call {
	u32 label; /* 0 if none is open */
	u64 id;	   /* of an inference */
	u64 start_ns;
};

/* One call stack. Spans on a track nest. A thread has lanes above 0 only if it runs coroutines. */
struct track_id {
	u32 pid;
	u32 tid;
	u32 lane;
};

/* The names of an NPU's counters hold these. */
#define NPU_TOTAL_CYCLES "npu_total_cycles"
#define NPU_ACTIVE_CYCLES "npu_active_cycles"

struct counter {
	char *name;
	char *unit;
	char *device;	/* NULL if it counts the span's thread alone */
	u32 bytes_each; /* on the bus, if it counts beats of a known width */
};

#define NO_COUNT UINT64_MAX

/* By how much each counter moved during a span. Those past @count are unknown too. */
struct counts {
	u32 count;
	u64 values[CAPTURE_MAX_COUNTERS];
};

static inline void counter_release(struct counter *counter)
{
	free(counter->name);
	free(counter->unit);
	free(counter->device);
}

/* When a device ran a command, on the host's clock. A time that is not known is 0. */
struct device_times {
	u64 stamps[NR_STAMPS];
	u32 lane; /* commands of one queue that overlap have different lanes */
};

#define SYSTEM_EVENT_VALUES 4

/* Something that happened to a thread or a CPU. Its kind says what the rest means. */
struct system_event {
	u64 time;
	u32 kind; /* enum system_kind */
	u32 cpu;
	u32 tid; /* this and @other are 0, or threads whose names the capture has */
	u32 other;
	u64 values[SYSTEM_EVENT_VALUES];
};

/* A call to a device's API. */
struct host_call {
	u64 start_ns;
	u64 end_ns;
	u32 label;
	u32 queue; /* a label; 0 for none */
	u32 flags; /* enum device_call_flags */
	u32 size_count;
	u64 sizes[DEVICE_MAX_SIZES];
};

/* Bytes being decoded. Reading past the end yields 0; a field that is cut short sets @bad. */
struct fields {
	const u8 *at;
	const u8 *end;
	bool bad;
};

/* 0 for a label of anything else, or of a kind that a later release has added. */
static inline enum device_kind label_kind(const struct label *label)
{
	u32 kind = label->flags >> LABEL_KIND_SHIFT;

	return kind < NR_DEVICE_KINDS ? kind : 0;
}

/* Converts between file and host byte order, in either direction. */
static inline struct chunk_header chunk_header_swap(struct chunk_header header)
{
	header.version = htole16(header.version);
	header.flags = htole16(header.flags);
	header.size = htole32(header.size);
	header.capture_id = htole32(header.capture_id);
	header.sequence = htole32(header.sequence);
	header.begin_ns = htole64(header.begin_ns);
	header.end_ns = htole64(header.end_ns);
	header.next_inference = htole64(header.next_inference);
	header.checksum = htole64(header.checksum);
	return header;
}

static inline u64 chunk_checksum(const struct chunk_header *header, const void *payload)
{
	struct chunk_header stored = chunk_header_swap(*header);
	u64 seed = XXH3_64bits(&stored, offsetof(struct chunk_header, checksum));

	return XXH3_64bits_withSeed(payload, header->size, seed);
}

/* The header as a file holds it. */
static inline struct chunk_header chunk_seal(struct chunk_header header, const void *payload)
{
	header.checksum = chunk_checksum(&header, payload);
	return chunk_header_swap(header);
}

#endif
