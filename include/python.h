/*
 * CPython's frames, as the BPF programs hand them to user space.
 *
 * A Python stack is a list of words, leaf first, one for each frame. A word names its code by a
 * hash of what the frame will read as, never by an address: addresses are reused, and a hash
 * lets every process that runs the same function share one record of its name.
 */
#pragma once

#include "contract.h"

/* The frame is the outermost of those that one call of the eval loop runs. */
#define PYTHON_WORD_ENTRY (1ULL << 63)
#define PYTHON_CODE_BITS 45
#define PYTHON_CODE_MASK ((1ULL << PYTHON_CODE_BITS) - 1)
/* Between the two: 0 without --lines, else 2 + the index of the current code unit, or 1 before. */
#define PYTHON_POSITION_MASK ((1U << (63 - PYTHON_CODE_BITS)) - 1)
#define PYTHON_POSITION_BIAS 2

/* Code IDs that are no hash. */
enum python_special_code {
	PYTHON_CODE_UNREADABLE = 1, /* a frame whose names are not in memory */
	PYTHON_CODE_NO_FRAME,	    /* an eval loop whose last frame has returned */
	PYTHON_CODE_TRUNCATED,	    /* the last word of a walk that did not reach the root */
	PYTHON_CODE_FIRST_HASH,
};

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

struct python_process {
	__u64 runtime; /* the address of _PyRuntime; 0 in a process with no known interpreter */
	struct python_layout layout;
};
ASSERT_SIZE(struct python_process, 72);

/* Longer names lose their end, longer paths their start, and longer tables their later lines. */
#define PYTHON_NAME_SIZE 512
#define PYTHON_FILE_SIZE 1024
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

struct python_record_header {
	__u32 type; /* what sets it apart from the ring's other records */
	__u16 kind;
	__u16 minor;
	__u64 id;
};

/* Sent when an ID is first seen. It ends where the file's text does. */
struct python_code_record {
	struct python_record_header header;
	__s32 first_line;
	__u32 lines_size; /* of the whole line table */
	struct python_text name_text;
	struct python_text file_text;
	__u32 padding;
	__u8 name[PYTHON_NAME_SIZE];
	__u8 file[PYTHON_FILE_SIZE];
};
ASSERT_SIZE(struct python_code_record, 40 + PYTHON_NAME_SIZE + PYTHON_FILE_SIZE);

/* A piece of a line table. The pieces come in order, before their code's record. */
struct python_lines_record {
	struct python_record_header header;
	__u64 offset;
	__u8 data[PYTHON_LINES_CHUNK];
};
ASSERT_SIZE(struct python_lines_record, 24 + PYTHON_LINES_CHUNK);

/*
 * The processes that have an interpreter, in an array that user space maps and writes. A process
 * may take any slot of its bucket. A slot's pid is written last and cleared first. It may be out
 * of date for a moment after an exec, when it leads to no thread state.
 */
#define PYTHON_SLOTS 4096
#define PYTHON_WAYS 8
#define PYTHON_BUCKET(pid) \
	((((__u32)(pid)*2654435761U) >> 20) % (PYTHON_SLOTS / PYTHON_WAYS) * PYTHON_WAYS)

struct python_directory {
	__u32 pids[PYTHON_SLOTS];
	struct python_process processes[PYTHON_SLOTS];
};

#define PYTHON_SENT_BUCKETS 4096
#define PYTHON_SENT_WAYS 4
#define PYTHON_THREAD_HINTS 2048
#define PYTHON_RELATIVES 128

/* What the programs remember. Any of it may be stale or lost, and user space may zero it. */
struct python_memory {
	__u64 sent[PYTHON_SENT_BUCKETS][PYTHON_SENT_WAYS]; /* IDs whose names are in the ring */
	__u64 threads[PYTHON_THREAD_HINTS];		   /* thread states, by thread ID */
	struct python_relative {
		__u64 key;
		struct python_process process; /* `runtime` counts from the executable's code */
	} relatives[PYTHON_RELATIVES];
};
