/* Looks in a GNU hash table as the dynamic linker does, but compares hashes and not names. */
#include "elf/exports.h"

enum {
	LONGEST_CHAIN = 64
};

struct header {
	uint32_t buckets, first_symbol, filter_words, filter_shift;
};

static bool filter_admits(const struct elf_layout *layout, uint64_t filter,
			  const struct header *header, uint32_t hash)
{
	const unsigned bits = layout->word_size * 8;
	uint64_t word = 0;

	return binary_read(layout->binary,
			   filter + (uint64_t)(hash / bits % header->filter_words) *
					    layout->word_size,
			   &word, layout->word_size) &&
	       (word >> hash % bits & word >> (hash >> header->filter_shift) % bits & 1);
}

/* A chain has each symbol's hash, with the lowest bit set on the last. */
static bool chain_admits(const struct elf_layout *layout, uint64_t buckets,
			 const struct header *header, uint32_t hash)
{
	uint64_t at = buckets + (uint64_t)(hash % header->buckets) * sizeof(hash);
	uint32_t symbol, known = 0;

	if (!binary_read(layout->binary, at, &symbol, sizeof(symbol)) || !symbol ||
	    symbol < header->first_symbol)
		return false;
	at = buckets + ((uint64_t)header->buckets + symbol - header->first_symbol) * sizeof(hash);
	for (int i = 0; i < LONGEST_CHAIN && !(known & 1); i++, at += sizeof(known)) {
		if (!binary_read(layout->binary, at, &known, sizeof(known)))
			return false;
		if ((known | 1) == (hash | 1))
			return true;
	}
	return !(known & 1);
}

bool elf_may_export(const struct elf_layout *layout, const char *name)
{
	const struct elf_section *table = elf_find_section(layout, ".gnu.hash");
	struct header header;
	uint32_t hash = 5381;
	uint64_t filter;

	if (!table)
		return elf_find_section(layout, ".hash") || !layout->sections.len;
	for (; *name; name++)
		hash = hash * 33 + (unsigned char)*name;
	if (!binary_read(layout->binary, table->offset, &header, sizeof(header)) ||
	    !header.buckets || !header.filter_words || header.filter_shift >= 32)
		return false;
	filter = table->offset + sizeof(header);
	return filter_admits(layout, filter, &header, hash) &&
	       chain_admits(layout, filter + (uint64_t)header.filter_words * layout->word_size,
			    &header, hash);
}
