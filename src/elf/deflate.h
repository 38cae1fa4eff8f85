/* Unpacks a deflate stream, forwards only. ISA-L, where installed, is twice as fast as zlib. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct deflate_state;

/* At the start of a stream. ISA-L takes time to load, and is used only if `is_long`. */
struct deflate_state *deflate_state_create(bool is_long);
struct deflate_state *deflate_state_copy(struct deflate_state *from);
void deflate_state_destroy(struct deflate_state *state);
size_t deflate_state_memory(const struct deflate_state *state);

struct deflate_buffers {
	uint8_t *in, *out;
	uint32_t in_size, out_size;
};

/* Moves on through both buffers. False if the stream is damaged. */
bool deflate_unpack(struct deflate_state *state, struct deflate_buffers *buffers);
