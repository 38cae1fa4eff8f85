/*
 * The terminal as a grid of cells, through ncursesw. Whatever is drawn stays text, and the
 * terminal is put back as it was even if the process crashes. One screen at a time.
 */
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/cleanup.h"
#include "base/error.h"

enum screen_style {
	SCREEN_PLAIN,
	SCREEN_BOLD,
	SCREEN_DIM,
	SCREEN_BAR,
	SCREEN_SELECTED,
	SCREEN_HOT,
	SCREEN_WARM,
};

/* Other keys are their bytes. */
enum screen_key {
	SCREEN_KEY_NONE = -1,
	SCREEN_KEY_ENTER = '\r',
	SCREEN_KEY_ESCAPE = 27,
	SCREEN_KEY_BACKSPACE = 127,
	SCREEN_KEY_UP = 256,
	SCREEN_KEY_DOWN,
	SCREEN_KEY_LEFT,
	SCREEN_KEY_RIGHT,
	SCREEN_KEY_PAGE_UP,
	SCREEN_KEY_PAGE_DOWN,
	SCREEN_KEY_HOME,
	SCREEN_KEY_END,
	SCREEN_KEY_HANGUP, /* the terminal is gone */
};

struct screen_area {
	int top;
	int height;
	int width;
};

struct screen;

/*
 * Takes over standard output, which must be a terminal. Keys come from standard input, or from
 * /dev/tty where that is no terminal. Call it before starting threads.
 */
struct screen *screen_open(struct error *err);
void screen_close(struct screen *screen);
DEFINE_AUTO_PTR(screen, screen_close)

enum {
	SCREEN_POLL_COUNT = 2
};

/* What to poll to learn of keys and of a new size. */
void screen_poll_fds(const struct screen *screen, struct pollfd fds[SCREEN_POLL_COUNT]);
/* Does not wait. */
int screen_read_key(struct screen *screen);

/* Starts a blank frame at the terminal's present size. */
struct screen_area screen_begin(struct screen *screen);
void screen_finish(struct screen *screen);

void screen_set_style(struct screen *screen, enum screen_style style);
/* Dark text on the nearest colour to 0xRRGGBB that the terminal has. */
void screen_set_fill(struct screen *screen, uint32_t color);
/* Fills exactly `width` cells: text that is too long ends in a mark, and the rest is padded. */
void screen_put(struct screen *screen, int row, int column, int width, const char *text);
void screen_put_right(struct screen *screen, int row, int column, int width, const char *text);
/* How many cells `text` needs. */
int screen_text_width(const char *text);
