/*
 * A code object's ID, and the sending of its names. They are read here, at every sample: by the
 * time that user space could read them the process may be gone, or the address hold other code.
 */
#pragma once

#include "runtime/python/read.h"

/* Enough for the header and the text of most strings, which then take one read. */
#define PYTHON_TEXT_GUESS 192
#define PYTHON_PAGE_SIZE 4096
/* Not a frame of the program's. */
#define PYTHON_CODE_HIDDEN (SIDE_ID_MASK + 1)

/*
 * Reads a str into the record, as its name or its file, and returns its hash, or 0. Too long a path
 * keeps its end.
 */
RUNTIME_SHARED(python_read_text, (address, is_path), __u64 address, __u64 is_path)
{
	const struct python_layout *layout = python_layout_of(call);
	struct python_code_record *record = &python_state_of(call)->record;
	/* A file has twice a name's room. With no branch, the verifier has one path. */
	const __u64 which = bounded_index(is_path, 2), capacity = PYTHON_NAME_SIZE << which;
	struct python_text *text = &record->name_text + which;
	__u8 *buffer = record->name + which * PYTHON_NAME_SIZE;
	__u64 have = PYTHON_PAGE_SIZE - address % PYTHON_PAGE_SIZE;
	__u64 start = layout->text_ascii_data, size, state, width;

	/* The next page may be absent, unless the header reaches into it. */
	have = have > PYTHON_TEXT_GUESS ? PYTHON_TEXT_GUESS : have < start ? start : have;
	if (!runtime_read(call, buffer, bounded_size(have, PYTHON_OBJECT_SIZE), address))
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
		address = state & 8 ? address + start : runtime_read_word(call, address + start);
		if (size > capacity) {
			address += which * (size - capacity);
			size = capacity;
		}
		if (size &&
		    !runtime_read(call, buffer, bounded_size(size, PYTHON_FILE_SIZE), address))
			return 0;
		start = 0;
	}
	text->start = start;
	text->size = size;
	text->width = width;
	return runtime_hash((void *)(buffer + bounded_index(start, 2 * PYTHON_TEXT_HEADER_SIZE)),
			    size, runtime_config(call)->hash_seed * width) |
	       1;
}

/* Reads a chunk of the line table into its record. Returns its size, or 0 if there is no more. */
WALK_INLINE __u64 python_read_lines(const struct runtime_call *call, __u64 chunk)
{
	struct python_state *python = python_state_of(call);
	__u64 offset = chunk * PYTHON_LINES_CHUNK, size = python->record.lines_size;

	if (offset >= size)
		return 0;
	size = bounded_size(size - offset < PYTHON_LINES_CHUNK ? size - offset : PYTHON_LINES_CHUNK,
			    PYTHON_LINES_CHUNK);
	python->lines_record.offset = offset;
	return runtime_read(call, python->lines_record.data, size, python->lines + offset) ? size
											   : 0;
}

WALK_INLINE long python_hash_lines(__u32 chunk, const struct runtime_call *call)
{
	struct python_state *python = python_state_of(call);
	const __u64 size = python_read_lines(call, chunk);

	python->lines_hash =
		runtime_hash_text((void *)python->lines_record.data, size, python->lines_hash);
	return size < PYTHON_LINES_CHUNK;
}
RUNTIME_LOOP_BODY(python_hash_lines)

/* Mixes in all of the line table, since two versions of a function may differ only near its end. */
RUNTIME_SHARED(python_hash_for_lines, (hash), __u64 hash)
{
	struct python_state *python = python_state_of(call);
	const struct python_layout *layout = python_layout_of(call);
	__u64 table = PYTHON_FIELD(__u64, python->object, layout->code_lines);

	python->code_copies = PYTHON_FIELD(__u64, python->object, layout->code_copies);
	python->lines = table + layout->bytes_data;
	python->record.lines_size = runtime_read_word(call, table + layout->bytes_size);
	python->lines_hash = hash_mix(hash + layout->minor, python->record.lines_size);
	runtime_loop(PYTHON_LINES_SIZE / PYTHON_LINES_CHUNK, python_hash_lines, call);
	return python->lines_hash;
}

/* Stops early at memory that cannot be read; the code's record tells how much is missing. */
WALK_INLINE long python_send_lines(__u32 chunk, const struct runtime_call *call)
{
	struct python_state *python = python_state_of(call);
	struct python_lines_record *record = &python->lines_record;
	const __u64 size = python_read_lines(call, chunk);

	if (!size)
		return 1;
	record->header.kind = PYTHON_RECORD_LINES;
	python->ring_full = !runtime_send(call, &record->header, python->record.header.id,
					  offsetof(struct python_lines_record, data) + size);
	return python->ring_full != 0;
}
RUNTIME_LOOP_BODY(python_send_lines)

/* False if the ring is full. */
RUNTIME_SHARED(python_send_for_lines, (id), __u64 id)
{
	struct python_state *python = python_state_of(call);

	python->record.header.id = id;
	python->ring_full = false;
	runtime_loop(PYTHON_LINES_SIZE / PYTHON_LINES_CHUNK, python_send_lines, call);
	return !python->ring_full;
}

/* If the ring is full, the next sample that has this code tries again. */
WALK_INLINE void python_send_code(const struct runtime_call *call, __u64 id)
{
	struct python_state *python = python_state_of(call);
	struct python_code_record *record = &python->record;
	__u64 file_end = record->file_text.start + record->file_text.size;

	record->header.kind = PYTHON_RECORD_CODE;
	record->header.detail = python_layout_of(call)->minor;
	if (runtime_config(call)->lines && !python_send_for_lines(call, id))
		return;
	if (runtime_send(call, &record->header, id,
			 offsetof(struct python_code_record, file) +
				 bounded_size(file_end, PYTHON_FILE_SIZE)))
		runtime_note_sent(call, id);
}

/*
 * The type is known by the size of its instances. Its address would not do, since an executable
 * may have a copy of a library's, nor its name, whose page is not mapped until someone reads it.
 */
WALK_INLINE bool python_is_code(const struct runtime_call *call)
{
	struct python_state *python = python_state_of(call);
	const struct python_layout *layout = python_layout_of(call);
	__u64 type = PYTHON_FIELD(__u64, python->object, layout->object_type);

	if (type && type == python->code_type)
		return true;
	if (runtime_read_word(call, type + layout->type_name + 8) != layout->code_size)
		return false;
	python->code_type = type;
	return true;
}

/* Returns an ID or PYTHON_CODE_HIDDEN; 0 if the address holds no code object. */
WALK_INLINE __u64 python_identify_code(const struct runtime_call *call, __u64 address)
{
	struct python_state *python = python_state_of(call);
	const struct python_layout *layout = python_layout_of(call);
	struct python_code_record *record = &python->record;
	__u64 name, file, hash;

	if (!python_read_object(call, address, layout->code_extent))
		return SIDE_UNREADABLE;
	if (!python_is_code(call))
		return 0;
	name = PYTHON_FIELD(__u64, python->object, layout->code_name);
	file = PYTHON_FIELD(__u64, python->object, layout->code_file);
	record->first_line = PYTHON_FIELD(__s32, python->object, layout->code_first_line);
	/* From 3.13, a stub beneath a specialized call of __init__ checks what that returns. */
	if (name == file && !record->first_line)
		return PYTHON_CODE_HIDDEN;
	if (file != python->file) {
		python->file = file;
		python->file_hash = python_read_text(call, file, true);
	}
	hash = python_read_text(call, name, false);
	if (!hash || !python->file_hash)
		return SIDE_UNREADABLE;
	hash = hash_mix(hash_mix(hash, (__u32)record->first_line), python->file_hash);
	if (runtime_config(call)->lines)
		hash = python_hash_for_lines(call, hash);
	hash = side_id(hash);
	if (runtime_id_is_new(call, hash))
		python_send_code(call, hash);
	return hash;
}
