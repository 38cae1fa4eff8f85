#include "runtime/v8/positions.h"

#include "base/cursor.h"

/* The offset of the check of the stack at a function's entry. A table's offsets count from it. */
#define ENTRY_OFFSET (-1)
#define UNKNOWN_OFFSET (-2)
#define MAX_BYTECODE_SIZE (1U << 20)

static uint64_t read_signed(struct cursor *in)
{
	uint64_t folded = cursor_uleb(in);

	return folded >> 1 ^ -(folded & 1);
}

bool v8_position_at(struct v8_heap *heap, uint64_t table, int64_t offset, uint64_t *position)
{
	AUTO(writer_deinit) struct writer bytes = { 0 };
	/*
	 * Each step of the offset has flags below it: "is a statement", and later "is breakable".
	 */
	const unsigned flag_bits = heap->layout->version < 1406 ? 1 : 2;
	int64_t at = ENTRY_OFFSET;
	struct cursor in;

	*position = 0;
	if (!v8_read_bytes(heap, table, &bytes))
		return false;
	for (in = cursor_over(bytes.data, bytes.len); cursor_left(&in);) {
		at += (uint32_t)cursor_uleb(&in) >> flag_bits;
		if (at > offset)
			break;
		*position += read_signed(&in);
	}
	return !in.failed;
}

int32_t v8_bytecode_position(struct v8_heap *heap, const struct v8_object *bytecode, int64_t offset)
{
	uint64_t position;

	if (offset < ENTRY_OFFSET || offset >= v8_array_length(bytecode) ||
	    !v8_position_at(heap, v8_word(bytecode, heap->layout->bytecode_positions), offset,
			    &position))
		return -1;
	return v8_position_in_source(position);
}

/*
 * The size of the instruction at the cursor, or 0. Opcodes 0 and 1 are prefixes that widen the
 * next.
 */
static size_t instruction_size(const struct v8_heap *heap, struct cursor in)
{
	const size_t count = heap->opcode_count;
	const uint8_t first = cursor_u8(&in), width = first < 2 ? first + 1 : 0;
	const uint8_t opcode = width ? cursor_u8(&in) : first;

	return in.failed || opcode >= count ? 0
					    : !!width + heap->opcode_sizes[width * count + opcode];
}

/*
 * The table has the size of the prologue, and then that of the machine code for each instruction.
 */
int64_t v8_baseline_offset(struct v8_heap *heap, const struct v8_object *bytecode, uint64_t table,
			   uint32_t offset)
{
	const size_t length = MIN(v8_array_length(bytecode), MAX_BYTECODE_SIZE);
	AUTO(writer_deinit) struct writer bytes = { 0 };
	AUTO_FREE void *instructions = xmalloc(length + 1);
	struct cursor sizes, in = cursor_over(instructions, length);
	uint64_t end;

	if (!v8_read_bytes(heap, table, &bytes) ||
	    !v8_read(heap, bytecode->address + heap->layout->bytecode_start, instructions, length))
		return UNKNOWN_OFFSET;
	sizes = cursor_over(bytes.data, bytes.len);
	end = cursor_uleb(&sizes);
	if (offset < end)
		return ENTRY_OFFSET;
	while (instruction_size(heap, in) && cursor_left(&sizes)) {
		end += cursor_uleb(&sizes);
		if (offset < end)
			return (int64_t)in.at;
		cursor_bytes(&in, instruction_size(heap, in));
	}
	return UNKNOWN_OFFSET;
}
