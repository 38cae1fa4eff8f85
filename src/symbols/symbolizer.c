#include "symbols/symbolizer.h"

#include "base/table.h"
#include "symbols/jit.h"
#include "symbols/kernel.h"
#include "symbols/native.h"
#include "symbols/vmlinux.h"

enum {
	/* What the caches may hold between batches and during one, unless one file needs more. */
	RESTING_MEMORY = 20 << 20,
	PEAK_MEMORY = 128 << 20,
	MAX_DESCRIPTORS = 6,
	/* A source that has had no sample for this many batches is read again if it gets one. */
	MAX_IDLE_BATCHES = 600,
};

struct source_key {
	uint64_t id;
	uint64_t is_process;
};

/* What has been read of one file, or of one process's JIT code. */
struct source {
	struct source_key key;
	struct native_names *native;
	struct jit_names *jit;
	uint64_t batch; /* in which it was last used */
	uint64_t use;
	size_t memory;
	size_t descriptors;
};

struct symbolizer {
	struct symbol_options options;
	const struct log *log;
	struct debug_search search;
	struct frames frames;
	struct kernel_names *kernel;
	struct vmlinux *vmlinux; /* NULL if there is none */
	bool vmlinux_sought;
	struct table sources;
	size_t memory;
	size_t descriptors;
	uint64_t batch;
	uint64_t uses;
};

struct symbolizer *symbolizer_create(const struct symbol_options *options, const struct log *log)
{
	struct symbolizer *symbolizer = xmalloc(sizeof(*symbolizer));
	struct error err;

	*symbolizer = (struct symbolizer){
		.options = *options,
		.log = log,
		.search = { options->debug_dirs, options->debug_dir_count, NULL, log },
		.frames.options = &symbolizer->options,
		.kernel = kernel_names_create("/proc", log),
		.sources = TABLE_OF(struct source, key),
		.batch = 1,
	};
	if (options->debuginfod) {
		symbolizer->search.debuginfod = debuginfod_create(log, &err);
		if (!symbolizer->search.debuginfod)
			log_warning(log, "--debuginfod fetches nothing: %s", err.message);
	}
	return symbolizer;
}

static void drop_source(struct symbolizer *symbolizer, struct source *source)
{
	symbolizer->memory -= source->memory;
	symbolizer->descriptors -= source->descriptors;
	native_names_destroy(source->native);
	jit_names_destroy(source->jit);
	table_remove(&symbolizer->sources, source);
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	while (symbolizer->sources.len)
		drop_source(symbolizer,
			    table_at(&symbolizer->sources, symbolizer->sources.len - 1));
	table_deinit(&symbolizer->sources);
	kernel_names_destroy(symbolizer->kernel);
	vmlinux_destroy(symbolizer->vmlinux);
	debuginfod_destroy(symbolizer->search.debuginfod);
	frames_deinit(&symbolizer->frames);
	free(symbolizer);
}

static void account(struct symbolizer *symbolizer, struct source *source)
{
	symbolizer->memory -= source->memory;
	symbolizer->descriptors -= source->descriptors;
	source->memory =
		source->jit ? jit_names_memory(source->jit) : native_names_memory(source->native);
	source->descriptors = source->jit ? 0 : native_names_descriptors(source->native);
	symbolizer->memory += source->memory;
	symbolizer->descriptors += source->descriptors;
}

static void drop_least_recent(struct symbolizer *symbolizer, bool with_descriptors)
{
	struct source *oldest = NULL;

	for (size_t i = 0; i < symbolizer->sources.len; i++) {
		struct source *source = table_at(&symbolizer->sources, i);

		if ((!with_descriptors || source->descriptors) &&
		    (!oldest || source->use < oldest->use))
			oldest = source;
	}
	if (oldest)
		drop_source(symbolizer, oldest);
}

/* DWARF goes first, being quick to read again; then whole sources, but never the last one. */
static void shrink(struct symbolizer *symbolizer, size_t limit)
{
	while (symbolizer->descriptors > MAX_DESCRIPTORS)
		drop_least_recent(symbolizer, true);
	for (size_t i = 0; i < symbolizer->sources.len && symbolizer->memory > limit; i++) {
		struct source *source = table_at(&symbolizer->sources, i);

		if (source->native) {
			native_names_trim(source->native);
			account(symbolizer, source);
		}
	}
	while (symbolizer->memory > limit && symbolizer->sources.len > 1)
		drop_least_recent(symbolizer, false);
}

static struct source *begin_lookup(struct symbolizer *symbolizer, struct source_key key)
{
	const struct source *known = table_find(&symbolizer->sources, &key);

	frames_clear(&symbolizer->frames);
	/* One file that is over the limit alone would otherwise be trimmed for every address. */
	if (!known || known->use != symbolizer->uses)
		shrink(symbolizer, PEAK_MEMORY);
	return table_insert(&symbolizer->sources, &key, NULL);
}

static struct symbol_result end_lookup(struct symbolizer *symbolizer, struct source *source)
{
	source->batch = symbolizer->batch;
	source->use = ++symbolizer->uses;
	account(symbolizer, source);
	return (struct symbol_result){
		.frames = symbolizer->frames.list.items,
		.count = symbolizer->frames.list.len,
		.build_id = source->native ? native_names_build_id(source->native) : NULL,
	};
}

struct symbol_result symbolize_file(struct symbolizer *symbolizer, struct binary *binary,
				    uint64_t offset)
{
	struct source *source =
		begin_lookup(symbolizer, (struct source_key){ binary_id(binary), false });

	if (!source->native)
		source->native = native_names_create(binary, &symbolizer->search);
	native_names_find(source->native, offset, &symbolizer->frames);
	return end_lookup(symbolizer, source);
}

struct symbol_result symbolize_jit(struct symbolizer *symbolizer, struct process_handle *process,
				   uint64_t address, struct time_span when)
{
	struct source *source = begin_lookup(symbolizer, (struct source_key){ process->id, true });

	if (!source->jit)
		source->jit =
			jit_names_create(process, symbolizer->options.jvm_attach, symbolizer->log);
	if (source->batch != symbolizer->batch)
		jit_names_update(source->jit);
	jit_names_find(source->jit, address, when, &symbolizer->frames);
	return end_lookup(symbolizer, source);
}

static void add_kernel_detail(struct symbolizer *symbolizer, uint64_t address)
{
	if (symbolizer->options.no_inline && !symbolizer->options.lines)
		return;
	if (!symbolizer->vmlinux_sought) {
		symbolizer->vmlinux_sought = true;
		symbolizer->vmlinux = vmlinux_find(&symbolizer->search,
						   kernel_names_text_start(symbolizer->kernel));
	}
	if (symbolizer->vmlinux)
		vmlinux_add_detail(symbolizer->vmlinux, address, &symbolizer->frames);
}

struct symbol_result symbolize_kernel(struct symbolizer *symbolizer, uint64_t address,
				      struct time_span when)
{
	struct symbol_result result = { .module = "kernel" };
	struct kallsyms_match match;

	frames_clear(&symbolizer->frames);
	if (!kernel_names_find(symbolizer->kernel, address, when, &match))
		return result;
	frames_add_symbol(&symbolizer->frames, match.name, SYMBOL_OTHER);
	if (!match.module)
		add_kernel_detail(symbolizer, address);
	result.frames = symbolizer->frames.list.items;
	result.count = symbolizer->frames.list.len;
	if (match.module)
		result.module = match.module;
	return result;
}

bool symbolizer_kernel_is_fixed(struct symbolizer *symbolizer, uint64_t address)
{
	return kernel_names_is_fixed(symbolizer->kernel, address);
}

void symbolizer_set_kernel_lookup(struct symbolizer *symbolizer, struct kernel_lookup lookup)
{
	kernel_names_set_lookup(symbolizer->kernel, lookup);
}

void symbolizer_note_kernel_symbol(struct symbolizer *symbolizer,
				   const struct kernel_symbol_event *event)
{
	kernel_names_note(symbolizer->kernel, event);
}

void symbolizer_next_batch(struct symbolizer *symbolizer)
{
	symbolizer->batch++;
	kernel_names_next_batch(symbolizer->kernel);
	for (size_t i = symbolizer->sources.len; i-- > 0;) {
		struct source *source = table_at(&symbolizer->sources, i);
		bool retired = source->jit ? jit_names_is_retired(source->jit)
					   : native_names_is_retired(source->native);

		/* A process is retired just before its last samples are named. */
		if (symbolizer->batch - source->batch > (retired ? 1 : MAX_IDLE_BATCHES))
			drop_source(symbolizer, source);
	}
	if (symbolizer->vmlinux)
		vmlinux_trim(symbolizer->vmlinux);
	shrink(symbolizer, RESTING_MEMORY);
}
