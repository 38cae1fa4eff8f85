#include "elf/stubs.h"

#include <elf.h>

#include "base/cursor.h"
#include "base/text.h"
#include "elf/symtab.h"

enum {
	RELOCATIONS_PER_READ = 2048,
	MAX_RELOCATIONS = 4 << 20,
	X86_ENTRY_SIZE = 16,
	ARM64_MAX_ENTRY_SIZE = 24,
};

#define ARM64_BTI_C 0xd503245fU

static const struct elf_section *find_plt(const struct elf_layout *layout, uint64_t address)
{
	const struct elf_section *text = elf_find_section(layout, ".text");

	/* In a file with false sizes, a PLT would seem to reach over every function. */
	if (text && address - text->address < text->size)
		return NULL;
	array_for_each(section, &layout->sections)
		if ((section->flags & SHF_EXECINSTR) &&
		    address - section->address < section->size &&
		    (text_starts_with(section->name, ".plt") || !strcmp(section->name, ".iplt")))
			return section;
	return NULL;
}

bool elf_is_plt(const struct elf_layout *layout, uint64_t address)
{
	return find_plt(layout, address);
}

static bool accept_bytes(struct cursor *code, const char *bytes)
{
	size_t size = strlen(bytes);

	return cursor_left(code) >= size && !memcmp(code->data + code->at, bytes, size) &&
	       cursor_bytes(code, size);
}

static void skip_endbr(struct cursor *code)
{
	if (!accept_bytes(code, "\xf3\x0f\x1e\xfa"))
		accept_bytes(code, "\xf3\x0f\x1e\xfb");
}

static bool decode_x86_entry(const struct elf_layout *layout, uint64_t entry, uint64_t *slot)
{
	uint8_t bytes[X86_ENTRY_SIZE] = { 0 };
	struct cursor code = cursor_over(bytes, sizeof(bytes));
	const struct elf_section *got;

	if (!elf_read_address(layout, entry, bytes, sizeof(bytes)))
		return false;
	skip_endbr(&code);
	if (accept_bytes(&code, "\x41\xbb") || accept_bytes(&code, "\xb9"))
		cursor_u32(&code);   /* mold: mov $index, %r11d or %ecx */
	accept_bytes(&code, "\xf2"); /* bnd */
	/* jmp *slot, or a retpoline's mov slot, %r11 */
	if (accept_bytes(&code, "\xff\x25") || accept_bytes(&code, "\x4c\x8b\x1d")) {
		uint32_t operand = cursor_u32(&code);

		*slot = layout->machine == EM_386 ? operand : entry + code.at + (int32_t)operand;
		return !code.failed;
	}
	/* jmp *offset(%ebx), which holds the address of the GOT */
	got = elf_find_section(layout, ".got.plt") ?: elf_find_section(layout, ".got");
	if (!got || layout->machine != EM_386 || !accept_bytes(&code, "\xff\xa3"))
		return false;
	*slot = (uint32_t)(got->address + cursor_u32(&code));
	return !code.failed;
}

static int64_t sign_extend(uint64_t value, unsigned bits)
{
	return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

/* [bti c;] adrp x16, page; ldr x17, [x16, offset] */
static bool decode_arm64_entry(const struct elf_layout *layout, uint64_t entry, uint64_t *slot)
{
	uint32_t code[3];
	uint32_t adrp, ldr;
	size_t first;

	if (!elf_read_address(layout, entry, code, sizeof(code)))
		return false;
	first = code[0] == ARM64_BTI_C;
	adrp = code[first];
	ldr = code[first + 1];
	if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
		return false;
	*slot = ((entry + 4 * first) & ~UINT64_C(0xfff)) +
		sign_extend((adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3), 21) * 4096 +
		(uint64_t)(ldr >> 10 & 0xfff) * 8;
	return true;
}

/* Entries differ in size, so this goes back to the nearest place where one decodes. */
static bool find_slot(const struct elf_layout *layout, const struct elf_section *plt,
		      uint64_t address, uint64_t *slot)
{
	uint64_t offset = address - plt->address;

	switch (layout->machine) {
	case EM_386:
	case EM_X86_64:
		return decode_x86_entry(layout, address - offset % 8, slot) ||
		       decode_x86_entry(layout, address - offset % X86_ENTRY_SIZE, slot);
	case EM_AARCH64:
		for (uint64_t back = offset % 4; back < ARM64_MAX_ENTRY_SIZE && back <= offset;
		     back += 4)
			if (decode_arm64_entry(layout, address - back, slot))
				return true;
		return false;
	default:
		return false;
	}
}

struct relocation {
	uint64_t slot;
	uint64_t symbol;
	uint32_t type;
	uint64_t addend;
};

typedef bool relocation_test(const struct relocation *relocation, const void *wanted);

static bool find_relocation(const struct elf_layout *layout, const struct elf_section *section,
			    relocation_test *matches, const void *wanted, struct relocation *found)
{
	size_t word = layout->word_size, size = word * (section->type == SHT_RELA ? 3 : 2);
	uint64_t count = MIN(section->size / size, MAX_RELOCATIONS);
	AUTO_FREE void *data = xmalloc(RELOCATIONS_PER_READ * size);

	for (uint64_t first = 0; first < count; first += RELOCATIONS_PER_READ) {
		size_t length = MIN(count - first, RELOCATIONS_PER_READ) * size;
		struct cursor in = cursor_over(data, length);

		if (!binary_read(layout->binary, section->offset + first * size, data, length))
			return false;
		while (cursor_left(&in)) {
			struct cursor entry = cursor_slice(&in, size);
			uint64_t slot = cursor_uint(&entry, word), info = cursor_uint(&entry, word);

			*found = word == 8 ? (struct relocation){ slot, info >> 32, info, 0 }
					   : (struct relocation){ slot, info >> 8, info & 0xff, 0 };
			if (!matches(found, wanted))
				continue;
			found->addend = cursor_uint(&entry, word);
			/* Without an addend of its own, a relocation keeps it in the slot. */
			return section->type == SHT_RELA ||
			       elf_read_address(layout, slot, &found->addend, word);
		}
	}
	return false;
}

static bool fills_slot(const struct relocation *relocation, const void *slot)
{
	return relocation->slot == *(const uint64_t *)slot;
}

static bool fills_got_with(const struct relocation *relocation, const void *symbol)
{
	return relocation->symbol == *(const uint64_t *)symbol &&
	       (relocation->type == R_X86_64_GLOB_DAT || relocation->type == R_AARCH64_GLOB_DAT);
}

struct symbol_search {
	uint64_t address;
	uint64_t index;
	bool is_found;
};

static bool count_until_address(void *context, const struct elf_symbol *symbol)
{
	struct symbol_search *search = context;

	search->is_found = symbol->address == search->address && symbol->type == STT_OBJECT;
	search->index += !search->is_found;
	return !search->is_found;
}

bool elf_find_got_slot(const struct elf_layout *layout, uint64_t address, uint64_t *slot)
{
	const struct elf_section *table = elf_find_section(layout, ".rela.dyn");
	struct symbol_search search = { .address = address };
	struct relocation relocation;
	struct elf_symtab symbols;

	if (!table || !elf_symtab_find(layout, SHT_DYNSYM, &symbols) ||
	    !elf_symtab_visit(&symbols, count_until_address, &search) || !search.is_found ||
	    !find_relocation(layout, table, fills_got_with, &search.index, &relocation))
		return false;
	*slot = relocation.slot;
	return true;
}

static bool reaches_own_tls(const struct relocation *relocation, const void *symbols)
{
	const uint32_t type = relocation->type;
	struct elf_symbol symbol;

	if (type != R_X86_64_DTPMOD64 && type != R_X86_64_TPOFF64 && type != R_X86_64_TLSDESC &&
	    type != R_AARCH64_TLS_TPREL && type != R_AARCH64_TLSDESC)
		return false;
	return !relocation->symbol || (elf_symtab_get(symbols, relocation->symbol, &symbol) &&
				       symbol.section != SHN_UNDEF);
}

bool elf_find_tls_slot(const struct elf_layout *layout, struct elf_tls_slot *slot)
{
	static const char *const tables[] = { ".rela.dyn", ".rela.plt" };
	struct relocation found;
	struct elf_symtab symbols;
	struct elf_symbol symbol;

	if (!elf_symtab_find(layout, SHT_DYNSYM, &symbols))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		const struct elf_section *table = elf_find_section(layout, tables[i]);

		if (!table || !find_relocation(layout, table, reaches_own_tls, &symbols, &found) ||
		    !elf_symtab_get(&symbols, found.symbol, &symbol))
			continue;
		/* A descriptor is a function, and then the offset that it returns. */
		if (found.type == R_X86_64_TLSDESC || found.type == R_AARCH64_TLSDESC)
			found.slot += sizeof(uint64_t);
		*slot = (struct elf_tls_slot){ found.slot, found.type == R_X86_64_DTPMOD64,
					       symbol.address + found.addend };
		return true;
	}
	return false;
}

bool elf_plt_target(const struct elf_layout *layout, uint64_t address, struct plt_target *target)
{
	static const char *const tables[] = { ".rela.plt", ".rel.plt", ".rela.dyn", ".rel.dyn" };
	const struct elf_section *plt = find_plt(layout, address);
	struct relocation relocation;
	struct elf_symtab symbols;
	struct elf_symbol symbol;
	uint64_t slot;

	*target = (struct plt_target){ 0 };
	if (!plt || !find_slot(layout, plt, address, &slot))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		const struct elf_section *table = elf_find_section(layout, tables[i]);

		if (!table || !find_relocation(layout, table, fills_slot, &slot, &relocation))
			continue;
		if (!relocation.symbol)
			target->resolver = relocation.addend;
		else if (elf_symtab_find(layout, SHT_DYNSYM, &symbols) &&
			 elf_symtab_get(&symbols, relocation.symbol, &symbol))
			target->name = elf_symtab_name(&symbols, symbol.name);
		return target->name || target->resolver;
	}
	return false;
}

bool elf_jump_target(const struct elf_layout *layout, uint64_t function, uint64_t *target)
{
	uint8_t bytes[16] = { 0 };
	struct cursor code = cursor_over(bytes, sizeof(bytes));
	int64_t distance;

	if (!elf_read_address(layout, function, bytes, sizeof(bytes)))
		return false;
	if (layout->machine == EM_AARCH64) {
		uint32_t instruction = cursor_u32(&code);

		if (instruction == ARM64_BTI_C)
			instruction = cursor_u32(&code);
		*target = function + code.at - 4 + sign_extend(instruction, 26) * 4;
		return instruction >> 26 == 0x05; /* b */
	}
	if (layout->machine != EM_X86_64 && layout->machine != EM_386)
		return false;
	skip_endbr(&code);
	/* A frame that is set up and taken down at once. */
	if (!accept_bytes(&code, "\x55\x48\x89\xe5\x5d"))
		accept_bytes(&code, "\x55\x89\xe5\x5d");
	if (accept_bytes(&code, "\xe9"))
		distance = sign_extend(cursor_u32(&code), 32);
	else if (accept_bytes(&code, "\xeb"))
		distance = sign_extend(cursor_u8(&code), 8);
	else
		return false;
	*target = function + code.at + distance;
	return true;
}
