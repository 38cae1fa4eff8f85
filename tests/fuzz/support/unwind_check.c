#include "unwind_check.h"

#include <assert.h>

#include "base/macros.h"
#include "unwind/replay.h"

#define STACK_AT 0x8000
#define STACK_WORDS 64
#define WALKS 32

static bool locate(void *binary, uint64_t address, struct code_location *location)
{
	*location = (struct code_location){ binary, address };
	return address < binary_size(binary);
}

static void check_page(struct unwind_tables *tables, struct binary *binary)
{
	struct unwind_page page = unwind_tables_page(tables, binary, 0);
	size_t rule_count;

	unwind_tables_rules(tables, &rule_count);
	assert(page.count && page.rows[0].offset == 0 && rule_count <= UNWIND_MAX_RULES);
	for (size_t i = 0; i < page.count; i++)
		assert(page.rows[i].rule < rule_count &&
		       (!i || page.rows[i - 1].offset < page.rows[i].offset));
}

void unwind_check(struct binary *binary, uint8_t kind, size_t code_size, struct cursor stack)
{
	AUTO_PTR(unwind_tables) struct unwind_tables *tables = unwind_tables_create(0);
	struct unwind_registers registers = { .word_size = kind % 3 == 1 ? 4 : 8 };
	uint64_t words[STACK_WORDS], frames[16];
	struct stack_snapshot snapshot = { &registers, STACK_AT, words, sizeof(words) };
	struct code_map code = { locate, binary };

	check_page(tables, binary);
	for (size_t i = 0; i < STACK_WORDS; i++)
		words[i] = cursor_u16(&stack);
	for (size_t i = 0; i < UNWIND_REGISTER_COUNT; i++)
		registers.general[i] = STACK_AT + 8 * i;
	for (size_t i = 0; i < WALKS; i++) {
		size_t depth;

		registers.pc = SMALL_ELF_STRIDE + code_size * i / WALKS;
		assert(unwind_replay(tables, &code, &snapshot, frames, ARRAY_SIZE(frames),
				     &depth) != UNWIND_CONTINUE);
		assert(depth <= ARRAY_SIZE(frames));
	}
}
