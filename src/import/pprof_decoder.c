#include "import/pprof_decoder.h"

void pprof_decoder_deinit(struct pprof_decoder *decoder)
{
	array_deinit(&decoder->strings);
	table_deinit(&decoder->mappings);
	table_deinit(&decoder->functions);
	table_deinit(&decoder->locations);
	array_deinit(&decoder->location_frames);
	array_deinit(&decoder->types);
	array_deinit(&decoder->labels);
	array_deinit(&decoder->values);
}

void pprof_damaged(struct pprof_decoder *decoder, const char *damage)
{
	decoder->damage = decoder->damage ?: damage;
}

bool pprof_spend_frames(struct pprof_decoder *decoder, uint64_t count)
{
	if (count > decoder->frames_left) {
		pprof_damaged(decoder,
			      "its stacks hold far more frames than its size accounts for");
		return false;
	}
	decoder->frames_left -= count;
	return true;
}

bool pprof_next_field(struct pprof_decoder *decoder, struct cursor *message,
		      struct protobuf_field *field)
{
	if (!decoder->damage && protobuf_next(message, field))
		return true;
	if (message->failed)
		pprof_damaged(decoder, "a field is cut short or is not protobuf");
	return false;
}

bool pprof_next_number(struct pprof_decoder *decoder, struct cursor *numbers, uint64_t *number)
{
	if (decoder->damage || !cursor_left(numbers))
		return false;
	*number = cursor_uleb(numbers);
	if (numbers->failed)
		pprof_damaged(decoder, "a number is cut short");
	return !numbers->failed;
}

uint64_t pprof_number_in(struct pprof_decoder *decoder, struct cursor message, unsigned number)
{
	struct protobuf_field field;
	uint64_t value = 0;

	while (pprof_next_field(decoder, &message, &field)) {
		if (field.number == number)
			value = field.value;
	}
	return value;
}

uint32_t pprof_string_at(struct pprof_decoder *decoder, uint64_t index)
{
	if (index < decoder->strings.len)
		return decoder->strings.items[index];
	pprof_damaged(decoder, "a string is missing");
	return 0;
}

uint32_t pprof_string_in(struct pprof_decoder *decoder, struct cursor message, unsigned number)
{
	return pprof_string_at(decoder, pprof_number_in(decoder, message, number));
}

struct span pprof_text(const struct pprof_decoder *decoder, uint32_t string)
{
	return (struct span){ profile_string(decoder->profile, string),
			      intern_size(&decoder->profile->strings, string) };
}

struct pprof_entry pprof_look_up(struct pprof_decoder *decoder, const struct table *table,
				 uint64_t id)
{
	/* Most writers number their entries in order from 1, which needs no hashing. */
	const struct pprof_entry *entry = id && id <= table->len ? table_at(table, id - 1) : NULL;

	if (id && (!entry || entry->id != id))
		entry = table_find(table, &id);
	if (!entry && id)
		pprof_damaged(decoder, "a location, function or mapping is missing");
	return entry ? *entry : (struct pprof_entry){ 0 };
}
