#if HAVE_LIBDW

#include "elf/dwarf/unit.h"

#include "base/memory_bound.h"

enum {
	MAX_UNIT_SIZE = 128 << 20,
	MAX_LINE_PROGRAM_SIZE = 16 << 20,
	ROOT_ENTRY_SIZE = 8 << 10,
	/*
	 * The table states no length. Real ones are far shorter, and libdw takes zeros for its end.
	 */
	ABBREVIATIONS_SIZE = 64 << 10,
	/* What libdw holds for a handle, and for each source file's name. */
	HANDLE_MEMORY = 32 << 10,
	FILE_MEMORY = 128,
	/* An open descriptor counts as this much, so that the bound on memory keeps them few. */
	DESCRIPTOR_MEMORY = 4 << 20,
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

/*
 * libdw reads the header again. Its length must be that of what is held, and in a .dwp file the
 * place of its abbreviations must be that in the whole section.
 */
static bool read_bytes(struct unit *unit)
{
	const struct unit_header *header = &unit->header;
	size_t length_at = header->offset_size == 8 ? 4 : 0;
	size_t abbreviations_at = length_at + header->offset_size + (header->version >= 5 ? 4 : 2);
	uint64_t length = header->size - length_at - header->offset_size;

	/* The padding is for libdw, which may read a value before it checks the bounds. */
	unit->bytes = xcalloc(header->size + 32, 1);
	if (!section_reader_read(unit->file->info, header->offset, unit->bytes, header->size))
		return false;
	memcpy(unit->bytes + length_at, &length, header->offset_size);
	memcpy(unit->bytes + abbreviations_at, &header->abbreviations, header->offset_size);
	return true;
}

static void read_bases(struct unit *unit)
{
	Dwarf_Die *root = &unit->root;

	unit->strings_base = unit_number(unit, root, DW_AT_str_offsets_base);
	unit->ranges_base = unit_number(unit, root, DW_AT_rnglists_base);
	unit->addresses_base = unit_number(unit, root, DW_AT_addr_base)
				       ?: unit_number(unit, root, DW_AT_GNU_addr_base);
	unit->base_address = unit_address(unit, root, DW_AT_low_pc);
	/* Before DWARF 5, the ID is not in the header. */
	unit->header.split_id = unit->header.split_id ?: unit_number(unit, root, DW_AT_GNU_dwo_id);
}

struct unit *unit_open(const struct libdw *api, struct dwarf_file *file,
		       const struct unit_header *header, bool root_only)
{
	uint64_t size = root_only ? MIN(header->size, ROOT_ENTRY_SIZE) : header->size;
	AUTO_PTR(unit) struct unit *unit = NULL;

	if (!header->is_ordinary || size > MAX_UNIT_SIZE)
		return NULL;
	/* The list of its functions comes on top. */
	if (!memory_admit(MEMORY_DEBUG_DATA, HANDLE_MEMORY + size + size / 2))
		return NULL;
	unit = xmalloc(sizeof(*unit));
	*unit = (struct unit){ .api = api, .file = file, .header = *header };
	unit->header.size = size;
	if (!read_bytes(unit) ||
	    !sparse_fill(&file->sections[DWARF_ABBREV], header->abbreviations,
			 ABBREVIATIONS_SIZE) ||
	    !begin_libdw(unit))
		return NULL;
	read_bases(unit);
	return TAKE_PTR(unit);
}

void unit_close(struct unit *unit)
{
	if (!unit)
		return;
	unit_close(unit->split);
	if (unit->dwarf)
		unit->api->dwarf_end(unit->dwarf);
	elf_end(unit->elf);
	free(unit->image);
	free(unit->bytes);
	array_deinit(&unit->functions);
	line_table_deinit(&unit->lines);
	if (unit->own_file)
		dwarf_file_deinit(unit->own_file);
	free(unit->own_file);
	elf_layout_destroy(unit->own_layout);
	free(unit);
}

size_t unit_memory(const struct unit *unit)
{
	size_t memory = HANDLE_MEMORY + unit->header.size + line_table_memory(&unit->lines) +
			unit->file_count * FILE_MEMORY +
			unit->functions.cap * sizeof(struct unit_function);

	if (unit->own_file)
		memory += dwarf_file_memory(unit->own_file) +
			  (unit->own_layout->owns_descriptor ? DESCRIPTOR_MEMORY : 0);
	return memory + (unit->split ? unit_memory(unit->split) : 0);
}

uint64_t unit_raw_value(const struct unit *unit, const Dwarf_Attribute *attribute, size_t size)
{
	struct cursor in = cursor_over(unit->bytes, unit->header.size);

	cursor_seek(&in, attribute->valp - unit->bytes);
	return cursor_uint(&in, size);
}

bool unit_index_value(const struct unit *unit, const Dwarf_Attribute *attribute, uint64_t *index)
{
	struct cursor in = cursor_over(unit->bytes, unit->header.size);

	cursor_seek(&in, attribute->valp - unit->bytes);
	switch (attribute->form) {
	case DW_FORM_strx1 ... DW_FORM_strx4:
		*index = cursor_uint(&in, attribute->form - DW_FORM_strx1 + 1);
		return true;
	case DW_FORM_addrx1 ... DW_FORM_addrx4:
		*index = cursor_uint(&in, attribute->form - DW_FORM_addrx1 + 1);
		return true;
	case DW_FORM_strx:
	case DW_FORM_addrx:
	case DW_FORM_rnglistx:
	case DW_FORM_GNU_str_index:
	case DW_FORM_GNU_addr_index:
		*index = cursor_uleb(&in);
		return true;
	default:
		return false;
	}
}

uint64_t unit_number(const struct unit *unit, Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute value;
	Dwarf_Word number;

	if (!unit->api->dwarf_attr(die, attribute, &value))
		return 0;
	if (value.form == DW_FORM_sec_offset)
		return unit_raw_value(unit, &value, unit->header.offset_size);
	return unit->api->dwarf_formudata(&value, &number) == 0 ? number : 0;
}

const char *unit_string(struct unit *unit, Dwarf_Die *die, unsigned attribute,
			struct dwarf_file *shared)
{
	struct sparse_section *sections = unit->file->sections;
	Dwarf_Attribute value;
	size_t size = unit->header.offset_size;
	uint64_t offset, index;
	struct cursor in;

	if (!unit->api->dwarf_attr(die, attribute, &value))
		return NULL;
	offset = unit_raw_value(unit, &value, unit->header.offset_size);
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
		if (!unit_index_value(unit, &value, &index))
			return NULL;
		in = sparse_cursor(&sections[DWARF_STR_OFFSETS], unit->strings_base + index * size,
				   size);
		offset = cursor_uint(&in, size);
		return in.failed ? NULL : sparse_string(&sections[DWARF_STR], offset);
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
		place->offset = unit_raw_value(unit, &value,
					       header->version == 2 ? header->address_size
								    : header->offset_size);
		return true;
	case DW_FORM_GNU_ref_alt:
		place->offset = unit_raw_value(unit, &value, header->offset_size);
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

/*
 * libdw reads the names of the files. It would also run the whole program, at 16 times its size in
 * memory, so for the length of the call the program is made to end with its header.
 */
static void read_file_names(struct unit *unit, uint8_t *length_field, size_t field_size,
			    uint64_t header_size)
{
	uint64_t length;

	/* libdw joins the folder to relative paths. */
	unit_string(unit, &unit->root, DW_AT_comp_dir, NULL);
	sparse_fill(&unit->file->sections[DWARF_LINE_STR], 0, MAX_UNIT_SIZE);
	memcpy(&length, length_field, field_size);
	memcpy(length_field, &header_size, field_size);
	if (unit->api->dwarf_getsrcfiles(&unit->root, &unit->files, &unit->file_count) != 0)
		unit->files = NULL;
	memcpy(length_field, &length, field_size);
}

static void read_lines(struct unit *unit)
{
	struct sparse_section *section = &unit->file->sections[DWARF_LINE];
	uint64_t offset = unit_number(unit, &unit->root, DW_AT_stmt_list), header_size;
	struct cursor in = sparse_cursor(section, offset, 12);
	uint64_t length = cursor_u32(&in);
	size_t field_size = 4;

	if (length == UINT32_MAX) {
		length = cursor_u64(&in);
		field_size = 8;
	}
	if (in.failed || length > MAX_LINE_PROGRAM_SIZE ||
	    !memory_admit(MEMORY_DEBUG_DATA, length * sizeof(struct line_row)))
		return;
	offset += in.at;
	header_size =
		line_table_read(&unit->lines, sparse_cursor(section, offset, length), field_size);
	if (header_size)
		read_file_names(unit, section->data + offset - field_size, field_size, header_size);
}

const struct line_table *unit_lines(struct unit *unit)
{
	if (!unit->lines_tried &&
	    unit->api->dwarf_attr(&unit->root, DW_AT_stmt_list, &(Dwarf_Attribute){ 0 }))
		read_lines(unit);
	unit->lines_tried = true;
	return &unit->lines;
}

const char *unit_source_file(struct unit *unit, uint64_t index)
{
	unit_lines(unit);
	/* Files count from 1 before DWARF 5. */
	if ((!index && unit->header.version < 5) || !unit->files)
		return NULL;
	return unit->api->dwarf_filesrc(unit->files, index, NULL, NULL);
}

uint64_t unit_indexed_address(struct unit *unit, uint64_t index)
{
	struct unit *owner = unit->skeleton ?: unit;
	size_t size = unit->header.address_size;
	struct cursor in = sparse_cursor(&owner->file->sections[DWARF_ADDR],
					 owner->addresses_base + index * size, size);

	return cursor_uint(&in, size);
}

uint64_t unit_address(struct unit *unit, Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute value;
	uint64_t index;

	if (!unit->api->dwarf_attr(die, attribute, &value))
		return 0;
	if (value.form == DW_FORM_addr)
		return unit_raw_value(unit, &value, unit->header.address_size);
	return unit_index_value(unit, &value, &index) ? unit_indexed_address(unit, index) : 0;
}

#endif
