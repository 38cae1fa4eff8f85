#include "unwind/snapshot.h"

#include <string.h>

#include "base/macros.h"

struct stack_snapshot stack_snapshot_of(const struct snapshot_record *record)
{
	return (struct stack_snapshot){ .registers = &record->registers,
					.time = record->process.time,
					.tid = (pid_t)record->process.tid,
					.switches = record->process.switches,
					.address = record->address,
					.bytes = record + 1,
					.size = record->size,
					.pieces = (const char *)(record + 1) + record->size,
					.piece_bytes = record->piece_bytes };
}

static const char *find_page(const struct stack_snapshot *snapshot, uint64_t address, size_t size)
{
	uint64_t offset = address - snapshot->address;

	if (offset < snapshot->size && size <= snapshot->size - offset)
		return (const char *)snapshot->bytes + offset;
	for (size_t at = 0; at < snapshot->piece_bytes;) {
		const struct piece_record *piece =
			(const void *)((const char *)snapshot->pieces + at);

		offset = address - piece->address;
		if (offset < piece->size && size <= piece->size - offset)
			return (const char *)(piece + 1) + offset;
		at += sizeof(*piece) + piece->size;
	}
	return NULL;
}

static bool is_zero(const char *bytes, size_t size)
{
	return !bytes[0] && memcmp(bytes, bytes + 1, size - 1) == 0;
}

/*
 * A page that could not be read arrives as zeros, and a return address of zero would pass for a
 * coroutine's entry. No frame lies in a page that has nothing else.
 */
static bool read_within_page(const struct stack_snapshot *snapshot, uint64_t address, void *to,
			     size_t size)
{
	const char *bytes = find_page(snapshot, address, size), *page;

	if (!bytes && snapshot->missed)
		*snapshot->missed = address;
	if (!bytes)
		return false;
	memcpy(to, bytes, size);
	if (!is_zero(bytes, size))
		return true;
	page = find_page(snapshot, address - address % SNAPSHOT_PAGE, SNAPSHOT_PAGE);
	return !page || !is_zero(page, SNAPSHOT_PAGE);
}

bool stack_snapshot_read(const struct stack_snapshot *snapshot, uint64_t address, void *to,
			 size_t size)
{
	for (size_t done = 0, part; done < size; done += part) {
		part = MIN(size - done, SNAPSHOT_PAGE - (address + done) % SNAPSHOT_PAGE);
		if (!read_within_page(snapshot, address + done, (char *)to + done, part))
			return false;
	}
	return true;
}

uint64_t stack_snapshot_find_link(const struct stack_snapshot *snapshot, uint64_t missed)
{
	uint64_t word, nearest = 0, link = 0;

	/* Of equal words the highest is taken, since the frames below it come and go. */
	for (size_t at = 0; at + sizeof(word) <= snapshot->size; at += sizeof(word)) {
		memcpy(&word, (const char *)snapshot->bytes + at, sizeof(word));
		if (missed - word < SNAPSHOT_PIECE_SIZE / 2 && word >= nearest) {
			nearest = word;
			link = snapshot->address + at;
		}
	}
	return link;
}
