#include "runtime/hotspot/vmstructs.h"

enum {
	MAX_ROWS = 4096,
	MAX_NAME = 64,
	CACHED_PAGES = 32,
	PAGE = 4096,
};

struct wanted {
	const char *type;
	const char *field;    /* NULL for the type's size */
	size_t place, size;   /* in struct hotspot_structs */
	unsigned first, last; /* the major versions that have it */
};

#define IN(first, last, member, type, field)                                       \
	{                                                                          \
		type, field, offsetof(struct hotspot_structs, member),             \
			sizeof(((struct hotspot_structs *)0)->member), first, last \
	}
#define ALL(member, type, field) IN(8, 25, member, type, field)

static const struct wanted wanted[] = {
	IN(8, 8, heaps, "CodeCache", "_heap"),
	IN(11, 25, heaps, "CodeCache", "_heaps"),
	ALL(interpreter, "AbstractInterpreter", "_code"),
	ALL(call_stub_return, "StubRoutines", "_call_stub_return_address"),
	IN(8, 8, later_stub, "SharedRuntime", "_ic_miss_blob"),
	IN(11, 11, array_length, "GenericGrowableArray", "_len"),
	IN(17, 25, array_length, "GrowableArrayBase", "_len"),
	ALL(array_items, "GrowableArray<int>", "_data"),
	ALL(heap_memory, "CodeHeap", "_memory"),
	ALL(heap_segment_map, "CodeHeap", "_segmap"),
	ALL(heap_segment_shift, "CodeHeap", "_log2_segment_size"),
	ALL(space_start, "VirtualSpace", "_low_boundary"),
	ALL(space_end, "VirtualSpace", "_high_boundary"),
	ALL(walker.block_size, "HeapBlock", NULL),
	ALL(walker.block_is_used, "HeapBlock::Header", "_used"),
	ALL(queue_buffer, "StubQueue", "_stub_buffer"),
	ALL(queue_limit, "StubQueue", "_buffer_limit"),
	ALL(queue_end, "StubQueue", "_queue_end"),
	ALL(codelet_size, "InterpreterCodelet", "_size"),
	ALL(codelet_description, "InterpreterCodelet", "_description"),

	ALL(counters, "PerfMemory", "_start"),
	ALL(counters_end, "PerfMemory", "_top"),
	ALL(object_heap, "Universe", "_collectedHeap"),
	ALL(collections, "CollectedHeap", "_total_collections"),

	ALL(walker.blob_name, "CodeBlob", "_name"),
	ALL(walker.blob_size, "CodeBlob", "_size"),
	ALL(walker.blob_header_size, "CodeBlob", "_header_size"),
	ALL(walker.blob_frame_complete, "CodeBlob", "_frame_complete_offset"),
	ALL(walker.blob_frame_size, "CodeBlob", "_frame_size"),
	ALL(walker.nmethod_size, "nmethod", NULL),
	ALL(walker.nmethod_compile_id, "nmethod", "_compile_id"),
	ALL(walker.nmethod_original_pc, "nmethod", "_orig_pc_offset"),
	ALL(walker.nmethod_rows, "nmethod", "_scopes_pcs_offset"),
	IN(8, 21, walker.nmethod_rows_end, "nmethod", "_dependencies_offset"),
	IN(8, 21, nmethod_metadata, "nmethod", "_metadata_offset"),

	IN(8, 8, walker.blob_code, "CodeBlob", "_code_offset"),
	IN(8, 8, walker.nmethod_deopt_handler, "nmethod", "_deoptimize_offset"),
	IN(8, 8, walker.nmethod_deopt_mh_handler, "nmethod", "_deoptimize_mh_offset"),
	IN(8, 8, nmethod_method, "nmethod", "_method"),
	IN(8, 8, nmethod_scopes, "nmethod", "_scopes_data_offset"),

	IN(11, 21, walker.blob_code, "CodeBlob", "_code_begin"),
	IN(11, 21, walker.nmethod_deopt_handler, "CompiledMethod", "_deopt_handler_begin"),
	IN(11, 21, walker.nmethod_deopt_mh_handler, "CompiledMethod", "_deopt_mh_handler_begin"),
	IN(11, 21, nmethod_method, "CompiledMethod", "_method"),
	IN(11, 21, nmethod_scopes, "CompiledMethod", "_scopes_data_begin"),

	IN(25, 25, walker.blob_code, "CodeBlob", "_code_offset"),
	IN(25, 25, walker.nmethod_deopt_handler, "nmethod", "_deopt_handler_offset"),
	IN(25, 25, walker.nmethod_deopt_mh_handler, "nmethod", "_deopt_mh_handler_offset"),
	IN(25, 25, nmethod_method, "nmethod", "_method"),
	IN(25, 25, nmethod_scopes, "nmethod", "_scopes_data_offset"),
	IN(25, 25, walker.nmethod_rows_end, "nmethod", "_scopes_data_offset"),
	IN(25, 25, walker.nmethod_immutable, "nmethod", "_immutable_data"),
	IN(25, 25, nmethod_metadata, "CodeBlob", "_relocation_size"),
	IN(25, 25, blob_mutable, "CodeBlob", "_mutable_data"),

	ALL(walker.row_size, "PcDesc", NULL),
	ALL(walker.row_pc, "PcDesc", "_pc_offset"),
	ALL(row_scope, "PcDesc", "_scope_decode_offset"),
	ALL(blob_maps, "CodeBlob", "_oop_maps"),
	IN(8, 8, map_count, "OopMapSet", "_om_count"),
	IN(11, 25, map_count, "ImmutableOopMapSet", "_count"),

	ALL(walker.method_const, "Method", "_constMethod"),
	ALL(walker.const_pool, "ConstMethod", "_constants"),
	ALL(walker.const_name_index, "ConstMethod", "_name_index"),
	ALL(walker.const_size, "ConstMethod", NULL),
	ALL(walker.const_code_size, "ConstMethod", "_code_size"),
	ALL(walker.const_words, "ConstMethod", "_constMethod_size"),
	IN(8, 17, const_flags, "ConstMethod", "_flags"),
	IN(21, 25, const_flags, "ConstMethod", "_flags._flags"),
	ALL(walker.pool_holder, "ConstantPool", "_pool_holder"),
	ALL(walker.pool_length, "ConstantPool", "_length"),
	ALL(walker.pool_size, "ConstantPool", NULL),
	IN(8, 11, walker.source_index, "InstanceKlass", "_source_file_name_index"),
	IN(17, 25, walker.source_index, "ConstantPool", "_source_file_name_index"),
	ALL(walker.class_name, "Klass", "_name"),
	ALL(walker.symbol_length, "Symbol", "_length"),
	ALL(walker.symbol_text, "Symbol", "_body"),
};

/* The tables have some 3,000 names on a few dozen pages, so memory is read by the page. */
struct scan {
	struct process_memory cached;
	const struct process_memory *memory;
	struct page {
		uint64_t address;
		uint8_t bytes[PAGE];
	} pages[CACHED_PAGES];
	struct jvm_reader reader;
	uint64_t bias;
	struct hotspot_structs *structs;
	bool found[ARRAY_SIZE(wanted)];
};

static bool read_cached(const struct process_memory *cached, uint64_t address, void *to,
			size_t size)
{
	struct scan *scan = cached->context;
	struct page *page = &scan->pages[address / PAGE % CACHED_PAGES];
	uint64_t offset = address % PAGE;

	if (offset + size > PAGE || address < PAGE)
		return process_memory_read(scan->memory, address, to, size);
	if (page->address != address - offset) {
		page->address = 0;
		if (!process_memory_read(scan->memory, address - offset, page->bytes, PAGE))
			return process_memory_read(scan->memory, address, to, size);
		page->address = address - offset;
	}
	memcpy(to, page->bytes + offset, size);
	return true;
}

static uint64_t variable(struct scan *scan, uint64_t link_address)
{
	return jvm_read_word(&scan->reader, scan->bias + link_address);
}

/* False at the null that ends a table. */
static bool read_name(struct scan *scan, uint64_t cell, char name[MAX_NAME])
{
	uint64_t address = jvm_read_word(&scan->reader, cell);

	if (address)
		jvm_read_string(&scan->reader, address, name, MAX_NAME);
	return address && !scan->reader.failed;
}

static bool applies(const struct wanted *item, unsigned major)
{
	return item->first <= major && major <= item->last;
}

static void note(struct scan *scan, const char *type, const char *field, uint64_t value)
{
	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
		const struct wanted *item = &wanted[i];

		/* Nearly all of the rows are unwanted, and most differ in their first letter. */
		if (*item->type != *type || !applies(item, scan->structs->major) ||
		    strcmp(item->type, type) != 0 || strcmp(item->field ?: "", field) != 0)
			continue;
		/* Every wanted offset is small, and no static variable lies that low. */
		scan->found[i] = (item->size == sizeof(uint64_t)) == (value >= HOTSPOT_BLOB_SIZE);
		if (scan->found[i])
			memcpy((char *)scan->structs + item->place, &value, item->size);
	}
}

static void scan_fields(struct scan *scan, const struct hotspot_build *build)
{
	uint64_t row = variable(scan, build->fields), stride = variable(scan, build->field_stride);
	uint64_t type_column = variable(scan, build->field_type);
	uint64_t name_column = variable(scan, build->field_name);
	uint64_t static_column = variable(scan, build->field_is_static);
	uint64_t offset_column = variable(scan, build->field_offset);
	uint64_t address_column = variable(scan, build->field_address);
	char type[MAX_NAME], field[MAX_NAME];

	for (int i = 0; i < MAX_ROWS && read_name(scan, row + type_column, type) &&
			read_name(scan, row + name_column, field);
	     i++, row += stride) {
		bool is_static = jvm_read_uint(&scan->reader, row + static_column, 4);

		note(scan, type, field,
		     jvm_read_word(&scan->reader,
				   row + (is_static ? address_column : offset_column)));
	}
}

static void scan_types(struct scan *scan, const struct hotspot_build *build)
{
	uint64_t row = variable(scan, build->types), stride = variable(scan, build->type_stride);
	uint64_t name_column = variable(scan, build->type_name);
	uint64_t size_column = variable(scan, build->type_size);
	char type[MAX_NAME];

	for (int i = 0; i < MAX_ROWS && read_name(scan, row + name_column, type);
	     i++, row += stride)
		note(scan, type, "", jvm_read_word(&scan->reader, row + size_column));
}

bool hotspot_read_structs(struct jvm_reader *reader, const struct hotspot_build *build,
			  uint64_t bias, struct hotspot_structs *structs)
{
	AUTO_FREE struct scan *scan = xcalloc(1, sizeof(*scan));

	scan->cached = (struct process_memory){ read_cached, reader->memory->pid, scan };
	scan->memory = reader->memory;
	scan->reader.memory = &scan->cached;
	scan->bias = bias;
	scan->structs = structs;
	*structs = (struct hotspot_structs){ .major = build->major };
	structs->walker.blob_has_pointers = build->major >= 11 && build->major <= 21;
	structs->walker.source_is_in_pool = build->major >= 17;
	scan_fields(scan, build);
	scan_types(scan, build);
	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
		if (applies(&wanted[i], build->major) && !scan->found[i])
			return false;
	}
	return true;
}
