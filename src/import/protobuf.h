/* Reads protobuf's wire format. */
#pragma once

#include "base/cursor.h"
#include "profile/pprof_schema.h"

struct protobuf_field {
	uint64_t number;
	enum protobuf_wire_type type;
	uint64_t value;	       /* 0 for WIRE_BYTES */
	struct cursor content; /* the bytes of the value: a message, a string, or varints */
};

/* Steps over the next field. At damage it fails the cursor, and returns false as at the end. */
static inline bool protobuf_next(struct cursor *message, struct protobuf_field *field)
{
	uint64_t tag;
	size_t start;

	if (!cursor_left(message))
		return false;
	tag = cursor_uleb(message);
	start = message->at;
	*field = (struct protobuf_field){ .number = tag >> 3, .type = tag & 7 };
	if (field->type == WIRE_VARINT)
		field->value = cursor_uleb(message);
	else if (field->type == WIRE_FIXED64 || field->type == WIRE_FIXED32)
		field->value = cursor_uint(message, field->type == WIRE_FIXED64 ? 8 : 4);
	else if (field->type != WIRE_BYTES)
		cursor_fail(message);
	/* So a repeated number reads the same whether it is packed or not. */
	field->content = field->type == WIRE_BYTES
				 ? cursor_slice(message, cursor_uleb(message))
				 : cursor_over(message->data + start, message->at - start);
	if (!field->number)
		cursor_fail(message);
	return !message->failed;
}
