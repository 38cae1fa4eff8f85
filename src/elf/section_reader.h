/*
 * Reads any part of a section, compressed or not, without holding the rest in memory. A
 * compressed section is unpacked no further than has been asked for.
 */
#pragma once

#include "elf/layout.h"

struct section_reader;

/* Borrows `layout`. NULL if `section` is NULL, damaged, or compressed in an unknown way. */
struct section_reader *section_reader_create(const struct elf_layout *layout,
					     const struct elf_section *section);
void section_reader_destroy(struct section_reader *reader);
DEFINE_AUTO_PTR(section_reader, section_reader_destroy)

/* The size of the content, unpacked. */
uint64_t section_reader_size(const struct section_reader *reader);
bool section_reader_read(struct section_reader *reader, uint64_t offset, void *buffer, size_t size);
/* The bytes of memory that it holds. */
size_t section_reader_memory(const struct section_reader *reader);
