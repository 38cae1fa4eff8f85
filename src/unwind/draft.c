#include "unwind/draft.h"

#include <elf.h>
#include <string.h>

/* The loops over a page take four IDs at a time. Only a blank has its top bit set. */
#define EACH_ID UINT64_C(0x0001000100010001)
_Static_assert(UNWIND_MAX_RULES <= 0x8000, "a rule's ID would look blank");

static uint64_t load_four(const uint16_t *ids)
{
	uint64_t four;

	memcpy(&four, ids, sizeof(four));
	return four;
}

static bool has_blank_in_sixteen(const uint16_t *ids)
{
	return (load_four(ids) | load_four(ids + 4) | load_four(ids + 8) | load_four(ids + 12)) &
	       0x8000 * EACH_ID;
}

size_t draft_run_end(const uint16_t *ids, size_t at, size_t size)
{
	const uint64_t four = ids[at] * EACH_ID;

	while (at + 16 <= size &&
	       !((load_four(ids + at) ^ four) | (load_four(ids + at + 4) ^ four) |
		 (load_four(ids + at + 8) ^ four) | (load_four(ids + at + 12) ^ four)))
		at += 16;
	for (; at + 4 <= size; at += 4) {
		if (load_four(ids + at) != four)
			return at + __builtin_ctzll(load_four(ids + at) ^ four) / 16;
	}
	while (at < size && ids[at] == (uint16_t)four)
		at++;
	return at;
}

static uint16_t rule_id(struct draft *draft, const struct unwind_rule *rule)
{
	uint64_t words[2];
	uint16_t *recent;
	void *entry;

	memcpy(words, rule, sizeof(words));
	recent = &draft->recent_ids[(words[0] * 31 + words[1]) * 0x9e3779b97f4a7c15 >> 56];
	if (memcmp(table_at(draft->rules, *recent), rule, sizeof(*rule)) == 0)
		return *recent;
	entry = table_find(draft->rules, rule);
	if (!entry) {
		/* No file may take more than a third of the room that it found. */
		if (*draft->rules_added * 2 >= UNWIND_MAX_RULES - draft->rules->len)
			return RULE_ID_UNSUPPORTED;
		++*draft->rules_added;
		entry = table_insert(draft->rules, rule, NULL);
	}
	return *recent = table_index(draft->rules, entry);
}

static void set_range(struct draft *draft, uint64_t start, uint64_t end,
		      const struct unwind_rule *rule, bool over)
{
	uint16_t id, *at, *stop;
	uint64_t four;

	start = MAX(start, draft->start);
	end = MIN(end, draft->end);
	if (start >= end)
		return;
	draft_spend(draft, (end - start) / 8 + 1);
	id = rule_id(draft, rule);
	four = id * EACH_ID;
	at = draft->ids + (start - draft->start);
	stop = at + (end - start);
	for (; stop - at >= 4 && load_four(at) == UINT64_MAX; at += 4)
		memcpy(at, &four, sizeof(four));
	for (; at < stop; at++) {
		if (over || *at == DRAFT_BLANK)
			*at = id;
	}
}

void draft_fill(struct draft *draft, uint64_t start, uint64_t end, struct unwind_rule rule)
{
	set_range(draft, start, end, &rule, false);
}

void draft_replace(struct draft *draft, uint64_t start, uint64_t end, struct unwind_rule rule)
{
	set_range(draft, start, end, &rule, true);
}

const struct unwind_rule *draft_rule_at(const struct draft *draft, uint64_t address)
{
	uint16_t id;

	if (address < draft->start || address >= draft->end)
		return NULL;
	id = draft->ids[address - draft->start];
	return id == DRAFT_BLANK ? NULL : table_at(draft->rules, id);
}

bool draft_next_gap(const struct draft *draft, uint64_t *start, uint64_t *end)
{
	uint64_t size = draft->end - draft->start, at = MAX(*end, draft->start) - draft->start;

	if (at >= size)
		return false;
	while (at + 16 <= size && !has_blank_in_sixteen(draft->ids + at))
		at += 16;
	while (at < size && draft->ids[at] != DRAFT_BLANK)
		at++;
	*start = draft->start + at;
	*end = draft->start + (at < size ? draft_run_end(draft->ids, at, size) : at);
	return *start < *end;
}

bool draft_next_long_gap(const struct draft *draft, uint64_t *start, uint64_t *end)
{
	const uint64_t size = draft->end - draft->start;

	for (uint64_t at = MAX(*end, draft->start) - draft->start; at + DRAFT_LONG_GAP <= size;) {
		uint64_t first = at + DRAFT_LONG_GAP;

		/* From the far end, since a byte with a rule rules out every start up to it. */
		while (first > at && draft->ids[first - 1] == DRAFT_BLANK)
			first--;
		if (first == at) {
			*start = draft->start + at;
			*end = draft->start + draft_run_end(draft->ids, at, size);
			return true;
		}
		at = first;
	}
	return false;
}

const uint8_t *draft_code(const struct draft *draft, uint64_t address, uint64_t size)
{
	if (address < draft->code_start || address > draft->code_end ||
	    size > draft->code_end - address)
		return NULL;
	return draft->code + (address - draft->code_start);
}

bool draft_matches(const struct draft *draft, uint64_t address, const void *bytes, size_t size)
{
	const uint8_t *code = draft_code(draft, address, size);

	return code && memcmp(code, bytes, size) == 0;
}

struct instruction draft_decode(const struct draft *draft, uint64_t address, uint64_t end)
{
	const uint8_t *code = draft_code(draft, address, 1);
	size_t size = MIN(end, draft->code_end) - address;

	if (!code || end <= address)
		return (struct instruction){ .size = 1, .flow = FLOW_INVALID };
	if (draft->abi->machine == EM_AARCH64)
		return instruction_decode_arm64(code, size, address - draft->code_start);
	return instruction_decode_x86(code, size, draft->abi->word_size);
}
