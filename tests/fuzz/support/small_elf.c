#include "small_elf.h"

#include <assert.h>
#include <elf.h>

#include "base/alloc.h"
#include "base/text.h"
#include "unwind.h"

#define SEGMENTS_AT 0x40
#define SECTIONS_AT 0x200
#define NAMES_AT 0x800
#define CODE_BEFORE_EDGE 0x48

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

/* Where a part lies. */
struct place {
	uint64_t offset, address, size;
};

static void put_segment(struct image *image, uint32_t type, uint32_t flags, struct place place)
{
	const uint64_t fields[] = { place.offset, place.address, place.address, place.size,
				    place.size };

	put(image, type, 4);
	if (image->word == 8)
		put(image, flags, 4);
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		put(image, fields[i], image->word);
	if (image->word == 4)
		put(image, flags, 4);
	put(image, 1, image->word);
}

static void put_section(struct image *image, size_t name, uint32_t type, uint64_t flags,
			struct place place)
{
	put(image, name, 4);
	put(image, type, 4);
	put(image, flags, image->word);
	put(image, place.address, image->word);
	put(image, place.offset, image->word);
	put(image, place.size, image->word);
	image->at += 8 + 2 * image->word;
}

static void put_header(struct image *image, uint16_t machine, size_t part_count, bool has_sections)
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
	put(image, has_sections ? SECTIONS_AT : 0, image->word);
	put(image, 0, 4);
	put(image, is_wide ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr), 2);
	put(image, is_wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr), 2);
	put(image, part_count + 1, 2);
	put(image, is_wide ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr), 2);
	put(image, part_count + 2, 2);
	put(image, part_count + 1, 2);
}

uint16_t small_elf_machine(uint8_t kind)
{
	static const uint16_t machines[] = { EM_X86_64, EM_386, EM_AARCH64, EM_X86_64 };

	return machines[kind % ARRAY_SIZE(machines)];
}

uint64_t small_elf_offset(uint8_t kind, uint64_t address)
{
	if (!(kind & SMALL_ELF_ACROSS_PAGES))
		return address;
	return address - SMALL_ELF_STRIDE + (1 << UNWIND_PAGE_SHIFT) - CODE_BEFORE_EDGE;
}

static struct place place_of(uint8_t kind, const struct small_elf_part *parts, size_t index)
{
	uint64_t address = (index + 1) * SMALL_ELF_STRIDE;

	return (struct place){ small_elf_offset(kind, address), address,
			       MIN(parts[index].bytes.size, SMALL_ELF_STRIDE) };
}

static bool is_code(const struct small_elf_part *part)
{
	return !strcmp(part->name, ".text") || !strcmp(part->name, ".plt");
}

static void put_sections(struct image *image, uint8_t kind, const struct small_elf_part *parts,
			 size_t count)
{
	size_t name = 1;

	image->at = SECTIONS_AT;
	put_section(image, 0, SHT_NULL, 0, (struct place){ 0 });
	for (size_t i = 0; i < count; i++) {
		size_t name_size = strlen(parts[i].name) + 1;

		memcpy(image->bytes + NAMES_AT + name, parts[i].name, name_size);
		put_section(image, name,
			    text_starts_with(parts[i].name, ".rela") ? SHT_RELA : SHT_PROGBITS,
			    SHF_ALLOC | (is_code(&parts[i]) ? SHF_EXECINSTR : 0),
			    place_of(kind, parts, i));
		name += name_size;
	}
	put_section(image, 0, SHT_STRTAB, 0, (struct place){ NAMES_AT, 0, name });
}

/* Each part is loaded by itself, and one may have a second segment that says what it is. */
static void put_segments(struct image *image, uint8_t kind, const struct small_elf_part *parts,
			 size_t count)
{
	struct place special = { 0 };
	uint32_t type = PT_NULL;

	image->at = SEGMENTS_AT;
	for (size_t i = 0; i < count; i++) {
		struct place place = place_of(kind, parts, i);
		bool is_note = text_starts_with(parts[i].name, ".note");

		put_segment(image, PT_LOAD, PF_R | (is_code(&parts[i]) ? PF_X : 0), place);
		if (place.size && (is_note || !strcmp(parts[i].name, ".eh_frame_hdr"))) {
			type = is_note ? PT_NOTE : PT_GNU_EH_FRAME;
			special = place;
		}
	}
	put_segment(image, type, PF_R, special);
}

struct binary *small_elf_create(uint8_t kind, const struct small_elf_part *parts, size_t count)
{
	uint16_t machine = small_elf_machine(kind);
	size_t size = small_elf_offset(kind, (count + 1) * SMALL_ELF_STRIDE);
	AUTO_FREE uint8_t *bytes = xcalloc(size, 1);
	struct image image = { .bytes = bytes, .word = machine == EM_386 ? 4 : 8 };

	assert(SEGMENTS_AT + (count + 1) * sizeof(Elf64_Phdr) <= SECTIONS_AT);
	put_header(&image, machine, count, !(kind & SMALL_ELF_NO_SECTIONS));
	put_sections(&image, kind, parts, count);
	put_segments(&image, kind, parts, count);
	for (size_t i = 0; i < count; i++) {
		struct place place = place_of(kind, parts, i);

		memcpy(bytes + place.offset, parts[i].bytes.data, place.size);
	}
	return binary_from_memory(bytes, size, "small");
}

void small_elf_take_parts(struct cursor *input, struct small_elf_part *parts, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		size_t length = cursor_u16(input);

		parts[i].bytes = cursor_slice(input, MIN(length, cursor_left(input)));
	}
}
