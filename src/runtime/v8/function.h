/* A JavaScript function's name, script and lines, from its SharedFunctionInfo. */
#pragma once

#include "base/table.h"
#include "runtime/name_cache.h"
#include "runtime/v8/heap.h"

/* Where the lines of each script end. V8 works that out only when it makes a stack trace. */
struct v8_lines {
	struct table scripts;
	size_t bytes;
};

void v8_lines_init(struct v8_lines *lines);
void v8_lines_deinit(struct v8_lines *lines);

struct v8_function {
	char *name;    /* empty if it has none */
	char *file;    /* NULL for a built-in function */
	int32_t start; /* its position in the source, or -1 */
	struct v8_object script;
};

/* False if either name cannot be read. It needs v8_function_deinit() even so. */
bool v8_function_read(struct v8_heap *heap, struct name_cache *known,
		      const struct v8_object *shared, struct v8_function *function);
void v8_function_deinit(struct v8_function *function);
/* The line at a position in the function's source, counted from 1; or 0. */
uint32_t v8_function_line(struct v8_heap *heap, struct v8_lines *lines,
			  const struct v8_function *function, int32_t position);

/* What the walker makes of it with v8_identity(). */
uint64_t v8_function_identity(struct v8_heap *heap, const struct v8_object *shared);
bool v8_function_is_built_in(const struct v8_heap *heap, const struct v8_object *shared);
/* Finds its BytecodeArray. */
bool v8_function_bytecode(struct v8_heap *heap, const struct v8_object *shared,
			  struct v8_object *bytecode);
/* Follows a pointer to bytecode, or to one of the objects that can stand in its place. */
bool v8_load_bytecode(struct v8_heap *heap, uint64_t pointer, struct v8_object *bytecode);
