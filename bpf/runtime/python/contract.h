/*
 * What CPython's walker and its half in user space agree on.
 *
 * A frame's ID is a hash of its code object's names and first line, so every process that runs the
 * same function shares one record of them. The entry's `base` is the address of _PyRuntime.
 */
#pragma once

#include "runtime.h"

/* A frame's position is this plus the index of its current code unit, or 1 before the first. */
#define PYTHON_POSITION_BIAS 2

/* No field that is read lies further into its object than this. */
#define PYTHON_OBJECT_SIZE 256
#define PYTHON_TEXT_HEADER_SIZE 64

/* Where one build of CPython keeps things. All are offsets in bytes unless they say otherwise. */
struct python_layout {
	__u16 minor; /* the version: 11 for 3.11 */

	__u16 runtime_interpreters; /* the head of their list; the main one follows it */
	__u16 interpreter_next;
	__u16 interpreter_threads;

	__u16 thread_next;
	__u16 thread_id;
	__u16 thread_frame; /* 3.11 and 3.12: of the cframe, which points to the frame */
	__u16 cframe_frame; /* the pointer to the previous cframe follows it */

	__u16 frame_previous;
	__u16 frame_code;
	__u16 frame_position;
	__u16 frame_entry; /* 3.11: is_entry; later: owner */
	__u16 frame_copy;  /* tlbc_index; 0 where threads share their bytecode */
	__u16 shim_owner;  /* a value: the lowest owner of frames that only mark an entry */

	__u16 object_type;
	__u16 type_name; /* tp_basicsize follows it */

	__u16 code_size; /* a value: tp_basicsize. From 3.11 the bytecode starts there. */
	__u16 code_name; /* the qualified one where there is one */
	__u16 code_file;
	__u16 code_first_line;
	__u16 code_lines;
	__u16 code_copies; /* co_tlbc */

	__u16 bytes_size;
	__u16 bytes_data;

	__u16 text_length;
	__u16 text_state;
	__u16 text_kind_bit; /* in the state: three bits of kind, then compact, then ascii */
	__u16 text_ascii_data;
	__u16 text_wide_gap; /* how much further on other text starts */

	/* How many bytes of each object hold all the fields above. */
	__u16 thread_extent;
	__u16 frame_extent;
	__u16 code_extent;
};
ASSERT_SIZE(struct python_layout, 64);

/* Longer names lose their end, longer paths their start, and longer tables their later lines. */
#define PYTHON_NAME_SIZE 512
#define PYTHON_FILE_SIZE (2 * PYTHON_NAME_SIZE)
#define PYTHON_LINES_CHUNK 1024
#define PYTHON_LINES_SIZE (128 * PYTHON_LINES_CHUNK)

enum python_record_kind {
	PYTHON_RECORD_CODE = 1,
	PYTHON_RECORD_LINES,
};

/* Where a string lies in its buffer. */
struct python_text {
	__u16 start;
	__u16 size;  /* in bytes */
	__u16 width; /* bytes per code point: 1, 2 or 4 */
};

/*
 * Sent when an ID is first seen. It ends where the file's text does. `detail` is the minor version.
 */
struct python_code_record {
	struct runtime_record header;
	__s32 first_line;
	__u32 lines_size; /* of the whole line table */
	/* python_read_text() counts on each of the file's fields following the name's. */
	struct python_text name_text;
	struct python_text file_text;
	__u32 padding;
	__u8 name[PYTHON_NAME_SIZE];
	__u8 file[PYTHON_FILE_SIZE];
};
ASSERT_SIZE(struct python_code_record, 48 + PYTHON_NAME_SIZE + PYTHON_FILE_SIZE);

/* A piece of a line table. The pieces come in order, before their code's record. */
struct python_lines_record {
	struct runtime_record header;
	__u64 offset;
	__u8 data[PYTHON_LINES_CHUNK];
};
ASSERT_SIZE(struct python_lines_record, 32 + PYTHON_LINES_CHUNK);
