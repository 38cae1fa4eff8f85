#include "session/raw.h"

#include "base/memory_bound.h"

enum {
	MAX_KERNEL_SYMBOLS = 16384,
	/* Once stacks take half of their share, those larger than this give way to the rest. */
	LARGE_STACK_BYTES = 8 << 10,
};

struct raw_stack *raw_stack_create(enum unwind_outcome outcome, struct time_span when)
{
	struct raw_stack *stack = xmalloc(sizeof(*stack));

	*stack = (struct raw_stack){ .refs = 1, .outcome = outcome, .when = when };
	return stack;
}

struct raw_stack *raw_stack_ref(struct raw_stack *stack)
{
	if (stack)
		stack->refs++;
	return stack;
}

void raw_stack_unref(struct raw_stack *stack)
{
	if (!stack || --stack->refs)
		return;
	array_for_each(frame, &stack->user)
		binary_unref(frame->binary);
	memory_release(MEMORY_STACKS, stack->held);
	binary_unref(stack->lock.binary);
	process_handle_unref(stack->process);
	array_deinit(&stack->user);
	array_deinit(&stack->kernel);
	array_deinit(&stack->side);
	free(stack);
}

size_t raw_stack_bytes(const struct raw_stack *stack)
{
	if (!stack)
		return 0;
	return sizeof(*stack) + stack->user.cap * sizeof(*stack->user.items) +
	       (stack->kernel.cap + stack->side.cap) * sizeof(uint64_t);
}

#define SHORTEN(list)                                    \
	((list)->len = (list)->cap = SHORT_STACK_FRAMES, \
	 (list)->items = xreallocarray((list)->items, SHORT_STACK_FRAMES, sizeof(*(list)->items)))

static void shorten(struct raw_stack *stack)
{
	for (size_t i = SHORT_STACK_FRAMES; i < stack->user.len; i++)
		binary_unref(stack->user.items[i].binary);
	if (stack->user.len > SHORT_STACK_FRAMES)
		SHORTEN(&stack->user);
	if (stack->side.len > SHORT_STACK_FRAMES)
		SHORTEN(&stack->side);
	stack->is_shortened = true;
	memory_refuse(MEMORY_STACKS);
}

void raw_stack_fit(struct raw_stack *stack)
{
	size_t bytes = raw_stack_bytes(stack);

	if (!memory_is_bounded())
		return;
	memory_release(MEMORY_STACKS, stack->held);
	if (MAX(stack->user.len, stack->side.len) > SHORT_STACK_FRAMES &&
	    (!memory_has_room(MEMORY_STACKS, bytes) ||
	     (bytes > LARGE_STACK_BYTES && memory_holds_over(MEMORY_STACKS, 50))))
		shorten(stack);
	stack->held = raw_stack_bytes(stack);
	memory_hold(MEMORY_STACKS, stack->held);
}

struct raw_batch *raw_batch_create(void)
{
	return xcalloc(1, sizeof(struct raw_batch));
}

void raw_batch_add_kernel_symbol(struct raw_batch *batch, const struct kernel_symbol_event *event)
{
	if (batch->kernel_symbols.len < MAX_KERNEL_SYMBOLS)
		array_push(&batch->kernel_symbols, *event);
	else
		batch->kernel_symbols_lost++;
}

void raw_batch_destroy(struct raw_batch *batch)
{
	if (!batch)
		return;
	array_for_each(sample, &batch->samples)
		raw_stack_unref(sample->stack);
	array_deinit(&batch->samples);
	array_for_each(stack, &batch->sleepers)
		raw_stack_unref(*stack);
	array_deinit(&batch->sleepers);
	array_deinit(&batch->sites);
	array_deinit(&batch->kernel_symbols);
	intern_deinit(&batch->strings);
	free(batch);
}
