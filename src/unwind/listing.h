/*
 * The instructions of a draft's blank code, with what can be told without knowing its functions.
 */
#pragma once

#include "unwind/draft.h"
#include "unwind/frame_state.h"

#define NO_NODE UINT32_MAX
#define STACK_ALIGNMENT 16

enum node_status {
	NODE_UNREACHED,
	NODE_TRIED,
	NODE_PROVEN,
	NODE_ROOT
};

struct node {
	uint32_t offset; /* from the draft's code_start */
	uint32_t target;
	struct instruction instruction;
	int32_t needed_height; /* that the stack must have here, to be empty at a return */
	uint8_t calls_crossed; /* on the way to the return; any of them might not come back */
	bool is_called;
	bool is_referenced; /* code takes its address */
	/* For the listing's user. */
	uint8_t status;
	uint32_t tried_at;
	struct frame_state state;
};

struct listing {
	struct draft *draft;
	struct frame_state entry;
	ARRAY(struct node) nodes;
};

struct listing listing_of_gaps(struct draft *draft, const struct elf_section *section);
void listing_deinit(struct listing *listing);

/* These return NO_NODE if there is none. */
uint32_t listing_find(const struct listing *listing, uint64_t offset);
/* The node that one falls through to. */
uint32_t listing_next(const struct listing *listing, uint32_t index);
/*
 * The node that a call in a known state comes back to, unless that is other code. It is doubtful
 * if it looks like the start of a function.
 */
uint32_t listing_after_call(const struct listing *listing, uint32_t call, bool *is_doubtful);

/* Whether the code from here on builds a frame, as a function does and none of its blocks. */
bool listing_has_prologue(const struct listing *listing, uint32_t index);

/* Cuts a range of addresses to a section. False if nothing is left. */
bool section_intersect(const struct elf_section *section, uint64_t *start, uint64_t *end);
