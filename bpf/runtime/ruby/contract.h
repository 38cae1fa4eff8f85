/*
 * What Ruby's walker and its half in user space agree on.
 *
 * Each fiber has an execution context, which holds an array of control frames. A frame points to
 * its instructions (an iseq), whose body has a label and a path, and to its environment. The
 * environment of a method has the method's entry, which names its class. That of a block links to
 * the environment in which the block was written.
 */
#pragma once

#include "runtime/storage.h"
#include "runtime/variable.h"

/* Where one version keeps things, in bytes. tools/ruby_layouts.py has each field's definition. */
struct ruby_layout {
	__u16 version; /* 301 for 3.1 */
	__u16 thread_context;
	__u16 frame_size;
	__u16 body_lines, body_line_count, body_line_index;
	__u16 string_text;
	__u16 singleton_flag;
	__u16 last_operator, first_free_id;

	/* From 3.3, a class has fields for its name and, if a singleton class, for its object. */
	__u16 class_path, class_attached;
	/* Before, those are instance variables: in a hash table in 3.1, and by shape in 3.2. */
	__u16 attached_id, vm_shapes;
};

/* An entry's `data`. */
struct ruby_process {
	struct ruby_layout layout;
	struct runtime_storage storage; /* one of whose variables is the running context */
	__s32 symbols; /* the table of the names of all IDs, as a distance from `base` */
	struct runtime_variable model_class; /* whose one instance variable is its name */
	__s32 code_start;		     /* of the interpreter's own code, from `base` */
	__u32 code_size;
};

/* The value of the tagged frame that stands for any of a JIT's code. No method has this ID. */
#define RUBY_COMPILED_CODE 0

/* A record's `kind`. A method that is written in C has no file. */
enum ruby_frame_kind {
	RUBY_FRAME_PLAIN,
	RUBY_FRAME_SINGLETON, /* a method of the class itself, and not of its instances */
};

/*
 * These are the same in every version. tools/ruby_layouts.py checks them: the first group against
 * Ruby's constants of the same names, and the others against the expressions that it lists.
 */
enum {
	RB_VM_FRAME_MAGIC_MASK = 0x7fff0001,
	RB_VM_FRAME_MAGIC_METHOD = 0x11110001,
	RB_VM_FRAME_MAGIC_TOP = 0x44440001,
	RB_VM_FRAME_MAGIC_CFUNC = 0x55550001,
	RB_VM_FRAME_MAGIC_IFUNC = 0x66660001,
	RB_VM_FRAME_MAGIC_EVAL = 0x77770001,
	RB_VM_FRAME_MAGIC_DUMMY = 0x79990001,
	RB_VM_FRAME_FLAG_FINISH = 0x20,
	RB_VM_ENV_FLAG_LOCAL = 0x02,
	RB_T_MASK = 0x1f,
	RB_T_CLASS = 0x02,
	RB_T_MODULE = 0x03,
	RB_T_STRING = 0x05,
	RB_T_ARRAY = 0x07,
	RB_T_ICLASS = 0x1c,
	RB_T_MOVED = 0x1e,
	RB_RSTRING_NOEMBED = 0x2000,
	RB_RARRAY_EMBED_FLAG = 0x2000,
	RB_ID_SCOPE_SHIFT = 4,

	RUBY_INTERNAL_MASK = 0xf01f,
	RUBY_INTERNAL_CREF = 0x101a,
	RUBY_INTERNAL_SVAR = 0x201a,
	RUBY_INTERNAL_METHOD = 0x601a,
	RUBY_INTERNAL_ISEQ = 0x701a,

	/* These count words. */
	RUBY_CONTEXT_STACK = 0,
	RUBY_CONTEXT_STACK_SIZE = 1,
	RUBY_CONTEXT_FRAME = 2,
	RUBY_CONTEXT_THREAD = 6,
	RUBY_THREAD_VM = 4,
	RUBY_CONTROL_PC = 0,
	RUBY_CONTROL_ISEQ = 2,
	RUBY_CONTROL_ENVIRONMENT = 4,
	RUBY_ISEQ_BODY = 2,
	RUBY_BODY_CODE = 1,
	RUBY_BODY_PATH = 8,
	RUBY_BODY_LABEL = 10,
	RUBY_BODY_START_LINE = 11,
	RUBY_SVAR_METHOD = 1,
	RUBY_METHOD_DEFINER = 1,
	RUBY_METHOD_DEFINITION = 2,
	RUBY_METHOD_OWNER = 4,
	RUBY_DEFINITION_ID = 4,
	RUBY_DEFINITION_SERIAL = 5,
	RUBY_OBJECT_CLASS = 1,
	RUBY_STRING_SIZE = 2,
	RUBY_STRING_POINTER = 3,
	RUBY_ARRAY_ITEMS = 2,
	RUBY_ARRAY_POINTER = 4,

	/* These count bytes. */
	RUBY_BODY_CODE_SIZE = 4,
	RUBY_LINE_ENTRY_SIZE = 12,
};
