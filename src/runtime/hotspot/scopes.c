/*
 * An nmethod has rows (PcDescs), sorted by offset in its code. Each points into a stream of scopes,
 * and a scope points at the one that it is inlined into. There is a row at each safepoint,
 * which includes the return address of a Java call, and usually nowhere else.
 */
#include "runtime/hotspot/scopes.h"

#include "process/memory_blocks.h"
#include "runtime/hotspot/numbers.h"

enum {
	MAX_ROWS_SIZE = 4 << 20,
	/* Three numbers. */
	SCOPE_SIZE = 15,
};

/* A copy of an nmethod's fields, after that of its block in the code heap. */
struct header {
	uint8_t bytes[3 * HOTSPOT_BLOB_SIZE];
	const uint8_t *nmethod;
};

/* The addresses of an nmethod's tables. */
struct tables {
	uint64_t rows, rows_end, scopes, metadata;
};

/* A chain's scopes lie close together, and so do its methods. */
static void read_nearby(struct memory_blocks *blocks, struct jvm_reader *reader, uint64_t address,
			void *to, size_t size)
{
	reader->failed |= !memory_blocks_read(blocks, reader->memory, address, to, size);
	if (reader->failed)
		memset(to, 0, size);
}

static uint64_t field(const uint8_t *object, size_t offset, size_t size)
{
	uint64_t value = 0;

	memcpy(&value, object + offset, size);
	return value;
}

/* False unless it is the record's nmethod. */
static bool read_header(struct jvm_reader *reader, const struct hotspot_structs *structs,
			const struct hotspot_record *record, struct header *header)
{
	const struct hotspot_layout *layout = &structs->walker;

	memset(header->bytes, 0, sizeof(header->bytes));
	header->nmethod = header->bytes + layout->block_size;
	jvm_read(reader, record->address - layout->block_size, header->bytes,
		 layout->block_size + layout->nmethod_size);
	return header->bytes[layout->block_is_used] &&
	       field(header->nmethod, layout->blob_header_size, 2) == layout->nmethod_size &&
	       field(header->nmethod, layout->nmethod_compile_id, 4) == record->check &&
	       field(header->nmethod, structs->nmethod_method, 8);
}

/*
 * The header of freed code stays in memory. The end of a newer blob can overwrite just its start,
 * and so make it look used again. Only the heap's map of segments tells where blocks begin.
 */
static bool block_begins_at(struct jvm_reader *reader, const struct hotspot_process *jvm,
			    uint64_t address)
{
	const struct hotspot_heap *heap = &jvm->heaps[HOTSPOT_MAX_HEAPS - 1];
	uint64_t segment;

	while (heap > jvm->heaps && address < heap->start)
		heap--;
	segment = (address - heap->start) >> jvm->layout.segment_shift % 64;
	return jvm_read_uint(reader, heap->segment_map + segment, 1) == 0 && !reader->failed;
}

bool hotspot_code_is_current(struct jvm_reader *reader, const struct hotspot_structs *structs,
			     const struct hotspot_record *record)
{
	struct header header;

	return read_header(reader, structs, record, &header) &&
	       block_begins_at(reader, structs->process,
			       record->address - structs->walker.block_size);
}

static struct tables find_tables(const struct hotspot_structs *structs, const uint8_t *nmethod,
				 uint64_t address)
{
	uint64_t fixed = address, changing = address;

	if (structs->major >= 25) {
		fixed = field(nmethod, structs->walker.nmethod_immutable, 8);
		changing = field(nmethod, structs->blob_mutable, 8);
	}
	return (struct tables){
		.rows = fixed + field(nmethod, structs->walker.nmethod_rows, 4),
		.rows_end = fixed + field(nmethod, structs->walker.nmethod_rows_end, 4),
		.scopes = structs->walker.blob_has_pointers
				  ? field(nmethod, structs->nmethod_scopes, 8)
				  : fixed + field(nmethod, structs->nmethod_scopes, 4),
		.metadata = changing + field(nmethod, structs->nmethod_metadata, 4),
	};
}

/* The first row after a position. It describes the code that leads up to it. */
struct next_row {
	uint32_t scope; /* an offset in the stream, or 0 if there is no such row */
	bool is_adjacent;
	size_t rows_in_all;
};

static struct next_row find_next_row(struct jvm_reader *reader,
				     const struct hotspot_structs *structs,
				     const struct tables *tables, uint64_t position)
{
	const uint64_t size = tables->rows_end - tables->rows;
	AUTO_FREE uint8_t *rows = NULL;
	struct next_row next = { 0 };

	if (position >= INT32_MAX || !size || size > MAX_ROWS_SIZE ||
	    MAX(structs->walker.row_pc, structs->row_scope) + 4 > structs->walker.row_size)
		return next;
	rows = xmalloc(size);
	jvm_read(reader, tables->rows, rows, size);
	for (size_t at = 0; at + structs->walker.row_size <= size; at += structs->walker.row_size) {
		const uint32_t scope = field(rows + at, structs->row_scope, 4);
		const int32_t offset = (int32_t)field(rows + at, structs->walker.row_pc, 4);

		next.rows_in_all += scope != 0;
		if (!next.scope && offset > (int32_t)position) {
			next.scope = scope;
			next.is_adjacent = offset == (int32_t)position + 1;
		}
	}
	return next;
}

/*
 * A call of a stub, or of a leaf function in the JVM, is no safepoint. The row after it may be in
 * an inlined method that makes no such call, unless the JVM has made rows everywhere. It has if
 * there are more rows than safepoints, each of which has a map of the frame's references.
 */
static bool may_be_elsewhere(struct jvm_reader *reader, const struct hotspot_structs *structs,
			     const struct hotspot_record *record, const struct header *header,
			     const struct next_row *next)
{
	const uint64_t maps = field(header->nmethod, structs->blob_maps, 8);

	if ((record->header.kind & ~HOTSPOT_WANTS_LINES) != HOTSPOT_COMPILED_CALLER ||
	    next->is_adjacent)
		return false;
	return next->rows_in_all <=
	       (maps ? jvm_read_uint(reader, maps + structs->map_count, 4) : 0);
}

size_t hotspot_read_scopes(struct jvm_reader *reader, const struct hotspot_structs *structs,
			   const struct hotspot_record *record, struct hotspot_scope *scopes)
{
	struct header header;
	struct memory_blocks blocks;
	struct tables tables;
	struct next_row next;
	size_t count = 0;
	uint64_t method;

	if (!read_header(reader, structs, record, &header))
		return 0;
	method = field(header.nmethod, structs->nmethod_method, 8);
	memory_blocks_clear(&blocks);
	tables = find_tables(structs, header.nmethod, record->address);
	next = find_next_row(reader, structs, &tables, record->position);
	for (uint32_t scope = next.scope; scope;) {
		uint8_t bytes[SCOPE_SIZE];
		struct cursor in = cursor_over(bytes, sizeof(bytes));
		uint64_t index, inlined = 0;

		if (count == HOTSPOT_MAX_SCOPES)
			return 0;
		read_nearby(&blocks, reader, tables.scopes + scope, bytes, sizeof(bytes));
		scope = hotspot_read_number(&in, structs->major);
		/* The index and the bytecode are both stored plus one. */
		index = hotspot_read_number(&in, structs->major) - 1;
		if (scope)
			read_nearby(&blocks, reader, tables.metadata + index * 8, &inlined,
				    sizeof(inlined));
		scopes[count++] = (struct hotspot_scope){
			scope ? inlined : method,
			hotspot_read_number(&in, structs->major) - 1,
		};
	}
	if (count > 1 && may_be_elsewhere(reader, structs, record, &header, &next)) {
		scopes[0] = scopes[count - 1];
		count = 1;
	}
	if (!count)
		scopes[count++] = (struct hotspot_scope){ method, HOTSPOT_NO_BYTECODE };
	return reader->failed ? 0 : count;
}
