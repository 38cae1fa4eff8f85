#include "unwind/frame_state.h"

#define MAX_HEIGHT (16 << 20)

struct frame_state frame_state_at_entry(const struct unwind_abi *abi)
{
	return (struct frame_state){ .height = unwind_entry_rule(abi).cfa_offset };
}

/* False if the caller's value is gone. */
static bool follow_register(int32_t *saved, int32_t height, struct register_effect effect)
{
	bool on_stack = height != HEIGHT_UNKNOWN && height > effect.offset;

	if (effect.action == REGISTER_STORED && !*saved && on_stack)
		*saved = height - effect.offset;
	else if (effect.action == REGISTER_LOADED && on_stack && *saved == height - effect.offset)
		*saved = 0;
	else if (effect.action > REGISTER_STORED)
		return *saved;
	return true;
}

bool frame_state_apply(struct frame_state *state, const struct unwind_abi *abi,
		       const struct instruction *instruction)
{
	struct register_effect fp = instruction->fp;
	int64_t height = state->height;

	if (height == HEIGHT_UNKNOWN) {
		/* The epilogue's load of FP tells where SP is again. */
		if (fp.action != REGISTER_LOADED)
			return fp.action <= REGISTER_STORED &&
			       follow_register(&state->lr_saved, HEIGHT_UNKNOWN, instruction->lr);
		height = state->fp_saved + fp.offset;
	} else if (instruction->loses_sp) {
		return false;
	}
	if (!follow_register(&state->fp_saved, (int32_t)height, fp) ||
	    !follow_register(&state->lr_saved, (int32_t)height, instruction->lr))
		return false;
	if (fp.action == REGISTER_SET_TO_SP && state->fp_saved == height - fp.offset) {
		state->height = HEIGHT_UNKNOWN;
		return true;
	}
	height -= instruction->sp_change;
	if (height < frame_state_at_entry(abi).height || height > MAX_HEIGHT)
		return false;
	state->height = (int32_t)height;
	/* A copy that was dropped unread was an argument, and the register never changed. */
	if (state->fp_saved > height && instruction->sp_change > 0)
		state->fp_saved = 0;
	return true;
}

static int16_t saved_slot(const struct frame_state *state, int32_t saved)
{
	if (saved < UNWIND_SLOT_LIMIT - 8)
		return unwind_slot(UNWIND_PLACE_AT_CFA, -saved);
	if (state->height == HEIGHT_UNKNOWN)
		return unwind_slot(UNWIND_PLACE_AT_FP, state->fp_saved - saved);
	return unwind_slot(UNWIND_PLACE_AT_SP, state->height - saved);
}

struct unwind_rule frame_state_rule(const struct frame_state *state, const struct unwind_abi *abi)
{
	struct unwind_rule rule = unwind_entry_rule(abi);

	if (state->height != rule.cfa_offset) {
		rule.aux_slot = unwind_slot(UNWIND_PLACE_LOST, 0);
		rule.flags = UNWIND_FLAG_CLOBBERS;
	}
	rule.cfa_offset = state->height;
	if (state->height == HEIGHT_UNKNOWN) {
		rule.cfa_register = abi->fp;
		rule.cfa_offset = state->fp_saved;
	}
	if (state->fp_saved)
		rule.fp_slot = saved_slot(state, state->fp_saved);
	if (state->lr_saved)
		rule.return_slot = saved_slot(state, state->lr_saved);
	return unwind_rule_finish(abi, rule);
}
