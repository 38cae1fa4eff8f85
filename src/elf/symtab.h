/* Reads an ELF symbol table a piece at a time, so that its size does not matter. */
#pragma once

#include "elf/layout.h"

/* Where a table and its names lie in the file. */
struct elf_symtab {
	const struct elf_layout *layout;
	uint64_t offset;
	uint64_t count;
	uint64_t names_offset;
	uint64_t names_size;
};

struct elf_symbol {
	uint64_t address;
	uint64_t size;
	uint32_t name;	  /* for elf_symtab_name() */
	uint16_t section; /* an index, or SHN_* */
	uint8_t type;	  /* STT_* */
	uint8_t binding;  /* STB_* */
};

/*
 * `type` is SHT_SYMTAB or SHT_DYNSYM. The latter is also found, as the dynamic linker finds it,
 * in a file without section headers.
 */
bool elf_symtab_find(const struct elf_layout *layout, uint32_t type, struct elf_symtab *table);

/* Calls `visit` for each symbol until it returns false. False if the file could not be read. */
bool elf_symtab_visit(const struct elf_symtab *table,
		      bool (*visit)(void *context, const struct elf_symbol *symbol), void *context);
bool elf_symtab_get(const struct elf_symtab *table, uint64_t index, struct elf_symbol *symbol);
/* For the caller to free. NULL if it is empty, unreadable or absurdly long. */
char *elf_symtab_name(const struct elf_symtab *table, uint32_t name);
