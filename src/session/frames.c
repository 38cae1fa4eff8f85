#include "session/frames.h"

#include "base/text.h"
#include "symbols/kallsyms.h"

struct named_address {
	struct {
		uint64_t binary; /* 0 for the kernel */
		uint64_t offset;
	} key;
	uint32_t first; /* in `runs` */
	uint16_t count;
	bool has_name;
};

void frame_namer_init(struct frame_namer *namer, struct symbolizer *symbolizer,
		      const struct symbol_options *options, const struct sampler_plan *plan)
{
	*namer = (struct frame_namer){ symbolizer, options, plan,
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
}

static enum frame_kind kind_of(enum symbol_language language, enum frame_kind otherwise)
{
	static const enum frame_kind kinds[] = {
		[SYMBOL_CPP] = FRAME_CPP,
		[SYMBOL_RUST] = FRAME_RUST,
		[SYMBOL_GO] = FRAME_GO,
		[SYMBOL_JAVA] = FRAME_JAVA,
		[SYMBOL_JAVASCRIPT] = FRAME_JAVASCRIPT,
	};
	bool jit_language = language == SYMBOL_JAVA || language == SYMBOL_JAVASCRIPT;

	/* The kind decides the folded suffix, which must say where the code ran. */
	if (language == SYMBOL_OTHER || otherwise == FRAME_KERNEL ||
	    jit_language != (otherwise == FRAME_JIT))
		return otherwise;
	return kinds[language];
}

static void add_symbols(struct frame_namer *namer, const struct symbol_result *result,
			enum frame_kind kind, uint32_t module, frame_list *frames)
{
	for (size_t i = 0; i < result->count; i++) {
		const struct symbol_frame *symbol = &result->frames[i];
		struct frame frame = {
			.name = profile_add_string(namer->profile, symbol->name),
			.line = symbol->line,
			.module = module,
			.kind = kind_of(symbol->language, kind),
			.flags = (symbol->inlined ? FRAME_INLINED : 0) |
				 (symbol->file ? FRAME_SHOW_SOURCE : 0),
		};

		frame.file = profile_add_string(namer->profile, symbol->file);
		array_push(frames, profile_add_frame(namer->profile, &frame));
	}
}

/* `[libfoo.so]`, for code that has no symbol. */
static void add_place(struct frame_namer *namer, const char *place, enum frame_kind kind,
		      uint32_t module, frame_list *frames)
{
	AUTO_FREE char *name = xasprintf(place[0] == '[' ? "%s" : "[%s]", place);
	struct frame frame = { .name = profile_add_string(namer->profile, name),
			       .module = module,
			       .kind = kind };

	array_push(frames, profile_add_frame(namer->profile, &frame));
}

static bool name_in_file(struct frame_namer *namer, const struct raw_frame *frame,
			 frame_list *frames)
{
	struct symbol_result result =
		symbolize_file(namer->symbolizer, frame->binary, frame->offset);
	const char *path = binary_path(frame->binary);
	uint32_t module = profile_add_module(namer->profile, path, result.build_id);

	add_symbols(namer, &result, FRAME_NATIVE, module, frames);
	if (!result.count)
		add_place(namer, text_basename(path), FRAME_NATIVE, module, frames);
	return result.count;
}

static bool name_in_kernel(struct frame_namer *namer, uint64_t address, struct time_span when,
			   frame_list *frames)
{
	struct symbol_result result = symbolize_kernel(namer->symbolizer, address, when);
	AUTO_FREE char *place = xasprintf("[%s]", result.module ?: "kernel");
	uint32_t module = profile_add_module(namer->profile, place, result.build_id);

	add_symbols(namer, &result, FRAME_KERNEL, module, frames);
	if (!result.count)
		add_place(namer, place, FRAME_KERNEL, module, frames);
	return result.count;
}

/* `frame` has no binary for a kernel address. */
static bool add_cached(struct frame_namer *namer, const struct raw_frame *frame,
		       struct time_span when, frame_list *frames)
{
	struct named_address probe = { .key = { frame->binary ? binary_id(frame->binary) : 0,
						frame->offset } };
	struct named_address *entry = table_find(&namer->named, &probe.key);

	if (!entry && !frame->binary &&
	    !symbolizer_kernel_is_fixed(namer->symbolizer, frame->offset))
		return name_in_kernel(namer, frame->offset, when, frames);
	if (!entry) {
		probe.first = namer->runs.len;
		probe.has_name = frame->binary
					 ? name_in_file(namer, frame, &namer->runs)
					 : name_in_kernel(namer, frame->offset, when, &namer->runs);
		probe.count = namer->runs.len - probe.first;
		entry = table_insert(&namer->named, &probe.key, NULL);
		*entry = probe;
	}
	for (size_t i = 0; i < entry->count; i++)
		array_push(frames, namer->runs.items[entry->first + i]);
	return entry->has_name;
}

bool frame_namer_add_jit(struct frame_namer *namer, struct process_handle *process,
			 uint64_t address, struct time_span when, frame_list *frames)
{
	struct symbol_result result = symbolize_jit(namer->symbolizer, process, address, when);

	add_symbols(namer, &result, FRAME_JIT, 0, frames);
	if (!result.count)
		add_place(namer, FRAME_NAME_UNKNOWN, FRAME_NATIVE, 0, frames);
	return result.count;
}

bool frame_namer_add_user(struct frame_namer *namer, const struct raw_stack *stack,
			  const struct raw_frame *frame, frame_list *frames)
{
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
