#include <string.h>

#include "base/clock.h"
#include "runtime.h"
#include "runtime/reuse.h"
#include "support/unit.h"

#define FRAME (TAGGED_WORD | (uint64_t)RUNTIME_hotspot << TAGGED_VALUE_BITS | 7)

/* A process whose only memory is one count. */
static bool read_count(const struct process_memory *memory, UNUSED uint64_t address, void *to,
		       size_t size)
{
	memcpy(to, memory->context, size);
	return true;
}

/* Whether a frame keeps its ID, if the count changes between the sample and its replay. */
static bool keeps_id(uint32_t ignored, uint32_t at_sample, uint32_t at_replay)
{
	const struct process_memory memory = { .read = read_count, .context = &at_sample };
	struct reuse_watch watch = { .frames_end = 1 };
	struct stack_snapshot stack = { 0 };
	uint64_t word = FRAME;

	reuse_watch_need(&watch, 0x1000)->ignored = ignored;
	assert_true(reuse_watch_update(&watch, &memory));
	stack.time = clock_monotonic();
	while (clock_monotonic() == stack.time)
		continue;
	at_sample = at_replay;
	reuse_watch_judge(&watch, &memory, &stack, &word, 1);
	return word == FRAME;
}

TEST(a_count_that_rises_after_the_sample_takes_the_id_away)
{
	assert_true(keeps_id(0, 4, 4));
	assert_false(keeps_id(0, 4, 5));
}

TEST(a_change_of_ignored_bits_alone_keeps_the_id)
{
	assert_true(keeps_id(1, 4, 5));
	assert_false(keeps_id(1, 5, 6));
	assert_false(keeps_id(1, 4, 7));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_count_that_rises_after_the_sample_takes_the_id_away),
		cmocka_unit_test(a_change_of_ignored_bits_alone_keeps_the_id),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
