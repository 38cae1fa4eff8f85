#include "import/pprof_addresses.h"

#define MISFIT "its packed addresses do not fit its samples"

void pprof_unpacker_deinit(struct pprof_unpacker *unpacker)
{
	free(unpacker->locations);
	array_deinit(&unpacker->functions);
	array_deinit(&unpacker->places);
	array_deinit(&unpacker->slots);
	array_deinit(&unpacker->stack);
}

static uint64_t take(struct pprof_decoder *decoder, enum packed_stream stream)
{
	uint64_t number = 0;

	if (!pprof_next_number(decoder, &decoder->unpacker->streams[stream], &number))
		pprof_damaged(decoder, "its packed addresses are cut short");
	return number;
}

static uint32_t below(struct pprof_decoder *decoder, uint64_t index, uint64_t count)
{
	if (index < count)
		return index;
	pprof_damaged(decoder, MISFIT);
	return 0;
}

/* `frame` has the function's start. It gets one place at least. */
static void read_function(struct pprof_decoder *decoder, struct frame frame)
{
	struct pprof_unpacker *unpacker = decoder->unpacker;
	struct packed_range function = { unpacker->places.len, 0 };
	const uint64_t more = take(decoder, PACKED_FUNCTIONS);

	frame.address = frame.start;
	do {
		struct frame kept;

		if (unpacker->places.len == PACKED_MAX_ADDRESSES)
			pprof_damaged(decoder, "it has too many packed addresses");
		frame.address += take(decoder, PACKED_ADDRESSES);
		kept = frame;
		frame_reduce(decoder->profile, &kept, decoder->importer->options->detail);
		array_push(&unpacker->places,
			   (struct packed_place){ profile_add_frame(decoder->profile, &kept),
						  unpacker->functions.len, 0 });
	} while (function.count++ < more && !decoder->damage);
	array_push(&unpacker->functions, function);
}

static struct packed_range functions_of(struct pprof_decoder *decoder, uint32_t location)
{
	struct packed_range *range = &decoder->unpacker->locations[location];
	struct frame frame;
	uint64_t more;
	unsigned shift;

	if (range->count)
		return *range;
	frame = *profile_frame(decoder->profile, decoder->location_frames.items[location]);
	more = take(decoder, PACKED_FUNCTIONS);
	shift = below(decoder, take(decoder, PACKED_FUNCTIONS), 32);
	range->first = decoder->unpacker->functions.len;
	do {
		frame.start += take(decoder, PACKED_FUNCTIONS) << shift;
		read_function(decoder, frame);
	} while (range->count++ < more && !decoder->damage);
	return *range;
}

/* One of the places of a location's `functions`. */
static uint32_t read_place(struct pprof_decoder *decoder, struct packed_range functions,
			   uint32_t follower)
{
	const struct pprof_unpacker *unpacker = decoder->unpacker;
	const struct packed_place *guess = follower ? &unpacker->places.items[follower - 1] : NULL;
	struct packed_range places;
	uint64_t choice = 0;

	if (guess && guess->function - functions.first < functions.count)
		choice = take(decoder, PACKED_CHOICES);
	if (choice) {
		places = unpacker->functions.items[guess->function];
		return places.first +
		       (follower - 1 - places.first + below(decoder, choice - 1, places.count)) %
			       places.count;
	}
	places = unpacker->functions
			 .items[functions.first +
				below(decoder, take(decoder, PACKED_CALLEES), functions.count)];
	if (places.count > 1)
		choice = take(decoder, PACKED_CHOICES);
	return places.first + below(decoder, choice, places.count);
}

/* Changes the slots, and the stack, from one part's places to the next one's. */
static void read_path(struct pprof_decoder *decoder, bool is_first)
{
	struct pprof_unpacker *unpacker = decoder->unpacker;
	struct packed_place *places = unpacker->places.items;
	const size_t depth = unpacker->slots.len;
	const size_t changed =
		is_first ? depth : below(decoder, take(decoder, PACKED_CHOICES), depth) + 1;

	for (size_t i = changed; i--;) {
		struct packed_slot *slot = &unpacker->slots.items[i];
		uint32_t *follower =
			i + 1 < depth ? &places[slot[1].place].follower : &unpacker->root_follower;

		slot->place = read_place(decoder, slot->functions, *follower);
		*follower = slot->place + 1;
		unpacker->stack.items[slot->position] = places[slot->place].frame;
	}
}

/* Sets the decoder's values to those of a part before the last, and takes them from `left`. */
static void read_values(struct pprof_decoder *decoder, bool are_listed, const double *totals,
			double *left)
{
	double *values = decoder->values.items;

	for (size_t i = 0; i < decoder->values.len; i++) {
		values[i] = are_listed || !i ? (double)take(decoder, PACKED_VALUES)
					     : packed_share(totals[i], values[0], totals[0]);
		left[i] -= values[i];
		if (!(left[i] >= 0))
			pprof_damaged(decoder, MISFIT);
	}
}

void pprof_unpack_sample(struct pprof_decoder *decoder, void (*add)(struct pprof_decoder *decoder))
{
	struct pprof_unpacker *unpacker = decoder->unpacker;
	const size_t size = decoder->values.len * sizeof(double);
	double totals[PROFILE_MAX_VALUES], left[PROFILE_MAX_VALUES];
	uint64_t head;

	if (!size || size > sizeof(totals)) {
		pprof_damaged(decoder, MISFIT);
		return;
	}
	memcpy(totals, decoder->values.items, size);
	memcpy(left, totals, size);
	if (!unpacker->locations)
		unpacker->locations =
			xcalloc(decoder->location_frames.len, sizeof(*unpacker->locations));
	for (size_t i = unpacker->slots.len; i--;)
		unpacker->slots.items[i].functions =
			functions_of(decoder, unpacker->slots.items[i].location);
	unpacker->stack.len = 0;
	array_for_each(frame, &decoder->importer->frames)
		array_push(&unpacker->stack, *frame);
	head = take(decoder, PACKED_VALUES);
	for (uint64_t part = 0; part <= head / 2 && !decoder->damage; part++) {
		if (part < head / 2)
			read_values(decoder, head % 2, totals, left);
		else
			memcpy(decoder->values.items, left, size);
		read_path(decoder, !part);
		if (part && !pprof_spend_frames(decoder, unpacker->stack.len))
			return;
		decoder->importer->frames.len = 0;
		array_for_each(frame, &unpacker->stack)
			importer_push(decoder->importer, *frame);
		add(decoder);
	}
}
