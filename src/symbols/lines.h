/* Reads the lines of a large or growing text file through one small buffer. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/*
 * Calls `visit` for each whole line, less its newline, from the descriptor's position until
 * `limit` bytes or the end. Lines of over 64 KB are skipped. Returns the bytes consumed, which
 * leave out an unfinished last line.
 */
uint64_t lines_read(int fd, uint64_t limit, void (*visit)(void *context, char *line),
		    void *context);

/* Steps over a hexadecimal number, with or without 0x, and the blanks after it. */
bool lines_take_hex(char **text, uint64_t *value);
