/*
 * HotSpot's description of itself, which it keeps for its debugger: a table of fields with their
 * offsets or addresses, and a table of types with their sizes. They are filled when libjvm is
 * loaded, so they are read from the process.
 */
#pragma once

#include "runtime/hotspot/contract.h"
#include "runtime/hotspot/memory.h"
#include "runtime/hotspot/release.h"

/* Offsets, unless they say otherwise. One that a version lacks is 0. */
struct hotspot_structs {
	struct hotspot_layout walker;
	unsigned major;
	const struct hotspot_process *process; /* its entry, once it is attached */

	/* The addresses of static variables. */
	uint64_t heaps; /* on Java 8 it points at the only heap, and later at an array of them */
	uint64_t interpreter;
	uint64_t call_stub_return;
	uint64_t later_stub; /* on Java 8: one that is generated after the interpreter */
	uint64_t counters, counters_end;
	uint64_t object_heap;

	uint16_t collections;
	uint16_t array_length, array_items;
	uint16_t heap_memory, heap_segment_map, heap_segment_shift;
	uint16_t space_start, space_end;
	uint16_t queue_buffer, queue_limit, queue_end;
	uint16_t codelet_size, codelet_description;

	uint16_t nmethod_method;
	uint16_t nmethod_metadata, nmethod_scopes;
	uint16_t blob_mutable; /* from 25, the metadata lies outside the blob */
	uint16_t row_scope;
	uint16_t blob_maps, map_count; /* of the references in a frame, one for each safepoint */

	uint16_t const_flags;
};

/* False if a table cannot be read yet, or lacks something. It then fills what it found. */
bool hotspot_read_structs(struct jvm_reader *reader, const struct hotspot_build *build,
			  uint64_t bias, struct hotspot_structs *structs);
