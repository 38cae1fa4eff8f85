#include "runtime/hotspot/method.h"

#include "base/text.h"
#include "runtime/host_platform.h"
#include "runtime/hotspot/numbers.h"
#include "runtime/support.h"

enum {
	HAS_LINES_FLAG = 1,
	/* Most names are shorter, and then take one read. */
	SYMBOL_GUESS = 128,
	PAGE = 4096,
	/* A line table has a pair for each bytecode at most, of up to eleven bytes. */
	MAX_PAIR_SIZE = 11,
};

void hotspot_method_deinit(struct hotspot_method *method)
{
	writer_deinit(&method->class_name);
	writer_deinit(&method->name);
}

static void read_symbol(struct jvm_reader *reader, const struct hotspot_layout *layout,
			uint64_t symbol, struct writer *out)
{
	uint8_t start[SYMBOL_GUESS];
	struct cursor in = cursor_over(start, MIN(sizeof(start), PAGE - symbol % PAGE));
	const void *text;
	size_t length;

	jvm_read(reader, symbol, start, in.size);
	cursor_seek(&in, layout->symbol_length);
	length = cursor_u16(&in);
	cursor_seek(&in, layout->symbol_text);
	text = cursor_bytes(&in, length);
	if (text) {
		writer_bytes(out, text, length);
		return;
	}
	length = jvm_read_uint(reader, symbol + layout->symbol_length, 2);
	jvm_read(reader, symbol + layout->symbol_text, writer_reserve(out, length + 1), length);
	out->len += length;
}

static void read_pool_symbol(struct jvm_reader *reader, const struct hotspot_layout *layout,
			     uint64_t pool, uint64_t index, struct writer *out)
{
	/* Java 8 uses the lowest bit of a slot as a flag. */
	read_symbol(reader, layout,
		    jvm_read_word(reader, pool + layout->pool_size + index * 8) & ~UINT64_C(1),
		    out);
}

static uint64_t field(struct cursor object, size_t offset, size_t size)
{
	cursor_seek(&object, offset);
	return cursor_uint(&object, size);
}

static bool is_name(const struct writer *text)
{
	return text->len && !memchr(text->data, '\0', text->len);
}

bool hotspot_read_method(struct jvm_reader *reader, const struct hotspot_structs *structs,
			 uint64_t address, struct hotspot_method *method)
{
	const struct hotspot_layout *layout = &structs->walker;
	uint64_t constant = jvm_read_word(reader, address + layout->method_const);
	uint8_t bytes[HOTSPOT_BLOB_SIZE];
	const struct cursor fields = cursor_over(bytes, layout->const_size);

	jvm_read(reader, constant, bytes, fields.size);
	method->bytecodes = constant + fields.size;
	method->bytecode_size = field(fields, layout->const_code_size, 2);
	method->end = constant + field(fields, layout->const_words, 4) * 8;
	method->has_lines = field(fields, structs->const_flags, 1) & HAS_LINES_FLAG;
	method->pool = field(fields, layout->const_pool, 8);
	method->holder = jvm_read_word(reader, method->pool + layout->pool_holder);
	read_pool_symbol(reader, layout, method->pool, field(fields, layout->const_name_index, 2),
			 &method->name);
	read_symbol(reader, layout, jvm_read_word(reader, method->holder + layout->class_name),
		    &method->class_name);
	return !reader->failed && is_name(&method->name) && is_name(&method->class_name);
}

static uint64_t hash_name(const struct writer *name, uint64_t hash)
{
	size_t size = MIN(name->len, HOTSPOT_NAME_HASHED);
	struct runtime_text text = { 0 };

	memcpy(&text, name->data + name->len - size, size);
	return runtime_hash_text(&text, size, hash + name->len) | 1;
}

static void read_source(struct jvm_reader *reader, const struct hotspot_layout *layout,
			const struct hotspot_method *method, struct writer *file)
{
	uint64_t owner = layout->source_is_in_pool ? method->pool : method->holder;
	uint64_t index = jvm_read_uint(reader, owner + layout->source_index, 2);

	/* A method handle's intrinsic has a tiny pool of its own, which lacks that entry. */
	if (index && index < jvm_read_uint(reader, method->pool + layout->pool_length, 4))
		read_pool_symbol(reader, layout, method->pool, index, file);
}

uint64_t hotspot_method_fingerprint(struct jvm_reader *reader,
				    const struct hotspot_structs *structs,
				    const struct hotspot_method *method, bool with_lines)
{
	const uint64_t tables = method->bytecodes + method->bytecode_size;
	const size_t size = MIN(method->end - tables, RUNTIME_HASH_SIZE);
	uint64_t hash = hash_name(&method->class_name, hash_name(&method->name, 0));
	AUTO(writer_deinit) struct writer file = { 0 };
	struct runtime_text text = { 0 };

	if (!with_lines)
		return hash;
	if (size)
		jvm_read(reader, tables, &text, size);
	hash = runtime_hash_text(&text, size, hash) | 1;
	read_source(reader, &structs->walker, method, &file);
	return file.len ? hash_name(&file, hash) : hash;
}

/* The ten bits of one half of a surrogate pair, if that is what the bytes begin with; else -1. */
static int surrogate_bits(const uint8_t *bytes, uint8_t half)
{
	if (bytes[0] != 0xed || (bytes[1] & 0xf0) != half)
		return -1;
	return (bytes[1] & 0xf) << 6 | (bytes[2] & 0x3f);
}

/* Modified UTF-8 writes a character beyond U+FFFF as the two halves that UTF-16 has. */
static void write_text(struct writer *out, const char *text, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		const uint8_t *bytes = (const uint8_t *)text + i;
		int high = size - i >= 6 ? surrogate_bits(bytes, 0xa0) : -1;
		int low = high >= 0 ? surrogate_bits(bytes + 3, 0xb0) : -1;
		char encoded[4];

		if (low < 0) {
			writer_char(out, text[i] == '/' ? '.' : text[i] ?: '?');
			continue;
		}
		writer_bytes(out, encoded, text_encode(0x10000 + (high << 10 | low), encoded));
		i += 5;
	}
}

/* A hidden class's name ends in its address, and before Java 21 a lambda's has a counter too. */
static size_t lasting_length(const struct writer *name)
{
	static const char lambda[] = "$$Lambda$";
	const char *address = memmem(name->data, name->len, "+0x", strlen("+0x"));
	const char *counter = memmem(name->data, name->len, lambda, strlen(lambda));

	if (counter)
		return counter + strlen(lambda) - 1 - name->data;
	return address ? (size_t)(address - name->data) : name->len;
}

void hotspot_write_name(struct writer *out, const struct hotspot_method *method)
{
	write_text(out, method->class_name.data, lasting_length(&method->class_name));
	writer_char(out, '.');
	write_text(out, method->name.data, method->name.len);
}

void hotspot_write_source(struct writer *out, struct jvm_reader *reader,
			  const struct hotspot_structs *structs,
			  const struct hotspot_method *method)
{
	AUTO(writer_deinit) struct writer file = { 0 };

	read_source(reader, &structs->walker, method, &file);
	write_text(out, file.data, file.len);
}

/* Reads to the end of a page, and keeps the bytes that the cursor has not passed. */
static void refill(struct jvm_reader *reader, uint64_t *next, uint8_t *buffer, struct cursor *in)
{
	size_t kept = cursor_left(in), size = PAGE - *next % PAGE;

	memmove(buffer, buffer + in->at, kept);
	jvm_read(reader, *next, buffer + kept, size);
	*next += size;
	*in = cursor_over(buffer, kept + size);
}

/*
 * The table follows the bytecodes. It is a list of changes to an index and a line, in no order: a
 * byte with five bits and three, or 255 and two signed numbers. A zero ends it.
 */
uint32_t hotspot_find_line(const struct jvm_reader *reader, const struct hotspot_structs *structs,
			   const struct hotspot_method *method, uint64_t bytecode)
{
	/* The table's size is not known, so a read may fail beyond its end and do no harm. */
	struct jvm_reader ahead = *reader;
	uint64_t next = method->bytecodes + method->bytecode_size;
	uint32_t index = 0, line = 0, best_index = 0, best_line = 0;
	uint8_t buffer[PAGE + MAX_PAIR_SIZE];
	struct cursor in = cursor_over(buffer, 0);

	if (bytecode >= method->bytecode_size)
		bytecode = 0;
	for (uint32_t pairs = 0; method->has_lines && pairs <= UINT16_MAX; pairs++) {
		uint8_t change;

		while (cursor_left(&in) < MAX_PAIR_SIZE)
			refill(&ahead, &next, buffer, &in);
		change = cursor_u8(&in);
		if (!change)
			break;
		index += change == 255 ? hotspot_read_signed(&in, structs->major) : change >> 3;
		line += change == 255 ? hotspot_read_signed(&in, structs->major) : change & 7;
		if (index == bytecode)
			return line;
		if (index < bytecode && index >= best_index) {
			best_index = index;
			best_line = line;
		}
	}
	return best_line;
}

uint32_t hotspot_start_line(const struct jvm_reader *reader, const struct hotspot_structs *structs,
			    const struct hotspot_method *method)
{
	return hotspot_find_line(reader, structs, method, 0);
}
