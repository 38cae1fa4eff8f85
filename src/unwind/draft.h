/*
 * A page's table while it is being built: one rule for each byte of code. The sources of rules
 * take turns, from the most trusted down, and each fills what the earlier ones left blank.
 */
#pragma once

#include "base/table.h"
#include "elf/layout.h"
#include "unwind/instruction.h"

#define UNWIND_PAGE_SIZE (1 << UNWIND_PAGE_SHIFT)
#define DRAFT_BLANK UINT16_MAX
/* More than the padding between functions. */
#define DRAFT_LONG_GAP 256

/* The list of rules starts with these. */
enum {
	RULE_ID_FRAME_POINTER,
	RULE_ID_UNSUPPORTED,
	RULE_ID_NO_FRAME
};

struct draft {
	const struct unwind_abi *abi;
	const struct elf_layout *layout;
	/* The link-time addresses being filled: what the page has of one segment. */
	uint64_t start, end;
	uint64_t segment_size;
	uint16_t *ids; /* the rule of each byte from `start` */
	/* The code there, and some way to either side. */
	const uint8_t *code;
	uint64_t code_start, code_end;
	struct table *rules;
	size_t *rules_added;	  /* by this file, so far */
	uint16_t recent_ids[256]; /* by a quick hash of the rule; a page has few, and uses them
				     often */
	int64_t work;		  /* left to spend; a damaged file runs out */
};

/* Both take any range, and cut it to the draft. */
void draft_fill(struct draft *draft, uint64_t start, uint64_t end, struct unwind_rule rule);
void draft_replace(struct draft *draft, uint64_t start, uint64_t end, struct unwind_rule rule);

/* NULL where it is blank, or outside the draft. */
const struct unwind_rule *draft_rule_at(const struct draft *draft, uint64_t address);
/* Finds the next blank run at or after `*end`. */
bool draft_next_gap(const struct draft *draft, uint64_t *start, uint64_t *end);
/* The same for a run of at least DRAFT_LONG_GAP bytes, which is much quicker. */
bool draft_next_long_gap(const struct draft *draft, uint64_t *start, uint64_t *end);

/* Where the run of equal IDs that has `at` ends. */
size_t draft_run_end(const uint16_t *ids, size_t at, size_t size);

/* NULL unless all `size` bytes are at hand. */
const uint8_t *draft_code(const struct draft *draft, uint64_t address, uint64_t size);
bool draft_matches(const struct draft *draft, uint64_t address, const void *bytes, size_t size);
#define DRAFT_MATCHES(draft, address, literal) \
	draft_matches(draft, address, literal, sizeof(literal) - 1)

/* The instruction at `address`, which must end by `end`. It is invalid if it is not at hand. */
struct instruction draft_decode(const struct draft *draft, uint64_t address, uint64_t end);

static inline bool draft_spend(struct draft *draft, uint64_t work)
{
	draft->work -= (int64_t)work;
	return draft->work > 0;
}
