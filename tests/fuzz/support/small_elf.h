/* Wraps a fuzzer's bytes in an ELF file, so that it spends its time on what is inside. */
#pragma once

#include "base/cursor.h"
#include "elf/binary.h"

/* Each part is a section at a fixed address and file offset: its index plus one, times this. */
#define SMALL_ELF_STRIDE 0x1000

struct small_elf_part {
	const char *name;
	struct cursor bytes; /* cut to the stride */
};

/* `kind` picks x86-64, i386 or arm64. */
struct binary *small_elf_create(uint8_t kind, const struct small_elf_part *parts, size_t count);
