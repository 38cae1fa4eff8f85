/* Puts a file into the binary as a NUL-terminated string. The path is relative to the source tree's
 * top. */
#pragma once

#define EMBED(name, path)                         \
	__asm__(".pushsection .rodata\n"          \
		".global " #name "\n"             \
		".hidden " #name "\n" #name ":\n" \
		".incbin \"" path "\"\n"          \
		".byte 0\n"                       \
		".popsection\n");                 \
	extern const char name[]
