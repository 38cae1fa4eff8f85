/*
 * An nmethod has rows, sorted by offset in its code, that say which methods are running there. All
 * the instructions up to a row have that row's names. So a leaf is moved up to its row, and user
 * space is asked once for each row, and not once for each instruction that is ever sampled.
 */
#pragma once

#include "runtime/hotspot/state.h"

/* Enough for any table that user space would read. */
#define HOTSPOT_MAX_HALVINGS 20

WALK_INLINE long hotspot_halve_rows(__u32 index, const struct runtime_call *call)
{
	struct hotspot_state *state = hotspot_state_of(call);
	const struct hotspot_layout *layout = hotspot_layout_of(call);
	struct hotspot_row_search *search = &state->rows;
	__u64 half = search->count / 2, middle = search->first + half * layout->row_size;

	(void)index;
	if (!search->count ||
	    !runtime_read(call, &search->read, sizeof(search->read), middle + layout->row_pc))
		return 1;
	if (search->read > (__s32)state->record.position) {
		search->next = search->read;
		search->count = half;
	} else {
		search->first = middle + layout->row_size;
		search->count -= half + 1;
	}
	return 0;
}
RUNTIME_LOOP_BODY(hotspot_halve_rows)

/* Makes the record's position the last byte before its row. False if that cannot be found. */
WALK_INLINE __u64 hotspot_move_to_row(const struct runtime_call *call)
{
	struct hotspot_state *state = hotspot_state_of(call);
	const struct hotspot_layout *layout = hotspot_layout_of(call);
	struct hotspot_row_search *search = &state->rows;
	__u32 start = HOTSPOT_BLOB_FIELD(__u32, call, nmethod_rows);
	__u32 size = HOTSPOT_BLOB_FIELD(__u32, call, nmethod_rows_end) - start;

	if (state->record.position >= state->blob.size || !layout->row_size)
		return false;
	search->first = start + (layout->nmethod_immutable
					 ? HOTSPOT_BLOB_FIELD(__u64, call, nmethod_immutable)
					 : state->blob.address);
	search->count = size / layout->row_size;
	search->next = 0;
	runtime_loop(HOTSPOT_MAX_HALVINGS, hotspot_halve_rows, call);
	if (search->count || !search->next)
		return false;
	state->record.position = search->next - 1;
	return true;
}
RUNTIME_PART(hotspot_move_to_row)
