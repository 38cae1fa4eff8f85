#include "session/name/verdict.h"

/* A file that we cannot read looks to a walk like one that has no tables. */
static enum unwind_outcome blame_file(const struct raw_stack *stack, enum unwind_outcome outcome)
{
	const struct binary *last =
		stack->user.len ? stack->user.items[stack->user.len - 1].binary : NULL;

	if (!last || (outcome != UNWIND_CHAIN_END && outcome != UNWIND_UNSUPPORTED))
		return outcome;
	if (binary_timeouts(last) || binary_is_pending(last))
		return UNWIND_TABLES_LATE;
	return binary_is_unreadable(last) && *binary_path(last) != '[' ? UNWIND_FILE_UNREADABLE
								       : outcome;
}

static enum unwind_outcome native_outcome(const struct sampler_plan *plan,
					  const struct raw_stack *stack, bool starts_at_entry)
{
	enum unwind_outcome outcome = stack->outcome;

	if (stack->cut == CUT_AT_MAX_DEPTH || stack->is_shortened)
		outcome = UNWIND_MAX_DEPTH;
	else if (stack->cut == CUT_AT_UNKNOWN_CODE)
		outcome = UNWIND_UNKNOWN_CODE;
	else if (stack->cut == CUT_AT_DATA)
		outcome = UNWIND_CHAIN_END;
	/*
	 * A chain of frame pointers has no marked end, so only names can tell that it is the root.
	 */
	if (outcome == UNWIND_CHAIN_END && plan_uses_frame_pointers(plan) && starts_at_entry)
		return UNWIND_ROOT;
	return plan_uses_frame_pointers(plan) ? outcome : blame_file(stack, outcome);
}

enum unwind_outcome verdict_of_user_stack(const struct sampler_plan *plan,
					  const struct raw_stack *stack,
					  struct stack_evidence evidence)
{
	enum unwind_outcome outcome = native_outcome(plan, stack, evidence.starts_at_entry);

	if (outcome != UNWIND_ROOT || !evidence.side_is_cut)
		return outcome;
	return stack->side.len < plan->config.max_depth ? UNWIND_UNREADABLE : UNWIND_MAX_DEPTH;
}

bool verdict_is_whole(const struct sampler_plan *plan, const struct raw_stack *stack,
		      enum unwind_outcome outcome)
{
	/* The kernel cuts its own stack at its limit, and does not say so. */
	return (outcome == UNWIND_ROOT || outcome == UNWIND_NO_USER_STACK) &&
	       stack->kernel.len < plan->config.trace_depth;
}
