#include "unwind/source.h"

#include <elf.h>
#include <string.h>

#include "base/text.h"
#include "unwind/cfi.h"
#include "unwind/go.h"
#include "unwind/infer.h"
#include "unwind/plt.h"
#include "unwind/repair.h"
#include "unwind/trampolines.h"

#define CODE_MARGIN (16 << 10)
#define PAGE_WORK (8 << 20) /* about as many bytes of call frame instructions */
#define MAX_PAGE_SEGMENTS 4

struct unwind_source {
	const struct unwind_abi *abi;
	struct elf_layout *layout;
	struct gopclntab *go;
	struct cfi_section *eh_frame;
	struct cfi_section *debug_frame;
	const struct debug_search *search;
	bool tried_debug_frame;
	size_t memory;
};

struct unwind_source *unwind_source_create(struct binary *binary, const struct debug_search *search)
{
	AUTO_PTR(elf_layout) struct elf_layout *layout = elf_layout_create(binary);
	const struct unwind_abi *abi =
		layout ? unwind_abi_find(layout->machine, layout->word_size) : NULL;
	struct unwind_source *source;

	if (!abi)
		return NULL;
	source = xcalloc(1, sizeof(*source));
	source->abi = abi;
	source->search = search;
	source->go = gopclntab_create(layout);
	source->eh_frame = cfi_section_open_eh_frame(layout);
	source->layout = TAKE_PTR(layout);
	return source;
}

void unwind_source_destroy(struct unwind_source *source)
{
	if (!source)
		return;
	gopclntab_destroy(source->go);
	cfi_section_destroy(source->eh_frame);
	cfi_section_destroy(source->debug_frame);
	elf_layout_destroy(source->layout);
	free(source);
}

/* Opening one means reading it whole, which the stubs that every file has do not justify. */
static void open_debug_frame(struct unwind_source *source, const struct draft *draft)
{
	AUTO_PTR(elf_layout) struct elf_layout *debug = NULL;

	/* Go's says less than its own table does. */
	if (source->tried_debug_frame || source->go || !infer_has_missing_code(draft))
		return;
	source->tried_debug_frame = true;
	source->debug_frame = cfi_section_open_debug_frame(source->layout);
	if (!source->debug_frame)
		debug = debug_file_find(source->layout, source->search);
	if (debug && debug->word_size == source->abi->word_size)
		source->debug_frame = cfi_section_open_debug_frame(debug);
}

static void fill_layers(struct unwind_source *source, struct draft *draft)
{
	if (source->go)
		go_fill(source->go, draft);
	if (source->eh_frame)
		cfi_fill(source->eh_frame, draft);
	open_debug_frame(source, draft);
	if (source->debug_frame)
		cfi_fill(source->debug_frame, draft);
	if (!source->go)
		repair_fill(draft);
	plt_fill(draft);
	infer_fill(draft);
	trampolines_fill(draft);
}

/* Fills in the part of a segment that lies in the page at file offset `page_start`, if any does. */
static bool fill_segment(struct unwind_source *source, const struct elf_segment *segment,
			 uint64_t page_start, struct draft draft)
{
	uint64_t file_size = binary_size(source->layout->binary), bias, first, last, start, end;
	AUTO_FREE uint8_t *code = NULL;

	if (segment->offset >= file_size || segment->address > INT64_MAX)
		return false;
	bias = segment->address - segment->offset;
	first = segment->offset;
	last = first + MIN(segment->file_size, file_size - first);
	start = MAX(first, page_start);
	end = MIN(last, page_start + UNWIND_PAGE_SIZE);
	if (start >= end)
		return false;
	draft.ids += start - page_start;
	draft.start = start + bias;
	draft.end = end + bias;
	draft.segment_size = last - first;
	start -= MIN(start - first, CODE_MARGIN);
	end += MIN(last - end, CODE_MARGIN);
	draft.code = code = elf_read_range(source->layout, start, end - start);
	draft.code_start = start + bias;
	draft.code_end = end + bias;
	if (code)
		fill_layers(source, &draft);
	else
		draft_fill(&draft, 0, UINT64_MAX, UNWIND_RULE_OF(UNWIND_RULE_UNSUPPORTED));
	return true;
}

void unwind_source_fill(struct unwind_source *source, uint32_t page, struct table *rules,
			size_t *rules_added, uint16_t ids[UNWIND_PAGE_SIZE])
{
	const struct elf_layout *layout = source->layout;
	struct draft draft = { .abi = source->abi, .layout = layout, .work = PAGE_WORK };
	size_t filled = 0;

	draft.ids = ids;
	draft.rules = rules;
	draft.rules_added = rules_added;
	memset(ids, 0xff, UNWIND_PAGE_SIZE * sizeof(*ids));
	array_for_each(segment, &layout->segments) {
		if (segment->type == PT_LOAD && (segment->flags & PF_X) &&
		    filled < MAX_PAGE_SEGMENTS)
			filled += fill_segment(source, segment, (uint64_t)page << UNWIND_PAGE_SHIFT,
					       draft);
	}
	source->memory = sizeof(*source) + elf_layout_memory(layout);
	if (source->go)
		source->memory += GOPCLNTAB_MEMORY;
	if (source->eh_frame)
		source->memory += cfi_section_rest(source->eh_frame);
	if (source->debug_frame)
		source->memory += cfi_section_rest(source->debug_frame);
}

size_t unwind_source_memory(const struct unwind_source *source)
{
	return source->memory;
}

bool unwind_holds_generated_code(const struct binary *binary)
{
	const char *path = binary_path(binary);
	char magic[SELFMAG];

	if (binary_read(binary, 0, magic, sizeof(magic)))
		return memcmp(magic, ELFMAG, SELFMAG) != 0;
	/* A JIT's shared memory changes too often to be read. */
	return strstr(path, "memfd:") || text_starts_with(path, "/dev/") ||
	       text_starts_with(path, "/SYSV");
}
