#include "session/name/frames.h"

#include "base/text.h"
#include "session/name/profile_room.h"
#include "symbols/kallsyms.h"
#include "symbols/to_profile.h"

struct named_address {
	struct {
		uint64_t binary; /* 0 for the kernel */
		uint64_t offset;
		uint64_t second, runtime; /* of a runtime's frame, which has no binary */
	} key;
	uint32_t first; /* in `runs` */
	uint16_t count;
	bool has_name;
	uint8_t omitted; /* enum omission */
};

void frame_namer_init(struct frame_namer *namer, struct symbolizer *symbolizer,
		      struct runtime_namer *runtimes, const struct symbol_options *options,
		      const struct sampler_plan *plan)
{
	*namer = (struct frame_namer){ symbolizer, runtimes, options, plan,
				       .named = TABLE_OF(struct named_address, key) };
}

void frame_namer_deinit(struct frame_namer *namer)
{
	table_deinit(&namer->named);
	array_deinit(&namer->runs);
}

void frame_namer_reset(struct frame_namer *namer, struct profile *profile)
{
	table_clear(&namer->named);
	namer->runs.len = 0;
	namer->profile = profile;
	namer->name_limit = SIZE_MAX;
}

static void add_symbols(struct frame_namer *namer, const struct symbol_result *result,
			enum frame_kind kind, uint32_t module, frame_list *frames)
{
	symbols_add_frames(namer->profile, namer->options, result,
			   (struct frame){ .module = module, .kind = kind }, frames);
}

/* `[kernel]` or `[unknown]`, for code that has no symbol. */
static void add_place(struct frame_namer *namer, const char *place, enum frame_kind kind,
		      uint32_t module, frame_list *frames)
{
	AUTO_FREE char *name = xasprintf(place[0] == '[' ? "%s" : "[%s]", place);
	struct frame frame = { .name = profile_add_string(namer->profile, name),
			       .module = module,
			       .kind = kind };

	array_push(frames, profile_add_frame(namer->profile, &frame));
}

/* Stands for a function whose name there was no room for. */
static bool add_unaffordable(struct frame_namer *namer, frame_list *frames)
{
	add_place(namer, FRAME_NAME_MEMORY_LIMIT, FRAME_NATIVE, 0, frames);
	namer->omitted = MAX(namer->omitted, OMITS_NAMES);
	return false;
}

static bool name_in_file(struct frame_namer *namer, const struct raw_frame *frame,
			 frame_list *frames)
{
	struct symbol_result result =
		symbolize_file(namer->symbolizer, frame->binary, frame->offset);

	symbols_add_file_frames(namer->profile, namer->options, &result, binary_path(frame->binary),
				frames);
	if (result.is_partial)
		namer->omitted = result.count ? OMITS_INLINES : OMITS_NAMES;
	return result.count;
}

static bool name_in_kernel(struct frame_namer *namer, uint64_t address, struct time_span when,
			   frame_list *frames)
{
	struct symbol_result result = symbolize_kernel(namer->symbolizer, address, when);
	AUTO_FREE char *place = xasprintf("[%s]", result.module ?: "kernel");
	uint32_t module = profile_add_module(namer->profile, place, result.build_id);

	add_symbols(namer, &result, FRAME_KERNEL, module, frames);
	if (result.is_partial)
		namer->omitted = MAX(namer->omitted, result.count ? OMITS_INLINES : OMITS_NAMES);
	if (!result.count)
		add_place(namer, place, FRAME_KERNEL, module, frames);
	return result.count;
}

static bool add_run(struct frame_namer *namer, const struct named_address *entry,
		    frame_list *frames)
{
	namer->omitted = MAX(namer->omitted, (enum omission)entry->omitted);
	for (size_t i = 0; i < entry->count; i++)
		array_push(frames, namer->runs.items[entry->first + i]);
	return entry->has_name;
}

/* `frame` has no binary for a kernel address. */
static bool add_cached(struct frame_namer *namer, const struct raw_frame *frame,
		       struct time_span when, frame_list *frames)
{
	struct named_address probe = { .key = { frame->binary ? binary_id(frame->binary) : 0,
						frame->offset, 0, RUNTIME_NONE } };
	struct named_address *entry = table_find(&namer->named, &probe.key);

	if (!entry && !profile_has_room_for_names(namer->profile, namer->name_limit))
		return add_unaffordable(namer, frames);
	if (!entry && !frame->binary &&
	    !symbolizer_kernel_is_fixed(namer->symbolizer, frame->offset))
		return name_in_kernel(namer, frame->offset, when, frames);
	if (!entry) {
		enum omission before = namer->omitted;

		namer->omitted = OMITS_NOTHING;
		probe.first = namer->runs.len;
		probe.has_name = frame->binary
					 ? name_in_file(namer, frame, &namer->runs)
					 : name_in_kernel(namer, frame->offset, when, &namer->runs);
		probe.omitted = namer->omitted;
		namer->omitted = before;
		probe.count = namer->runs.len - probe.first;
		entry = table_insert(&namer->named, &probe.key, NULL);
		*entry = probe;
	}
	return add_run(namer, entry, frames);
}

/* A frame without a name is not cached, since its name may yet be sent. */
bool frame_namer_add_runtime(struct frame_namer *namer, enum runtime_id runtime, uint64_t value,
			     uint64_t second, frame_list *frames)
{
	struct named_address probe = { { 0, value, second, runtime },
				       namer->runs.len,
				       .has_name = true };
	struct named_address *entry = table_find(&namer->named, &probe.key);
	struct symbol_result result;

	if (entry)
		return add_run(namer, entry, frames);
	if (!profile_has_room_for_names(namer->profile, namer->name_limit))
		return add_unaffordable(namer, frames);
	result = runtime_name_frame(namer->runtimes, runtime, value, second);
	if (result.is_partial)
		return add_unaffordable(namer, frames);
	if (!result.count) {
		add_place(namer, FRAME_NAME_UNKNOWN, FRAME_NATIVE, 0, frames);
		return false;
	}
	add_symbols(namer, &result, result.frames[0].language, 0, &namer->runs);
	namer->named_runtimes |= RUNTIME_BIT(runtime);
	probe.count = result.count;
	entry = table_insert(&namer->named, &probe.key, NULL);
	*entry = probe;
	return add_run(namer, entry, frames);
}

bool frame_namer_add_jit(struct frame_namer *namer, struct process_handle *process,
			 uint64_t address, struct time_span when, frame_list *frames)
{
	struct symbol_result result = runtime_name_code(namer->runtimes, process, address, when);

	if (result.is_partial || !profile_has_room_for_names(namer->profile, namer->name_limit))
		return add_unaffordable(namer, frames);
	add_symbols(namer, &result, FRAME_JIT, 0, frames);
	if (!result.count)
		add_place(namer, FRAME_NAME_UNKNOWN, FRAME_NATIVE, 0, frames);
	return result.count;
}

bool frame_namer_add_user(struct frame_namer *namer, const struct raw_stack *stack,
			  const struct raw_frame *frame, frame_list *frames)
{
	if (frame->runtime)
		return frame_namer_add_runtime(namer, frame->runtime, frame->offset, frame->second,
					       frames);
	if (frame->binary)
		return add_cached(namer, frame, stack->when, frames);
	if (frame->anonymous)
		return frame_namer_add_jit(namer, stack->process, frame->offset, stack->when,
					   frames);
	add_place(namer, FRAME_NAME_UNKNOWN, FRAME_NATIVE, 0, frames);
	return false;
}

static const char *name_of(const struct profile *profile, uint32_t frame)
{
	return profile_string(profile, profile_frame(profile, frame)->name);
}

static bool is_tracing(const char *name)
{
	static const char *const prefixes[] = {
		"bpf_trace_run", "__bpf_trace_", "__traceiter_", "perf_trace_", "perf_syscall_",
	};

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		if (text_starts_with(name, prefixes[i]))
			return true;
	}
	return kallsyms_is_bpf_program(name);
}

void frame_namer_add_kernel(struct frame_namer *namer, const struct raw_stack *stack,
			    frame_list *frames)
{
	enum {
		MOST_TRACING_FRAMES = 8
	};
	bool traced = !plan_samples_counter(namer->plan) || plan_follows_waits(namer->plan);
	size_t start = frames->len;

	for (size_t i = stack->kernel.len; i--;) {
		const struct raw_frame frame = { .offset = stack->kernel.items[i] };
		size_t before = frames->len;
		bool has_name = add_cached(namer, &frame, stack->when, frames);

		if (traced && i < MOST_TRACING_FRAMES &&
		    is_tracing(name_of(namer->profile, frames->items[before]))) {
			frames->len = before;
			return;
		}
		/* Where the kernel hides its symbols, one [kernel] says as much as thirty. */
		if (!has_name && before > start &&
		    frames->items[before] == frames->items[before - 1])
			frames->len = before;
	}
}

void frame_namer_keep_names(struct frame_namer *namer, const raw_stack_list *stacks)
{
	if (!runtime_namer_is_forgetting(namer->runtimes))
		return;
	for (size_t i = 0; i < stacks->len; i++) {
		const struct raw_stack *stack = stacks->items[i];

		array_for_each(word, &stack->side)
			runtime_name_frame(namer->runtimes, stack->side_runtime,
					   *word & ~SIDE_WORD_ENTRY, 0);
		array_for_each(frame, &stack->user) {
			if (frame->runtime)
				runtime_name_frame(namer->runtimes, frame->runtime, frame->offset,
						   frame->second);
		}
	}
}

bool frames_start_at_entry(const struct profile *profile, const uint32_t *frames, size_t count)
{
	static const char *const entries[] = {
		"_start",	"__libc_start_main", "__libc_start_call_main",
		"main",		"start_thread",	     "clone",
		"clone3",	"__clone",	     "__clone3",
		"thread_start", "runtime.goexit",    "runtime.mstart",
	};
	/* libc's own part of the way to main() may have no symbols. */
	enum {
		UNNAMED_ALLOWED = 2
	};

	for (size_t i = 0; i < count && i <= UNNAMED_ALLOWED; i++) {
		const char *name = name_of(profile, frames[i]);

		for (size_t j = 0; j < ARRAY_SIZE(entries); j++) {
			if (name[0] == entries[j][0] && strcmp(name, entries[j]) == 0)
				return true;
		}
		if (name[0] != '[')
			break;
	}
	return false;
}
