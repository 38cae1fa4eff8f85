/* A file that claims to be CPython. */
#include <string.h>

#include "base/alloc.h"
#include "symbols/python/eval_loop.h"
#include "symbols/python/interpreter.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* Smaller files are dismissed unread. */
	const size_t padded = MAX(size, 1 << 20);
	AUTO_FREE uint8_t *image = memcpy(xcalloc(padded, 1), data, size);
	AUTO_PTR(binary) struct binary *binary = binary_from_memory(image, padded, "fuzz");
	struct python_interpreter interpreter = python_interpreter_identify(binary);

	if (interpreter.support != PYTHON_ABSENT)
		free(python_interpreter_describe(&interpreter));
	python_find_cold_part(binary);
	return 0;
}
