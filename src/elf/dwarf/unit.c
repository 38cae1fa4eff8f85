#if HAVE_LIBDW

#include "elf/dwarf/unit.h"

#include "base/cursor.h"

enum {
	MAX_UNIT_SIZE = 128 << 20,
	MAX_LINE_PROGRAM_SIZE = 16 << 20,
	MAX_RANGES = 1 << 16,
	ROOT_ENTRY_SIZE = 8 << 10,
	/* These state no length. Real ones are far shorter, and libdw takes zeros for their end. */
	ABBREVIATIONS_SIZE = 64 << 10,
	RANGE_LIST_SIZE = 512 << 10,
	/* What libdw holds for a handle, and for each byte of a line program once it has run. */
	HANDLE_MEMORY = 32 << 10,
	LINE_MEMORY_FACTOR = 16,
	/* The made-up file has the null section, .debug_info, the sparse ones, and their names. */
	INFO_INDEX = 1,
	NAMES_INDEX = INFO_INDEX + 1 + DWARF_SECTION_COUNT,
};

struct image {
	Elf64_Ehdr header;
	Elf64_Shdr sections[NAMES_INDEX + 1];
	char names[256];
};

static struct image *make_image(void)
{
	struct image *image = xcalloc(1, sizeof(*image));
	char *name = image->names + 1;

	image->header = (Elf64_Ehdr){
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			     EV_CURRENT },
		.e_type = ET_EXEC,
		.e_version = EV_CURRENT,
		.e_ehsize = sizeof(Elf64_Ehdr),
		.e_shoff = offsetof(struct image, sections),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = ARRAY_SIZE(image->sections),
		.e_shstrndx = NAMES_INDEX,
	};
	for (int i = INFO_INDEX; i < NAMES_INDEX; i++) {
		image->sections[i] = (Elf64_Shdr){
			.sh_name = name - image->names,
			.sh_type = SHT_PROGBITS,
			.sh_size = 1,
		};
		name = 1 + stpcpy(name, i == INFO_INDEX ? ".debug_info"
							: dwarf_section_name(i - INFO_INDEX - 1));
	}
	image->sections[NAMES_INDEX] = (Elf64_Shdr){
		.sh_type = SHT_STRTAB,
		.sh_offset = offsetof(struct image, names),
		.sh_size = sizeof(image->names),
	};
	return image;
}

static bool set_section(Elf *elf, size_t index, void *bytes, size_t size)
{
	Elf_Data *data = elf_getdata(elf_getscn(elf, index), NULL);

	if (data) {
		data->d_buf = bytes;
		data->d_size = size;
	}
	return data;
}

static bool begin_libdw(struct unit *unit)
{
	struct sparse_section *sections = unit->file->sections;

	elf_version(EV_CURRENT);
	unit->image = make_image();
	unit->elf = elf_memory(unit->image, sizeof(struct image));
	if (!unit->elf || !set_section(unit->elf, INFO_INDEX, unit->bytes, unit->header.size))
		return false;
	for (int i = 0; i < DWARF_SECTION_COUNT; i++)
		if (!set_section(unit->elf, INFO_INDEX + 1 + i, sections[i].data, sections[i].size))
			return false;
	unit->dwarf = unit->api->dwarf_begin_elf(unit->elf, DWARF_C_READ, NULL);
	return unit->dwarf &&
	       unit->api->dwarf_offdie(unit->dwarf, unit->header.header_size, &unit->root);
}

/* The unit's length field must be that of what is held. */
static bool read_bytes(struct unit *unit)
{
	const struct unit_header *header = &unit->header;
	size_t length_at = header->offset_size == 8 ? 4 : 0;
	uint64_t length = header->size - length_at - header->offset_size;

	/* The padding is for libdw, which may read a value before it checks the bounds. */
	unit->bytes = xcalloc(header->size + 32, 1);
	if (!section_reader_read(unit->file->info, header->offset, unit->bytes, header->size))
		return false;
	memcpy(unit->bytes + length_at, &length, header->offset_size);
	return true;
}

/* Reads a table that starts with its length, and returns that; or 0. */
static uint64_t fill_table(struct sparse_section *section, uint64_t offset, uint64_t limit)
{
	struct cursor in = cursor_over(section->data, section->size);
	uint64_t length;

	if (!sparse_fill(section, offset, 12))
		return 0;
	cursor_seek(&in, offset);
	length = cursor_u32(&in);
	if (length == UINT32_MAX)
		length = cursor_u64(&in);
	return length <= limit && sparse_fill(section, offset, length + 12) ? length : 0;
}

/* A base points past its table's header, which has a length and then `fields` bytes. */
static void fill_based_table(struct unit *unit, enum dwarf_section section, unsigned attribute,
			     unsigned fields)
{
	uint64_t base = unit_number(unit, &unit->root, attribute);
	uint64_t header_size = (unit->header.offset_size == 8 ? 12 : 4) + fields;

	if (base >= header_size)
		fill_table(&unit->file->sections[section], base - header_size, MAX_UNIT_SIZE);
}

struct unit *unit_open(const struct libdw *api, struct dwarf_file *file,
		       const struct unit_header *header, bool root_only)
{
	uint64_t size = root_only ? MIN(header->size, ROOT_ENTRY_SIZE) : header->size;
	AUTO_PTR(unit) struct unit *unit = NULL;

	if (!header->is_ordinary || size > MAX_UNIT_SIZE)
		return NULL;
	unit = xmalloc(sizeof(*unit));
	*unit = (struct unit){ .api = api, .file = file, .header = *header };
	unit->header.size = size;
	if (!read_bytes(unit) ||
	    !sparse_fill(&file->sections[DWARF_ABBREV], header->abbreviations,
			 ABBREVIATIONS_SIZE) ||
	    !begin_libdw(unit))
		return NULL;
	/* A skeleton of before DWARF 5. libdw would open the .dwo file, outside the binary's root.
	 */
	if (api->dwarf_attr(&unit->root, DW_AT_GNU_dwo_name, &(Dwarf_Attribute){ 0 }) ||
	    api->dwarf_attr(&unit->root, DW_AT_GNU_dwo_id, &(Dwarf_Attribute){ 0 }))
		return NULL;
	fill_based_table(unit, DWARF_ADDR, DW_AT_addr_base, 4);
	fill_based_table(unit, DWARF_RNGLISTS, DW_AT_rnglists_base, 8);
	if (!root_only)
		fill_based_table(unit, DWARF_STR_OFFSETS, DW_AT_str_offsets_base, 4);
	return TAKE_PTR(unit);
}

void unit_close(struct unit *unit)
{
	if (!unit)
		return;
	if (unit->dwarf)
		unit->api->dwarf_end(unit->dwarf);
	elf_end(unit->elf);
	free(unit->image);
	free(unit->bytes);
	array_deinit(&unit->functions);
	free(unit);
}

size_t unit_memory(const struct unit *unit)
{
	return HANDLE_MEMORY + unit->header.size + unit->line_program_size * LINE_MEMORY_FACTOR +
	       unit->functions.cap * sizeof(struct unit_function);
}

static uint64_t raw_value(const struct unit *unit, const Dwarf_Attribute *attribute, size_t size)
{
	struct cursor in = cursor_over(unit->bytes, unit->header.size);

	cursor_seek(&in, attribute->valp - unit->bytes);
	return cursor_uint(&in, size);
}

uint64_t unit_number(const struct unit *unit, Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute value;
	Dwarf_Word number;

	if (!unit->api->dwarf_attr(die, attribute, &value))
		return 0;
	if (value.form == DW_FORM_sec_offset)
		return raw_value(unit, &value, unit->header.offset_size);
	return unit->api->dwarf_formudata(&value, &number) == 0 ? number : 0;
}

const char *unit_string(struct unit *unit, Dwarf_Die *die, unsigned attribute,
			struct dwarf_file *shared)
{
	struct sparse_section *sections = unit->file->sections;
	Dwarf_Attribute value;
	const char *text;
	uint64_t offset;

	if (!unit->api->dwarf_attr(die, attribute, &value))
		return NULL;
	offset = raw_value(unit, &value, unit->header.offset_size);
	switch (value.form) {
	case DW_FORM_string:
		return *value.valp ? (const char *)value.valp : NULL;
	case DW_FORM_strp:
		return sparse_string(&sections[DWARF_STR], offset);
	case DW_FORM_line_strp:
		return sparse_string(&sections[DWARF_LINE_STR], offset);
	case DW_FORM_GNU_strp_alt:
		return shared ? sparse_string(&shared->sections[DWARF_STR], offset) : NULL;
	default:
		/* An index. libdw finds the place in .debug_str, where nothing has been read yet.
		 */
		text = unit->api->dwarf_formstring(&value);
		offset = (uintptr_t)text - (uintptr_t)sections[DWARF_STR].data;
		return text ? sparse_string(&sections[DWARF_STR], offset) : NULL;
	}
}

bool unit_reference(const struct unit *unit, Dwarf_Die *die, unsigned attribute,
		    struct dwarf_place *place)
{
	const struct unit_header *header = &unit->header;
	Dwarf_Attribute value;
	Dwarf_Die target;

	if (!unit->api->dwarf_attr(die, attribute, &value))
		return false;
	place->shared = value.form == DW_FORM_GNU_ref_alt;
	switch (value.form) {
	case DW_FORM_ref_addr:
		place->offset = raw_value(unit, &value,
					  header->version == 2 ? header->address_size
							       : header->offset_size);
		return true;
	case DW_FORM_GNU_ref_alt:
		place->offset = raw_value(unit, &value, header->offset_size);
		return true;
	case DW_FORM_ref1:
	case DW_FORM_ref2:
	case DW_FORM_ref4:
	case DW_FORM_ref8:
	case DW_FORM_ref_udata:
		if (!unit->api->dwarf_formref_die(&value, &target))
			return false;
		place->offset = header->offset + unit->api->dwarf_dieoffset(&target);
		return true;
	default:
		return false;
	}
}

bool unit_next_range(struct unit *unit, Dwarf_Die *die, struct unit_range *range)
{
	Dwarf_Attribute list;

	if (!range->count && unit->api->dwarf_attr(die, DW_AT_ranges, &list) &&
	    list.form != DW_FORM_rnglistx)
		sparse_fill(&unit->file->sections[unit->header.version >= 5 ? DWARF_RNGLISTS
									    : DWARF_RANGES],
			    unit_number(unit, die, DW_AT_ranges), RANGE_LIST_SIZE);
	while (range->count++ < MAX_RANGES) {
		range->next = unit->api->dwarf_ranges(die, range->next, &range->base, &range->start,
						      &range->end);
		if (range->next <= 0)
			break;
		/* Linkers put the functions that they discard at 0 or 1. */
		if (range->start > 1 && range->start < range->end)
			return true;
	}
	return false;
}

static bool fill_lines(struct unit *unit)
{
	struct sparse_section *sections = unit->file->sections;

	if (!unit->lines_tried) {
		unit->lines_tried = true;
		/* libdw joins the folder to relative paths. */
		unit_string(unit, &unit->root, DW_AT_comp_dir, NULL);
		sparse_fill(&sections[DWARF_LINE_STR], 0, MAX_UNIT_SIZE);
		unit->line_program_size = fill_table(
			&sections[DWARF_LINE], unit_number(unit, &unit->root, DW_AT_stmt_list),
			MAX_LINE_PROGRAM_SIZE);
	}
	return unit->line_program_size;
}

const char *unit_source_at(struct unit *unit, uint64_t address, uint32_t *line)
{
	Dwarf_Line *row =
		fill_lines(unit) ? unit->api->dwarf_getsrc_die(&unit->root, address) : NULL;
	int number;

	if (!row || unit->api->dwarf_lineno(row, &number) != 0)
		return NULL;
	*line = MAX(number, 0);
	return unit->api->dwarf_linesrc(row, NULL, NULL);
}

const char *unit_source_file(struct unit *unit, uint64_t index)
{
	Dwarf_Files *files;

	/* Files count from 1 before DWARF 5. */
	if ((!index && unit->header.version < 5) || !fill_lines(unit) ||
	    unit->api->dwarf_getsrcfiles(&unit->root, &files, NULL) != 0)
		return NULL;
	return unit->api->dwarf_filesrc(files, index, NULL, NULL);
}

#endif
