#include "runtime/perf_map/jitdump.h"

#include <sys/stat.h>

#include "base/clock.h"
#include "base/cursor.h"

enum {
	MAGIC = 0x4a695444, /* "JiTD" */
	FLAG_ARCH_TIMESTAMP = 1,
	FILE_HEADER_SIZE = 40,
	RECORD_HEADER_SIZE = 16,
	RECORD_CODE_LOAD = 0,
	RECORD_CODE_MOVE = 1,
	/*
	 * Enough of a record for its fields and its name. The machine code after them is skipped.
	 */
	RECORD_HEAD_SIZE = 2048,
	WINDOW_SIZE = 64 << 10,
	MAX_RECORDS_PER_READ = 2 << 20,
};

static void read_header(struct jitdump *dump, const struct guarded_file *file)
{
	uint8_t header[FILE_HEADER_SIZE] = { 0 };
	struct cursor in = cursor_over(header, sizeof(header));

	if (!guarded_file_read(file, 0, header, sizeof(header), NULL))
		return;
	dump->damaged = cursor_u32(&in) != MAGIC;
	cursor_u32(&in); /* version */
	dump->offset = cursor_u32(&in);
	dump->damaged |= dump->offset < FILE_HEADER_SIZE;
	cursor_bytes(&in, 20); /* machine, padding, pid, time */
	dump->untimed = cursor_u64(&in) & FLAG_ARCH_TIMESTAMP;
}

static void load_code(struct jitdump *dump, struct cursor *in, uint64_t time)
{
	uint64_t address, size;
	AUTO_FREE char *name = NULL;

	cursor_bytes(in, 16); /* pid, tid, vma */
	address = cursor_u64(in);
	size = cursor_u64(in);
	cursor_u64(in); /* index */
	name = xstrndup((const char *)in->data + in->at, cursor_left(in));
	code_map_add(&dump->code, address, size, time, name);
}

static void move_code(struct jitdump *dump, struct cursor *in, uint64_t time)
{
	struct time_span then = { time, time };
	AUTO_FREE char *name = NULL;
	uint64_t from, to, size;

	cursor_bytes(in, 16); /* pid, tid, vma */
	from = cursor_u64(in);
	to = cursor_u64(in);
	size = cursor_u64(in);
	name = xstrdup(code_map_find(&dump->code, from, then) ?: "");
	code_map_add(&dump->code, to, size, time, name);
}

/* False if the record is damaged, or has not been written in full. */
static bool take_record(struct jitdump *dump, struct cursor in, uint64_t file_size, uint64_t now)
{
	uint32_t type = cursor_u32(&in), size = cursor_u32(&in);
	uint64_t time = cursor_u64(&in);

	dump->damaged = size < RECORD_HEADER_SIZE;
	if (dump->damaged || size > file_size - dump->offset)
		return false;
	in.size = MIN(in.size, size);
	/* A time in the future is from another clock, such as the wall's. */
	if (dump->untimed || time > now)
		time = 0;
	if (type == RECORD_CODE_LOAD)
		load_code(dump, &in, time);
	else if (type == RECORD_CODE_MOVE)
		move_code(dump, &in, time);
	dump->offset += size;
	return true;
}

void jitdump_read(struct jitdump *dump, const struct guarded_file *file)
{
	AUTO_FREE uint8_t *window = xmalloc(WINDOW_SIZE);
	uint64_t window_start = 0, window_end = 0, file_size, now;
	struct stat status;

	if (!dump->offset && !dump->damaged)
		read_header(dump, file);
	if (!dump->offset || dump->damaged || !guarded_file_stat(file, &status))
		return;
	file_size = status.st_size;
	now = clock_monotonic();
	for (size_t i = 0; i < MAX_RECORDS_PER_READ; i++) {
		uint64_t head_end = MIN(dump->offset + RECORD_HEAD_SIZE, file_size);

		if (dump->offset + RECORD_HEADER_SIZE > file_size)
			return;
		if (head_end > window_end) {
			window_start = dump->offset;
			window_end = MIN(window_start + WINDOW_SIZE, file_size);
			if (!guarded_file_read(file, window_start, window,
					       window_end - window_start, NULL))
				return;
		}
		if (!take_record(dump,
				 cursor_over(window + (dump->offset - window_start),
					     head_end - dump->offset),
				 file_size, now))
			return;
	}
}
