#include "unwind/replay.h"

#include <string.h>

static bool walk_read(void *reader, __u64 address, void *to, __u32 size)
{
	const struct stack_snapshot *snapshot = reader;
	uint64_t offset = address - snapshot->address;

	if (offset > snapshot->size || size > snapshot->size - offset)
		return false;
	memcpy(to, (const char *)snapshot->bytes + offset, size);
	return true;
}

#include "walk.h"

static struct unwind_rule rule_at(struct unwind_tables *tables, const struct code_location *code)
{
	struct unwind_page page;
	size_t count;

	if (!code->binary || code->offset >> UNWIND_PAGE_SHIFT > UINT32_MAX)
		return (struct unwind_rule){ 0 };
	page = unwind_tables_page(tables, code->binary, code->offset >> UNWIND_PAGE_SHIFT);
	return unwind_tables_rules(tables, &count)[unwind_page_rule(page, code->offset)];
}

enum unwind_outcome unwind_replay(struct unwind_tables *tables, const struct code_locator *code,
				  const struct stack_snapshot *snapshot, uint64_t *frames,
				  size_t max_depth, size_t *depth)
{
	struct walk walk = { .registers = *snapshot->registers };

	*depth = 0;
	walk_start(&walk);
	for (;;) {
		struct code_location location;
		bool is_code = code->locate(code->context, walk.address, &location);
		enum unwind_outcome outcome;
		struct unwind_rule rule;

		if (!is_code && *depth)
			return walk.guessed ? UNWIND_CHAIN_END : UNWIND_BAD_FRAME;
		if (*depth == max_depth)
			return UNWIND_MAX_DEPTH;
		frames[(*depth)++] = walk.address;
		if (!is_code)
			return UNWIND_UNKNOWN_CODE;
		rule = rule_at(tables, &location);
		frames[*depth - 1] = walk_frame_address(&walk, &rule);
		outcome = walk_step(&walk, &rule, (void *)snapshot);
		if (outcome == UNWIND_UNREADABLE)
			return UNWIND_SNAPSHOT_END;
		if (outcome != UNWIND_CONTINUE)
			return outcome;
	}
}
