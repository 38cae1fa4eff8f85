/*
 * Reads objects in a V8 heap while the program runs. Any pointer may be stale or damaged, so each
 * object's type is checked, and each size has a limit.
 */
#pragma once

#include "base/writer.h"
#include "process/memory_blocks.h"
#include "runtime/v8/layout.h"

#define V8_OBJECT_SIZE 80
#define V8_KNOWN_MAPS 509
#define V8_KNOWN_CODES 1021
/* Every kind of array has its length at 8, and its items here. */
#define V8_ARRAY_ITEMS 16

struct v8_heap {
	const struct v8_layout *layout;
	struct process_memory memory;
	/* The size of each bytecode instruction, for each of three widths. It may be empty. */
	uint8_t opcode_sizes[V8_OPCODE_WIDTHS * UINT8_MAX];
	size_t opcode_count;
	uint64_t worker; /* whose objects are being read, as v8_worker() gives it */
	struct memory_blocks blocks;
	struct v8_known_map {
		uint64_t map;
		uint16_t type;
	} maps[V8_KNOWN_MAPS];
	/* For a block of generated code, the instructions that were last found to reach into it. */
	struct v8_known_code {
		uint64_t start;
		uint32_t size;
	} codes[V8_KNOWN_CODES];
};

/* The start of an object. */
struct v8_object {
	uint64_t address;
	uint16_t type;
	uint8_t bytes[V8_OBJECT_SIZE];
};

/* Reads through `blocks`, which must be cleared before each new question. */
bool v8_read(struct v8_heap *heap, uint64_t address, void *to, size_t size);
/* The instance type of the objects that have this map. */
bool v8_read_type(struct v8_heap *heap, uint64_t map, uint16_t *type);
/* Follows a strong or weak pointer, also to where the collector has just moved the object. */
bool v8_load(struct v8_heap *heap, uint64_t pointer, struct v8_object *object);
/* The same, and false unless it has this type. */
bool v8_load_as(struct v8_heap *heap, uint64_t pointer, uint16_t type, struct v8_object *object);
/* 0 beyond V8_OBJECT_SIZE. */
uint64_t v8_word(const struct v8_object *object, size_t offset);

static inline int32_t v8_small_integer(uint64_t word)
{
	return (int32_t)(word >> 32);
}

uint32_t v8_array_length(const struct v8_object *array);
/* 0 if there is none. */
uint64_t v8_array_item(struct v8_heap *heap, const struct v8_object *array, uint32_t index);
/* As v8_load(), for either kind of array of bytes. */
bool v8_load_bytes(struct v8_heap *heap, uint64_t pointer, struct v8_object *array);
/* Adds the content of an array of bytes to `out`. */
bool v8_read_bytes(struct v8_heap *heap, uint64_t pointer, struct writer *out);

bool v8_is_string(const struct v8_object *object);

/* Takes a run of a string's UTF-16 units, each of `width` bytes. */
typedef void v8_text_sink(void *context, const uint8_t *units, size_t count, size_t width);

/* Passes on up to `limit` units of any kind of string. False if some could not be read. */
bool v8_visit_string(struct v8_heap *heap, uint64_t pointer, uint32_t limit, v8_text_sink *sink,
		     void *context);
/* As UTF-8, for the caller to free. NULL unless it is a string that can be read. */
char *v8_read_string(struct v8_heap *heap, uint64_t pointer);
