/* The walker's arm64 paths, on any host. */
#include <stdbool.h>
#include <string.h>

#include "support/unit.h"
#include "unwind.h"

#define STACK 0x7ffff000
#define TOP_OF_39_BITS 0x7fffffe000
#define TOP_OF_48_BITS 0xffffffffe000

static uint64_t stack[64];
static unsigned reads;

static bool walk_read(UNUSED void *reader, __u64 address, void *to, __u32 size)
{
	reads++;
	if (address < STACK || address + size > STACK + sizeof(stack))
		return false;
	memcpy(to, (char *)stack + (address - STACK), size);
	return true;
}

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#define __TARGET_ARCH_arm64
#include "walk.h"

static const struct unwind_rule no_table = { 0 };
static const struct unwind_rule frameless = {
	.kind = UNWIND_RULE_CFA,
	.cfa_register = UNWIND_ARM64_SP,
	.return_slot = UNWIND_SLOT(UNWIND_PLACE_REGISTER, UNWIND_ARM64_LR * 4),
};
/* stp x29, x30, [sp, #-48]! */
static const struct unwind_rule framed = {
	.kind = UNWIND_RULE_CFA,
	.cfa_register = UNWIND_ARM64_SP,
	.cfa_offset = 48,
	.fp_slot = UNWIND_SLOT(UNWIND_PLACE_AT_CFA, -48),
	.return_slot = UNWIND_SLOT(UNWIND_PLACE_AT_CFA, -40),
	.flags = UNWIND_FLAG_FRAME_RECORD,
};

static struct walk start(uint64_t lr, uint64_t start_stack)
{
	struct walk walk = { .registers = { .pc = 0x1000, .word_size = 8 } };

	walk.registers.start_stack = start_stack;
	walk.registers.general[UNWIND_ARM64_SP] = STACK;
	walk.registers.general[UNWIND_ARM64_FP] = STACK;
	walk.registers.general[UNWIND_ARM64_LR] = lr;
	memset(stack, 0, sizeof(stack));
	reads = 0;
	walk_start(&walk);
	return walk;
}

TEST(only_the_leaf_returns_by_the_link_register)
{
	struct walk walk = start(0x2004, TOP_OF_48_BITS);

	assert_int_equal(walk_step(&walk, &frameless, NULL), UNWIND_CONTINUE);
	assert_int_equal(walk.address, 0x2003);
	assert_int_equal(walk_step(&walk, &frameless, NULL), UNWIND_BAD_FRAME);
}

TEST(authentication_bits_are_dropped_whatever_the_size_of_the_address_space)
{
	struct walk walk = start(0x003caaaa00002004, TOP_OF_48_BITS);

	assert_int_equal(walk_step(&walk, &frameless, NULL), UNWIND_CONTINUE);
	assert_int_equal(walk.address, 0xaaaa00002003);
	walk = start(0, TOP_OF_39_BITS);
	stack[1] = 0x003cabd500002004;
	assert_int_equal(walk_step(&walk, &framed, NULL), UNWIND_CONTINUE);
	assert_int_equal(walk.address, 0x5500002003);
	assert_int_equal(reads, 1);
}

TEST(tables_resume_after_a_frame_whose_size_is_unknown)
{
	struct walk walk = start(0, TOP_OF_48_BITS);

	stack[0] = STACK + 20 * 8;
	stack[1] = 0x2004;
	stack[21] = 0x3004;
	assert_int_equal(walk_step(&walk, &no_table, NULL), UNWIND_CONTINUE);
	assert_int_equal(walk_step(&walk, &framed, NULL), UNWIND_CONTINUE);
	assert_int_equal(walk.address, 0x3003);
	assert_int_equal(walk.sp, STACK + 20 * 8 + 48);
}

TEST(a_caller_with_no_frame_record_is_not_guessed_at_after_such_a_frame)
{
	struct walk walk = start(0, TOP_OF_48_BITS);
	struct unwind_rule saves_only_lr = framed;

	saves_only_lr.flags = 0;
	saves_only_lr.fp_slot = 0;
	stack[1] = 0x2004;
	stack[3] = 0x3004;
	assert_int_equal(walk_step(&walk, &no_table, NULL), UNWIND_CONTINUE);
	assert_int_equal(walk_step(&walk, &saves_only_lr, NULL), UNWIND_CHAIN_END);
}

TEST(a_frame_pointer_that_points_at_itself_ends_the_walk)
{
	struct walk walk = start(0, TOP_OF_48_BITS);

	stack[0] = STACK;
	stack[1] = 0x2004;
	assert_int_equal(walk_step(&walk, &no_table, NULL), UNWIND_CONTINUE);
	assert_int_equal(walk_step(&walk, &no_table, NULL), UNWIND_CHAIN_END);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_the_leaf_returns_by_the_link_register),
		cmocka_unit_test(
			authentication_bits_are_dropped_whatever_the_size_of_the_address_space),
		cmocka_unit_test(tables_resume_after_a_frame_whose_size_is_unknown),
		cmocka_unit_test(
			a_caller_with_no_frame_record_is_not_guessed_at_after_such_a_frame),
		cmocka_unit_test(a_frame_pointer_that_points_at_itself_ends_the_walk),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
