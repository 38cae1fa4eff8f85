/* Wraps a fuzzer's bytes in an ELF file, so that it spends its time on what is inside. */
#pragma once

#include "base/cursor.h"
#include "elf/binary.h"

/* Each part is a section at a fixed address: its index plus one, times this. */
#define SMALL_ELF_STRIDE 0x1000

struct small_elf_part {
	const char *name;
	struct cursor bytes; /* cut to the stride */
};

/* A `kind` picks x86-64, i386 or arm64 by its low two bits, and may have these. */
enum {
	SMALL_ELF_ACROSS_PAGES = 0x10, /* the first part lies in two pages of an unwind table */
	SMALL_ELF_NO_SECTIONS = 0x20,
};

uint16_t small_elf_machine(uint8_t kind);
uint64_t small_elf_offset(uint8_t kind, uint64_t address);

/* Gives each part its bytes, which follow a 16-bit length. */
void small_elf_take_parts(struct cursor *input, struct small_elf_part *parts, size_t count);
struct binary *small_elf_create(uint8_t kind, const struct small_elf_part *parts, size_t count);
