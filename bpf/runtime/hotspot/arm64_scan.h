/*
 * Following HotSpot's arm64 code forward, from the current instruction to one that shows where the
 * return address is. On the way it keeps track of SP. A call is taken to return, and a conditional
 * branch not to be taken: every way to an instruction arrives with the same frame.
 */
#pragma once

#include "runtime/hotspot/arm64_instructions.h"
#include "runtime/hotspot/state.h"

/* How a scan ended. */
enum hotspot_ending {
	HOTSPOT_GAVE_UP,
	HOTSPOT_SAVES,	  /* at the store of a frame record, which is `scan.record` */
	HOTSPOT_RESTORES, /* at the load of one */
	HOTSPOT_RETURNS,
	HOTSPOT_JUMPS_AWAY, /* to another blob, or to where a register points */
	HOTSPOT_GOES_ON,    /* in a method's body, where the frame is whole */
};

/* What a scan goes through. */
enum hotspot_course {
	HOTSPOT_STUB_TO_RECORD,
	HOTSPOT_METHOD_TO_RECORD,
	HOTSPOT_STUB_TO_END, /* past the stores and loads of frame records */
};

/* A stub's loops are long. A method needs only to get past a call with all registers saved. */
#define HOTSPOT_STUB_STEPS 1024
#define HOTSPOT_METHOD_STEPS 96

WALK_INLINE long hotspot_end_scan(struct hotspot_scan *scan, __u64 ending)
{
	scan->ending = ending;
	return 1;
}

/* The instruction at `scan.pc`, or 0 if it cannot be read. */
WALK_INLINE __u32 hotspot_fetch(const struct runtime_call *call)
{
	struct hotspot_state *state = hotspot_state_of(call);
	struct hotspot_scan *scan = &state->scan;

	/* An aligned piece never reaches into a page that is not in memory. */
	if (scan->pc - scan->piece >= HOTSPOT_CODE_AFTER) {
		scan->piece = scan->pc & -(__u64)HOTSPOT_CODE_AFTER;
		if (!runtime_read(call, state->code, HOTSPOT_CODE_AFTER, scan->piece))
			return 0;
	}
	return RUNTIME_FIELD(__u32, state->code, scan->pc, HOTSPOT_CODE_AFTER);
}

/* Takes the branch that leads out of a loop, or past code that does not go on. */
WALK_INLINE long hotspot_take_exit(struct hotspot_scan *scan)
{
	if (scan->exit < scan->pc)
		return hotspot_end_scan(scan, HOTSPOT_GAVE_UP);
	scan->pc = scan->exit;
	scan->sp = scan->exit_sp;
	return 0;
}

/*
 * A method that may use the stack's reserve, as locks do, drops its frame and then checks whether
 * it has. A `b.lo` leads to its return. The other way pushes a record that is not the frame's.
 */
WALK_INLINE bool hotspot_is_reserve_check(const struct runtime_call *call, __u64 instruction)
{
	return (instruction & 0xff00001f) == 0x54000003 &&
	       hotspot_state_of(call)->scan.course == HOTSPOT_METHOD_TO_RECORD &&
	       hotspot_fetch(call) == ARM64_PUSH_RECORD;
}

/* `scan.pc` is already past the instruction. Returns whether the scan ends. */
WALK_INLINE __u64 hotspot_scan_branch(const struct runtime_call *call, __u64 instruction)
{
	struct hotspot_state *state = hotspot_state_of(call);
	struct hotspot_scan *scan = &state->scan;
	__u64 target = scan->pc - 4 + arm64_branch_distance(instruction);
	bool stays = target - state->blob.address < state->blob.size;

	if (arm64_is_call(instruction)) {
		scan->has_called = true;
	} else if (stays && hotspot_is_reserve_check(call, instruction)) {
		scan->pc = target;
	} else if (arm64_is_conditional(instruction)) {
		if (stays && target > scan->exit) {
			scan->exit = target;
			scan->exit_sp = scan->sp;
		}
	} else if (scan->prologue_end) {
		/* A prologue's jumps are for calls that it refuses, and around data. */
		return 0;
	} else if (instruction == ARM64_RET) {
		return hotspot_end_scan(scan, HOTSPOT_RETURNS);
	} else if (arm64_is_jump_to_register(instruction) ||
		   (arm64_is_jump(instruction) && !stays)) {
		return hotspot_end_scan(scan, HOTSPOT_JUMPS_AWAY);
	} else if (arm64_is_jump(instruction) || arm64_is_trap(instruction)) {
		if (scan->course == HOTSPOT_METHOD_TO_RECORD)
			return hotspot_end_scan(scan, HOTSPOT_GOES_ON);
		if (arm64_is_trap(instruction) || target < scan->pc)
			return hotspot_take_exit(scan);
		scan->pc = target;
	}
	return 0;
}
RUNTIME_PART_OF_WORD(hotspot_scan_branch)

/* Returns whether the scan ends. */
WALK_INLINE __u64 hotspot_scan_stack(const struct runtime_call *call, __u64 instruction)
{
	struct hotspot_scan *scan = &hotspot_state_of(call)->scan;

	if (arm64_moves_record(instruction) && scan->course != HOTSPOT_STUB_TO_END) {
		scan->record = scan->sp + arm64_record_offset(instruction);
		return hotspot_end_scan(scan, !scan->sp			   ? HOTSPOT_GAVE_UP
					      : arm64_is_load(instruction) ? HOTSPOT_RESTORES
									   : HOTSPOT_SAVES);
	}
	if (instruction == arm64_mov_from_sp(UNWIND_ARM64_FP))
		scan->fp = scan->sp;
	else if (instruction == ARM64_MOV_SP_FP)
		scan->sp = scan->fp;
	else if (arm64_loses_sp(instruction))
		scan->sp = 0;
	else if (scan->sp)
		scan->sp += arm64_sp_change(instruction);
	if (scan->sp > scan->highest_sp)
		scan->highest_sp = scan->sp;
	return 0;
}
RUNTIME_PART_OF_WORD(hotspot_scan_stack)

WALK_INLINE long hotspot_scan_instruction(__u32 index, const struct runtime_call *call)
{
	struct hotspot_scan *scan = &hotspot_state_of(call)->scan;
	__u32 instruction = hotspot_fetch(call);

	(void)index;
	if (scan->pc == scan->prologue_end)
		return hotspot_end_scan(scan, HOTSPOT_GOES_ON);
	scan->pc += 4;
	if (arm64_may_branch(instruction))
		return !!runtime_part(hotspot_scan_branch, call, instruction);
	/* The adapter from compiled to interpreted code leaves the caller's SP in a register. */
	if (instruction == arm64_mov_from_sp(hotspot_layout_of(call)->sender_register))
		scan->sender_sp = scan->sp;
	return arm64_may_use_sp(instruction) && runtime_part(hotspot_scan_stack, call, instruction);
}
RUNTIME_LOOP_BODY(hotspot_scan_instruction)

/* Fills `scan`, and returns its ending. */
WALK_INLINE __u64 hotspot_scan(const struct runtime_call *call, __u64 course)
{
	const bool in_method = course == HOTSPOT_METHOD_TO_RECORD;
	struct hotspot_state *state = hotspot_state_of(call);
	const struct walk *walk = &call->walker->walk;
	struct hotspot_scan *scan = &state->scan;

	*scan = (struct hotspot_scan){ .pc = state->pc, .fp = state->fp, .course = course };
	scan->has_called = !walk->interrupted;
	scan->sp = scan->highest_sp = walk->sp_unknown ? 0 : walk->sp;
	if (in_method && (__s64)state->blob.offset < state->blob.complete_at)
		scan->prologue_end = state->pc + state->blob.complete_at - state->blob.offset;
	runtime_loop(in_method ? HOTSPOT_METHOD_STEPS : HOTSPOT_STUB_STEPS,
		     hotspot_scan_instruction, call);
	return scan->ending;
}
RUNTIME_PART_OF_WORD(hotspot_scan)
