#include "runtime/hotspot/release.h"

#include <elf.h>
#include <stdio.h>

#include "base/text.h"
#include "elf/exports.h"

#define FIELDS_SYMBOL "gHotSpotVMStructs"

/* "OpenJDK 64-Bit Server VM (17.0.15+6) for linux-amd64 JRE (17.0.15+6), built on ..." */
static char *find_banner(const struct elf_layout *layout)
{
	static const char middle[] = ") for linux-";
	const struct elf_section *section = elf_find_section(layout, ".rodata");
	enum {
		PIECE = 64 << 10,
		LONGEST = 512
	};

	for (uint64_t done = 0; section && done < section->size; done += PIECE - 2 * LONGEST) {
		size_t size = MIN(PIECE, section->size - done);
		AUTO_FREE char *piece = elf_read_range(layout, section->offset + done, size);
		const char *found = piece ? memmem(piece, size, middle, strlen(middle)) : NULL;

		if (!piece)
			break;
		/* One that is cut off is whole in the next piece. */
		if (!found || found + LONGEST > piece + PIECE)
			continue;
		while (found > piece && found[-1])
			found--;
		return xstrdup(found);
	}
	return NULL;
}

/* Up to Java 8 the VM has version numbers of its own. Returns the major version, or 0. */
static unsigned read_version(const char *banner, struct runtime_build *build)
{
	const char *old = strstr(banner, " (1."), *own = strstr(banner, " VM (");
	const char *version = old ? old + strlen(" (") : own ? own + strlen(" VM (") : "";

	snprintf(build->version, sizeof(build->version), "%.*s",
		 (int)strspn(version, "0123456789._"), version);
	return strtoul(old ? version + strlen("1.") : version, NULL, 10);
}

static bool find_tables(const struct elf_layout *layout, struct hotspot_build *jvm)
{
	const struct {
		const char *symbol;
		uint64_t *address;
	} wanted[] = {
		{ "gHotSpotVMTypes", &jvm->types },
		{ "gHotSpotVMStructEntryArrayStride", &jvm->field_stride },
		{ "gHotSpotVMStructEntryTypeNameOffset", &jvm->field_type },
		{ "gHotSpotVMStructEntryFieldNameOffset", &jvm->field_name },
		{ "gHotSpotVMStructEntryIsStaticOffset", &jvm->field_is_static },
		{ "gHotSpotVMStructEntryOffsetOffset", &jvm->field_offset },
		{ "gHotSpotVMStructEntryAddressOffset", &jvm->field_address },
		{ "gHotSpotVMTypeEntryArrayStride", &jvm->type_stride },
		{ "gHotSpotVMTypeEntryTypeNameOffset", &jvm->type_name },
		{ "gHotSpotVMTypeEntrySizeOffset", &jvm->type_size },
	};

	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
		if (!elf_find_symbol(layout, wanted[i].symbol, wanted[i].address, NULL))
			return false;
	}
	return true;
}

static void find_variables(const struct elf_layout *layout, struct hotspot_build *jvm)
{
	array_for_each(section, &layout->sections) {
		if (strcmp(section->name, ".bss") == 0) {
			jvm->variables = section->address;
			jvm->variables_size = section->size;
		}
	}
}

/* Returns what is in the way, or NULL. */
static const char *examine(const struct elf_layout *layout, struct runtime_build *build)
{
	struct hotspot_build *jvm = RUNTIME_OWN(struct hotspot_build, build);
	AUTO_FREE char *banner = find_banner(layout);
	const struct elf_section *text = elf_find_section(layout, ".text");
	unsigned major = banner ? read_version(banner, build) : 0;

	jvm->major = major;
	jvm->machine = layout->machine;
	/* The tables give offsets, but not encodings or the shapes of frames, which change too. */
	if (major != 8 && major != 11 && major != 17 && major != 21 && major != 25)
		return "bpfflame knows versions 8, 11, 17, 21 and 25";
	if (strstr(banner, "Zero VM"))
		return "it is the Zero VM, which generates no code";
	if (layout->word_size != 8)
		return "it is a 32-bit build";
	if (layout->machine != EM_X86_64 && layout->machine != EM_AARCH64)
		return "it is built for neither x86-64 nor arm64";
	if (!text || !find_tables(layout, jvm) ||
	    !elf_find_symbol(layout, "JNI_CreateJavaVM", &build->code_address, NULL))
		return "it hides the symbols that describe its structures";
	elf_find_symbol(layout,
			major < 21 ? "_ZN14NMethodSweeper11_traversalsE"
				   : "_ZN9CodeCache9_gc_epochE",
			&jvm->flushing_count, NULL);
	jvm->text_start = text->address;
	jvm->text_size = text->size;
	find_variables(layout, jvm);
	return NULL;
}

bool hotspot_probe(const struct elf_layout *layout, struct runtime_build *build)
{
	if (!elf_may_export(layout, FIELDS_SYMBOL) ||
	    !elf_find_symbol(layout, FIELDS_SYMBOL,
			     &RUNTIME_OWN(struct hotspot_build, build)->fields, NULL))
		return false;
	build->problem = examine(layout, build);
	return true;
}
