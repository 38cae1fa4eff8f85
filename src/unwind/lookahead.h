/*
 * Finds the rule for one address in code without a table, by following the code forward to a
 * return. Whatever a function does to its stack, the way out has to undo.
 */
#pragma once

#include "unwind/instruction.h"

#define CODE_CHUNK_SIZE 1024

struct code_bytes {
	const uint8_t *data; /* NULL if they cannot be read */
	size_t size;	     /* enough for any one instruction, unless the code ends there */
	bool in_file;
};

struct code_reader {
	/*
	 * The bytes from an address to the end of its chunk, or more. They last until the next
	 * call.
	 */
	struct code_bytes (*read)(void *context, uint64_t address);
	void *context;
};

/* A rule that was not found has the kind UNWIND_RULE_NO_FRAME. */
struct lookahead {
	struct unwind_rule by_return;
	/*
	 * Rules that need checking against the stack. An indirect jump may be a tail call or a
	 * switch. A call that was made with nothing on the stack may be one that never comes back,
	 * with another function after it.
	 */
	struct unwind_rule guesses[6];
	size_t guess_count;
	bool uses_locals;    /* the code takes FP, as it is now, for its frame pointer */
	bool switches_stack; /* it loads SP from memory that is not its frame */
	uint64_t file_entry; /* where generated code jumps into a file's code, or 0 */
};

/* `after_call`: `pc` is a return address. */
struct lookahead lookahead_from(const struct unwind_abi *abi, const struct code_reader *code,
				uint64_t pc, bool after_call);

/* The rule at `pc` in the function at `entry`; with a `pc` of 0, at its first indirect jump. */
struct unwind_rule lookahead_from_entry(const struct unwind_abi *abi,
					const struct code_reader *code, uint64_t entry,
					uint64_t pc);
/* For a function that never returns: the rule by a prologue before `pc` that leads to it. */
struct unwind_rule lookahead_from_prologue(const struct unwind_abi *abi,
					   const struct code_reader *code, uint64_t pc);
