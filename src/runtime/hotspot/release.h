/* Which HotSpot a file holds, as far as the file alone tells. */
#pragma once

#include "runtime/row.h"

/* The `data` of a build. */
struct hotspot_build {
	unsigned major;	  /* 8 for 1.8.0 */
	unsigned machine; /* as in an ELF header */
	uint64_t text_start, text_size;
	uint64_t variables, variables_size; /* those that start as zero: its .bss */
	/* The link-time addresses of two variables that point at the JVM's tables. */
	uint64_t fields, types;
	/* The same for the variables that give the size of a row, and its columns. */
	uint64_t field_stride, field_type, field_name, field_is_static, field_offset, field_address;
	uint64_t type_stride, type_name, type_size;
	/* The same for a count that rises before compiled code is freed; 0 in a stripped file. */
	uint64_t flushing_count;
};

bool hotspot_probe(const struct elf_layout *layout, struct runtime_build *build);
