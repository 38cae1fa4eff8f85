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
	/* Four numbers. */
	SCOPE_SIZE = 20,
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
	return header->bytes[structs->block_is_used] &&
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
		fixed = field(nmethod, structs->nmethod_immutable, 8);
		changing = field(nmethod, structs->blob_mutable, 8);
	}
	return (struct tables){
		.rows = fixed + field(nmethod, structs->nmethod_rows, 4),
		.rows_end = fixed + field(nmethod, structs->nmethod_rows_end, 4),
		.scopes = structs->walker.blob_has_pointers
				  ? field(nmethod, structs->nmethod_scopes, 8)
				  : fixed + field(nmethod, structs->nmethod_scopes, 4),
		.metadata = changing + field(nmethod, structs->nmethod_metadata, 4),
	};
}

/* The scopes of the rows on each side of a position, as offsets in the stream; 0 for none. */
struct neighbours {
	uint32_t before, after;
	bool is_exact; /* the row after it is at the very next byte */
};

static struct neighbours find_neighbours(struct jvm_reader *reader,
					 const struct hotspot_structs *structs,
					 const struct tables *tables, uint64_t position)
{
	const uint64_t size = tables->rows_end - tables->rows;
	AUTO_FREE uint8_t *rows = NULL;
	struct neighbours found = { 0 };

	if (position >= INT32_MAX || !size || size > MAX_ROWS_SIZE ||
	    MAX(structs->row_pc, structs->row_scope) + 4 > structs->row_size)
		return found;
	rows = xmalloc(size);
	jvm_read(reader, tables->rows, rows, size);
	for (size_t at = 0; !found.after && at + structs->row_size <= size;
	     at += structs->row_size) {
		const uint32_t scope = field(rows + at, structs->row_scope, 4);
		const int32_t offset = (int32_t)field(rows + at, structs->row_pc, 4);

		if (!scope)
			continue;
		*(offset > (int32_t)position ? &found.after : &found.before) = scope;
		found.is_exact = offset == (int32_t)position + 1;
	}
	return found;
}

/* What is needed to read one nmethod's scopes. */
struct stream {
	struct jvm_reader *reader;
	struct memory_blocks blocks;
	struct tables tables;
	unsigned major;
	uint64_t method;
};

/* The scopes of one row, innermost first. There are none if they are too many. */
struct chain {
	struct hotspot_scope *scopes;
	size_t count;
	bool is_safepoint; /* only there are the values of local variables recorded */
};

static struct chain read_chain(struct stream *stream, uint32_t scope, struct hotspot_scope *scopes)
{
	struct chain chain = { .scopes = scopes };

	while (scope) {
		uint8_t bytes[SCOPE_SIZE];
		struct cursor in = cursor_over(bytes, sizeof(bytes));
		uint64_t index, inlined = 0;

		if (chain.count == HOTSPOT_MAX_SCOPES)
			return (struct chain){ 0 };
		read_nearby(&stream->blocks, stream->reader, stream->tables.scopes + scope, bytes,
			    sizeof(bytes));
		scope = hotspot_read_number(&in, stream->major);
		/* The index and the bytecode are both stored plus one. */
		index = hotspot_read_number(&in, stream->major) - 1;
		if (scope)
			read_nearby(&stream->blocks, stream->reader,
				    stream->tables.metadata + index * 8, &inlined, sizeof(inlined));
		scopes[chain.count++] = (struct hotspot_scope){
			scope ? inlined : stream->method,
			hotspot_read_number(&in, stream->major) - 1,
		};
		chain.is_safepoint |= hotspot_read_number(&in, stream->major) != 0;
	}
	if (!chain.count)
		scopes[chain.count++] =
			(struct hotspot_scope){ stream->method, HOTSPOT_NO_BYTECODE };
	return chain;
}

/* Keeps only the outer scopes that `other` has too: the same methods, called from the same places.
 */
static void keep_shared(struct chain *chain, const struct chain *other)
{
	size_t kept = 0;

	while (kept < MIN(chain->count, other->count)) {
		const struct hotspot_scope *ours = &chain->scopes[chain->count - 1 - kept];
		const struct hotspot_scope *theirs = &other->scopes[other->count - 1 - kept];

		if (ours->method != theirs->method)
			break;
		kept++;
		if (ours->bytecode != theirs->bytecode)
			break;
	}
	memmove(chain->scopes, chain->scopes + chain->count - kept, kept * sizeof(*chain->scopes));
	chain->count = kept;
}

/*
 * A call of a stub or of a leaf function in the JVM has no row. The next row may be in a method
 * that makes no such call, so only what the rows on both sides agree on is kept. If either is not
 * at a safepoint, the JVM is making rows everywhere, and the next one does describe the call.
 */
static void doubt_call(struct stream *stream, uint32_t scope_before, struct chain *chain)
{
	struct hotspot_scope scopes[HOTSPOT_MAX_SCOPES];
	const struct chain before = read_chain(stream, scope_before, scopes);

	if (chain->is_safepoint && (before.is_safepoint || !scope_before))
		keep_shared(chain, &before);
}

size_t hotspot_read_scopes(struct jvm_reader *reader, const struct hotspot_structs *structs,
			   const struct hotspot_record *record, struct hotspot_scope *scopes)
{
	struct header header;
	struct stream stream;
	struct neighbours rows;
	struct chain chain;

	if (!read_header(reader, structs, record, &header))
		return 0;
	stream.reader = reader;
	stream.major = structs->major;
	stream.method = field(header.nmethod, structs->nmethod_method, 8);
	stream.tables = find_tables(structs, header.nmethod, record->address);
	memory_blocks_clear(&stream.blocks);
	rows = find_neighbours(reader, structs, &stream.tables, record->position);
	/* A row describes the code that leads up to it. */
	chain = read_chain(&stream, rows.after, scopes);
	if ((record->header.kind & ~HOTSPOT_WANTS_LINES) == HOTSPOT_COMPILED_CALLER &&
	    !rows.is_exact)
		doubt_call(&stream, rows.before, &chain);
	return reader->failed ? 0 : chain.count;
}
