/* What HotSpot's walker keeps while it steps over one frame. */
#pragma once

#include "runtime/hotspot/contract.h"
#include "runtime/support.h"

/* How much machine code is looked at, before and from the current instruction. */
#define HOTSPOT_CODE_BEFORE 16
#define HOTSPOT_CODE_AFTER 256

struct hotspot_state {
	struct hotspot_record record;
	__u64 pc; /* the current frame's: where it was stopped, or its return address */
	__u64 fp; /* the current frame's, or 0 if it is lost */
	__u64 segment;

	struct hotspot_blob {
		__u64 address;
		__u64 size;
		__u64 name;	   /* of a stub: its first eight characters */
		__u64 offset;	   /* of the current instruction, in the blob's code */
		__s64 frame_size;  /* in bytes, with the return address; not positive if unknown */
		__s64 complete_at; /* the offset at which the prologue ends; negative if unknown */
	} blob;

	/* A frame ends in a record of its caller's FP and the return address. */
	struct hotspot_caller {
		__u64 top;	/* the address just above that record */
		__u64 pc;	/* if not 0, the return address, which is not in the record */
		__u64 sp;	/* if not 0, the caller's SP, which is not `top` */
		__u64 keeps_fp; /* the caller's FP is still in its register */
	} caller;

	/* What a search has found. */
	__u64 found;
	__u64 found_at;

	/* A binary search of an nmethod's rows. */
	struct hotspot_row_search {
		__u64 first, count; /* the address and the number of those that are left */
		__s32 read;	    /* the offset in the row that was read last */
		__s32 next;	    /* the lowest one so far that lies after the position, or 0 */
	} rows;

	/* On x86-64: how many bytes on top of a stub's stack cannot be its return address. */
	__u64 stub_room;

	/* On x86-64: a running sum of the changes to SP in the code ahead. */
	struct hotspot_ahead {
		__s32 dropped, most_dropped;
		__u64 uses_x87;
	} ahead;

	/* On arm64: the code ahead, as far as it has been followed. */
	struct hotspot_scan {
		__u64 pc;
		__u64 sp, fp; /* 0 if not known */
		__u64 highest_sp;
		__u64 piece;	     /* the address of what `code` holds */
		__u64 exit, exit_sp; /* the furthest target of a branch that was not taken */
		__u64 prologue_end;  /* 0 unless the scan began in a method's prologue */
		__u64 sender_sp;     /* what was put in the sender register, or 0 */
		__u64 record;
		__u8 ending;
		__u8 course;
		__u8 has_called; /* LR no longer holds the return address */
	} scan;

	__u64 words[4];
	__u8 header[HOTSPOT_BLOB_SIZE + sizeof(__u64)];
	__u8 code[HOTSPOT_CODE_BEFORE + HOTSPOT_CODE_AFTER + 16];
	struct runtime_text text;
};

#define HOTSPOT_BLOB_FIELD(type, call, field)                                               \
	RUNTIME_FIELD(type, hotspot_state_of(call)->header, hotspot_layout_of(call)->field, \
		      HOTSPOT_BLOB_SIZE)

WALK_INLINE struct hotspot_state *hotspot_state_of(const struct runtime_call *call)
{
	return RUNTIME_STATE(struct hotspot_state, call);
}

WALK_INLINE const struct hotspot_process *hotspot_process_of(const struct runtime_call *call)
{
	return RUNTIME_DATA(struct hotspot_process, call);
}

WALK_INLINE const struct hotspot_layout *hotspot_layout_of(const struct runtime_call *call)
{
	return &hotspot_process_of(call)->layout;
}

WALK_INLINE bool hotspot_in_code_cache(const struct runtime_call *call, __u64 address)
{
	return address - call->walker->runtime.process.base < hotspot_process_of(call)->code_size;
}

WALK_INLINE bool hotspot_in_interpreter(const struct runtime_call *call, __u64 address)
{
	const struct hotspot_process *jvm = hotspot_process_of(call);

	return address - jvm->interpreter < jvm->interpreter_size;
}

/* 0 if it cannot be read. */
WALK_INLINE __u64 hotspot_read_word(const struct runtime_call *call, __u64 address)
{
	__u64 *word = hotspot_state_of(call)->words;

	runtime_read(call, word, sizeof(*word), address);
	return *word;
}

/* The same for the stack. */
WALK_INLINE __u64 hotspot_read_stack(const struct runtime_call *call, __u64 address)
{
	__u64 *word = hotspot_state_of(call)->words;

	*word = 0;
	walk_read(runtime_stack(call), address, word, sizeof(*word));
	return *word;
}

WALK_INLINE __u64 hotspot_load_register(const struct runtime_call *call, __u64 number)
{
	struct walk *walk = &call->walker->walk;

	number = bounded_index(number, UNWIND_REGISTER_COUNT);
	return walk_load(walk, number, runtime_stack(call)) == UNWIND_CONTINUE ? walk->words[0] : 0;
}
RUNTIME_PART_OF_WORD(hotspot_load_register)

/* A register of a frame that a sample or a signal has interrupted, by its DWARF number; or 0. */
WALK_INLINE __u64 hotspot_register(const struct runtime_call *call, __u64 number)
{
	return runtime_part(hotspot_load_register, call, number);
}

/* Fills `code`. What lies on a page that is not in memory comes out as zeros. */
WALK_INLINE void hotspot_read_code(const struct runtime_call *call)
{
	struct hotspot_state *state = hotspot_state_of(call);
	__u64 size = HOTSPOT_CODE_BEFORE + HOTSPOT_CODE_AFTER;

	if (!runtime_read(call, state->code, size, state->pc - HOTSPOT_CODE_BEFORE))
		runtime_read(call, state->code, 2 * HOTSPOT_CODE_BEFORE,
			     state->pc - HOTSPOT_CODE_BEFORE);
}
