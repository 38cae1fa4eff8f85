/*
 * moved_text HOW MS [FILE OFFSET]: runs code that is not mapped from the start of its own file.
 *   mremap  moves a copy of its own text, in anonymous memory, to the text's place
 *   memfd   maps a copy in a deleted file there, as libhugetlbfs does
 *   inside  maps its text from a copy of itself that lies at OFFSET in FILE
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "workload.h"

/* NOLINTNEXTLINE(bugprone-reserved-identifier): the linker's names */
extern char __executable_start[], _init[], etext[];

FRAME static void leaf(double ms)
{
	BURN_MS(ms);
}

FRAME static void middle(double ms)
{
	leaf(ms);
	KEEP_FRAME();
}

static void *move(const char *how, char *text, size_t size, char **argv)
{
	const int code = PROT_READ | PROT_EXEC;
	int fd;

	if (strcmp(how, "mremap") == 0) {
		char *copy =
			mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		memcpy(copy, text, size);
		mprotect(copy, size, PROT_READ);
		mprotect(copy, size, code);
		if (mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, text) == MAP_FAILED)
			return MAP_FAILED;
		/*
		 * As a program does that makes its text writable for the move. The kernel reports
		 * this.
		 */
		mprotect(text, size, code | PROT_WRITE);
		mprotect(text, size, code);
		return text;
	}
	if (strcmp(how, "inside") == 0)
		return mmap(text, size, code, MAP_PRIVATE | MAP_FIXED, open(argv[3], O_RDONLY),
			    strtol(argv[4], NULL, 0) + (text - __executable_start));
	fd = memfd_create("text", 0);
	if (write(fd, text, size) != (ssize_t)size)
		return MAP_FAILED;
	return mmap(text, size, code, MAP_PRIVATE | MAP_FIXED, fd, 0);
}

int main(int argc, char **argv)
{
	char *text = _init - (uintptr_t)_init % getpagesize();
	size_t size = (etext - text + getpagesize() - 1) / getpagesize() * getpagesize();

	if (argc < 3 || move(argv[1], text, size, argv) == MAP_FAILED)
		return 1;
	fputs("moved\n", stderr);
	middle(argument(argc, argv, 2, 0));
	return 0;
}
