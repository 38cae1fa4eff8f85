#include "small_elf.h"

#include <elf.h>

#include "base/alloc.h"

#define SEGMENTS_AT 0x40
#define SECTIONS_AT 0x200
#define NAMES_AT 0x800

struct image {
	uint8_t *bytes;
	size_t at;
	size_t word;
};

static void put(struct image *image, uint64_t value, size_t size)
{
	memcpy(image->bytes + image->at, &value, size);
	image->at += size;
}

static void put_segment(struct image *image, uint32_t type, uint64_t start, uint64_t size)
{
	put(image, type, 4);
	if (image->word == 8)
		put(image, PF_R | PF_X, 4);
	for (int i = 0; i < 5; i++)
		put(image, i < 3 ? start : size, image->word);
	if (image->word == 4)
		put(image, PF_R | PF_X, 4);
	put(image, 1, image->word);
}

static void put_section(struct image *image, size_t name, uint32_t type, uint64_t flags,
			uint64_t start, uint64_t size)
{
	put(image, name, 4);
	put(image, type, 4);
	put(image, flags, image->word);
	put(image, start, image->word);
	put(image, start, image->word);
	put(image, size, image->word);
	image->at += 8 + 2 * image->word;
}

static void put_header(struct image *image, uint16_t machine, size_t part_count)
{
	bool is_wide = image->word == 8;

	memcpy(image->bytes, ELFMAG, SELFMAG);
	image->bytes[EI_CLASS] = is_wide ? ELFCLASS64 : ELFCLASS32;
	image->bytes[EI_DATA] = ELFDATA2LSB;
	image->bytes[EI_VERSION] = EV_CURRENT;
	image->at = EI_NIDENT;
	put(image, ET_DYN, 2);
	put(image, machine, 2);
	put(image, EV_CURRENT, 4);
	put(image, SMALL_ELF_STRIDE, image->word);
	put(image, SEGMENTS_AT, image->word);
	put(image, SECTIONS_AT, image->word);
	put(image, 0, 4);
	put(image, is_wide ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr), 2);
	put(image, is_wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr), 2);
	put(image, 2, 2);
	put(image, is_wide ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr), 2);
	put(image, part_count + 2, 2);
	put(image, part_count + 1, 2);
}

struct binary *small_elf_create(uint8_t kind, const struct small_elf_part *parts, size_t count)
{
	static const uint16_t machines[] = { EM_X86_64, EM_386, EM_AARCH64 };
	uint16_t machine = machines[kind % ARRAY_SIZE(machines)];
	size_t size = (count + 1) * SMALL_ELF_STRIDE, name = 1, header_at = 0, header_size = 0;
	AUTO_FREE uint8_t *bytes = xcalloc(size, 1);
	struct image image = { .bytes = bytes, .word = machine == EM_386 ? 4 : 8 };

	put_header(&image, machine, count);
	image.at = SECTIONS_AT;
	put_section(&image, 0, SHT_NULL, 0, 0, 0);
	for (size_t i = 0; i < count; i++) {
		size_t start = (i + 1) * SMALL_ELF_STRIDE, name_size = strlen(parts[i].name) + 1;
		size_t part_size = MIN(parts[i].bytes.size, SMALL_ELF_STRIDE);
		bool is_code = !strcmp(parts[i].name, ".text") || !strcmp(parts[i].name, ".plt");

		memcpy(bytes + start, parts[i].bytes.data, part_size);
		memcpy(bytes + NAMES_AT + name, parts[i].name, name_size);
		put_section(&image, name, SHT_PROGBITS, SHF_ALLOC | (is_code ? SHF_EXECINSTR : 0),
			    start, part_size);
		name += name_size;
		if (!strcmp(parts[i].name, ".eh_frame_hdr")) {
			header_at = start;
			header_size = part_size;
		}
	}
	put_section(&image, 0, SHT_STRTAB, 0, NAMES_AT, name);
	image.at = SEGMENTS_AT;
	put_segment(&image, PT_LOAD, 0, size);
	put_segment(&image, header_size ? PT_GNU_EH_FRAME : PT_NULL, header_at, header_size);
	return binary_from_memory(bytes, size, "small");
}
