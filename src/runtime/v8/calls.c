#include "runtime/v8/calls.h"

#include "runtime/v8/deoptimization.h"
#include "runtime/v8/function.h"
#include "runtime/v8/positions.h"

/* An item of the array that tells, for each inlined call, where it is and what it calls. */
struct inlining {
	uint64_t position;
	int32_t function; /* an index into the literals; -1 for the function that was compiled */
	uint32_t padding;
};

static bool read_inlining(struct v8_heap *heap, const struct v8_code *code, uint32_t index,
			  struct inlining *inlining)
{
	const uint64_t pointer =
		v8_array_item(heap, &code->deoptimization, heap->layout->deoptimization_inlinings);
	struct v8_object array;

	return v8_load_bytes(heap, pointer, &array) &&
	       index < v8_array_length(&array) / sizeof(*inlining) &&
	       v8_read(heap, array.address + V8_ARRAY_ITEMS + index * sizeof(*inlining), inlining,
		       sizeof(*inlining));
}

static bool add_calls_at(struct v8_heap *heap, const struct v8_code *code, uint64_t position,
			 v8_call_list *calls)
{
	for (int depth = 0; depth < V8_MAX_INLINING_DEPTH; depth++) {
		const int32_t index = v8_position_inlining(position);
		struct v8_call call = { .position = v8_position_in_source(position) };
		struct inlining inlining = { .function = -1 };

		if ((index >= 0 && !read_inlining(heap, code, index, &inlining)) ||
		    !v8_load_function(heap, code, inlining.function, &call.shared))
			return false;
		array_push(calls, call);
		if (index < 0)
			return true;
		position = inlining.position;
	}
	return false;
}

/* The offset of the call that is in progress, or -1 if that cannot be told. */
static int64_t offset_of_call(struct v8_heap *heap, const struct v8_code *code)
{
	int32_t entry;

	if (!v8_is_in_exits(heap, code))
		return code->offset;
	entry = v8_entry_of_exit(heap, code);
	return entry < 0 ? -1 : v8_entry_return(heap, code, entry) - 1;
}

bool v8_code_calls(struct v8_heap *heap, const struct v8_code *code, bool is_call,
		   v8_call_list *calls)
{
	const struct v8_layout *layout = heap->layout;
	int64_t offset = code->offset;
	uint64_t position;

	if (is_call)
		offset = offset_of_call(heap, code);
	else if (v8_is_in_exits(heap, code))
		offset = -1;
	/*
	 * Maglev inlines from Node 22 on, but makes no table of positions until Node 26. That table
	 * can put a call on an earlier statement, such as its loop's header. A call's entry is
	 * exact.
	 */
	if (is_call && code->is_maglev && layout->version >= 1204) {
		const int32_t entry = v8_entry_of_call(heap, code, offset + 1);

		if (entry >= 0)
			return v8_entry_calls(heap, code, entry, calls);
	}
	return v8_position_at(heap, v8_word(&code->object, layout->code_positions), offset,
			      &position) &&
	       add_calls_at(heap, code, position, calls);
}

int32_t v8_baseline_position(struct v8_heap *heap, const struct v8_code *code,
			     const struct v8_object *shared)
{
	struct v8_object bytecode;

	if (!v8_function_bytecode(heap, shared, &bytecode))
		return -1;
	return v8_bytecode_position(
		heap, &bytecode,
		v8_baseline_offset(heap, &bytecode,
				   v8_word(&code->object, heap->layout->code_positions),
				   code->offset));
}
