#include "unwind/plt.h"

#include "unwind/frame_state.h"

#define STUB_ALIGNMENT 16

static const char *const section_names[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };

/* On x86 the first stub is jumped to with an index pushed, and pushes a word of the GOT. */
static bool is_resolver_stub(const struct canvas *canvas, uint64_t address)
{
	return CANVAS_MATCHES(canvas, address, "\xff\x35") ||
	       CANVAS_MATCHES(canvas, address, "\xff\xb3");
}

static void paint_section(struct canvas *canvas, const struct elf_section *section)
{
	uint64_t address = section->address, end = MIN(address + section->size, canvas->end);
	const struct frame_state entry = frame_state_at_entry(canvas->abi);
	struct frame_state state = entry;

	if (address < canvas->code_start)
		address += (canvas->code_start - address + STUB_ALIGNMENT - 1) & -STUB_ALIGNMENT;
	if (address < canvas->code_start)
		return;
	if (entry.height && is_resolver_stub(canvas, address))
		state.height += canvas->abi->word_size;
	while (address < end) {
		struct instruction instruction = canvas_decode(canvas, address, canvas->code_end);

		canvas_paint(canvas, address, address + instruction.size,
			     frame_state_rule(&state, canvas->abi));
		if (instruction.flow >= FLOW_JUMP ||
		    !frame_state_apply(&state, canvas->abi, &instruction))
			state = entry;
		address += instruction.size;
	}
}

void plt_paint(struct canvas *canvas)
{
	for (size_t i = 0; i < ARRAY_SIZE(section_names); i++) {
		const struct elf_section *section =
			elf_find_section(canvas->layout, section_names[i]);

		if (section && section->address < canvas->end &&
		    section->address + section->size > canvas->start)
			paint_section(canvas, section);
	}
}
