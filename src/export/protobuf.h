/* Protobuf's wire format. */
#pragma once

#include "base/writer.h"

void protobuf_varint(struct writer *out, uint64_t value);
/* A zero is left out, as proto3 does. */
void protobuf_number(struct writer *out, unsigned field, uint64_t value);
void protobuf_bytes(struct writer *out, unsigned field, const void *data, size_t size);
/* Writes what the memory writer `content` holds as one field, and empties it. */
void protobuf_move(struct writer *out, unsigned field, struct writer *content);
