/*
 * Finds each heap's count of full collections. Only those free or move code and bytecode, so what
 * a sample saw can be believed for as long as that count stands still.
 */
#pragma once

#include "elf/layout.h"
#include "runtime/host.h"
#include "runtime/v8/contract.h"

struct walker;

/*
 * Fills `layout`, and gives the link-time address of the function that runs a full collection.
 * If the file does not tell where the count is, `layout` stays all zeros.
 */
void v8_find_collections(const struct elf_layout *elf, unsigned version,
			 struct v8_collection_layout *layout, uint64_t *collector);

/* For a replay's step: whether the walk has yet to depend on a count, and can. */
bool v8_needs_watch(const struct runtime_host *host, const struct walker *walker);
/* Makes the walk depend on the count at this address, unless that is 0. */
void v8_watch_count(const struct runtime_host *host, uint64_t count_address);
