/* Inlined functions and source lines from DWARF. Only the units that are asked about are read. */
#pragma once

#include "elf/debug_file.h"

struct debug_info;

struct debug_frame {
	const char *name; /* perhaps mangled; NULL if unknown */
	const char *file; /* NULL unless lines were asked for and are known */
	uint32_t line;
};

/* Borrows both. NULL if the file has no DWARF, or libdw is missing; the latter fills `err`. */
struct debug_info *debug_info_create(const struct elf_layout *layout,
				     const struct debug_search *search, struct error *err);
void debug_info_destroy(struct debug_info *info);
DEFINE_AUTO_PTR(debug_info, debug_info_destroy)

/*
 * The function at a link-time address, and then those inlined into it, each with the line that it
 * has reached. They last until the next call.
 */
const struct debug_frame *debug_info_find(struct debug_info *info, uint64_t address, bool lines,
					  size_t *count);

/* These accept NULL. Trimming gives back what is quick to read again. */
void debug_info_trim(struct debug_info *info);
size_t debug_info_memory(const struct debug_info *info);
/* The dwz file, once it has been needed; or NULL. */
const struct elf_layout *debug_info_shared_file(const struct debug_info *info);
