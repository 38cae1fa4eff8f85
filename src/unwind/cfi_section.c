/* The formats are those of DWARF 5, section 6.4.1, and of the LSB's "Exception Frames". */
#include "unwind/cfi_section.h"

#include <elf.h>

#include "base/memory_bound.h"
#include "elf/section_reader.h"
#include "elf/window.h"

#define CIE_WORK 256 /* a change of CIE may cost a read of the file */
#define MAX_RECORD_SIZE (2 << 20)
#define MAX_INDEXED_SIZE (64 << 20) /* of a section that has to be read through */

/* DW_EH_PE_*: the low half is the format, and the high half what it is relative to. */
enum {
	POINTER_WORD = 0x00,
	POINTER_ULEB = 0x01,
	POINTER_U16 = 0x02,
	POINTER_U32 = 0x03,
	POINTER_U64 = 0x04,
	POINTER_SLEB = 0x09,
	POINTER_S16 = 0x0a,
	POINTER_S32 = 0x0b,
	POINTER_S64 = 0x0c,
	POINTER_FORMAT = 0x0f,
	POINTER_FROM_HERE = 0x10,
	POINTER_FROM_HEADER = 0x30,
};

struct index_entry {
	uint64_t start;
	uint64_t offset;
};

struct cie {
	uint64_t offset;
	bool is_valid;
	bool has_augmentation_data;
	uint8_t pointer_encoding;
	struct cfi_record common;
};

struct cfi_section {
	bool is_debug_frame;
	uint8_t word_size;
	uint64_t address;
	struct window records, cies; /* `cies` is not used for .debug_frame, which is in memory */
	struct cie cie;		     /* the last one read */
	/* The index is the one in .eh_frame_hdr, or else one that was built. */
	size_t count;
	struct window header_index;
	uint64_t header_address;
	ARRAY(struct index_entry) built_index;
	/* The starts that every search meets first, as a binary tree from 1. Each saves a read. */
	uint64_t known_starts[256];
	uint64_t work;
};

/* What CIEs and FDEs start with. */
struct entry {
	bool is_cie;
	uint64_t cie_offset;
	uint64_t next;
	struct cursor body;
	uint64_t body_address;
};

/* `address` is that of the cursor's first byte. */
static uint64_t read_pointer(const struct cfi_section *section, struct cursor *cursor,
			     uint8_t encoding, uint64_t address)
{
	uint64_t value = 0;

	if ((encoding & ~POINTER_FORMAT) == POINTER_FROM_HERE)
		value = address + cursor->at;
	else if (encoding & ~POINTER_FORMAT)
		cursor_fail(cursor);
	switch (encoding & POINTER_FORMAT) {
	case POINTER_WORD:
		value += cursor_uint(cursor, section->word_size);
		break;
	case POINTER_ULEB:
		value += cursor_uleb(cursor);
		break;
	case POINTER_SLEB:
		value += cursor_sleb(cursor);
		break;
	case POINTER_U16:
		value += cursor_u16(cursor);
		break;
	case POINTER_S16:
		value += (int16_t)cursor_u16(cursor);
		break;
	case POINTER_U32:
		value += cursor_u32(cursor);
		break;
	case POINTER_S32:
		value += (int32_t)cursor_u32(cursor);
		break;
	case POINTER_U64:
	case POINTER_S64:
		value += cursor_u64(cursor);
		break;
	default:
		cursor_fail(cursor);
	}
	return section->word_size == 4 ? (uint32_t)value : value;
}

static bool read_entry(struct cfi_section *section, struct window *window, uint64_t offset,
		       struct entry *entry)
{
	struct cursor head = window_read(window, offset, 12);
	uint64_t length = cursor_u32(&head), id;
	size_t id_size = 4;

	if (length == UINT32_MAX) {
		length = cursor_u64(&head);
		id_size = section->is_debug_frame ? 8 : 4;
	}
	if (head.failed || !length || length > MAX_RECORD_SIZE)
		return false;
	section->work += length;
	offset += head.at;
	entry->next = offset + length;
	entry->body = window_read(window, offset, length);
	entry->body_address = section->address + offset;
	id = cursor_uint(&entry->body, id_size);
	if (section->is_debug_frame) {
		entry->is_cie = id == (id_size == 4 ? UINT32_MAX : UINT64_MAX);
		entry->cie_offset = id;
	} else {
		entry->is_cie = !id;
		entry->cie_offset = offset - id;
	}
	return !entry->body.failed && entry->body.size == length;
}

static bool parse_augmentation(const struct cfi_section *section, const char *letters,
			       struct cursor *body, struct cie *cie)
{
	struct cursor data = cursor_over(NULL, 0);

	if (*letters == 'z') {
		cie->has_augmentation_data = true;
		data = cursor_slice(body, cursor_uleb(body));
		letters++;
	}
	for (; *letters; letters++) {
		switch (*letters) {
		case 'R':
			cie->pointer_encoding = cursor_u8(&data);
			break;
		case 'P': /* the personality routine */
			read_pointer(section, &data, cursor_u8(&data) & POINTER_FORMAT, 0);
			break;
		case 'L':
			cursor_u8(&data);
			break;
		case 'S':
			cie->common.is_signal_frame = true;
			break;
		case 'B': /* arm64: signed with the B key */
		case 'G': /* arm64: a tagged stack */
			break;
		default:
			return false;
		}
	}
	return !data.failed;
}

static bool load_cie(struct cfi_section *section, uint64_t offset)
{
	struct window *window = section->is_debug_frame ? &section->records : &section->cies;
	struct cie *cie = &section->cie;
	const char *augmentation;
	struct entry entry;
	uint8_t version;

	if (cie->is_valid && cie->offset == offset)
		return true;
	*cie = (struct cie){ .offset = offset };
	section->work += CIE_WORK;
	if (!read_entry(section, window, offset, &entry) || !entry.is_cie)
		return false;
	version = cursor_u8(&entry.body);
	augmentation = cursor_string(&entry.body);
	if (version != 1 && version != 3 && version != 4)
		return false;
	/* The sizes of an address and of a segment selector. */
	if (version == 4 && cursor_u16(&entry.body) != section->word_size)
		return false;
	cie->common.code_alignment = cursor_uleb(&entry.body);
	cie->common.data_alignment = cursor_sleb(&entry.body);
	cie->common.return_column =
		version == 1 ? cursor_u8(&entry.body) : cursor_uleb(&entry.body);
	if (!parse_augmentation(section, augmentation, &entry.body, cie))
		return false;
	cie->common.initial_instructions = cursor_slice(&entry.body, cursor_left(&entry.body));
	cie->is_valid = !entry.body.failed;
	return cie->is_valid;
}

static bool parse_fde(struct cfi_section *section, struct entry *entry, struct cfi_record *record)
{
	struct cursor *body = &entry->body;
	uint8_t encoding;

	if (entry->is_cie || !load_cie(section, entry->cie_offset))
		return false;
	encoding = section->cie.pointer_encoding;
	*record = section->cie.common;
	record->start = read_pointer(section, body, encoding, entry->body_address);
	record->end = record->start + read_pointer(section, body, encoding & POINTER_FORMAT, 0);
	if (section->cie.has_augmentation_data)
		cursor_bytes(body, cursor_uleb(body));
	record->instructions = cursor_slice(body, cursor_left(body));
	return !body->failed && record->start <= record->end;
}

static int compare_entries(const void *left, const void *right)
{
	const struct index_entry *a = left, *b = right;

	return COMPARE(a->start, b->start);
}

static void build_index(struct cfi_section *section)
{
	struct cfi_record record;
	struct entry entry;

	for (uint64_t offset = 0; section->work < MAX_INDEXED_SIZE &&
				  read_entry(section, &section->records, offset, &entry);
	     offset = entry.next) {
		/* Sorting takes as much again. */
		if (section->built_index.len == section->built_index.cap &&
		    !memory_admit(MEMORY_UNWINDING,
				  section->built_index.len * 3 * sizeof(struct index_entry)))
			break;
		/* The linker leaves the records of discarded functions at address 0. */
		if (parse_fde(section, &entry, &record) && record.start &&
		    record.start < record.end)
			array_push(&section->built_index,
				   (struct index_entry){ record.start, offset });
	}
	array_sort(&section->built_index, compare_entries);
	section->count = section->built_index.len;
}

/* Learns where .eh_frame is, and takes the index if it has the form that every linker writes. */
static void read_header(struct cfi_section *section, const struct elf_layout *layout,
			const struct elf_segment *segment)
{
	AUTO(window_deinit)
	struct window window = window_over(layout->binary, segment->offset, segment->file_size);
	struct cursor header = window_read(&window, 0, 32);
	uint8_t version = cursor_u8(&header);
	uint8_t address_encoding = cursor_u8(&header);
	uint8_t count_encoding = cursor_u8(&header);
	uint8_t index_encoding = cursor_u8(&header);
	uint64_t address = read_pointer(section, &header, address_encoding, segment->address);
	uint64_t offset, count;

	if (header.failed || version != 1 || !elf_address_to_offset(layout, address, &offset) ||
	    (section->records.size && address != section->address))
		return;
	if (!section->records.size) {
		section->address = address;
		section->records = window_over(layout->binary, offset, UINT64_MAX);
	}
	count = read_pointer(section, &header, count_encoding, segment->address);
	if (header.failed || index_encoding != (POINTER_FROM_HEADER | POINTER_S32) ||
	    count > (window.size - header.at) / 8)
		return;
	section->count = count;
	section->header_address = segment->address;
	section->header_index = window_over(layout->binary, segment->offset + header.at, count * 8);
}

struct cfi_section *cfi_section_open_eh_frame(const struct elf_layout *layout)
{
	const struct elf_section *eh_frame = elf_find_section(layout, ".eh_frame");
	const struct elf_segment *header = elf_find_segment(layout, PT_GNU_EH_FRAME);
	AUTO_PTR(cfi_section) struct cfi_section *section = xcalloc(1, sizeof(*section));

	section->word_size = layout->word_size;
	if (eh_frame) {
		section->address = eh_frame->address;
		section->records = window_over(layout->binary, eh_frame->offset, eh_frame->size);
	}
	if (header)
		read_header(section, layout, header);
	section->cies = section->records;
	if (!section->count)
		build_index(section);
	return section->count ? TAKE_PTR(section) : NULL;
}

struct cfi_section *cfi_section_open_debug_frame(const struct elf_layout *layout)
{
	AUTO_PTR(section_reader)
	struct section_reader *reader =
		section_reader_create(layout, elf_find_section(layout, ".debug_frame"));
	AUTO_PTR(cfi_section) struct cfi_section *section = NULL;
	uint64_t size = reader ? section_reader_size(reader) : 0;
	void *bytes;

	if (!size || size > MAX_INDEXED_SIZE)
		return NULL;
	bytes = xmalloc(size);
	section = xcalloc(1, sizeof(*section));
	section->is_debug_frame = true;
	section->word_size = layout->word_size;
	section->records = window_from_memory(bytes, size);
	if (section_reader_read(reader, 0, bytes, size))
		build_index(section);
	return section->count ? TAKE_PTR(section) : NULL;
}

void cfi_section_destroy(struct cfi_section *section)
{
	if (!section)
		return;
	window_deinit(&section->records);
	window_deinit(&section->cies);
	window_deinit(&section->header_index);
	array_deinit(&section->built_index);
	free(section);
}

size_t cfi_section_count(const struct cfi_section *section)
{
	return section->count;
}

static struct index_entry index_at(struct cfi_section *section, size_t index)
{
	struct index_entry entry;
	struct cursor cursor;

	if (section->built_index.len)
		return section->built_index.items[index];
	cursor = window_read(&section->header_index, (uint64_t)index * 8, 8);
	entry.start = section->header_address + (int32_t)cursor_u32(&cursor);
	entry.offset = section->header_address + (int32_t)cursor_u32(&cursor) - section->address;
	return entry;
}

uint64_t cfi_section_start(struct cfi_section *section, size_t index)
{
	return index_at(section, index).start;
}

static uint64_t start_at_node(struct cfi_section *section, size_t index, size_t node)
{
	uint64_t start;

	if (node >= ARRAY_SIZE(section->known_starts))
		return cfi_section_start(section, index);
	start = section->known_starts[node] ?: cfi_section_start(section, index);
	/* A read that fails gives this value, which must not be kept. */
	if (start != section->header_address)
		section->known_starts[node] = start;
	return start;
}

size_t cfi_section_search(struct cfi_section *section, uint64_t address)
{
	size_t low = 0, node = 1;

	for (size_t high = section->count; high - low > 1;) {
		size_t middle = low + (high - low) / 2;

		if (start_at_node(section, middle, node) <= address)
			low = middle;
		else
			high = middle;
		node = 2 * node + (low == middle);
	}
	return low;
}

bool cfi_section_read(struct cfi_section *section, size_t index, struct cfi_record *record,
		      uint64_t *work)
{
	struct index_entry indexed = index_at(section, index);
	struct entry entry;
	bool is_valid;

	section->work = 0;
	is_valid = read_entry(section, &section->records, indexed.offset, &entry) &&
		   parse_fde(section, &entry, record) && record->start == indexed.start;
	*work += section->work;
	return is_valid;
}

size_t cfi_section_rest(struct cfi_section *section)
{
	section->cie.is_valid = false;
	window_deinit(&section->cies);
	window_deinit(&section->header_index);
	if (!section->is_debug_frame)
		window_deinit(&section->records);
	return sizeof(*section) + (section->is_debug_frame ? section->records.size : 0) +
	       section->built_index.cap * sizeof(struct index_entry);
}
