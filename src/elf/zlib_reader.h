/* Reads any part of a zlib stream in a file, and unpacks no further than has been asked for. */
#pragma once

#include "elf/binary.h"

struct zlib_stream {
	const struct binary *binary;
	uint64_t start; /* in the file */
	uint64_t stored_size;
	uint64_t size; /* unpacked */
};

struct zlib_reader;

/* Borrows the binary. A reader that is for `one_pass` is slow to go back, and takes less memory. */
struct zlib_reader *zlib_reader_create(const struct zlib_stream *stream, bool one_pass);
void zlib_reader_destroy(struct zlib_reader *reader);

/* The range must lie within the stream's size. False if the stream is damaged before its end. */
bool zlib_reader_read(struct zlib_reader *reader, uint64_t offset, void *buffer, size_t size);
size_t zlib_reader_memory(const struct zlib_reader *reader);
