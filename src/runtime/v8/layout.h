/* Where one build of V8 keeps things, from the constants that it exports for debuggers. */
#pragma once

#include "runtime/row.h"
#include "runtime/v8/contract.h"

/* Offsets in bytes from an object's address, unless they say otherwise. */
struct v8_layout {
	struct v8_frame_layout frames;
	uint16_t version; /* V8's, as 100 * major + minor */

	uint16_t map_type;
	uint16_t script_source, script_name, script_flags;
	uint16_t scope_first_variable; /* a count of words after the map */

	uint16_t bytecode_start, bytecode_positions;

	uint16_t stream_start; /* of the instructions, in the object that holds them */
	uint16_t code_flags, code_size, code_deoptimization, code_positions;
	uint16_t kind_regexp, kind_interpreted, kind_baseline; /* values */

	/* Indexes into the deoptimization data of optimized code. */
	uint16_t deoptimization_literals, deoptimization_function, deoptimization_inlinings;

	/* Instance types. 0 stands for one that the version lacks. */
	struct {
		uint16_t shared, shared_wrapper, scope, script, debug_info;
		uint16_t oddball; /* `undefined` and its like */
		uint16_t bytes, trusted_bytes;
		uint16_t bytecode, interpreter_data, code, stream;
	} types;
};

#define V8_OPCODE_WIDTHS 3

/* In a struct runtime_build. */
struct v8_build {
	struct v8_layout layout;
	uint64_t builtins_offset;     /* in the file */
	uint64_t opcode_sizes_offset; /* the same */
	size_t opcode_count;	      /* 0 if the file has no symbol for their sizes */
	uint64_t collector; /* the link-time address of the function that runs a full collection */
};

bool v8_probe(const struct elf_layout *elf, struct runtime_build *build);
