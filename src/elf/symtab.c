#include "elf/symtab.h"

#include <elf.h>

#include "base/cursor.h"

enum {
	MAX_SYMBOLS = 8 << 20,
	MAX_NAME_SIZE = 64 << 10,
	MAX_DYNAMIC_SIZE = 64 << 10,
	MAX_HASH_BUCKETS = 1 << 20,
	MAX_HASH_CHAIN = 4096,
	SYMBOLS_PER_READ = 2048,
};

static size_t symbol_size(const struct elf_layout *layout)
{
	return layout->word_size == 8 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

static bool find_by_section(const struct elf_layout *layout, uint32_t type,
			    struct elf_symtab *table)
{
	array_for_each(section, &layout->sections) {
		const struct elf_section *names;

		if (section->type != type || section->link >= layout->sections.len)
			continue;
		names = &layout->sections.items[section->link];
		table->offset = section->offset;
		table->count = section->size / symbol_size(layout);
		table->names_offset = names->offset;
		table->names_size = names->size;
		return names->type == SHT_STRTAB &&
		       !((section->flags | names->flags) & SHF_COMPRESSED);
	}
	return false;
}

/* The GNU hash table states no count: the last symbol ends the chain that starts highest. */
static uint64_t count_by_gnu_hash(const struct elf_layout *layout, uint64_t offset)
{
	struct {
		uint32_t buckets, first_symbol, bloom_words, bloom_shift;
	} header;
	AUTO_FREE uint32_t *buckets = NULL;
	uint64_t last = 0;

	if (!binary_read(layout->binary, offset, &header, sizeof(header)) ||
	    header.buckets > MAX_HASH_BUCKETS)
		return 0;
	offset += sizeof(header) + (uint64_t)header.bloom_words * layout->word_size;
	buckets = elf_read_range(layout, offset, header.buckets * sizeof(*buckets));
	for (size_t i = 0; buckets && i < header.buckets; i++)
		last = MAX(last, buckets[i]);
	if (last < header.first_symbol)
		return header.first_symbol;
	offset += (header.buckets + last - header.first_symbol) * sizeof(uint32_t);
	for (uint64_t i = 0; i < MAX_HASH_CHAIN; i++) {
		uint32_t hash;

		if (!binary_read(layout->binary, offset + i * sizeof(hash), &hash, sizeof(hash)))
			break;
		if (hash & 1)
			return last + i + 1;
	}
	return 0;
}

static bool find_by_dynamic(const struct elf_layout *layout, const struct elf_segment *dynamic,
			    struct elf_symtab *table)
{
	size_t size = MIN(dynamic->file_size, MAX_DYNAMIC_SIZE);
	AUTO_FREE void *data = elf_read_range(layout, dynamic->offset, size);
	struct cursor in = cursor_over(data, size);
	uint64_t tag, offset;
	uint32_t count;

	while ((tag = cursor_uint(&in, layout->word_size)) != DT_NULL) {
		uint64_t value = cursor_uint(&in, layout->word_size);

		if (tag == DT_STRSZ)
			table->names_size = value;
		else if (!elf_address_to_offset(layout, value, &offset))
			continue;
		else if (tag == DT_SYMTAB)
			table->offset = offset;
		else if (tag == DT_STRTAB)
			table->names_offset = offset;
		else if (tag == DT_GNU_HASH && !table->count)
			table->count = count_by_gnu_hash(layout, offset);
		else if (tag == DT_HASH &&
			 binary_read(layout->binary, offset + 4, &count, sizeof(count)))
			table->count = count;
	}
	return table->offset && table->names_offset;
}

bool elf_symtab_find(const struct elf_layout *layout, uint32_t type, struct elf_symtab *table)
{
	uint64_t file_size = binary_size(layout->binary);
	const struct elf_segment *dynamic = elf_find_segment(layout, PT_DYNAMIC);
	bool found;

	*table = (struct elf_symtab){ .layout = layout };
	found = find_by_section(layout, type, table);
	if (!found && dynamic && type == SHT_DYNSYM) {
		*table = (struct elf_symtab){ .layout = layout };
		found = find_by_dynamic(layout, dynamic, table);
	}
	return found && table->count <= MAX_SYMBOLS && table->offset <= file_size &&
	       table->count * symbol_size(layout) <= file_size - table->offset &&
	       table->names_offset <= file_size &&
	       table->names_size <= file_size - table->names_offset;
}

static struct elf_symbol parse_symbol(struct cursor *in, size_t word)
{
	struct elf_symbol symbol = { .name = cursor_u32(in) };
	uint8_t info;

	if (word == 4) {
		symbol.address = cursor_u32(in);
		symbol.size = cursor_u32(in);
	}
	info = cursor_u8(in);
	cursor_u8(in); /* st_other */
	symbol.section = cursor_u16(in);
	if (word == 8) {
		symbol.address = cursor_u64(in);
		symbol.size = cursor_u64(in);
	}
	symbol.type = ELF64_ST_TYPE(info);
	symbol.binding = ELF64_ST_BIND(info);
	return symbol;
}

bool elf_symtab_visit(const struct elf_symtab *table,
		      bool (*visit)(void *context, const struct elf_symbol *symbol), void *context)
{
	const struct elf_layout *layout = table->layout;
	size_t size = symbol_size(layout);
	AUTO_FREE void *data = xmalloc(SYMBOLS_PER_READ * size);

	for (uint64_t first = 0; first < table->count; first += SYMBOLS_PER_READ) {
		size_t length = MIN(table->count - first, SYMBOLS_PER_READ) * size;
		struct cursor in = cursor_over(data, length);

		if (!binary_read(layout->binary, table->offset + first * size, data, length))
			return false;
		while (cursor_left(&in)) {
			struct elf_symbol symbol = parse_symbol(&in, layout->word_size);

			if (!visit(context, &symbol))
				return true;
		}
	}
	return true;
}

bool elf_symtab_get(const struct elf_symtab *table, uint64_t index, struct elf_symbol *symbol)
{
	size_t size = symbol_size(table->layout);
	uint8_t data[sizeof(Elf64_Sym)];
	struct cursor in = cursor_over(data, size);

	if (index >= table->count ||
	    !binary_read(table->layout->binary, table->offset + index * size, data, size))
		return false;
	*symbol = parse_symbol(&in, table->layout->word_size);
	return true;
}

char *elf_symtab_name(const struct elf_symtab *table, uint32_t name)
{
	if (name >= table->names_size)
		return NULL;
	for (size_t limit = 256; limit <= MAX_NAME_SIZE; limit *= 16) {
		size_t size = MIN(limit, table->names_size - name);
		AUTO_FREE char *text =
			elf_read_range(table->layout, table->names_offset + name, size);

		if (!text || !*text)
			return NULL;
		if (strlen(text) < size)
			return TAKE_PTR(text);
	}
	return NULL;
}

struct search {
	ARRAY(uint32_t) places; /* of the name in the string table, in order */
	struct elf_symbol found;
};

static int compare_places(const void *a, const void *b)
{
	return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

static bool visit_until_found(void *context, const struct elf_symbol *symbol)
{
	struct search *search = context;

	if (symbol->section == SHN_UNDEF ||
	    !bsearch(&symbol->name, search->places.items, search->places.len, 4, compare_places))
		return true;
	search->found = *symbol;
	return false;
}

/*
 * Looks in the names first: most files lack the name, and then their symbols go unread. Its first
 * place is nearly always the symbol's, which spares the rest of the names.
 */
static void search_table(const struct elf_symtab *table, const char *name, struct search *search)
{
	const size_t step = 64 << 10, length = strlen(name) + 1;
	AUTO_FREE char *text = xmalloc(step + length);
	bool has_tried = false;

	search->places.len = 0;
	for (uint64_t at = 0; at < MIN(table->names_size, ELF_READ_LIMIT); at += step) {
		size_t size = MIN(table->names_size - at, step + length - 1);

		if (!binary_read(table->layout->binary, table->names_offset + at, text, size))
			return;
		for (const char *hit = text; (hit = memmem(hit, text + size - hit, name, length));
		     hit++)
			array_push(&search->places, at + (hit - text));
		if (has_tried || !search->places.len)
			continue;
		has_tried = true;
		elf_symtab_visit(table, visit_until_found, search);
		if (search->found.section != SHN_UNDEF)
			return;
		search->places.len = 0;
	}
	if (search->places.len)
		elf_symtab_visit(table, visit_until_found, search);
}

bool elf_find_symbol(const struct elf_layout *layout, const char *name, uint64_t *address,
		     uint64_t *size)
{
	static const uint32_t types[] = { SHT_DYNSYM, SHT_SYMTAB };
	struct search search = { .found.section = SHN_UNDEF };
	struct elf_symtab table;

	for (size_t i = 0; i < ARRAY_SIZE(types) && search.found.section == SHN_UNDEF; i++)
		if (elf_symtab_find(layout, types[i], &table))
			search_table(&table, name, &search);
	array_deinit(&search.places);
	if (search.found.section == SHN_UNDEF)
		return false;
	*address = search.found.address;
	if (size)
		*size = search.found.size;
	return true;
}
