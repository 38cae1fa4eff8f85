#include "unwind/canvas.h"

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

size_t canvas_run_end(const uint16_t *ids, size_t at, size_t size)
{
	uint16_t id = ids[at];

	while (at + 4 <= size && load_four(ids + at) == id * EACH_ID)
		at += 4;
	while (at < size && ids[at] == id)
		at++;
	return at;
}

static uint16_t rule_id(struct canvas *canvas, const struct unwind_rule *rule)
{
	void *entry = table_find(canvas->rules, rule);

	if (!entry) {
		/* No file may take more than a third of the room that it found. */
		if (*canvas->rules_added * 2 >= UNWIND_MAX_RULES - canvas->rules->len)
			return RULE_ID_UNSUPPORTED;
		++*canvas->rules_added;
		entry = table_insert(canvas->rules, rule, NULL);
	}
	return table_index(canvas->rules, entry);
}

static void paint(struct canvas *canvas, uint64_t start, uint64_t end,
		  const struct unwind_rule *rule, bool over)
{
	uint16_t id, *at, *stop;
	uint64_t four;

	start = MAX(start, canvas->start);
	end = MIN(end, canvas->end);
	if (start >= end)
		return;
	canvas_spend(canvas, (end - start) / 8 + 1);
	id = rule_id(canvas, rule);
	four = id * EACH_ID;
	at = canvas->ids + (start - canvas->start);
	stop = at + (end - start);
	for (; stop - at >= 4 && load_four(at) == UINT64_MAX; at += 4)
		memcpy(at, &four, sizeof(four));
	for (; at < stop; at++) {
		if (over || *at == CANVAS_BLANK)
			*at = id;
	}
}

void canvas_paint(struct canvas *canvas, uint64_t start, uint64_t end, struct unwind_rule rule)
{
	paint(canvas, start, end, &rule, false);
}

void canvas_overpaint(struct canvas *canvas, uint64_t start, uint64_t end, struct unwind_rule rule)
{
	paint(canvas, start, end, &rule, true);
}

const struct unwind_rule *canvas_rule_at(const struct canvas *canvas, uint64_t address)
{
	uint16_t id;

	if (address < canvas->start || address >= canvas->end)
		return NULL;
	id = canvas->ids[address - canvas->start];
	return id == CANVAS_BLANK ? NULL : table_at(canvas->rules, id);
}

bool canvas_next_gap(const struct canvas *canvas, uint64_t *start, uint64_t *end)
{
	uint64_t size = canvas->end - canvas->start, at = MAX(*end, canvas->start) - canvas->start;

	if (at >= size)
		return false;
	while (at + 4 <= size && !(load_four(canvas->ids + at) & 0x8000 * EACH_ID))
		at += 4;
	while (at < size && canvas->ids[at] != CANVAS_BLANK)
		at++;
	*start = canvas->start + at;
	*end = canvas->start + (at < size ? canvas_run_end(canvas->ids, at, size) : at);
	return *start < *end;
}

const uint8_t *canvas_code(const struct canvas *canvas, uint64_t address, uint64_t size)
{
	if (address < canvas->code_start || address > canvas->code_end ||
	    size > canvas->code_end - address)
		return NULL;
	return canvas->code + (address - canvas->code_start);
}

bool canvas_matches(const struct canvas *canvas, uint64_t address, const void *bytes, size_t size)
{
	const uint8_t *code = canvas_code(canvas, address, size);

	return code && memcmp(code, bytes, size) == 0;
}

struct instruction canvas_decode(const struct canvas *canvas, uint64_t address, uint64_t end)
{
	const uint8_t *code = canvas_code(canvas, address, 1);
	size_t size = MIN(end, canvas->code_end) - address;

	if (!code || end <= address)
		return (struct instruction){ .size = 1, .flow = FLOW_INVALID };
	if (canvas->abi->machine == EM_AARCH64)
		return instruction_decode_arm64(code, size, address - canvas->code_start);
	return instruction_decode_x86(code, size, canvas->abi->word_size);
}
