#include "export/protobuf.h"

#include "profile/pprof_schema.h"

void protobuf_varint(struct writer *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		writer_char(out, (char)(value | 0x80));
	writer_char(out, (char)value);
}

void protobuf_number(struct writer *out, unsigned field, uint64_t value)
{
	if (!value)
		return;
	protobuf_varint(out, field << 3 | WIRE_VARINT);
	protobuf_varint(out, value);
}

void protobuf_bytes(struct writer *out, unsigned field, const void *data, size_t size)
{
	protobuf_varint(out, field << 3 | WIRE_BYTES);
	protobuf_varint(out, size);
	writer_bytes(out, data, size);
}

void protobuf_move(struct writer *out, unsigned field, struct writer *content)
{
	protobuf_bytes(out, field, content->data, content->len);
	content->len = 0;
}
