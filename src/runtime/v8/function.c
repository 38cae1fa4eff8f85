#include "runtime/v8/function.h"

#include "base/cursor.h"
#include "base/text.h"

/* Fields whose offsets V8 does not export. */
enum {
	SHARED_DATA = 8,
	INTERPRETER_DATA_BYTECODE = 8,
	DEBUG_INFO_SCRIPT = 24,
	SCRIPT_LINE_OFFSET = 24,
	SCOPE_LOCAL_COUNT = 24,
	SCOPE_START = 32, /* from Node 24 */
	/* With this many variables, a scope keeps their names in one table, and not one by one. */
	SCOPE_MANY_LOCALS = 75,
};

enum {
	MAX_SOURCE_UNITS = 64 << 20,
	/* A read fails if the collector moves the source, but some sources can never be read. */
	MAX_SOURCE_ATTEMPTS = 3,
	MAX_LINES_BYTES = 4 << 20,
};

/* What follows the variables in a function's ScopeInfo. */
struct scope_names {
	uint64_t name, name_index, inferred_name;
	uint64_t start; /* up to Node 22 */
};

struct script_lines {
	struct script_key {
		uint64_t worker, address, id; /* each worker numbers its own scripts */
	} key;
	ARRAY(uint32_t) ends;
	uint32_t length; /* of the source that has been read */
	uint8_t attempts;
	bool is_whole;
};

void v8_lines_init(struct v8_lines *lines)
{
	*lines = (struct v8_lines){ TABLE_OF(struct script_lines, key), 0 };
}

void v8_lines_deinit(struct v8_lines *lines)
{
	for (size_t i = 0; i < lines->scripts.len; i++)
		array_deinit(&((struct script_lines *)table_at(&lines->scripts, i))->ends);
	table_deinit(&lines->scripts);
}

static void find_line_ends(void *context, const uint8_t *units, size_t count, size_t width)
{
	struct script_lines *script = context;
	const uint8_t *end = units + count * width;

	for (const uint8_t *at = units; (at = memchr(at, '\n', end - at)); at++) {
		const size_t offset = at - units;

		if (width == 1 || (offset % 2 == 0 && !at[1]))
			array_push(&script->ends, script->length + offset / width);
	}
	script->length += count;
}

static const struct script_lines *lines_of(struct v8_heap *heap, struct v8_lines *lines,
					   const struct v8_object *object)
{
	const struct script_key key = { heap->worker, object->address,
					v8_word(object, heap->layout->frames.script_id) };
	struct script_lines *script = table_find(&lines->scripts, &key);

	if (script && (script->is_whole || script->attempts == MAX_SOURCE_ATTEMPTS))
		return script;
	if (lines->bytes > MAX_LINES_BYTES) {
		v8_lines_deinit(lines);
		v8_lines_init(lines);
	}
	script = table_insert(&lines->scripts, &key, NULL);
	script->ends.len = script->length = 0;
	script->attempts++;
	script->is_whole = v8_visit_string(heap, v8_word(object, heap->layout->script_source),
					   MAX_SOURCE_UNITS, find_line_ends, script);
	lines->bytes += sizeof(*script) + script->ends.cap * sizeof(uint32_t);
	return script;
}

uint32_t v8_function_line(struct v8_heap *heap, struct v8_lines *lines,
			  const struct v8_function *function, int32_t position)
{
	const struct script_lines *script;
	size_t low = 0, high;

	if (!function->file || position < 0)
		return 0;
	script = lines_of(heap, lines, &function->script);
	if ((uint32_t)position > script->length)
		return 0;
	for (high = script->ends.len; low < high;) {
		size_t middle = (low + high) / 2;

		if (script->ends.items[middle] < (uint32_t)position)
			low = middle + 1;
		else
			high = middle;
	}
	return MAX((int64_t)low + 1 +
			   v8_small_integer(v8_word(&function->script, SCRIPT_LINE_OFFSET)),
		   0);
}

static uint32_t literal_id(const struct v8_heap *heap, const struct v8_object *shared)
{
	return (uint32_t)v8_word(shared, heap->layout->frames.shared_literal_id);
}

bool v8_function_is_built_in(const struct v8_heap *heap, const struct v8_object *shared)
{
	return literal_id(heap, shared) == V8_NO_LITERAL;
}

uint64_t v8_function_identity(struct v8_heap *heap, const struct v8_object *shared)
{
	const struct v8_frame_layout *layout = &heap->layout->frames;
	uint64_t script = v8_word(shared, layout->shared_script), id = 0;

	v8_read(heap, script - V8_HEAP_TAG + layout->script_id, &id, sizeof(id));
	return v8_identity(id, literal_id(heap, shared), v8_word(shared, layout->shared_name));
}

bool v8_load_bytecode(struct v8_heap *heap, uint64_t pointer, struct v8_object *bytecode)
{
	const struct v8_layout *layout = heap->layout;

	if (!v8_load(heap, pointer, bytecode))
		return false;
	/* Baseline code takes the bytecode's place, and keeps it where other code has more. */
	if (bytecode->type == layout->types.code &&
	    !v8_load(heap, v8_word(bytecode, layout->code_deoptimization), bytecode))
		return false;
	if (bytecode->type == layout->types.interpreter_data &&
	    !v8_load(heap, v8_word(bytecode, INTERPRETER_DATA_BYTECODE), bytecode))
		return false;
	return bytecode->type == layout->types.bytecode;
}

bool v8_function_bytecode(struct v8_heap *heap, const struct v8_object *shared,
			  struct v8_object *bytecode)
{
	return v8_load_bytecode(heap, v8_word(shared, SHARED_DATA), bytecode);
}

/*
 * Empty for a field that holds a zero or `undefined`. NULL for anything else but a string: the
 * collector has then moved the string, and used its place again.
 */
static char *read_optional_string(struct v8_heap *heap, uint64_t word)
{
	struct v8_object object;

	if (!(word & V8_HEAP_TAG))
		return xstrdup("");
	if (!v8_load(heap, word, &object))
		return NULL;
	return object.type == heap->layout->types.oddball ? xstrdup("")
							  : v8_read_string(heap, word);
}

static void read_scope(struct v8_heap *heap, const struct v8_object *scope,
		       struct v8_function *function)
{
	const uint64_t locals = (uint32_t)v8_small_integer(v8_word(scope, SCOPE_LOCAL_COUNT));
	const uint64_t words = 1 + heap->layout->scope_first_variable + locals +
			       (locals < SCOPE_MANY_LOCALS ? locals : 1);
	struct scope_names names;

	if (!v8_read(heap, scope->address + words * 8, &names, sizeof(names)))
		return;
	function->start = v8_small_integer(
		heap->layout->version < 1306 ? names.start : v8_word(scope, SCOPE_START));
	function->name = read_optional_string(heap, names.name);
	if (function->name && !*function->name) {
		free(function->name);
		function->name = read_optional_string(heap, names.inferred_name);
	}
}

/* What a `//# sourceURL=` comment says, as read_optional_string() gives it. */
static char *read_source_url(struct v8_heap *heap, const struct v8_object *script)
{
	struct {
		uint64_t flags, url;
	} fields;

	if (!v8_read(heap, script->address + heap->layout->script_flags, &fields, sizeof(fields)))
		return NULL;
	/* The flags are a small integer. Anything else means that the layout is another. */
	return (uint32_t)fields.flags ? xstrdup("") : read_optional_string(heap, fields.url);
}

static bool load_script(struct v8_heap *heap, const struct v8_object *shared,
			struct v8_object *script)
{
	const struct v8_layout *layout = heap->layout;

	return v8_load(heap, v8_word(shared, layout->frames.shared_script), script) &&
	       (script->type != layout->types.debug_info ||
		v8_load(heap, v8_word(script, DEBUG_INFO_SCRIPT), script)) &&
	       script->type == layout->types.script;
}

static bool read_file(struct v8_heap *heap, struct v8_function *function)
{
	const struct v8_object *script = &function->script;

	function->file = read_optional_string(heap, v8_word(script, heap->layout->script_name));
	/* Bundlers name evaluated code by a comment. A file's own name counts for more. */
	if (function->file && !*function->file) {
		free(function->file);
		function->file = read_source_url(heap, script);
	}
	return function->file;
}

static bool read_name(struct v8_heap *heap, const struct v8_object *shared,
		      struct v8_function *function)
{
	const uint64_t name = v8_word(shared, heap->layout->frames.shared_name);
	struct v8_object scope;

	if (!literal_id(heap, shared)) {
		/* The top level of a script or a module, whose scope has another form. */
		function->name = xstrdup("");
		function->start = 0;
	} else if (v8_load_as(heap, name, heap->layout->types.scope, &scope)) {
		read_scope(heap, &scope, function);
	} else {
		function->name = read_optional_string(heap, name);
	}
	return function->name;
}

/* What the walker tells functions apart by. */
static struct name_cache_key key_of(const struct v8_heap *heap, const struct v8_object *shared,
				    const struct v8_object *script)
{
	const uint64_t script_id = v8_word(script, heap->layout->frames.script_id);

	return (struct name_cache_key){ { heap->worker, shared->address, script->address,
					  v8_identity(script_id, literal_id(heap, shared), 0) } };
}

bool v8_function_read(struct v8_heap *heap, struct name_cache *known,
		      const struct v8_object *shared, struct v8_function *function)
{
	struct name_cache_key key;
	struct cached_name cached;

	*function = (struct v8_function){ .start = -1 };
	if (v8_function_is_built_in(heap, shared))
		return read_name(heap, shared, function);
	if (!load_script(heap, shared, &function->script))
		return false;
	key = key_of(heap, shared, &function->script);
	if (name_cache_find(known, key, &cached)) {
		function->name = xstrdup(cached.name);
		function->file = xstrdup(cached.file);
		function->start = (int32_t)cached.start;
		return true;
	}
	if (!read_name(heap, shared, function) || !read_file(heap, function))
		return false;
	/* Without a start it is not compiled at present, and may get a better name once it is. */
	if (function->start >= 0)
		name_cache_add(known, key,
			       (struct cached_name){ function->name, function->file,
						     (uint32_t)function->start });
	return true;
}

void v8_function_deinit(struct v8_function *function)
{
	free(function->name);
	free(function->file);
}
