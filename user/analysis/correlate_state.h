/* SPDX-License-Identifier: BSD-2-Clause */
/* What the correlator's files share. */
#ifndef INFTRACE_CORRELATE_STATE_H
#define INFTRACE_CORRELATE_STATE_H

#include "analysis/delivery.h"
#include "analysis/layers.h"
#include "analysis/meanwhile.h"
#include "analysis/recent_incidents.h"
#include "analysis/surroundings.h"

/* Of what lies in an open inference. */
enum holding {
	HOLDS_ALL,
	HOLDS_NOTHING,
	WAS_HANDED_ON, /* the rest is loose */
};

/* A call is open while it has a label. */
struct track {
	struct track_id id;
	struct inference inference;
	struct driver_call driver;
	struct driver_call wrapping;
	enum holding holding;
	struct bookmark since;
	bool is_foreseen; /* a second reader has looked for its end */
	bool layers_in_order;
	u64 calls_end_ns;
	struct layer *inner_calls; /* an array of the inference's calls to a second runtime */
};

struct correlator {
	struct reader *reader;
	struct sink sink;
	struct delivery *delivery;
	struct {
		struct track_id key;
		struct track *value;
	} * tracks;
	struct track **chunk_tracks; /* by their index in the current chunk */
	struct {
		u64 key;
		struct track *value;
	} * owners; /* tracks by the id of their open inference; kept from when a layer first asks
		     */
	struct nesting nesting;
	struct meanwhile meanwhile;
	size_t needed_bytes; /* by the open inferences that were last foreseen to end */
	struct surroundings surroundings;
	struct recent_incidents incidents;
};

/* After each chunk. */
void correlator_bound_memory(struct correlator *correlator);

#endif
