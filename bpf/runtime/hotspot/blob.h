/*
 * Finding the blob that holds an address of the code cache. A code heap is cut into segments, and
 * has a map with a byte for each: 0 where a block starts, 255 where there is none, and otherwise
 * the number of segments to go back.
 */
#pragma once

#include "runtime/hotspot/state.h"

#define HOTSPOT_FREE_SEGMENT 255
/* Blocks that were freed and joined leave many short hops. */
#define HOTSPOT_MAX_HOPS 1024

WALK_INLINE long hotspot_hop(__u32 index, const struct runtime_call *call)
{
	struct hotspot_state *state = hotspot_state_of(call);
	__u8 *back = (__u8 *)&state->found;

	(void)index;
	if (!runtime_read(call, back, sizeof(*back), state->segment))
		*back = HOTSPOT_FREE_SEGMENT;
	state->segment -= *back;
	return (__u8)(*back + 1) <= 1;
}
RUNTIME_LOOP_BODY(hotspot_hop)

/* For the fields that are addresses in some versions, and offsets from the blob in others. */
WALK_INLINE __u32 hotspot_offset_in_blob(const struct runtime_call *call, __u32 value)
{
	return value - (__u32)hotspot_state_of(call)->blob.address *
			       hotspot_layout_of(call)->blob_has_pointers;
}

/*
 * Code that is on a live stack cannot have been freed, but that of a copied stack can. The search
 * then ends at a free block, which may still hold the header of some other method.
 */
WALK_INLINE bool hotspot_blob_is_freed(const struct runtime_call *call)
{
#ifdef __bpf__
	(void)call;
	return false;
#else
	const struct hotspot_layout *layout = hotspot_layout_of(call);
	const __u64 block = hotspot_state_of(call)->blob.address - layout->block_size;

	return !(__u8)hotspot_read_word(call, block + layout->block_is_used);
#endif
}

/* Fills `blob` and `header`. Returns whether there is one. */
WALK_INLINE __u64 hotspot_find_blob(const struct runtime_call *call, __u64 address)
{
	struct hotspot_state *state = hotspot_state_of(call);
	const struct hotspot_process *jvm = hotspot_process_of(call);
	const struct hotspot_layout *layout = &jvm->layout;
	struct hotspot_blob *blob = &state->blob;
	const struct hotspot_heap *heap;
	__u64 index = 0, shift = layout->segment_shift % 64;

	for (int i = 1; i < HOTSPOT_MAX_HEAPS; i++)
		index += (jvm->heaps[i].start - 1 - address) >> 63;
	heap = &jvm->heaps[bounded_index(index, HOTSPOT_MAX_HEAPS)];
	state->segment = heap->segment_map + ((address - heap->start) >> shift);
	state->found = 0;
	runtime_loop(HOTSPOT_MAX_HOPS, hotspot_hop, call);
	blob->address =
		heap->start + ((state->segment - heap->segment_map) << shift) + layout->block_size;
	/* A small stub may end just before a page that is not in memory. */
	if (state->found ||
	    (!runtime_read(call, state->header,
			   bounded_size(layout->nmethod_size, HOTSPOT_BLOB_SIZE), blob->address) &&
	     !runtime_read(call, state->header, 128, blob->address)))
		return false;
	blob->size = HOTSPOT_BLOB_FIELD(__u32, call, blob_size);
	blob->frame_size = (__s64)HOTSPOT_BLOB_FIELD(__s32, call, blob_frame_size) * 8;
	blob->complete_at = (__s16)HOTSPOT_BLOB_FIELD(__u16, call, blob_frame_complete);
	blob->offset = state->pc - blob->address -
		       hotspot_offset_in_blob(call, HOTSPOT_BLOB_FIELD(__u32, call, blob_code));
	return address - blob->address < blob->size && !hotspot_blob_is_freed(call);
}
RUNTIME_PART_OF_WORD(hotspot_find_blob)

WALK_INLINE bool hotspot_blob_is_method(const struct runtime_call *call)
{
	return HOTSPOT_BLOB_FIELD(__u16, call, blob_header_size) ==
	       hotspot_layout_of(call)->nmethod_size;
}

/* The blobs that hold many routines. */
#define HOTSPOT_ROUTINES_NAME 0x74756f5262757453 /* "StubRout" */
/* The stubs by which Java calls a foreign function, and by which one calls Java. */
#define HOTSPOT_DOWNCALL_NAME 0x6f766e695f70656e /* "nep_invo" */
#define HOTSPOT_UPCALL_NAME 0x735f6c6c61637075	 /* "upcall_s" */
/* Those by which JNI's code reads a field. They have no frame. */
#define HOTSPOT_GETTER_NAME 0x747361665f696e6a /* "jni_fast" */
/* From 25, the first compiler's helpers. */
#define HOTSPOT_C1_HELPER_NAME 0x69746e7552203143 /* "C1 Runti" */
/* Those that pass a call on to a method, and build no frame. */
#define HOTSPOT_VTABLE_NAME 0x6320656c62617476	     /* "vtable c" */
#define HOTSPOT_ADAPTER_NAME 0x204932432f433249	     /* "I2C/C2I " */
#define HOTSPOT_INLINE_CACHE_NAME 0x6143656e696c6e49 /* "InlineCa" */
