/*
 * Steps over one frame of V8's generated code or of its embedded built-ins. All of these chain by
 * the frame pointer. The word below it is a small integer, which gives the type of a stub's frame,
 * or else a context, and then a JavaScript function follows.
 *
 * Only the leaf may lack a frame. Bytecode handlers and inline caches run on their caller's, so
 * they take two steps: one shows the built-in by its address, and the next shows the caller.
 * call.h finds where that caller stands, and wasm.h has the leaves of WebAssembly.
 */
#pragma once

#include "runtime/v8/call.h"
#include "runtime/v8/wasm.h"

#ifdef __bpf__
#define V8_LATENESS 0
#define v8_sample_time(call) bpf_ktime_get_ns()
#define v8_thread_time(call) (current_task()->start_time >> 20)
#define v8_watch_heap(call, object)
#else
#include "runtime/v8/collections.h"
#define V8_LATENESS V8_SITE_LATE
#define v8_sample_time(call) ((call)->remote->stack->time)
/* A copy does not say when its thread began. A thread's ID is not reused within seconds. */
#define v8_thread_time(call) (v8_sample_time(call) >> 33)
#define v8_watch_heap(call, object)                                                \
	({                                                                         \
		if (v8_needs_watch((call)->host, (call)->walker))                  \
			v8_watch_count((call)->host, v8_find_count(call, object)); \
	})
#endif

/* Where the interpreter keeps its place while it runs, as DWARF numbers. */
#define V8_BYTECODE_REGISTER (WALK_ARM64 ? 20 : 12)
#define V8_BYTECODE_OFFSET_REGISTER (WALK_ARM64 ? 19 : 9)

#define V8_SHARED_FIELD(type, v8, offset) RUNTIME_FIELD(type, (v8)->shared, offset, V8_SHARED_SIZE)

#define V8_PAGE_SIZE (256 << 10)
#define V8_PAGE_METADATA 8
/* A Heap is a member of its Isolate, and lies less far into it than this. */
#define V8_MAX_HEAP_IN_ISOLATE (128 << 10)

/* Where the heap that holds an object, or code, counts its full collections; or 0. */
WALK_INLINE __u64 v8_find_count(const struct runtime_call *call, __u64 address)
{
	const struct v8_collection_layout *layout = &v8_layout_of(call)->collections;
	__u64 page = address - address % V8_PAGE_SIZE, heap, isolate;

	if (!layout->heap_count)
		return 0;
	if (layout->has_metadata)
		page = runtime_read_word(call, page + V8_PAGE_METADATA);
	heap = runtime_read_word(call, page + layout->page_heap);
	isolate = runtime_read_word(call, heap + layout->heap_isolate);
	/* The page may have been given back, and hold anything. */
	return heap - isolate - 1 < V8_MAX_HEAP_IN_ISOLATE ? heap + layout->heap_count : 0;
}

/* The heap is found through the function, since a built-in's code lies in no heap. */
WALK_INLINE __u64 v8_note_collections(const struct runtime_call *call)
{
	struct v8_state *v8 = v8_state_of(call);
	struct v8_site_record *site = &v8->site;

	site->count_address = v8_find_count(call, site->header.detail & V8_SITE_HAS_FUNCTION
							  ? v8->frame.function
							  : call->walker->walk.address);
	if (site->count_address)
		site->count = (__u32)runtime_read_word(call, site->count_address);
	return 0;
}
RUNTIME_PART(v8_note_collections)

/*
 * No type is checked here, since user space does that before it names anything. An object that the
 * collector is moving keeps all its fields but the first, so the old copy will do.
 */
WALK_INLINE void v8_read_function(const struct runtime_call *call)
{
	const struct v8_frame_layout *layout = v8_layout_of(call);
	struct v8_state *v8 = v8_state_of(call);

	v8->site.shared =
		runtime_read_word(call, v8->frame.function - V8_HEAP_TAG + layout->function_shared);
	/* No further than the last field: the object may end where the mapped memory does. */
	runtime_read(call, v8->shared,
		     bounded_size(layout->shared_literal_id + sizeof(__u32), V8_SHARED_SIZE),
		     v8->site.shared - V8_HEAP_TAG);
	v8->script = V8_SHARED_FIELD(__u64, v8, layout->shared_script);
	v8->site.identity =
		v8_identity(runtime_read_word(call, v8->script - V8_HEAP_TAG + layout->script_id),
			    V8_SHARED_FIELD(__u32, v8, layout->shared_literal_id),
			    V8_SHARED_FIELD(__u64, v8, layout->shared_name));
}

/*
 * Only a built-in function is asked, to save the read. Its context follows its SharedFunctionInfo.
 */
WALK_INLINE bool v8_is_built_in_with_own_context(const struct runtime_call *call)
{
	const struct v8_frame_layout *layout = v8_layout_of(call);
	const struct v8_state *v8 = v8_state_of(call);
	__u64 shared = v8->frame.function - V8_HEAP_TAG + layout->function_shared;

	return V8_SHARED_FIELD(__u32, v8, layout->shared_literal_id) == V8_NO_LITERAL &&
	       runtime_read_word(call, shared + sizeof(shared)) == v8->frame.context_or_type;
}

/* A handler saves its place in the frame only when it makes a call. */
WALK_INLINE __u64 v8_bytecode_offset(const struct runtime_call *call, bool under_leaf)
{
	const __u64 *registers = call->walker->walk.registers.general;
	const struct v8_frame *frame = &v8_state_of(call)->frame;

	if (under_leaf && registers[V8_BYTECODE_REGISTER] == frame->bytecode)
		return (__u32)registers[V8_BYTECODE_OFFSET_REGISTER];
	return frame->bytecode_offset >> 32;
}

WALK_INLINE __u64 v8_tag_site(const struct runtime_call *call)
{
	struct v8_state *v8 = v8_state_of(call);
	struct v8_site_record *site = &v8->site;
	__u64 id = runtime_config(call)->hash_seed + call->walker->runtime.process.serial;

	id = hash_mix(id + site->count, site->worker);
	id = hash_mix(hash_mix(id, site->shared) + site->identity, v8->script);
	id = hash_mix(id + site->leaf.check, site->leaf.address);
	id = hash_mix(id + site->call.check, site->call.address + site->bytecode_offset);
	id = hash_mix(id + site->header.detail, site->time / V8_BARE_CODE_PERIOD);
	if (V8_LATENESS)
		id = hash_mix(id, site->bytecode);
	/* The top bit keeps it apart from the special IDs. */
	id = (id & TAGGED_VALUE_MASK) | (TAGGED_VALUE_MASK + 1) / 2;
	runtime_tag_frame(call, id, 0);
	if (!runtime_id_is_new(call, id))
		return 0;
	if (!site->time)
		runtime_part(v8_note_collections, call);
	runtime_send_new(call, &site->header, id, sizeof(*site));
	return 0;
}
RUNTIME_PART(v8_tag_site)

/* Tags a JavaScript function's frame, or one of generated code that holds no function. */
WALK_INLINE void v8_show_site(const struct runtime_call *call, __u64 fp, bool has_function)
{
	const struct walk *walk = &call->walker->walk;
	struct v8_state *v8 = v8_state_of(call);
	struct v8_site_record *site = &v8->site;

	*site = (struct v8_site_record){ 0 };
	site->header.detail = V8_LATENESS | (runtime_config(call)->lines ? V8_SITE_LINES : 0);
	site->worker = v8_worker(call->walker->runtime.pid, call->walker->runtime.tid,
				 v8_thread_time(call));
	v8->script = 0;
	if (has_function) {
		/* This is the leaf's step, or the second of a built-in that has no frame. */
		bool at_leaf = walk->address == walk->registers.pc;
		bool in_builtin = FRESH(call->walker->runtime.code_is_in_file);

		site->header.detail |= V8_SITE_HAS_FUNCTION;
		v8_read_function(call);
		v8_watch_heap(call, v8->frame.function);
		site->bytecode = v8->frame.bytecode;
		if (V8_LATENESS != 0 && in_builtin && v8_is_built_in_with_own_context(call))
			site->header.detail |= V8_SITE_OWN_CONTEXT;
		if (at_leaf)
			v8_guess_call(call, fp, in_builtin);
		if (runtime_config(call)->lines && in_builtin && !site->call.address)
			site->bytecode_offset = v8_bytecode_offset(call, at_leaf);
	}
	if (!FRESH(call->walker->runtime.code_is_in_file))
		v8_read_place(call, walk->interrupted ? &site->leaf : &site->call, walk->address);
	if (site->leaf.address && (!has_function || site->call.address)) {
		site->time = v8_sample_time(call);
		runtime_part(v8_note_collections, call);
	}
	runtime_part(v8_tag_site, call);
}

WALK_INLINE enum unwind_outcome v8_leave_frame(const struct runtime_call *call, __u64 fp)
{
	const struct v8_frame *frame = &v8_state_of(call)->frame;
	struct walk *walk = &call->walker->walk;

	walk->fp = (struct walk_register){ frame->caller_fp, WALK_KNOWN };
	walk->aux.source = WALK_LOST;
	walk->others_source = WALK_LOST;
	/* On arm64, the frame through which C++ calls JavaScript goes on above its record. */
	walk->sp_unknown = WALK_ARM64;
	return walk_enter(walk, frame->return_address, fp + 2 * sizeof(fp), false);
}

WALK_INLINE enum unwind_outcome v8_step(const struct runtime_call *call)
{
	struct v8_frame *frame = &v8_state_of(call)->frame;
	struct walk *walk = &call->walker->walk;
	__u64 fp = walk->fp.value, filled, type;
	enum v8_wasm_leaf leaf = V8_NOT_WASM;
	bool has_function;

	if (walk->fp.source == WALK_LOST || walk_is_32_bit(walk))
		return UNWIND_CHAIN_END;
	if (walk->fp.source == WALK_SAVED) {
		if (!walk_read(runtime_stack(call), fp, walk->words, sizeof(fp)))
			return UNWIND_UNREADABLE;
		fp = walk->words[0];
	}
	if (fp % sizeof(fp))
		return UNWIND_BAD_FRAME;
	if (!walk_read(runtime_stack(call), fp - offsetof(struct v8_frame, caller_fp), frame,
		       sizeof(*frame)))
		return UNWIND_UNREADABLE;

	/* A frame that the deoptimizer has dropped may point to itself. */
	if (frame->caller_fp == fp)
		return UNWIND_BAD_FRAME;

	/* In a prologue or an epilogue, what lies below the stack pointer is left over. */
	filled = fp - walk->sp;
	has_function = filled >= 2 * sizeof(fp) &&
		       (frame->context_or_type & frame->function & V8_HEAP_TAG);
	type = filled ? v8_frame_type(frame->context_or_type) : 0;

	if (!has_function && (walk->interrupted || walk->address == walk->registers.pc))
		leaf = runtime_part(v8_wasm_leaf, call, fp);
	if (leaf != V8_NOT_WASM) {
		if (leaf >= V8_WASM_BUILTIN_ON_FRAME)
			return v8_leave_wasm_leaf(call, leaf);
	} else if (call->walker->runtime.code_is_in_file && (walk->interrupted || !has_function)) {
		/* Stubs between functions differ from tier to tier, and would split the graph. */
		if (!walk->interrupted) {
			runtime_hide_frame(call);
		} else if (has_function) {
			walk->interrupted = false;
			return UNWIND_CONTINUE;
		}
	} else if (type && v8_layout_of(call)->code_log == V8_LOGS_ALL) {
		/* The frame keeps its address. */
	} else if (v8_is_wasm_type(call, type)) {
		if (v8_layout_of(call)->code_log == V8_LOGS_NOTHING)
			runtime_tag_frame(call, V8_ID_WASM, 0);
	} else {
		v8_show_site(call, fp, has_function);
	}
	return v8_leave_frame(call, fp);
}
