/* An ELF file's headers: what is where. Holds no descriptor, and belongs to one thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"
#include "elf/binary.h"

/* The most that is ever read into memory in one piece. */
#define ELF_READ_LIMIT (UINT64_C(256) << 20)
#define ELF_BUILD_ID_SIZE 129

struct elf_segment {
	uint32_t type; /* PT_* */
	uint32_t flags;
	uint64_t address;
	uint64_t offset;
	uint64_t file_size;
	uint64_t memory_size;
	uint64_t alignment;
};

struct elf_section {
	const char *name;
	uint32_t type; /* SHT_* */
	uint64_t flags;
	uint64_t address;
	uint64_t offset;
	uint64_t size; /* in the file */
	uint32_t link;
	uint64_t entry_size;
};

struct elf_layout {
	struct binary *binary;
	uint16_t machine;  /* EM_* */
	uint8_t word_size; /* 4 or 8 */
	uint64_t entry;
	ARRAY(struct elf_segment) segments;
	/* Empty where the section headers are gone or damaged. */
	ARRAY(struct elf_section) sections;
	char *section_names;
	size_t section_names_size;
	char build_id[ELF_BUILD_ID_SIZE]; /* hex; empty if there is none */
	bool owns_descriptor; /* it is a debug file's, which binary_shed_fd() could not close */
};

/* NULL if the file is unreadable or no little-endian ELF. */
struct elf_layout *elf_layout_create(struct binary *binary);
void elf_layout_destroy(struct elf_layout *layout);
DEFINE_AUTO_PTR(elf_layout, elf_layout_destroy)
/* The bytes of memory that it holds. Accepts NULL. */
size_t elf_layout_memory(const struct elf_layout *layout);

/* Writes it in hex. False if it has a size that no build ID has. */
bool elf_format_build_id(const uint8_t *id, size_t size, char build_id[ELF_BUILD_ID_SIZE]);
/* Finds the GNU build ID in a run of notes, and writes it in hex. */
bool elf_notes_build_id(const void *notes, size_t size, size_t alignment,
			char build_id[ELF_BUILD_ID_SIZE]);

/* Between file offsets and link-time addresses, by PT_LOAD. Executable segments come first. */
bool elf_offset_to_address(const struct elf_layout *layout, uint64_t offset, uint64_t *address);
bool elf_address_to_offset(const struct elf_layout *layout, uint64_t address, uint64_t *offset);

/* A copy of part of the file, with a NUL after it. NULL if it is out of bounds or too large. */
void *elf_read_range(const struct elf_layout *layout, uint64_t offset, uint64_t size);

/* Reads exactly `size` bytes at a link-time address. */
bool elf_read_address(const struct elf_layout *layout, uint64_t address, void *buffer, size_t size);

/* The first of this type, or NULL. */
const struct elf_segment *elf_find_segment(const struct elf_layout *layout, uint32_t type);
/* NULL if absent or SHT_NOBITS. ".debug_x" also finds ".zdebug_x". */
const struct elf_section *elf_find_section(const struct elf_layout *layout, const char *name);
/* The content, decompressed, for the caller to free. NULL if it is damaged or too large. */
void *elf_read_section(const struct elf_layout *layout, const struct elf_section *section,
		       size_t *size);

/* Looks one defined symbol up by name, in .dynsym and then .symtab. `size` may be NULL. */
bool elf_find_symbol(const struct elf_layout *layout, const char *name, uint64_t *address,
		     uint64_t *size);
