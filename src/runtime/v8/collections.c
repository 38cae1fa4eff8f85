/*
 * V8 does not export the count's offset. But in every version it is the only 32-bit field to which
 * Heap::MarkCompact() adds one, and that comes before anything is freed.
 */
#include "runtime/v8/collections.h"

#include <elf.h>

#include "base/cursor.h"
#include "unwind/host_walker.h"
#include "unwind/instruction.h"

#define COLLECTOR_SYMBOL "_ZN2v88internal4Heap11MarkCompactEv"

enum {
	MAX_COLLECTOR_SIZE = 4096,
	MAX_COUNT_OFFSET = 4096,
};

/* `inc dword [register + offset]`, or the same as `add ..., 1`. Gives the offset, or else 0. */
static uint32_t x86_increment(struct cursor in)
{
	uint8_t opcode = cursor_u8(&in), operands;
	uint32_t offset;

	if (opcode == 0x41) /* the register is r8 or above */
		opcode = cursor_u8(&in);
	operands = cursor_u8(&in);
	if (operands >> 3 != 0x10 || (operands == 0x84 && cursor_u8(&in) != 0x24))
		return 0;
	offset = cursor_u32(&in);
	return opcode == 0xff || (opcode == 0x83 && cursor_u8(&in) == 1) ? offset : 0;
}

/* `ldr wN, [xM, offset]`, if a `str` to the same place soon follows an `add ..., 1` of it. */
static uint32_t arm64_increment(struct cursor in)
{
	const uint32_t load = cursor_u32(&in), place = 0x003fffe0, loaded = load & 31;
	uint32_t store = 0;

	if (load >> 22 != 0xb9400000 >> 22)
		return 0;
	for (int i = 0; i < 8 && cursor_left(&in); i++) {
		const uint32_t next = cursor_u32(&in);

		if ((next & ~31U) == (0x11000400 | loaded << 5))
			store = 0xb9000000 | (load & place) | (next & 31);
		else if (store && next == store)
			return (load >> 10 & 0xfff) * 4;
	}
	return 0;
}

/* 0 unless there is exactly one. */
static uint32_t find_increment(unsigned machine, const uint8_t *code, size_t size)
{
	uint32_t found = 0;

	for (size_t at = 0; at < size;) {
		const struct cursor in = cursor_over(code + at, size - at);
		const uint32_t offset =
			machine == EM_AARCH64 ? arm64_increment(in) : x86_increment(in);

		if (offset && found && offset != found)
			return 0;
		found = offset ?: found;
		at += machine == EM_AARCH64 ? 4
					    : instruction_decode_x86(code + at, size - at, 8).size;
	}
	return found;
}

void v8_find_collections(const struct elf_layout *elf, unsigned version,
			 struct v8_collection_layout *layout, uint64_t *collector)
{
	uint8_t code[MAX_COLLECTOR_SIZE];
	uint64_t size;
	uint32_t count;

	if (!elf_find_symbol(elf, COLLECTOR_SYMBOL, collector, &size) || size > sizeof(code) ||
	    !elf_read_address(elf, *collector, code, size))
		return;
	count = find_increment(elf->machine, code, size);
	if (!count || count > MAX_COUNT_OFFSET)
		return;
	*layout = (struct v8_collection_layout){
		.has_metadata = version >= 1306,
		.page_heap = version < 1204   ? 16
			     : version < 1306 ? 24
					      : 64,
		.heap_isolate = version < 1204	 ? 80
				: version < 1406 ? 24
						 : 8,
		.heap_count = count,
		.collector_size = size,
	};
}

/* In a sample of the collection itself, the count has risen but the objects have yet to move. */
static bool is_collecting(const struct walker *walker, uint64_t collector, uint64_t size)
{
	const struct word_list *callers = &walker->lists[LIST_USER];

	for (size_t i = 0; i < callers->depth; i++) {
		if (callers->words[i] - collector < size)
			return true;
	}
	return walker->leaf - collector < size;
}

bool v8_needs_watch(const struct runtime_host *host, const struct walker *walker)
{
	const struct v8_frame_layout *layout = (const struct v8_frame_layout *)host->process.data;

	return !host->reuse->needed &&
	       !is_collecting(walker, host->process.base, layout->collections.collector_size);
}

void v8_watch_count(const struct runtime_host *host, uint64_t count_address)
{
	if (count_address)
		reuse_watch_need(host->reuse, count_address);
}
