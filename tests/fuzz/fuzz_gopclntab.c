/* The input is a byte of choices, code and a table that each have a 16-bit length, and a stack. */
#include <assert.h>

#include "elf/gopclntab.h"
#include "support/unwind_check.h"

#define MERGED 0x80 /* the table has no section of its own, and must be searched for */

static void look_up(struct binary *binary, size_t code_size)
{
	AUTO_PTR(elf_layout) struct elf_layout *layout = elf_layout_create(binary);
	AUTO_PTR(gopclntab) struct gopclntab *table = gopclntab_create(layout);
	struct go_function function;

	for (size_t at = SMALL_ELF_STRIDE; table && at < SMALL_ELF_STRIDE + code_size; at += 29) {
		if (!gopclntab_find(table, at, &function))
			continue;
		assert(function.start <= at && at < function.end);
		assert(strlen(gopclntab_name(table, &function)) < binary_size(binary));
		assert(strlen(gopclntab_file(table, &function, at)) < binary_size(binary));
		gopclntab_line(table, &function, at);
		gopclntab_inlined_call(table, &function, at, &(struct go_inlined_call){ 0 });
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over(data, size);
	uint8_t choices = cursor_u8(&input), kind = choices & 3;
	struct small_elf_part parts[] = {
		{ .name = ".text" },
		{ .name = choices & MERGED ? ".data.rel.ro" : ".gopclntab" },
		{ .name = ".go.buildinfo", .bytes = cursor_over("", 1) },
	};
	AUTO_PTR(binary) struct binary *binary = NULL;

	for (size_t i = 0; i < 2; i++) {
		size_t length = cursor_u16(&input);

		parts[i].bytes = cursor_slice(&input, MIN(length, cursor_left(&input)));
	}
	binary = small_elf_create(kind, parts, ARRAY_SIZE(parts));
	look_up(binary, parts[0].bytes.size);
	unwind_check(binary, kind, parts[0].bytes.size, input);
	return 0;
}
