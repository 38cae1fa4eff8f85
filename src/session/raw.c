#include "session/raw.h"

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
	process_handle_unref(stack->process);
	array_deinit(&stack->user);
	array_deinit(&stack->kernel);
	array_deinit(&stack->python);
	free(stack);
}

void raw_batch_destroy(struct raw_batch *batch)
{
	if (!batch)
		return;
	array_for_each(sample, &batch->samples)
		raw_stack_unref(sample->stack);
	array_deinit(&batch->samples);
	array_deinit(&batch->kernel_symbols);
	intern_deinit(&batch->strings);
	free(batch);
}
