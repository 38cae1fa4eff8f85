/*
 * The input is a byte of choices; code, a table, data and relocations, each with a 16-bit length;
 * and a stack. The data is for the runtime's moduledata and the trees of inlined calls.
 */
#include <assert.h>

#include "support/unwind_check.h"
#include "symbols/go.h"

/* Beside those of small_elf.h. */
enum {
	OWN_MODULE = 0x40, /* moduledata has a section, as from Go 1.26 */
	MERGED = 0x80,	   /* the table has none, and must be searched for */
};

enum {
	PARTS_FROM_INPUT = 4,
	PLACES = 16
};

static void look_up(struct binary *binary, size_t code_size)
{
	const struct symbol_options options = { .lines = true };
	AUTO(frames_deinit) struct frames frames = { .options = &options };
	AUTO_PTR(elf_layout) struct elf_layout *layout = elf_layout_create(binary);
	AUTO_PTR(gopclntab) struct gopclntab *table = gopclntab_create(layout);

	for (size_t i = 0; table && i < PLACES; i++) {
		uint64_t at = SMALL_ELF_STRIDE + code_size * i / PLACES;
		struct go_function function;

		if (gopclntab_find(table, at, &function))
			assert(function.start <= at && at < function.end);
		frames_clear(&frames);
		assert(go_add_frames(table, at, &frames) == (frames.list.len > 0));
		array_for_each(frame, &frames.list)
			assert(strlen(frame->name) < binary_size(binary));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char note[] = "\4\0\0\0\0\0\0\0\4\0\0\0Go\0";
	struct cursor input = cursor_over(data, size);
	uint8_t kind = cursor_u8(&input);
	struct small_elf_part parts[] = {
		{ .name = ".text" },
		{ .name = kind & MERGED ? ".data.rel.ro" : ".gopclntab" },
		{ .name = kind & OWN_MODULE ? ".go.module" : ".noptrdata" },
		{ .name = ".rela.dyn" },
		{ .name = kind & SMALL_ELF_NO_SECTIONS ? ".note.go.buildid" : ".go.buildinfo",
		  .bytes = cursor_over(note, sizeof(note)) },
	};
	AUTO_PTR(binary) struct binary *binary = NULL;

	small_elf_take_parts(&input, parts, PARTS_FROM_INPUT);
	binary = small_elf_create(kind, parts, ARRAY_SIZE(parts));
	look_up(binary, parts[0].bytes.size);
	unwind_check(binary, kind, parts[0].bytes.size, input);
	return 0;
}
