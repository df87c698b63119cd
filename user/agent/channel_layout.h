/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The shared memory in which the agent hands OpenCL calls or layers to the recorder: a header, then
 * a ring of words. The process can write anything there, so the recorder copies before it checks.
 */
#ifndef INFTRACE_CHANNEL_LAYOUT_H
#define INFTRACE_CHANNEL_LAYOUT_H

#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

#include "capture/device_kind.h"
#include "mean.h"
#include "records.h"

#define CHANNEL_HEADER_BYTES ((size_t)getpagesize())
#define MESSAGE_MAX_WORDS 128

enum channel_flags {
	/* A second loader, vendor library or extension function was left unwrapped. */
	CHANNEL_MISSED_LIBRARY = 1 << 0,
	/* A function that no uprobe stands behind was left without a stub. */
	CHANNEL_MISSED_FUNCTION = 1 << 1,
	/* Its stubs may not have the kernel read for them. */
	CHANNEL_MISSED_FACTS = 1 << 2,
	/* A larger ring would not have saved some of the calls that it has lost. */
	CHANNEL_LOST_WITH_ROOM = 1 << 3,
};

enum channel_kind {
	CHANNEL_OPENCL,
	CHANNEL_LAYERS,
};

struct channel_header {
	uint64_t token; /* the gate's, which tells a channel from other shared memory */
	uint64_t head;	/* counts words */
	uint64_t lost;
	uint64_t flags;
	uint64_t kind;
	uint64_t opened_ns;
	uint64_t is_accepted;	/* the process has the recorder's thread ids and clock */
	struct mean call_cost;	/* what the agent's work for one message takes */
	struct mean times_cost; /* the same for a MESSAGE_TIMES */
	uint64_t is_sandboxed;	/* it has a seccomp filter that the recorder has not */
	uint64_t opener;	/* a thread */
	uint64_t apart[5];
	uint64_t tail; /* the recorder's, in a cache line of its own */
};

#define OPENCL_FUNCTIONS(X)                        \
	X(clEnqueueNDRangeKernel, DEVICE_KERNEL)   \
	X(clEnqueueTask, DEVICE_KERNEL)            \
	X(clEnqueueWriteBuffer, DEVICE_WRITE)      \
	X(clEnqueueWriteBufferRect, DEVICE_WRITE)  \
	X(clEnqueueWriteImage, DEVICE_WRITE)       \
	X(clEnqueueReadBuffer, DEVICE_READ)        \
	X(clEnqueueReadBufferRect, DEVICE_READ)    \
	X(clEnqueueReadImage, DEVICE_READ)         \
	X(clEnqueueCopyBuffer, DEVICE_COPY)        \
	X(clEnqueueCopyBufferRect, DEVICE_COPY)    \
	X(clEnqueueCopyImage, DEVICE_COPY)         \
	X(clEnqueueCopyImageToBuffer, DEVICE_COPY) \
	X(clEnqueueCopyBufferToImage, DEVICE_COPY) \
	X(clEnqueueSVMMemcpy, DEVICE_COPY)         \
	X(clEnqueueFillBuffer, DEVICE_FILL)        \
	X(clEnqueueFillImage, DEVICE_FILL)         \
	X(clEnqueueSVMMemFill, DEVICE_FILL)        \
	X(clEnqueueMapBuffer, DEVICE_MAP)          \
	X(clEnqueueMapImage, DEVICE_MAP)           \
	X(clEnqueueSVMMap, DEVICE_MAP)             \
	X(clEnqueueUnmapMemObject, DEVICE_UNMAP)   \
	X(clEnqueueSVMUnmap, DEVICE_UNMAP)         \
	X(clFlush, DEVICE_FLUSH)                   \
	X(clFinish, DEVICE_WAIT)                   \
	X(clWaitForEvents, DEVICE_WAIT)            \
	X(clBuildProgram, DEVICE_BUILD)            \
	X(clCompileProgram, DEVICE_BUILD)          \
	X(clLinkProgram, DEVICE_BUILD)

enum opencl_function {
#define NUMBER(name, kind) FUNCTION_##name,
	OPENCL_FUNCTIONS(NUMBER)
#undef NUMBER
	/* An extension, so no dispatch table has it. */
	FUNCTION_clEnqueueCommandBufferKHR,
	NR_OPENCL_FUNCTIONS,
};

enum message_type {
	MESSAGE_CALL = 1,
	MESSAGE_TIMES,
	MESSAGE_KERNEL_NAME,
	MESSAGE_QUEUE,
	MESSAGE_HIT,
	MESSAGE_WHOLE_HIT, /* its facts follow it */
};

/* Only the first @words words are sent. */
struct message {
	uint16_t type : 4;
	uint16_t words : 12;
	union {
		struct {
			uint8_t function;
			uint8_t flags; /* enum device_call_flags */
		};
		uint16_t site; /* of a hit */
	};
	uint32_t tid;
	uint64_t time; /* when the call returned, or the command was seen to have ended */
	union {
		struct {
			uint64_t start_ns;
			uint64_t queue;
			uint64_t command; /* what its MESSAGE_TIMES will name */
			uint64_t kernel;
			uint64_t sizes[DEVICE_MAX_SIZES];
		} call;
		struct {
			uint64_t command;
			uint64_t stamps[NR_STAMPS]; /* on the device's clock; 0 if unknown */
		} times;
		struct {
			uint64_t handle;
			uint64_t device;
			char text[(MESSAGE_MAX_WORDS - 4) * sizeof(uint64_t)];
		} name;
		struct {
			uint64_t object;
			uint64_t frame;
		} hit;
		struct {
			uint64_t frame;
			uint64_t values[HIT_VALUES];
			uint64_t name_lost_ns;
			uint64_t reading_ns; /* spent before its time, and in no mean cost */
			uint32_t return_address;
			uint16_t facts_size;
			uint16_t has_old_facts; /* those of the last call with its object */
			uint8_t facts[sizeof(uint64_t)];
		} whole;
	};
};

/* Both architectures are little-endian. */
static inline uint64_t message_first_word(uint64_t type, uint64_t words, uint64_t site,
					  uint64_t tid)
{
	return type | words << 4 | site << 16 | tid << 32;
}

#define WORDS_BEFORE(member) (offsetof(struct message, member) / sizeof(uint64_t))
#define HIT_WORDS (WORDS_BEFORE(hit.frame) + 1)
#define WHOLE_HIT_WORDS(facts_size) (WORDS_BEFORE(whole.facts) + ((facts_size) + 7) / 8)
#define MAX_FACTS_SENT (FACTS_SIZE + MAX_TEXT + 8)

/* Has room for any. */
union long_message {
	struct message message;
	uint64_t words[WHOLE_HIT_WORDS(MAX_FACTS_SENT)];
};

#endif
