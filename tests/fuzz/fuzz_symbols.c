/* An ELF file: its headers, symbol tables, PLT, MiniDebugInfo, DWARF and Go table. */
#include <elf.h>

#include "elf/layout.h"
#include "symbols/symbolizer.h"

enum {
	PLACES = 24
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct symbol_options options = { .lines = true };
	AUTO_PTR(symbolizer) struct symbolizer *symbolizer = symbolizer_create(&options, NULL);
	AUTO_PTR(binary) struct binary *binary = binary_from_memory(data, size, "[vdso]");
	AUTO_PTR(elf_layout) struct elf_layout *layout = elf_layout_create(binary);
	unsigned sections = 0;
	uint64_t address;

	if (!layout)
		return 0;
	elf_find_symbol(layout, "main", &address, NULL);
	array_for_each(section, &layout->sections) {
		if (!(section->flags & SHF_EXECINSTR) || sections++ > 4)
			continue;
		for (uint64_t i = 0; i < PLACES; i++)
			symbolize_file(symbolizer, binary,
				       section->offset + section->size * i / PLACES);
	}
	symbolizer_next_batch(symbolizer);
	symbolize_file(symbolizer, binary, size / 2);
	return 0;
}
