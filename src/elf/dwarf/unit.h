/*
 * One unit of .debug_info, open in libdw.
 *
 * Given a file, libdw unpacks every debug section whole and keeps a record for every unit, which
 * for a C library is over 10 MB and for a kernel is a gigabyte. So each unit gets a libdw handle
 * of its own, on a made-up file whose .debug_info is that unit alone and whose other sections are
 * sparse. The functions here read what libdw is about to need, and resolve what leads out of the
 * unit. Use them, and not libdw's, for ranges, strings, references and lines.
 */
#pragma once

#include "elf/dwarf/file.h"
#include "elf/dwarf/libdw.h"

struct unit_function {
	uint64_t start;
	uint64_t end;
	uint64_t die;
};

struct unit {
	const struct libdw *api;
	struct dwarf_file *file;
	struct unit_header header;
	uint8_t *bytes;
	void *image;
	Elf *elf;
	Dwarf *dwarf;
	Dwarf_Die root;
	uint64_t line_program_size; /* 0 until it has been read */
	bool lines_tried;

	ARRAY(struct unit_function) functions; /* see scopes.h */
	bool functions_listed;
};

/* A place in a section of this file, or of the file that it shares with others through dwz. */
struct dwarf_place {
	uint64_t offset;
	uint64_t shared;
};

/* With `root_only`, no more is read than the root entry needs. */
struct unit *unit_open(const struct libdw *api, struct dwarf_file *file,
		       const struct unit_header *header, bool root_only);
void unit_close(struct unit *unit);
DEFINE_AUTO_PTR(unit, unit_close)
size_t unit_memory(const struct unit *unit);

/* 0 if the attribute is absent. */
uint64_t unit_number(const struct unit *unit, Dwarf_Die *die, unsigned attribute);
/* `shared` may be NULL. The string lasts as long as the unit. NULL if absent or empty. */
const char *unit_string(struct unit *unit, Dwarf_Die *die, unsigned attribute,
			struct dwarf_file *shared);
/* Where in .debug_info the attribute leads. */
bool unit_reference(const struct unit *unit, Dwarf_Die *die, unsigned attribute,
		    struct dwarf_place *place);

/* Steps through an entry's address ranges. All zeros is the start. */
struct unit_range {
	Dwarf_Addr start;
	Dwarf_Addr end;
	Dwarf_Addr base;
	ptrdiff_t next;
	unsigned count;
};

bool unit_next_range(struct unit *unit, Dwarf_Die *die, struct unit_range *range);

/* Both return a path that lasts as long as the unit, or NULL. */
const char *unit_source_at(struct unit *unit, uint64_t address, uint32_t *line);
const char *unit_source_file(struct unit *unit, uint64_t index);
