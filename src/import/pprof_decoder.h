/* The state of reading a pprof message. The first fault is kept, and it stops every loop. */
#pragma once

#include "import/importer.h"
#include "import/protobuf.h"

/* What an ID in the message stands for. */
struct pprof_entry {
	uint64_t id;
	uint32_t first;	 /* a mapping's module, a function's name, a location's first frame */
	uint32_t second; /* a function's file, a location's number of frames */
	uint64_t third;	 /* a function's first line, a mapping's PPROF_MAPPING_BIAS */
};

struct pprof_decoder {
	struct importer *importer;
	struct profile *profile;
	struct cursor message;
	const char *damage; /* the first fault found */
	ARRAY(uint32_t) strings;
	struct table mappings, functions, locations; /* of struct pprof_entry */
	frame_list location_frames;
	ARRAY(struct value_type) types;
	uint32_t default_type;
	uint32_t period_unit;
	size_t kept_types[PROFILE_MAX_VALUES];
	struct group_list groups;
	ARRAY(struct label) labels;
	ARRAY(double) values;
	struct cursor exact; /* with the two above, of the sample in hand */
	bool is_grouped;
	struct pprof_unpacker *unpacker; /* borrowed */
	uint64_t frames_left;
	uint64_t negative_samples;
};

void pprof_decoder_deinit(struct pprof_decoder *decoder);
void pprof_damaged(struct pprof_decoder *decoder, const char *damage);
/* Counts frames of stacks against `frames_left`. False, with damage, if there are too many. */
bool pprof_spend_frames(struct pprof_decoder *decoder, uint64_t count);
bool pprof_next_field(struct pprof_decoder *decoder, struct cursor *message,
		      struct protobuf_field *field);
bool pprof_next_number(struct pprof_decoder *decoder, struct cursor *numbers, uint64_t *number);
/* The value of a field that is not repeated, or 0. */
uint64_t pprof_number_in(struct pprof_decoder *decoder, struct cursor message, unsigned number);
uint32_t pprof_string_at(struct pprof_decoder *decoder, uint64_t index);
uint32_t pprof_string_in(struct pprof_decoder *decoder, struct cursor message, unsigned number);
struct span pprof_text(const struct pprof_decoder *decoder, uint32_t string);
/* ID 0 gives an entry of zeros. */
struct pprof_entry pprof_look_up(struct pprof_decoder *decoder, const struct table *table,
				 uint64_t id);

/* In pprof_frames.c. Locations refer to the other two. */
void pprof_read_mapping(struct pprof_decoder *decoder, struct cursor message);
void pprof_read_function(struct pprof_decoder *decoder, struct cursor message);
void pprof_read_location(struct pprof_decoder *decoder, const struct protobuf_field *location);
