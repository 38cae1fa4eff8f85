/* The records of .eh_frame or .debug_frame, found by address and read on demand. */
#pragma once

#include "base/cursor.h"
#include "elf/layout.h"

struct cfi_section;

/* An FDE, with what it takes from its CIE. The cursors last until the next record is read. */
struct cfi_record {
	uint64_t start, end; /* link-time addresses */
	uint64_t code_alignment;
	int64_t data_alignment;
	uint64_t return_column;
	bool is_signal_frame;
	struct cursor initial_instructions;
	struct cursor instructions;
};

/* Both return NULL if there is no such section. The layout's binary must outlive an .eh_frame. */
struct cfi_section *cfi_section_open_eh_frame(const struct elf_layout *layout);
struct cfi_section *cfi_section_open_debug_frame(const struct elf_layout *layout);
void cfi_section_destroy(struct cfi_section *section);
DEFINE_AUTO_PTR(cfi_section, cfi_section_destroy)

/* Records are numbered in order of address. */
size_t cfi_section_count(const struct cfi_section *section);
/* The last record that starts at or before `address`, or else 0. */
size_t cfi_section_search(struct cfi_section *section, uint64_t address);
/* Where a record starts by the index, even if the record is damaged. */
uint64_t cfi_section_start(struct cfi_section *section, size_t index);
/* Adds the bytes that it had to look at to `*work`. */
bool cfi_section_read(struct cfi_section *section, size_t index, struct cfi_record *record,
		      uint64_t *work);

/* Frees the read buffers, and returns the bytes of memory that it still holds. */
size_t cfi_section_rest(struct cfi_section *section);
