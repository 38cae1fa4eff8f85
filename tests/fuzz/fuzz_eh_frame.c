/*
 * Call frame records, the instruction decoders and what is inferred from them. The input is a byte
 * for the kind of file, five parts that each have a 16-bit length, and a stack.
 */
#include "base/macros.h"
#include "support/unwind_check.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct small_elf_part parts[] = { { .name = ".text" },
					  { .name = ".eh_frame" },
					  { .name = ".eh_frame_hdr" },
					  { .name = ".debug_frame" },
					  { .name = ".plt" } };
	struct cursor input = cursor_over(data, size);
	AUTO_PTR(binary) struct binary *binary = NULL;
	uint8_t kind = cursor_u8(&input);

	small_elf_take_parts(&input, parts, ARRAY_SIZE(parts));
	binary = small_elf_create(kind, parts, ARRAY_SIZE(parts));
	unwind_check(binary, kind, parts[0].bytes.size, input);
	return 0;
}
