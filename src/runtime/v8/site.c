#include "runtime/v8/site.h"

#include <ctype.h>

#include "base/clock.h"
#include "profile/script_path.h"
#include "runtime/v8/calls.h"
#include "runtime/v8/deoptimization.h"
#include "runtime/v8/positions.h"

struct site {
	struct v8_heap *heap;
	struct v8_lines *lines;
	struct name_cache *known;
	const struct v8_site_record *record;
	struct writer *out;
	bool wants_start_lines;
	struct v8_object shared;
	bool has_function; /* `shared` is the one that the walker read */
	bool is_certain;   /* and it was the frame's function at the time of the sample */
};

static bool wants_lines(const struct site *site)
{
	return site->record->header.detail & V8_SITE_LINES;
}

static bool is_late(const struct site *site)
{
	return site->record->header.detail & V8_SITE_LATE;
}

static void write_frame(struct site *site, const char *name, const char *file,
			struct v8_stored_frame frame)
{
	writer_bytes(site->out, &frame, sizeof(frame));
	writer_bytes(site->out, name, strlen(name) + 1);
	writer_bytes(site->out, file, strlen(file) + 1);
}

static bool add_marker(struct site *site, const char *name)
{
	write_frame(site, name, "", (struct v8_stored_frame){ 0 });
	return true;
}

static bool add_call(struct site *site, const struct v8_call *call, bool is_inlined)
{
	AUTO(v8_function_deinit) struct v8_function function;
	struct v8_stored_frame frame = { .is_inlined = is_inlined };
	AUTO_FREE char *file = NULL;

	if (!v8_function_read(site->heap, site->known, &call->shared, &function))
		return false;
	/* A function that WebAssembly exports is called by its number. */
	if (!function.file && isdigit((unsigned char)*function.name))
		return add_marker(site, V8_NAME_WASM);
	/* A function without a name is known by its first line. */
	if (wants_lines(site) || !*function.name)
		frame.line = v8_function_line(
			site->heap, site->lines, &function,
			wants_lines(site) && call->position >= 0 ? call->position : function.start);
	if (site->wants_start_lines || !*function.name)
		frame.start_line =
			v8_function_line(site->heap, site->lines, &function, function.start);
	file = script_path(!function.file ? "" : *function.file ? function.file : "<eval>");
	write_frame(site, *function.name ? function.name : FRAME_NAME_ANONYMOUS, file, frame);
	return true;
}

static bool add_function(struct site *site, int32_t position)
{
	return add_call(site, &(struct v8_call){ site->shared, position }, false);
}

static bool add_interpreted(struct site *site)
{
	const int64_t offset = (int64_t)site->record->bytecode_offset + V8_HEAP_TAG -
			       site->heap->layout->bytecode_start;
	struct v8_object bytecode;

	if (!wants_lines(site) || !v8_function_bytecode(site->heap, &site->shared, &bytecode))
		return add_function(site, -1);
	return add_function(site, v8_bytecode_position(site->heap, &bytecode, offset));
}

static bool add_optimized(struct site *site, const struct v8_code *code)
{
	AUTO_ARRAY v8_call_list calls = { 0 };

	if (!v8_code_calls(site->heap, code,
			   code->start + code->offset == site->record->call.address, &calls))
		return false;
	for (size_t i = calls.len; i--;) {
		if (!add_call(site, &calls.items[i], i + 1 < calls.len))
			return false;
	}
	return true;
}

/* Adds what the code tells by itself. Only optimized code knows its function. */
static bool add_code(struct site *site, const struct v8_code *code)
{
	switch (code->kind) {
	case V8_CODE_OPTIMIZED:
		return add_optimized(site, code);
	case V8_CODE_REGEXP:
		return add_marker(site, V8_NAME_REGEXP);
	case V8_CODE_WASM:
		return add_marker(site, V8_NAME_WASM);
	default:
		return false;
	}
}

/* Adds the frame's function, which is known to be running this code. */
static bool add_running(struct site *site, const struct v8_code *code)
{
	if (code->kind == V8_CODE_OPTIMIZED)
		return add_optimized(site, code);
	return add_function(site, wants_lines(site)
					  ? v8_baseline_position(site->heap, code, &site->shared)
					  : -1);
}

static bool is_unchanged(struct site *site, const struct v8_place *place)
{
	struct v8_code_window window;

	return process_memory_read(&site->heap->memory, v8_code_window_start(place->address),
				   &window, sizeof(window)) &&
	       v8_code_check(&window) == place->check;
}

static bool find_code(struct site *site, const struct v8_place *place, struct v8_code *code)
{
	return place->address && v8_code_find(site->heap, place->address, code) &&
	       is_unchanged(site, place);
}

/* Optimized code leads to its function too, which is the only way once that has moved. */
static bool function_runs(struct site *site, const struct v8_code *code)
{
	struct v8_object moved;

	if (site->has_function)
		return v8_code_runs(site->heap, code, &site->shared);
	return code->kind == V8_CODE_OPTIMIZED && v8_load_function(site->heap, code, -1, &moved) &&
	       v8_function_identity(site->heap, &moved) == site->record->identity;
}

/* Whether the code at the leaf's address can be believed with no function to confirm it. */
static bool is_recent(const struct site *site)
{
	return site->record->time && clock_monotonic() < site->record->time + V8_BARE_CODE_PERIOD;
}

/*
 * Adds code that has no function, such as a regular expression's. A late walk may have lost the
 * frame's function, and only guessed at this code. But the wrapper of a function that WebAssembly
 * exports does run as a built-in function.
 */
static bool add_marked(struct site *site, const struct v8_code *code)
{
	const bool is_wrapper = code->kind == V8_CODE_WASM && site->has_function &&
				v8_function_is_built_in(site->heap, &site->shared);

	if (is_late(site) && (site->record->header.detail & V8_SITE_HAS_FUNCTION) && !is_wrapper)
		return false;
	return code->kind != V8_CODE_OPTIMIZED && add_code(site, code);
}

/* The frame is that of a function that has made a call, or that a built-in is running. */
static bool add_caller(struct site *site)
{
	const struct v8_place *place = &site->record->call;
	struct v8_code code;
	const bool has_code = find_code(site, place, &code);

	if (has_code && function_runs(site, &code))
		return add_running(site, &code);
	if (!site->is_certain || (has_code && code.kind == V8_CODE_OPTIMIZED && is_late(site)))
		return has_code && add_marked(site, &code);
	if (!add_interpreted(site))
		return false;
	/* The code has gone, and with it the calls that may have been inlined there. */
	return !place->address || is_unchanged(site, place) || add_marker(site, FRAME_NAME_UNKNOWN);
}

/* If the frame is not the leaf's own, the leaf is in its prologue or its epilogue. */
static bool add_leaf(struct site *site)
{
	struct v8_code leaf, caller;

	if (!find_code(site, &site->record->leaf, &leaf))
		return site->is_certain && add_function(site, -1);
	if (function_runs(site, &leaf))
		return add_running(site, &leaf);
	if (find_code(site, &site->record->call, &caller) && function_runs(site, &caller)) {
		if (!add_running(site, &caller))
			return false;
	} else if (!(site->record->header.detail & V8_SITE_HAS_FUNCTION)) {
		return is_recent(site) ? add_code(site, &leaf) : add_marked(site, &leaf);
	} else if (!site->is_certain || (leaf.kind == V8_CODE_OPTIMIZED && is_late(site))) {
		return add_marked(site, &leaf);
	} else if (!add_function(site, -1)) {
		return false;
	}
	/* Without the place of the call, an inlined function might be left out between. */
	if (!site->record->call.address || !is_recent(site))
		return true;
	return leaf.kind == V8_CODE_BASELINE || leaf.kind == V8_CODE_STUB || add_code(site, &leaf);
}

/*
 * A copy of a stack is walked late. By then a minor collection may have moved the frame's function,
 * and put another in its place. So something else in the copy must agree: an unoptimized frame
 * points to its bytecode, and a built-in function runs no generated code. A built-in's frame may
 * still hold the bytecode of an earlier one, and then its context must agree.
 */
static bool frame_agrees(struct site *site)
{
	const struct v8_site_record *record = site->record;
	struct v8_object in_frame, own;
	const bool has_bytecode = v8_load_as(site->heap, record->bytecode,
					     site->heap->layout->types.bytecode, &in_frame);

	if (v8_function_is_built_in(site->heap, &site->shared))
		return !record->leaf.address && !record->call.address &&
		       (!has_bytecode || record->header.detail & V8_SITE_OWN_CONTEXT);
	return has_bytecode && v8_function_bytecode(site->heap, &site->shared, &own) &&
	       own.address == in_frame.address;
}

bool v8_site_read(struct v8_reader *reader, const struct v8_site_record *record, struct writer *out)
{
	struct v8_heap *heap = &reader->heap;
	struct site site = { heap,
			     &reader->lines,
			     &reader->known,
			     record,
			     out,
			     .wants_start_lines = reader->wants_start_lines };

	memory_blocks_clear(&heap->blocks);
	name_cache_drop_unconfirmed(&reader->known);
	heap->worker = record->worker;
	site.has_function =
		v8_load_as(heap, record->shared, heap->layout->types.shared, &site.shared) &&
		v8_function_identity(heap, &site.shared) == record->identity;
	site.is_certain = site.has_function && (!is_late(&site) || frame_agrees(&site));
	return record->leaf.address ? add_leaf(&site) : add_caller(&site);
}
