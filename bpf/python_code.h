/*
 * A code object's ID, and the sending of its names. They are read here, at every sample: by the
 * time that user space could read them the process may be gone, or the address hold other code.
 */
#pragma once

#include "python_read.h"

/* Enough for the header and the text of most strings, which then take one read. */
#define PYTHON_TEXT_GUESS 192
#define PYTHON_PAGE_SIZE 4096
/* How much of a line table counts towards the ID, besides its size. */
#define PYTHON_LINES_HASHED 256
/* Not a frame of the program's. */
#define PYTHON_CODE_HIDDEN (PYTHON_CODE_MASK + 1)

struct python_words {
	__u64 at[PYTHON_FILE_SIZE / 8 + 1];
};

__noinline __u64 python_hash(const struct python_words *words, __u64 size, __u64 hash)
{
	__u64 i;

	if (!words)
		return 0;
	hash = frames_mix(hash, size);
#pragma nounroll
	for (i = 0; i < PYTHON_FILE_SIZE / 8; i++) {
		OPAQUE(i);
		if (i >= size / 8)
			break;
		hash = frames_mix(hash, words->at[i]);
	}
	OPAQUE(i);
	return frames_mix(hash, words->at[i] & ((1ULL << size % 8 * 8) - 1));
}

/* Reads a str into `buffer`, and returns its hash, or 0. Too long a path keeps its end. */
static __always_inline __u64 python_read_text(const struct python_walk *walk, __u64 address,
					      __u8 *buffer, __u32 capacity, bool is_path,
					      struct python_text *text)
{
	const struct python_layout *layout = &walk->scratch->python.process.layout;
	__u64 have = PYTHON_PAGE_SIZE - address % PYTHON_PAGE_SIZE;
	__u64 start = layout->text_ascii_data, size, state, width;

	/* The next page may be absent, unless the header reaches into it. */
	have = have > PYTHON_TEXT_GUESS ? PYTHON_TEXT_GUESS : have < start ? start : have;
	if (!user_read(walk->remote, buffer, python_size(have, PYTHON_OBJECT_SIZE), address))
		return 0;
	state = PYTHON_FIELD(__u32, buffer, layout->text_state) >> layout->text_kind_bit;
	width = state & 7;
	size = PYTHON_FIELD(__u64, buffer, layout->text_length) * width;
	if (!(1 << width & 0x16))
		return 0;
	/* Compact and ASCII, or else further on. A subclass's text is not in the object at all. */
	if ((state & 0x18) != 0x18)
		start += layout->text_wide_gap;
	if (!(state & 8) || start > have || size > have - start) {
		address = state & 8 ? address + start : python_read_word(walk, address + start);
		if (size > capacity) {
			address += is_path ? size - capacity : 0;
			size = capacity;
		}
		if (size && !user_read(walk->remote, buffer, python_size(size, capacity), address))
			return 0;
		start = 0;
	}
	text->start = start;
	text->size = size;
	text->width = width;
	return python_hash((void *)(buffer + python_index(start, 2 * PYTHON_TEXT_HEADER_SIZE)),
			   size, config.hash_seed + width) |
	       1;
}

/* Mixes in what sets one line table apart from another. A table that cannot be read is empty. */
static __always_inline __u64 python_hash_lines(const struct python_walk *walk, __u64 hash)
{
	struct python_scratch *python = &walk->scratch->python;
	const struct python_layout *layout = &python->process.layout;
	__u64 table = PYTHON_FIELD(__u64, python->object, layout->code_lines);
	__u32 size = python_read_word(walk, table + layout->bytes_size);
	__u64 hashed = size < PYTHON_LINES_HASHED ? size : PYTHON_LINES_HASHED;

	python->lines = table + layout->bytes_data;
	if (hashed && !user_read(walk->remote, python->lines_record.data,
				 python_size(hashed, PYTHON_LINES_HASHED), python->lines))
		hashed = 0;
	python->record.lines_size = size;
	hash = frames_mix(hash + layout->minor, (__u64)python->record.first_line << 32 | size);
	return python_hash((void *)python->lines_record.data, hashed, hash);
}

/* Stops early at memory that cannot be read; the code's record tells how much is missing. */
static __always_inline long python_send_lines(__u32 chunk, const struct python_walk *walk)
{
	struct python_scratch *python = &walk->scratch->python;
	struct python_lines_record *record = &python->lines_record;
	__u64 offset = (__u64)chunk * PYTHON_LINES_CHUNK, size = python->record.lines_size;

	if (offset >= size)
		return 1;
	size = python_size(size - offset < PYTHON_LINES_CHUNK ? size - offset : PYTHON_LINES_CHUNK,
			   PYTHON_LINES_CHUNK);
	if (!user_read(walk->remote, record->data, size, python->lines + offset))
		return 1;
	record->header = python->record.header;
	record->header.kind = PYTHON_RECORD_LINES;
	record->offset = offset;
	python->ring_full =
		bpf_ringbuf_output(&ring, record, offsetof(typeof(*record), data) + size, 0);
	return python->ring_full != 0;
}
PYTHON_CALLBACKS(python_send_lines)

static __always_inline __u64 *python_sent_ways(__u64 id)
{
	struct python_memory *memory = array_at(&python_memory, 0);

	return memory ? memory->sent[python_index(id, PYTHON_SENT_BUCKETS)] : NULL;
}

/* Whether the ID's names are on their way. */
static __always_inline bool python_was_sent(__u64 id)
{
	const __u64 *ways = python_sent_ways(id);

	return !ways || ways[0] == id || ways[1] == id || ways[2] == id || ways[3] == id;
}

static __always_inline void python_note_sent(__u64 id)
{
	__u64 *ways = python_sent_ways(id);

	if (!ways)
		return;
	for (int way = PYTHON_SENT_WAYS - 1; way; way--)
		ways[way] = ways[way - 1];
	ways[0] = id;
}

/* If the ring is full, the next sample that has this code tries again. */
static __always_inline void python_send_code(const struct python_walk *walk, __u64 id)
{
	struct python_scratch *python = &walk->scratch->python;
	struct python_code_record *record = &python->record;
	__u64 file_end = record->file_text.start + record->file_text.size;

	record->header.type = RECORD_PYTHON;
	record->header.kind = PYTHON_RECORD_CODE;
	record->header.minor = python->process.layout.minor;
	record->header.id = id;
	python->ring_full = false;
	if (config.python_lines)
		python_loop(PYTHON_LINES_SIZE / PYTHON_LINES_CHUNK, python_send_lines, walk);
	if (!python->ring_full &&
	    !bpf_ringbuf_output(
		    &ring, record,
		    offsetof(typeof(*record), file) + python_size(file_end, PYTHON_FILE_SIZE), 0))
		python_note_sent(id);
}

/*
 * The type is known by the size of its instances. Its address would not do, since an executable
 * may have a copy of a library's, nor its name, whose page is not mapped until someone reads it.
 */
static __always_inline bool python_is_code(const struct python_walk *walk)
{
	struct python_scratch *python = &walk->scratch->python;
	const struct python_layout *layout = &python->process.layout;
	__u64 type = PYTHON_FIELD(__u64, python->object, layout->object_type);

	if (type && type == python->code_type)
		return true;
	if (python_read_word(walk, type + layout->type_name + 8) != layout->code_size)
		return false;
	python->code_type = type;
	return true;
}

/* Returns an ID or PYTHON_CODE_HIDDEN; 0 if the address holds no code object. */
static __always_inline __u64 python_identify_code(const struct python_walk *walk, __u64 address)
{
	struct python_scratch *python = &walk->scratch->python;
	const struct python_layout *layout = &python->process.layout;
	struct python_code_record *record = &python->record;
	__u64 name, file, hash;

	if (!python_read_object(walk, address, layout->code_extent))
		return PYTHON_CODE_UNREADABLE;
	if (!python_is_code(walk))
		return 0;
	name = PYTHON_FIELD(__u64, python->object, layout->code_name);
	file = PYTHON_FIELD(__u64, python->object, layout->code_file);
	record->first_line = PYTHON_FIELD(__s32, python->object, layout->code_first_line);
	/* From 3.13, a stub beneath a specialized call of __init__ checks what that returns. */
	if (name == file && !record->first_line)
		return PYTHON_CODE_HIDDEN;
	if (file != python->file) {
		python->file = file;
		python->file_hash = python_read_text(walk, file, record->file, PYTHON_FILE_SIZE,
						     true, &record->file_text);
	}
	hash = python_read_text(walk, name, record->name, PYTHON_NAME_SIZE, false,
				&record->name_text);
	if (!hash || !python->file_hash)
		return PYTHON_CODE_UNREADABLE;
	hash = frames_mix(frames_mix(hash, 0), python->file_hash);
	if (config.python_lines) {
		python->code_copies = PYTHON_FIELD(__u64, python->object, layout->code_copies);
		hash = python_hash_lines(walk, hash);
	}
	hash &= PYTHON_CODE_MASK;
	if (hash < PYTHON_CODE_FIRST_HASH)
		hash += PYTHON_CODE_FIRST_HASH;
	if (!python_was_sent(hash))
		python_send_code(walk, hash);
	return hash;
}
