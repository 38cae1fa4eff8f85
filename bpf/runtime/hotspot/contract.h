/*
 * What HotSpot's walker and its half in user space agree on.
 *
 * A frame's ID stands for one place in one method of one JVM. The walker does not read names. It
 * tells user space where they are, with a value that shows whether they are still the same ones.
 */
#pragma once

#include "runtime.h"

#define HOTSPOT_MAX_HEAPS 4
/* The interpreter's entries that build a frame: Java or native methods, synchronized or not. */
#define HOTSPOT_ENTRIES 4
/* No field that the walker reads lies further into a code blob than this. */
#define HOTSPOT_BLOB_SIZE 512
/* How much of a name counts towards a method's fingerprint, besides its length. */
#define HOTSPOT_NAME_HASHED 256

/* Where one JVM keeps things. All are offsets in bytes unless they say otherwise. */
struct hotspot_layout {
	__u16 block_size; /* of the header that precedes each blob in a code heap */
	__u16 block_is_used;
	__u16 segment_shift;

	__u16 blob_name;
	__u16 blob_header_size;
	__u16 blob_size;
	__u16 blob_code;
	__u16 blob_frame_complete;
	__u16 blob_frame_size;
	/* True if `blob_code` and the deopt handlers are addresses, and not offsets in the blob. */
	__u16 blob_has_pointers;

	__u16 nmethod_size; /* an nmethod is the blob of a compiled method */
	__u16 nmethod_compile_id;
	__u16 nmethod_deopt_handler;
	__u16 nmethod_deopt_mh_handler;
	__u16 nmethod_original_pc;
	__u16 nmethod_rows, nmethod_rows_end;
	__u16 nmethod_immutable; /* from 25, the rows count from this address, and not the blob's */
	__u16 row_size, row_pc;

	__u16 method_const;
	__u16 const_pool;
	__u16 const_name_index;
	__u16 const_size; /* its bytecodes follow, and then its table of lines */
	__u16 const_code_size;
	__u16 const_words; /* its whole size */
	__u16 source_index;
	__u16 source_is_in_pool; /* true from 17; before, that index is in the class */
	__u16 pool_holder;
	__u16 pool_length;
	__u16 pool_size; /* its slots follow */
	__u16 class_name;
	__u16 symbol_length;
	__u16 symbol_text;

	__u16 frame_bcp;       /* how far below FP an interpreted frame has its bytecode pointer */
	__u16 sender_register; /* holds the caller's SP while the interpreter builds a frame */
};

/* The stages of one of the interpreter's entries, as offsets from the interpreter's start. */
struct hotspot_entry {
	__u32 start;
	__u16 return_moved; /* from here on the return address is in a register */
	__u16 linked;	    /* from here on FP points at the new frame */
	__u16 has_sender;   /* from here on that frame holds the caller's SP */
	__u16 end;	    /* from here on it holds the method too */
};

/* The `data` of a JVM's entry. Its `base` is the start of the code cache. */
struct hotspot_process {
	__u64 code_size;
	__u64 library; /* libjvm's own code */
	__u64 library_size;
	__u64 interpreter;
	__u64 interpreter_size;
	/* The part of it that passes an exception on from a frame that it has removed. */
	__u32 unwinding, unwinding_size;
	__u64 call_stub_return; /* where Java returns to when C++ has called it */
	/* By rising address. Unused ones start at the highest address there is. */
	struct hotspot_heap {
		__u64 start;
		__u64 segment_map;
	} heaps[HOTSPOT_MAX_HEAPS];
	struct hotspot_entry entries[HOTSPOT_ENTRIES];
	struct hotspot_layout layout;
};

enum hotspot_record_kind {
	HOTSPOT_COMPILED,
	HOTSPOT_COMPILED_CALLER, /* the position is the last byte of a call, or before a row */
	HOTSPOT_INTERPRETED,
	HOTSPOT_STUB,
	HOTSPOT_WANTS_LINES = 1 << 8, /* added to any of those */
};

/* In place of an offset in compiled code: the method is being entered or left. */
#define HOTSPOT_NO_POSITION (~0ULL)

/* The header's `detail` is the serial of the JVM's entry. */
struct hotspot_record {
	struct runtime_record header;
	/* An nmethod, a Method, or the name of a stub. */
	__u64 address;
	/*
	 * An offset in the nmethod's code; the bytecode pointer, if lines were asked for; or the
	 * address in a stub, if that holds many routines.
	 */
	__u64 position;
	/* The nmethod's compile ID, or the Method's fingerprint if that could be read. */
	__u64 check;
};
