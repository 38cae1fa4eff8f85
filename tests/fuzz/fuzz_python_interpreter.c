/* A file that claims to be CPython. */
#include <sys/mman.h>

#include "base/writer.h"
#include "symbols/python/eval_loop.h"
#include "symbols/python/interpreter.h"

/* Smaller files are dismissed unread. A hole costs nothing to make. */
static struct binary *pad(const uint8_t *data, size_t size)
{
	int fd = memfd_create("input", MFD_CLOEXEC);

	if (fd < 0 || write_all(fd, data, size) < 0 || ftruncate(fd, MAX(size, 1 << 20)) < 0)
		abort();
	return binary_from_fd(fd, "fuzz", NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_PTR(binary) struct binary *binary = pad(data, size);
	struct python_interpreter interpreter = python_interpreter_identify(binary);

	if (interpreter.support != PYTHON_ABSENT)
		free(python_interpreter_describe(&interpreter));
	python_find_cold_part(binary);
	return 0;
}
