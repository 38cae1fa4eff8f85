/* Searches the tree of entries in one unit. */
#pragma once

#include "elf/dwarf/unit.h"

enum {
	SCOPES_MAX_DEPTH = 128
};

struct scope_chain {
	Dwarf_Die entries[SCOPES_MAX_DEPTH];
	size_t count;
};

/* The function whose code is at `address`, then each call that was inlined there. */
bool scopes_at_address(struct unit *unit, uint64_t address, struct scope_chain *chain);
/* The entries around `die`, from the outermost in, without the unit's root. */
void scopes_around_entry(struct unit *unit, Dwarf_Die *die, struct scope_chain *chain);
