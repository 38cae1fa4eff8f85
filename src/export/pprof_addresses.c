#include "export/pprof_addresses.h"

#include <math.h>

#include "export/protobuf.h"
#include "profile/detail.h"

/* One address of nameless code. Sorted, those of a location and of a function lie side by side. */
struct place {
	uint32_t location; /* the frame in the plain profile */
	uint32_t start;
	uint64_t address;
	uint32_t frame;		 /* in the whole profile */
	uint32_t function;	 /* its index in the location */
	uint32_t first, end;	 /* the function's places */
	uint32_t location_first; /* the location's first place */
	uint32_t follower;	 /* the place that last followed it, plus one; or 0 */
	bool is_listed;		 /* in a location's first place: step 1 has been done */
};

/* A sample of the whole profile. */
struct part {
	uint32_t sample; /* in the plain profile */
	uint32_t depth;
	const uint32_t *path; /* its places, from the root */
	const double *values;
};

struct packer {
	struct packed_addresses *out;
	const struct profile *profile;
	frame_list plain_frames; /* by frame ID */
	ARRAY(struct place) places;
	ARRAY(struct part) parts;
	frame_list paths;
	uint32_t root_follower;
};

static void packer_deinit(struct packer *packer)
{
	array_deinit(&packer->plain_frames);
	array_deinit(&packer->places);
	array_deinit(&packer->parts);
	array_deinit(&packer->paths);
}

static void put(struct packer *packer, enum packed_stream stream, uint64_t number)
{
	protobuf_varint(&packer->out->streams[stream], number);
}

static void make_plain(void *context, struct profile *into, struct frame frame, frame_list *frames)
{
	struct packer *packer = context;
	uint32_t id;

	if (frame.flags & FRAME_NAMELESS)
		frame.address = frame.start = 0;
	id = profile_add_frame(into, &frame);
	array_push(&packer->plain_frames, id);
	array_push(frames, id);
}

static bool has_whole_values(const struct profile *profile)
{
	for (size_t i = 0; i < profile->samples.len; i++) {
		const double *values = profile_sample(profile, i)->values;

		for (unsigned value = 0; value < profile->value_count; value++) {
			if (values[value] != floor(values[value]) || values[value] < 0 ||
			    values[value] > 0x1p53 / profile->samples.len)
				return false;
		}
	}
	return true;
}

static int compare_places(const void *left, const void *right)
{
	const struct place *a = left, *b = right;

	if (a->location != b->location)
		return COMPARE(a->location, b->location);
	return COMPARE(a->start, b->start) ?: COMPARE(a->address, b->address);
}

static void group_places(struct packer *packer)
{
	struct place *places = packer->places.items;
	uint32_t function = 0, location_first = 0;

	for (uint32_t first = 0, end = 0; first < packer->places.len; first = end, function++) {
		if (places[first].location != places[location_first].location) {
			location_first = first;
			function = 0;
		}
		while (end < packer->places.len && places[end].location == places[first].location &&
		       places[end].start == places[first].start)
			end++;
		for (uint32_t i = first; i < end; i++) {
			places[i].function = function;
			places[i].first = first;
			places[i].end = end;
			places[i].location_first = location_first;
		}
	}
}

static void find_places(struct packer *packer)
{
	const struct profile *profile = packer->profile;

	for (uint32_t id = 1; id < profile->frames.len; id++) {
		const struct frame *frame = profile_frame(profile, id);

		if (frame->flags & FRAME_NAMELESS)
			array_push(&packer->places,
				   (struct place){ .location = packer->plain_frames.items[id],
						   .start = frame->start,
						   .address = frame->address,
						   .frame = id });
	}
	array_sort(&packer->places, compare_places);
	group_places(packer);
}

static int compare_parts(const void *left, const void *right)
{
	const struct part *a = left, *b = right;
	int order = COMPARE(a->sample, b->sample);

	for (uint32_t i = 0; !order && i < a->depth; i++)
		order = COMPARE(a->path[i], b->path[i]);
	return order;
}

/* Makes the plain profile's samples anew, without intervals, as pprof has them. */
static void find_parts(struct packer *packer)
{
	const struct profile *profile = packer->profile;
	struct profile *plain = packer->out->plain;
	AUTO_FREE uint32_t *place_of = xcalloc(profile->frames.len, sizeof(*place_of));
	AUTO_ARRAY frame_list frames = { 0 };
	size_t used = 0;

	table_clear(&plain->samples);
	plain->ordered = false;
	for (size_t i = 0; i < packer->places.len; i++)
		place_of[packer->places.items[i].frame] = i + 1;
	for (size_t i = 0; i < profile->samples.len; i++) {
		const struct sample *sample = profile_sample(profile, i);
		struct sample_key key = { .labels = sample->key.labels };
		struct part part = { .values = sample->values };

		profile_stack_frames(profile, sample->key.stack, &frames);
		packer->out->frames += frames.len;
		array_for_each(id, &frames) {
			key.stack = profile_add_stack(plain, key.stack,
						      packer->plain_frames.items[*id]);
			if (place_of[*id]) {
				array_push(&packer->paths, place_of[*id] - 1);
				part.depth++;
			}
		}
		profile_add(plain, key, sample->values);
		part.sample = table_index(&plain->samples, table_find(&plain->samples, &key));
		if (part.depth)
			array_push(&packer->parts, part);
	}
	array_for_each(part, &packer->parts) {
		part->path = packer->paths.items + used;
		used += part->depth;
	}
	array_sort(&packer->parts, compare_parts);
}

static void put_location(struct packer *packer, uint32_t first)
{
	struct place *places = packer->places.items;
	uint32_t end = first, start = 0, start_bits = UINT32_C(1) << 31;
	unsigned shift;

	if (places[first].is_listed)
		return;
	places[first].is_listed = true;
	while (end < packer->places.len && places[end].location_first == first) {
		start_bits |= places[end].start;
		end = places[end].end;
	}
	shift = __builtin_ctz(start_bits);
	put(packer, PACKED_FUNCTIONS, places[end - 1].function);
	put(packer, PACKED_FUNCTIONS, shift);
	for (uint32_t i = first; i < end; i++) {
		const bool is_first = places[i].first == i;

		if (is_first) {
			put(packer, PACKED_FUNCTIONS, (places[i].start - start) >> shift);
			put(packer, PACKED_FUNCTIONS, places[i].end - i - 1);
			start = places[i].start;
		}
		put(packer, PACKED_ADDRESSES,
		    places[i].address - (is_first ? start : places[i - 1].address));
	}
}

static void put_place(struct packer *packer, uint32_t index, uint32_t *follower)
{
	const struct place *place = &packer->places.items[index];
	const struct place *guess = *follower ? &packer->places.items[*follower - 1] : NULL;
	const uint32_t count = place->end - place->first;

	if (guess && guess->first == place->first) {
		put(packer, PACKED_CHOICES, 1 + (index + 1 + count - *follower) % count);
	} else {
		if (guess && guess->location == place->location)
			put(packer, PACKED_CHOICES, 0);
		put(packer, PACKED_CALLEES, place->function);
		if (count > 1)
			put(packer, PACKED_CHOICES, index - place->first);
	}
	*follower = index + 1;
}

/* `previous` is NULL for a sample's first part. */
static void put_path(struct packer *packer, const struct part *part, const struct part *previous)
{
	struct place *places = packer->places.items;
	uint32_t same = 0;

	while (previous && same + 1 < part->depth && part->path[same] == previous->path[same])
		same++;
	if (previous)
		put(packer, PACKED_CHOICES, part->depth - same - 1);
	for (uint32_t i = same; i < part->depth; i++)
		put_place(packer, part->path[i],
			  i ? &places[part->path[i - 1]].follower : &packer->root_follower);
}

static bool are_in_proportion(const struct packer *packer, const struct part *parts, size_t count)
{
	const double *totals = profile_sample(packer->out->plain, parts->sample)->values;

	for (const struct part *part = parts; part + 1 < parts + count; part++) {
		for (unsigned i = 1; i < packer->profile->value_count; i++) {
			if (!totals[0] ||
			    part->values[i] != packed_share(totals[i], part->values[0], totals[0]))
				return false;
		}
	}
	return true;
}

static void put_sample(struct packer *packer, const struct part *parts, size_t count)
{
	const bool lists_values = !are_in_proportion(packer, parts, count);
	const unsigned values = lists_values ? packer->profile->value_count : 1;

	for (uint32_t i = 0; i < parts->depth; i++)
		put_location(packer, packer->places.items[parts->path[i]].location_first);
	put(packer, PACKED_VALUES, 2 * (count - 1) + lists_values);
	for (size_t i = 0; i < count; i++) {
		for (unsigned value = 0; i + 1 < count && value < values; value++)
			put(packer, PACKED_VALUES, parts[i].values[value]);
		put_path(packer, &parts[i], i ? &parts[i - 1] : NULL);
	}
}

bool packed_addresses_make(struct packed_addresses *packed, const struct profile *profile)
{
	AUTO(packer_deinit) struct packer packer = { .out = packed, .profile = profile };
	const struct part *parts;

	if (!has_whole_values(profile))
		return false;
	array_push(&packer.plain_frames, 0);
	packed->plain = profile_map_frames(profile, make_plain, &packer);
	find_places(&packer);
	if (packer.places.len > PACKED_MAX_ADDRESSES)
		return false;
	find_parts(&packer);
	parts = packer.parts.items;
	for (size_t first = 0, end = 0; first < packer.parts.len; first = end) {
		while (end < packer.parts.len && parts[end].sample == parts[first].sample)
			end++;
		put_sample(&packer, parts + first, end - first);
	}
	return packer.parts.len;
}

void packed_addresses_deinit(struct packed_addresses *packed)
{
	profile_destroy(packed->plain);
	for (int stream = 0; stream < PACKED_STREAM_COUNT; stream++)
		writer_deinit(&packed->streams[stream]);
}
