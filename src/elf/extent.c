#include "elf/extent.h"

#include <elf.h>

/* DW_EH_PE_* pointer encodings. Linkers write the index in these alone. */
enum {
	UDATA4 = 0x03,
	PCREL_SDATA4 = 0x1b,
	DATAREL_SDATA4 = 0x3b,
};

struct index_header {
	uint8_t version, pointer_encoding, count_encoding, table_encoding;
	int32_t eh_frame;
	uint32_t count;
};

/* Both are relative to the index. */
struct index_entry {
	int32_t function;
	int32_t fde;
};

struct fde_head {
	uint32_t length;
	uint32_t cie;
	int32_t function; /* relative to itself */
	uint32_t size;
};

static bool search_index(const struct elf_layout *layout, const struct elf_segment *index,
			 uint64_t address, struct index_entry *found)
{
	struct index_header header;
	struct index_entry entry;
	uint64_t low = 0, high;

	if (!binary_read(layout->binary, index->offset, &header, sizeof(header)) ||
	    header.version != 1 || header.pointer_encoding != PCREL_SDATA4 ||
	    header.count_encoding != UDATA4 || header.table_encoding != DATAREL_SDATA4)
		return false;
	for (high = header.count; low < high;) {
		uint64_t middle = (low + high) / 2;
		uint64_t offset = index->offset + sizeof(header) + middle * sizeof(entry);

		if (!binary_read(layout->binary, offset, &entry, sizeof(entry)))
			return false;
		if (index->address + entry.function <= address) {
			*found = entry;
			low = middle + 1;
		} else {
			high = middle;
		}
	}
	return low > 0;
}

bool elf_function_extent(const struct elf_layout *layout, uint64_t address,
			 struct elf_extent *extent)
{
	const struct elf_segment *index = elf_find_segment(layout, PT_GNU_EH_FRAME);
	struct index_entry entry = { 0 };
	uint64_t fde_address;
	struct fde_head fde;

	if (!index || !search_index(layout, index, address, &entry))
		return false;
	fde_address = index->address + entry.fde;
	if (!elf_read_address(layout, fde_address, &fde, sizeof(fde)))
		return false;
	extent->start = index->address + entry.function;
	extent->end = extent->start + fde.size;
	/* Agreement on the start shows that the FDE has the usual encoding. */
	return fde_address + offsetof(struct fde_head, function) + fde.function == extent->start &&
	       address < extent->end;
}
