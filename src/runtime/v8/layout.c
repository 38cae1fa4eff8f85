#include "runtime/v8/layout.h"

#include <elf.h>
#include <stdio.h>

#include "base/text.h"
#include "elf/exports.h"
#include "elf/symtab.h"
#include "runtime/v8/builtins.h"
#include "runtime/v8/collections.h"

#define METADATA_PREFIX "v8dbg_"
#define VERSION_PREFIX "_ZN2v88internal7Version6"

/*
 * The V8 of each line of Node. Parts of the layout are not exported, and may differ in any other.
 */
static const struct {
	uint16_t v8, node;
} known_versions[] = {
	{ 1002, 18 }, { 1103, 20 }, { 1204, 22 }, { 1306, 24 }, { 1406, 26 },
};

struct constant {
	char *name;
	int32_t value;
};

struct metadata {
	struct elf_symtab symbols;
	ARRAY(struct constant) constants;
	bool lacks_one; /* of those that need() was asked for */
};

static void metadata_deinit(struct metadata *metadata)
{
	array_for_each(constant, &metadata->constants)
		free(constant->name);
	array_deinit(&metadata->constants);
}

static bool collect(void *context, const struct elf_symbol *symbol)
{
	struct metadata *metadata = context;
	AUTO_FREE char *name = NULL;
	int32_t value = 0;

	if (symbol->type != STT_OBJECT || symbol->size != sizeof(value) ||
	    symbol->section == SHN_UNDEF)
		return true;
	name = elf_symtab_name(&metadata->symbols, symbol->name);
	if (!name ||
	    !(text_starts_with(name, METADATA_PREFIX) || text_starts_with(name, VERSION_PREFIX)))
		return true;
	/* A zero lies in .bss, and so is not in the file. */
	if (!elf_read_address(metadata->symbols.layout, symbol->address, &value, sizeof(value)))
		value = 0;
	array_push(&metadata->constants, (struct constant){ TAKE_PTR(name), value });
	return true;
}

/* A name that ends in "__" matches any suffix: that is a C++ type, which changes often. */
static int32_t find(const struct metadata *metadata, const char *name, int32_t otherwise)
{
	const size_t length = strlen(name) + !text_ends_with(name, "__");

	array_for_each(constant, &metadata->constants) {
		if (!strncmp(constant->name, name, length))
			return constant->value;
	}
	return otherwise;
}

static uint16_t need(struct metadata *metadata, const char *name)
{
	int32_t value = find(metadata, name, -1);

	metadata->lacks_one |= value <= 0 || value > UINT16_MAX;
	return value;
}

static uint64_t wasm_frame_types(const struct metadata *metadata)
{
	uint64_t types = 0;

	array_for_each(constant, &metadata->constants) {
		if (text_starts_with(constant->name, "v8dbg_frametype_") &&
		    strstr(constant->name, "Wasm") && constant->value > 0 && constant->value < 64)
			types |= 1ULL << constant->value;
	}
	return types;
}

static void read_functions(struct metadata *from, struct v8_layout *layout)
{
	struct v8_frame_layout *frames = &layout->frames;

	frames->wasm_frames = wasm_frame_types(from);
	frames->function_shared = need(from, "v8dbg_class_JSFunction__shared__");
	frames->shared_name = need(from, "v8dbg_class_SharedFunctionInfo__name_or_scope_info__");
	frames->shared_script =
		need(from, layout->version < 1204
				   ? "v8dbg_class_SharedFunctionInfo__script_or_debug_info__"
				   : "v8dbg_class_SharedFunctionInfo__script__");
	frames->shared_literal_id = need(from, "v8dbg_class_SharedFunctionInfo__flags__") + 4;
	frames->script_id = need(from, "v8dbg_class_Script__line_ends__") + 8;
	from->lacks_one |= frames->shared_literal_id > V8_SHARED_SIZE - 4 ||
			   MAX(frames->shared_name, frames->shared_script) > V8_SHARED_SIZE - 8;

	layout->map_type = need(from, "v8dbg_class_Map__instance_type__");
	layout->script_source = need(from, "v8dbg_class_Script__source__");
	layout->script_name = need(from, "v8dbg_class_Script__name__");
	/* Not exported, but it follows fields that are. In Node 18 there is one between. */
	layout->script_flags =
		layout->version < 1103
			? need(from, "v8dbg_class_Script__eval_from_position__") + 16
			: need(from, "v8dbg_class_Script__compiled_lazy_function_positions__") + 8;
	layout->scope_first_variable = need(from, "v8dbg_scopeinfo_idx_first_vars");
	layout->bytecode_start = need(from, "v8dbg_class_BytecodeArray__data__");
	layout->bytecode_positions = layout->version < 1204 ? 32 : 24;
}

/* Node 18 keeps instructions in the Code object. Later they have an InstructionStream. */
static void read_code(struct metadata *from, struct v8_layout *layout)
{
	const uint16_t version = layout->version;

	layout->stream_start =
		need(from, version < 1103 ? "v8dbg_class_Code__instruction_start__"
					  : "v8dbg_class_InstructionStream__instruction_start__");
	layout->code_flags = version == 1103 ? 48 : need(from, "v8dbg_class_Code__flags__");
	layout->code_size =
		version == 1103 ? 56 : need(from, "v8dbg_class_Code__instruction_size__");
	layout->code_deoptimization = version < 1204 ? 16 : 8;
	layout->code_positions = layout->code_deoptimization + 8;
	layout->kind_regexp = version < 1406 ? 3 : 4;
	layout->kind_interpreted = need(from, "v8dbg_CodeKindInterpretedFunction");
	layout->kind_baseline = need(from, "v8dbg_CodeKindBaseline");
	layout->deoptimization_literals =
		find(from, "v8dbg_DeoptimizationDataLiteralArrayIndex", 2);
	layout->deoptimization_inlinings =
		find(from, "v8dbg_DeoptimizationDataInliningPositionsIndex", 7);
	layout->deoptimization_function = layout->deoptimization_inlinings - 1;
}

static void read_types(struct metadata *from, struct v8_layout *layout)
{
	layout->types.shared = need(from, "v8dbg_type_SharedFunctionInfo__");
	layout->types.shared_wrapper = find(from, "v8dbg_type_SharedFunctionInfoWrapper__", 0);
	layout->types.scope = need(from, "v8dbg_type_ScopeInfo__");
	layout->types.script = need(from, "v8dbg_type_Script__");
	layout->types.debug_info = need(from, "v8dbg_type_DebugInfo__");
	layout->types.oddball = need(from, "v8dbg_type_Oddball__");
	layout->types.bytes = need(from, "v8dbg_type_ByteArray__");
	layout->types.trusted_bytes =
		find(from, "v8dbg_type_TrustedByteArray__", layout->types.bytes);
	layout->types.bytecode = need(from, "v8dbg_type_BytecodeArray__");
	layout->types.interpreter_data = need(from, "v8dbg_type_InterpreterData__");
	layout->types.code = need(from, "v8dbg_type_Code__");
	layout->types.stream = find(from, "v8dbg_type_InstructionStream__", layout->types.code);
}

/* Returns whether the version is a known one. */
static bool read_version(const struct metadata *metadata, struct runtime_build *build)
{
	const int major = find(metadata, VERSION_PREFIX "major_E", 0);
	const int minor = find(metadata, VERSION_PREFIX "minor_E", 0);

	for (size_t i = 0; i < ARRAY_SIZE(known_versions); i++) {
		if (known_versions[i].v8 / 100 != major || known_versions[i].v8 % 100 != minor)
			continue;
		RUNTIME_OWN(struct v8_build, build)->layout.version = known_versions[i].v8;
		snprintf(build->version, sizeof(build->version), "in Node.js %u (V8 %d.%d)",
			 known_versions[i].node, major, minor);
		return true;
	}
	if (major)
		snprintf(build->version, sizeof(build->version), "in V8 %d.%d", major, minor);
	return false;
}

/* Only the lines of baseline code depend on it. */
static void find_opcode_sizes(const struct elf_layout *elf, struct v8_build *v8)
{
	uint64_t address, size;

	if (elf_find_symbol(elf, "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE",
			    &address, &size) &&
	    size / V8_OPCODE_WIDTHS <= UINT8_MAX &&
	    elf_address_to_offset(elf, address, &v8->opcode_sizes_offset))
		v8->opcode_count = size / V8_OPCODE_WIDTHS;
}

/* Returns what is in the way, or NULL. */
static const char *read_build(struct metadata *metadata, struct runtime_build *build)
{
	const struct elf_layout *elf = metadata->symbols.layout;
	struct v8_build *v8 = RUNTIME_OWN(struct v8_build, build);
	const bool is_known = read_version(metadata, build);

	if (elf->word_size != 8)
		return "it is a 32-bit build";
	if (find(metadata, "v8dbg_TaggedSize", 8) != 8)
		return "it was built with compressed pointers";
	if (!is_known)
		return "bpfflame knows Node.js 18, 20, 22, 24 and 26";
	read_functions(metadata, &v8->layout);
	read_code(metadata, &v8->layout);
	read_types(metadata, &v8->layout);
	if (metadata->lacks_one)
		return "the layout that it exports is not that of its version";
	if (!v8_find_builtins(elf, &build->code_address, &v8->layout.frames.builtins_size) ||
	    !elf_address_to_offset(elf, build->code_address, &v8->builtins_offset))
		return "V8's built-in code was not found in its file";
	find_opcode_sizes(elf, v8);
	v8_find_collections(elf, v8->layout.version, &v8->layout.frames.collections,
			    &v8->collector);
	return NULL;
}

/* Electron exports V8's API. Chromium exports nothing, but has a section of V8's. */
static bool has_v8_without_metadata(const struct elf_layout *elf)
{
	static const char api[] = "_ZN2v87Isolate10GetCurrentEv";
	uint64_t address;

	return elf_find_section(elf, "gc_info_section") ||
	       (elf_may_export(elf, api) && elf_find_symbol(elf, api, &address, NULL));
}

bool v8_probe(const struct elf_layout *elf, struct runtime_build *build)
{
	AUTO(metadata_deinit) struct metadata metadata = { 0 };

	if (elf_may_export(elf, "v8dbg_HeapObjectTag") &&
	    elf_symtab_find(elf, SHT_DYNSYM, &metadata.symbols) &&
	    elf_symtab_visit(&metadata.symbols, collect, &metadata) &&
	    find(&metadata, "v8dbg_HeapObjectTag", 0)) {
		build->problem = read_build(&metadata, build);
		return true;
	}
	snprintf(build->version, sizeof(build->version), "in %s",
		 text_basename(binary_path(elf->binary)));
	build->problem = "its V8 does not export its layout, as that of Node.js does";
	return has_v8_without_metadata(elf);
}
