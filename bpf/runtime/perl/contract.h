/*
 * What Perl's walker and its half in user space agree on.
 *
 * Perl keeps a stack of "contexts", one for each sub, eval, loop and block that has been entered.
 * Code that Perl calls from C, such as a sort block or a tied method, gets a further stack, which
 * links to the one before. A statement (a COP) knows its file and line.
 */
#pragma once

#include "runtime/variable.h"

/* No field that is read lies further into its object than this, the interpreter's aside. */
#define PERL_OBJECT_SIZE 128

/* Where one build keeps things, in bytes. tools/perl_layouts.py has each field's definition. */
struct perl_layout {
	__u16 minor;	/* the version: 36 for 5.36 */
	__u16 threaded; /* if so, the variables are fields of an interpreter */
	__u16 op, statement, stack, jump;

	__u16 stack_contexts, stack_previous, stack_top;
	__u16 context_size, context_statement, context_return, context_sub, context_depth;
	__u16 statement_line, statement_file;
	__u16 sub_package, sub_glob, sub_file, sub_flags, sub_depth;
	__u16 glob_name, glob_package;
	__u16 hash_max, hash_aux, aux_name_count; /* `hash_aux` is 0 where it follows the buckets */
};

/* An entry's `data`. */
struct perl_process {
	struct perl_layout layout;
	/* Unless it is threaded. */
	struct runtime_variable op, statement, stack, jump;
	/* If it is. */
	struct runtime_variable first_interpreter, thread_key;
	/* Whether it is the `perl` program, whose first interpreter lasts as long as it does. */
	__u32 is_standalone;
	__u32 statement_type; /* the type of op that begins a statement, or PERL_NO_OP_TYPE */
};

#define PERL_NO_OP_TYPE 0xffff

/* A record's `kind`. A sub's owner and name are each followed by a NUL and a byte of flags. */
enum perl_frame_kind {
	PERL_FRAME_SUB,
	PERL_FRAME_MAIN,
	PERL_FRAME_FILE, /* the top level of a file, under `require`, `use` or `do` */
	PERL_FRAME_EVAL, /* of a string */
	PERL_FRAME_SORT,
	PERL_FRAME_KINDS,
};

/* These are the same in every version, which tools/perl_layouts.py checks. */
enum {
	PERL_CXTYPEMASK = 0xf,
	PERL_CXt_NULL = 0,
	PERL_CXt_BLOCK = 2,
	PERL_CXt_SUB = 9,
	PERL_CXt_FORMAT = 10,
	PERL_CXt_EVAL = 11,
	PERL_CXp_REAL = 0x20,
	PERL_CXp_TRYBLOCK = 0x40,
	PERL_CXp_SUB_RE = 0x40,
	PERL_CXp_SUB_RE_FAKE = 0x80,
	PERL_CVf_CVGV_RC = 0x400,
	PERL_CVf_NAMED = 0x8000,
	PERL_SVf_OOK = 0x02000000,
	PERL_HVhek_UTF8 = 0x01,
	PERL_OA_CLASS_MASK = 0xf00,
	PERL_OA_COP = 0xa00,
};

/* So are these. An op's type is the low bits of the 16 at this offset. */
#define PERL_OP_TYPE 32
#define PERL_OP_TYPE_MASK 0x1ff
/* A sub's first op is this far after its package. */
#define PERL_START_AFTER_PACKAGE 8
/*
 * An op lies this far into a slot, whose second 16 bits are its distance in words from the start of
 * its slab. From 5.34 that leaves out the slab's header, which points to the first slab.
 */
#define PERL_OP_IN_SLOT 8
#define PERL_SLAB_HEADER_SIZE 40
#define PERL_SLAB_FIRST 8
/* The key that names a source file's glob has a hash, a length and "_<" before the path. */
#define PERL_PATH_IN_KEY 10
