#include "runtime/v8/heap.h"

#include "base/cursor.h"
#include "base/text.h"

enum {
	POINTER_TAG_MASK = 3,
	PAGE_BYTES = 4096,
	MAX_ARRAY_BYTES = 4 << 20,
	MAX_NAME_UNITS = 1024,
	MAX_STRING_PIECES = 256,
};

/* A string's instance type is a set of these. */
enum {
	STRING_FORM = 7,
	STRING_SEQUENTIAL = 0,
	STRING_CONS = 1,
	STRING_EXTERNAL = 2,
	STRING_SLICED = 3,
	STRING_THIN = 5,
	STRING_ONE_BYTE = 8,
	STRING_UNCACHED = 16, /* external, and only a virtual call can tell where its text is */
	FIRST_NONSTRING_TYPE = 128,
};

/*
 * The fields of strings. Which of the last two a string has, and what they hold, goes by its form.
 */
enum {
	STRING_LENGTH = 12,
	STRING_FIRST = 16,
	STRING_SECOND = 24,
};

bool v8_read(struct v8_heap *heap, uint64_t address, void *to, size_t size)
{
	return memory_blocks_read(&heap->blocks, &heap->memory, address, to, size);
}

uint64_t v8_word(const struct v8_object *object, size_t offset)
{
	struct cursor in = cursor_over(object->bytes, sizeof(object->bytes));

	cursor_seek(&in, offset);
	return cursor_u64(&in);
}

/* A small object may lie at the very end of the mapped memory. */
static bool read_start(struct v8_heap *heap, uint64_t address, struct v8_object *object)
{
	const size_t in_page = PAGE_BYTES - address % PAGE_BYTES;

	*object = (struct v8_object){ .address = address };
	return v8_read(heap, address, object->bytes, V8_OBJECT_SIZE) ||
	       (in_page < V8_OBJECT_SIZE && v8_read(heap, address, object->bytes, in_page));
}

/* A map that is remembered may have moved, but not one of V8's own types, which alone matter. */
bool v8_read_type(struct v8_heap *heap, uint64_t map, uint16_t *type)
{
	struct v8_known_map *known = &heap->maps[map / 8 % V8_KNOWN_MAPS];

	*type = known->type;
	if (known->map == map)
		return true;
	if (!v8_read(heap, map - V8_HEAP_TAG + heap->layout->map_type, type, sizeof(*type)))
		return false;
	*known = (struct v8_known_map){ map, *type };
	return true;
}

bool v8_load(struct v8_heap *heap, uint64_t pointer, struct v8_object *object)
{
	if (!(pointer & V8_HEAP_TAG) || !read_start(heap, pointer & ~POINTER_TAG_MASK, object))
		return false;
	/* In place of its map, an object that has been moved holds its new address, with no tag. */
	if (!(v8_word(object, 0) & V8_HEAP_TAG)) {
		/* The block that holds the new place may have been read before the move. */
		memory_blocks_clear(&heap->blocks);
		if (!read_start(heap, v8_word(object, 0), object))
			return false;
	}
	return (v8_word(object, 0) & V8_HEAP_TAG) &&
	       v8_read_type(heap, v8_word(object, 0), &object->type);
}

bool v8_load_as(struct v8_heap *heap, uint64_t pointer, uint16_t type, struct v8_object *object)
{
	return v8_load(heap, pointer, object) && object->type == type;
}

uint32_t v8_array_length(const struct v8_object *array)
{
	return v8_small_integer(v8_word(array, 8));
}

uint64_t v8_array_item(struct v8_heap *heap, const struct v8_object *array, uint32_t index)
{
	const uint64_t offset = V8_ARRAY_ITEMS + index * 8ULL;
	uint64_t item;

	if (index >= v8_array_length(array))
		return 0;
	if (offset < V8_OBJECT_SIZE)
		return v8_word(array, offset);
	return v8_read(heap, array->address + offset, &item, 8) ? item : 0;
}

bool v8_load_bytes(struct v8_heap *heap, uint64_t pointer, struct v8_object *array)
{
	return v8_load(heap, pointer, array) && (array->type == heap->layout->types.bytes ||
						 array->type == heap->layout->types.trusted_bytes);
}

bool v8_read_bytes(struct v8_heap *heap, uint64_t pointer, struct writer *out)
{
	struct v8_object array;
	size_t size;

	if (!v8_load_bytes(heap, pointer, &array))
		return false;
	size = v8_array_length(&array);
	if (size <= V8_OBJECT_SIZE - V8_ARRAY_ITEMS) {
		writer_bytes(out, array.bytes + V8_ARRAY_ITEMS, size);
		return true;
	}
	if (size > MAX_ARRAY_BYTES ||
	    !v8_read(heap, array.address + V8_ARRAY_ITEMS, writer_reserve(out, size), size))
		return false;
	out->len += size;
	return true;
}

bool v8_is_string(const struct v8_object *object)
{
	return object->type < FIRST_NONSTRING_TYPE;
}

/* A part of a string that is still to be read. */
struct piece {
	uint64_t pointer;
	uint32_t start, count;
};

static uint32_t string_length(const struct v8_object *string)
{
	return (uint32_t)v8_word(string, STRING_LENGTH);
}

static bool visit_flat(struct v8_heap *heap, const struct v8_object *string, struct piece piece,
		       v8_text_sink *sink, void *context)
{
	const size_t width = string->type & STRING_ONE_BYTE ? 1 : 2;
	const bool is_external = (string->type & STRING_FORM) == STRING_EXTERNAL;
	uint64_t at = is_external ? v8_word(string, STRING_SECOND) : string->address + STRING_FIRST;
	uint8_t units[32 << 10];

	if (is_external && (string->type & STRING_UNCACHED))
		return false;
	for (at += piece.start * width; piece.count;) {
		const size_t count = MIN(piece.count, sizeof(units) / width);

		if (!v8_read(heap, at, units, count * width))
			return false;
		sink(context, units, count, width);
		at += count * width;
		piece.count -= count;
	}
	return true;
}

bool v8_visit_string(struct v8_heap *heap, uint64_t pointer, uint32_t limit, v8_text_sink *sink,
		     void *context)
{
	struct piece pending[MAX_STRING_PIECES + 1] = { { pointer, 0, limit } };
	size_t count = 1;

	for (int step = 0; count && step < MAX_STRING_PIECES; step++) {
		struct piece piece = pending[--count];
		struct v8_object string, left;
		uint32_t in_left;

		if (!v8_load(heap, piece.pointer, &string) || !v8_is_string(&string) ||
		    piece.start > string_length(&string))
			return false;
		piece.count = MIN(piece.count, string_length(&string) - piece.start);
		piece.pointer = v8_word(&string, STRING_FIRST);
		switch (string.type & STRING_FORM) {
		case STRING_SEQUENTIAL:
		case STRING_EXTERNAL:
			if (!visit_flat(heap, &string, piece, sink, context))
				return false;
			continue;
		case STRING_CONS:
			if (!v8_load(heap, piece.pointer, &left))
				return false;
			in_left = string_length(&left) - MIN(piece.start, string_length(&left));
			if (piece.count > in_left)
				pending[count++] = (struct piece){ v8_word(&string, STRING_SECOND),
								   0, piece.count - in_left };
			break;
		case STRING_SLICED:
			piece.start += v8_small_integer(v8_word(&string, STRING_SECOND));
			break;
		case STRING_THIN:
			break;
		default:
			return false;
		}
		pending[count++] = piece;
	}
	return !count;
}

typedef ARRAY(uint16_t) unit_list;

static void keep_units(void *list, const uint8_t *units, size_t count, size_t width)
{
	struct cursor in = cursor_over(units, count * width);

	while (cursor_left(&in))
		array_push((unit_list *)list, cursor_uint(&in, width));
}

char *v8_read_string(struct v8_heap *heap, uint64_t pointer)
{
	AUTO(writer_deinit) struct writer out = { 0 };
	AUTO_ARRAY unit_list units = { 0 };

	if (!v8_visit_string(heap, pointer, MAX_NAME_UNITS, keep_units, &units))
		return NULL;
	for (size_t i = 0; i < units.len; i++) {
		uint32_t code = units.items[i];
		char bytes[4];

		if (code >> 10 == 0xd800 >> 10 && i + 1 < units.len &&
		    units.items[i + 1] >> 10 == 0xdc00 >> 10)
			code = 0x10000 + ((code & 0x3ff) << 10 | (units.items[++i] & 0x3ff));
		writer_bytes(&out, bytes, text_encode(code ?: '?', bytes));
	}
	return xstrdup(writer_text(&out));
}
