/* The stacks here are made of this program's own functions, and named from its file. */
#include "base/writer.h"
#include "session/name/precise.h"
#include "support/unit.h"

extern const char __executable_start[];

static volatile int sink;

#define FUNCTION(name)                                   \
	__attribute__((noinline)) static void name(void) \
	{                                                \
		sink = __LINE__;                         \
		sink++;                                  \
	}

FUNCTION(caller)
FUNCTION(interrupted)
FUNCTION(returned)

static uint64_t offset_in(void (*function)(void), unsigned bytes)
{
	return (uintptr_t)function - (uintptr_t)__executable_start + bytes;
}

/*
 * The interrupt came 8 bytes into interrupted(), which caller() called. Returns the leaf's offset.
 */
static uint64_t expect_stack(int32_t skid, const char *expected)
{
	AUTO_PTR(binary) struct binary *self = binary_from_path("/proc/self/exe");
	const struct symbol_options options = { .no_inline = true };
	AUTO_PTR(symbolizer) struct symbolizer *symbolizer = symbolizer_create(&options, NULL);
	AUTO_PTR(profile) struct profile *profile = profile_create();
	AUTO(frame_namer_deinit) struct frame_namer namer;
	AUTO(writer_deinit) struct writer text = { 0 };
	AUTO_ARRAY frame_list frames = { 0 };
	AUTO_ARRAY frame_list beyond = { 0 };
	struct raw_stack *stack = raw_stack_create(UNWIND_ROOT, (struct time_span){ 0 });
	uint64_t leaf;

	frame_namer_init(&namer, symbolizer, NULL, &options, NULL);
	frame_namer_reset(&namer, profile);
	array_push(&stack->user, (struct raw_frame){ .binary = binary_ref(self),
						     .offset = offset_in(interrupted, 8) });
	array_push(&stack->user, (struct raw_frame){ .binary = binary_ref(self),
						     .offset = offset_in(caller, 8) });
	precise_place_leaf(&namer, stack, skid, &beyond);
	for (size_t i = stack->user.len; i--;)
		frame_namer_add_user(&namer, stack, &stack->user.items[i], &frames);
	array_for_each(frame, &beyond)
		array_push(&frames, *frame);
	array_for_each(frame, &frames)
		writer_printf(&text, "%s;",
			      profile_string(profile, profile_frame(profile, *frame)->name));
	assert_string_equal(writer_text(&text), expected);
	leaf = stack->user.items[0].offset;
	raw_stack_unref(stack);
	return leaf;
}

static int32_t skid_from(void (*function)(void))
{
	return (int32_t)(offset_in(interrupted, 8) - offset_in(function, 4));
}

TEST(an_event_in_the_same_function_gives_the_leaf_its_address)
{
	assert_int_equal(expect_stack(skid_from(interrupted), "caller;interrupted;"),
			 offset_in(interrupted, 4));
}

TEST(an_event_before_the_call_ends_the_stack_at_the_caller)
{
	assert_int_equal(expect_stack(skid_from(caller), "caller;"), offset_in(caller, 4));
}

TEST(an_event_in_a_function_that_has_returned_follows_a_marker)
{
	expect_stack(skid_from(returned), "caller;interrupted;[skid];returned;");
	expect_stack(SKID_FAR, "caller;interrupted;[skid];[unknown];");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_event_in_the_same_function_gives_the_leaf_its_address),
		cmocka_unit_test(an_event_before_the_call_ends_the_stack_at_the_caller),
		cmocka_unit_test(an_event_in_a_function_that_has_returned_follows_a_marker),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
