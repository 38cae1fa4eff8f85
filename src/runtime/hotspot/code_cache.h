/* Where a running JVM has put its code heaps, its interpreter and its call stub. */
#pragma once

#include "runtime/hotspot/vmstructs.h"

/* Whether the JVM has generated its interpreter, after which none of the three changes. */
bool hotspot_is_ready(struct jvm_reader *reader, const struct hotspot_structs *structs);

/* Fills the attachment's entry and claims. Returns what is in the way, or NULL. */
const char *hotspot_read_code_cache(struct jvm_reader *reader,
				    const struct hotspot_structs *structs,
				    struct runtime_attachment *attachment);

/* Gives the addresses of the CodeHeap objects, and returns how many there are; 0 if too many. */
size_t hotspot_list_heaps(struct jvm_reader *reader, const struct hotspot_structs *structs,
			  uint64_t heaps[HOTSPOT_MAX_HEAPS]);
