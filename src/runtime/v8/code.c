#include "runtime/v8/code.h"

enum {
	CODE_ALIGNMENT = 32,
	CODE_KIND_MASK = 15,
	STREAM_CODE = 8,
	SEARCH_BLOCK = MEMORY_BLOCK_SIZE,
	MAX_CODE_SIZE = 1 << 20,
};

/* Machine code seldom holds an aligned word that could be a pointer to a heap object. */
static bool may_be_pointer(uint64_t word)
{
	return word % 8 == V8_HEAP_TAG && !(word >> 48) && word >> 18;
}

/*
 * The function cannot be asked for its code: after deoptimization, or where a loop was replaced
 * while it ran, that is not the code that is running. So this looks back for the object's header.
 */
static bool find_stream(struct v8_heap *heap, uint64_t address, struct v8_object *stream)
{
	const struct v8_layout *layout = heap->layout;
	uint64_t at = address - address % CODE_ALIGNMENT - layout->stream_start;
	uint64_t words[SEARCH_BLOCK / 8], block = 1;

	for (; address - at < MAX_CODE_SIZE; at -= CODE_ALIGNMENT) {
		uint16_t type;

		if (block != at - at % SEARCH_BLOCK) {
			block = at - at % SEARCH_BLOCK;
			if (!v8_read(heap, block, words, sizeof(words)))
				return false;
		}
		if (may_be_pointer(words[(at - block) / 8]) &&
		    v8_read_type(heap, words[(at - block) / 8], &type) &&
		    type == layout->types.stream)
			return v8_load(heap, at + V8_HEAP_TAG, stream);
	}
	return false;
}

static enum v8_code_kind kind_of(const struct v8_layout *layout, unsigned kind)
{
	if (kind >= layout->kind_baseline)
		return kind == layout->kind_baseline ? V8_CODE_BASELINE : V8_CODE_OPTIMIZED;
	if (kind == layout->kind_regexp)
		return V8_CODE_REGEXP;
	return kind > layout->kind_regexp ? V8_CODE_WASM : V8_CODE_STUB;
}

/* Fills in the rest of `code`, whose `object` is the one that holds the instructions. */
static bool read_code(struct v8_heap *heap, uint64_t address, struct v8_code *code)
{
	const struct v8_layout *layout = heap->layout;
	struct v8_object *object = &code->object;
	unsigned kind;

	code->start = object->address + layout->stream_start;
	code->offset = address - code->start;
	if (object->type != layout->types.code &&
	    !v8_load_as(heap, v8_word(object, STREAM_CODE), layout->types.code, object))
		return false;
	kind = v8_word(object, layout->code_flags) & CODE_KIND_MASK;
	code->kind = kind_of(layout, kind);
	code->is_maglev = kind == layout->kind_baseline + 1U;
	code->size = v8_word(object, layout->code_size);
	return code->offset < code->size &&
	       (code->kind != V8_CODE_OPTIMIZED ||
		v8_load(heap, v8_word(object, layout->code_deoptimization), &code->deoptimization));
}

static struct v8_known_code *known_code_at(struct v8_heap *heap, uint64_t address)
{
	return &heap->codes[address / SEARCH_BLOCK % V8_KNOWN_CODES];
}

/*
 * Optimized code is often tens of kilobytes long, so the search for its header takes many reads.
 * What is remembered only says where to look first: the header must still be there, with that size.
 */
static bool find_known(struct v8_heap *heap, uint64_t address, struct v8_code *code)
{
	const struct v8_known_code *known = known_code_at(heap, address);
	const uint64_t header = known->start - heap->layout->stream_start;

	return address - known->start < known->size &&
	       v8_load_as(heap, header + V8_HEAP_TAG, heap->layout->types.stream, &code->object) &&
	       read_code(heap, address, code) && code->start == known->start &&
	       code->size == known->size;
}

bool v8_code_find(struct v8_heap *heap, uint64_t address, struct v8_code *code)
{
	if (find_known(heap, address, code))
		return true;
	if (!find_stream(heap, address, &code->object) || !read_code(heap, address, code))
		return false;
	for (uint32_t at = 0; at < MIN(code->size, MAX_CODE_SIZE); at += SEARCH_BLOCK)
		*known_code_at(heap, code->start + at) =
			(struct v8_known_code){ code->start, code->size };
	*known_code_at(heap, address) = (struct v8_known_code){ code->start, code->size };
	return true;
}
