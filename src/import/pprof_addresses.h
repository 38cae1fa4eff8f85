/* Gives nameless frames their addresses back, from the streams of profile/pprof_packing.h. */
#pragma once

#include "import/pprof_decoder.h"
#include "profile/pprof_packing.h"

/* Entries that lie side by side in an array. */
struct packed_range {
	uint32_t first, count;
};

struct packed_place {
	uint32_t frame;
	uint32_t function; /* an index into `functions` */
	uint32_t follower; /* the place that last followed it, plus one; or 0 */
};

/* A nameless frame in the stack of the sample in hand. */
struct packed_slot {
	uint32_t position; /* in `stack` */
	uint32_t location; /* an index into the decoder's `location_frames` */
	struct packed_range functions;
	uint32_t place; /* in the latest part */
};

/* All zeros for a file that is not packed. */
struct pprof_unpacker {
	bool is_packed;
	struct cursor streams[PACKED_STREAM_COUNT];
	struct packed_range *locations;	      /* of functions, by a slot's `location` */
	ARRAY(struct packed_range) functions; /* of places */
	ARRAY(struct packed_place) places;
	uint32_t root_follower;
	ARRAY(struct packed_slot) slots; /* from the leaf */
	frame_list stack;
};

void pprof_unpacker_deinit(struct pprof_unpacker *unpacker);

/*
 * Splits the sample whose frames and `slots` have been gathered. For each part, it sets the
 * importer's frames and the decoder's values, and calls `add`.
 */
void pprof_unpack_sample(struct pprof_decoder *decoder, void (*add)(struct pprof_decoder *decoder));
