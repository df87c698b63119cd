/* SPDX-License-Identifier: BSD-2-Clause */
/* Joins records into inferences. It holds only those that are still open. */
#ifndef INFTRACE_CORRELATE_H
#define INFTRACE_CORRELATE_H

#include "analysis/inference.h"
#include "capture/reader.h"

struct correlator;

/*
 * What becomes of an inference that has grown huge, once a second reader has found that it will be
 * incomplete or unwound. A live stream can only hold it.
 */
enum endless {
	ENDLESS_HELD,
	ENDLESS_EMPTIED,
	ENDLESS_STREAMED, /* it is handed on at once, and the rest of its layers and calls are loose
			   */
};

/*
 * Each is called once its span and commands have ended, with data that lasts for the call. Any may
 * be NULL.
 */
struct sink {
	void (*inference)(void *context, const struct inference *inference);
	void (*driver)(void *context, const struct driver_call *driver);
	/* A layer outside every inference. */
	void (*loose_layer)(void *context, const struct track_id *track, const struct layer *layer);
	void *context;
	/* A call to a device outside every inference. */
	void (*loose_call)(void *context, const struct device_call *call);
	/* Every tracepoint. Without it, each inference gets those that fired while it was open. */
	void (*event)(void *context, const struct kernel_event *event);
	bool ignores_events;
	/* Every call of a function that --span names. */
	void (*span)(void *context, const struct track_id *track, const struct layer *span);
	/* Each inference at its end, even if its commands are still to run. */
	void (*ended)(void *context, const struct inference *inference);
	/* Every system event. */
	void (*system_event)(void *context, const struct system_event *event);
	/* Every incident. */
	void (*incident)(void *context, const struct incident *incident);
	/* Each inference is to have its own system events, or its own spans. */
	bool wants_schedule;
	bool wants_spans;
	bool wants_states;     /* of the system events, only those that give thread states */
	bool wants_neighbours; /* also those of threads that run inferences of their own */
	bool ignores_holders;  /* and the names of other threads */
	enum endless endless;
	/*
	 * Asked as an inference begins, and again as it ends. From a no on it gets no layers,
	 * calls, spans or events, but it is still handed on.
	 */
	bool (*wants)(void *context, const struct inference *inference, bool has_ended);
};

struct correlator *correlator_new(struct reader *reader, const struct sink *sink);
void correlator_free(struct correlator *correlator);

/* Reads one chunk and returns 1. At the end, ends all that is open and returns 0. */
int correlator_step(struct correlator *correlator);

/*
 * The lowest id of an inference that has begun and not been handed on; UINT64_MAX if there is none.
 */
u64 correlator_oldest_open(const struct correlator *correlator);

void correlator_each_open(const struct correlator *correlator,
			  void (*visit)(void *context, const struct inference *inference),
			  void *context);
/*
 * Bounds a live stream: hands on what ended before @before_ns without the times that it awaits, and
 * empties an open inference that has grown huge, which makes it incomplete.
 */
void correlator_give_up(struct correlator *correlator, u64 before_ns);

/* Passes the whole capture to @sink. */
int correlate_all(struct reader *reader, const struct sink *sink);

#endif
