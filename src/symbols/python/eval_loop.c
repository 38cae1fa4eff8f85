/*
 * GCC moves the loop's rarely run blocks into a function of their own, with a local symbol that
 * `strip` removes. Calls made from there run Python code all the same, so it must be recognised.
 * It gives itself away: it is the only function into whose middle the loop jumps.
 */
#include "symbols/python/eval_loop.h"

#include <elf.h>

#include "base/cursor.h"
#include "base/text.h"
#include "symbols/python/interpreter.h"

enum {
	MAX_LOOP_SIZE = 1 << 20,
	MAX_INDEX_SIZE = 16 << 20,
	/* The scan does not decode, so an operand can look like a jump; several that agree do not.
	 */
	MIN_JUMPS = 4,
};

typedef ARRAY(uint64_t) address_list;

bool python_is_eval_name(const char *function)
{
	const char *suffix;

	if (!text_starts_with(function, PYTHON_EVAL_SYMBOL))
		return false;
	suffix = function + strlen(PYTHON_EVAL_SYMBOL);
	/* A .part is called, and so has a frame of its own. */
	return !*suffix || (*suffix == '.' && !strstr(suffix, ".part"));
}

bool python_is_handler_name(const char *function)
{
	return text_starts_with(function, "_TAIL_CALL_");
}

/* The targets outside the code itself of what may be long jumps. */
static void find_jumps(uint16_t machine, const uint8_t *code, uint64_t address, size_t size,
		       address_list *targets)
{
	for (size_t at = 0; at + 6 <= size; at += machine == EM_AARCH64 ? 4 : 1) {
		struct cursor in = cursor_over(code + at, 6);
		uint64_t target = address + at;

		if (machine == EM_AARCH64) {
			uint32_t instruction = cursor_u32(&in);

			if (instruction >> 26 != 0x05) /* b */
				continue;
			target += (int32_t)(instruction << 6) >> 4;
		} else {
			uint8_t opcode = cursor_u8(&in);

			/* jmp and jcc, with 32-bit distances */
			if (opcode != 0xe9 && (opcode != 0x0f || cursor_u8(&in) >> 4 != 0x8))
				continue;
			target += (int32_t)cursor_u32(&in);
			target += in.at;
		}
		if (target - address >= size)
			array_push(targets, target);
	}
}

/* Every function's start, in order, from the search table in .eh_frame_hdr. */
static void read_function_starts(const struct elf_layout *layout, address_list *starts)
{
	/* Version 1; a 4-byte pointer and count; entries of 4-byte distances from the header. */
	static const uint8_t usual_form[] = { 1, 0x1b, 0x03, 0x3b };
	const struct elf_segment *index = elf_find_segment(layout, PT_GNU_EH_FRAME);
	AUTO_FREE void *data = NULL;
	struct cursor in;
	const void *form;

	if (!index || index->file_size > MAX_INDEX_SIZE)
		return;
	data = elf_read_range(layout, index->offset, index->file_size);
	in = cursor_over(data, index->file_size);
	form = cursor_bytes(&in, sizeof(usual_form));
	if (!form || memcmp(form, usual_form, sizeof(usual_form)) != 0)
		return;
	cursor_u32(&in);
	for (uint32_t left = cursor_u32(&in); left && cursor_left(&in) >= 8; left--) {
		array_push(starts, index->address + (int32_t)cursor_u32(&in));
		cursor_u32(&in);
	}
}

static int compare_addresses(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Both lists are sorted. A jump to a function's start is a tail call, and does not count. */
static struct python_range most_entered(const address_list *starts, const address_list *targets)
{
	struct python_range best = { 0 };
	size_t next = 0, best_count = MIN_JUMPS - 1;

	for (size_t i = 0; i + 1 < starts->len; i++) {
		uint64_t start = starts->items[i], end = starts->items[i + 1];
		size_t count = 0;

		for (; next < targets->len && targets->items[next] < end; next++)
			count += targets->items[next] > start;
		if (count > best_count) {
			best_count = count;
			best = (struct python_range){ start, end - start };
		}
	}
	return best;
}

struct python_range python_find_cold_part(struct binary *binary)
{
	AUTO_PTR(elf_layout)
	struct elf_layout *layout = python_may_fit_in(binary) ? elf_layout_create(binary) : NULL;
	AUTO_ARRAY address_list starts = { 0 };
	AUTO_ARRAY address_list targets = { 0 };
	AUTO_FREE uint8_t *code = NULL;
	uint64_t address, size, offset;
	struct python_range cold;

	if (!layout || !python_may_be_in(layout) ||
	    !elf_find_symbol(layout, PYTHON_EVAL_SYMBOL, &address, &size) || size > MAX_LOOP_SIZE ||
	    !elf_address_to_offset(layout, address, &offset))
		return (struct python_range){ 0 };
	code = elf_read_range(layout, offset, size);
	find_jumps(layout->machine, code, address, code ? size : 0, &targets);
	array_sort(&targets, compare_addresses);
	read_function_starts(layout, &starts);
	cold = most_entered(&starts, &targets);
	if (!cold.size || !elf_address_to_offset(layout, cold.start, &cold.start))
		return (struct python_range){ 0 };
	return cold;
}
