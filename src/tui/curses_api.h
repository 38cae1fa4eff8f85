/* The part of ncursesw that the screen uses, loaded when it is first needed. */
#pragma once

#if HAVE_NCURSES

#define NCURSES_NOMACROS 1
#define NCURSES_WIDECHAR 1
#include <curses.h>

#include "base/dynlib.h"

/* clang-format off */
#define CURSES_FUNCTIONS(X) \
	X(newterm) X(endwin) X(delscreen) X(cbreak) X(noecho) X(nonl) X(curs_set) X(set_escdelay) \
	X(tigetstr) X(tigetnum) X(resize_term) \
	X(has_colors) X(start_color) X(use_default_colors) X(init_pair) \
	X(newwin) X(wresize) X(getmaxx) X(getmaxy) X(keypad) X(nodelay) X(clearok) X(wgetch) \
	X(werase) X(wattr_set) X(mvwaddnwstr) X(wrefresh)
/* clang-format on */

#define CURSES_POINTER(function) DYNLIB_POINTER(function);
#define CURSES_SYMBOL(function) DYNLIB_SYMBOL(api, function),

struct curses_api {
	CURSES_FUNCTIONS(CURSES_POINTER)
};

static inline int curses_api_load(struct curses_api *api, struct error *err)
{
	const struct dynlib_symbol symbols[] = { CURSES_FUNCTIONS(CURSES_SYMBOL) };

	return dynlib_load("libncursesw.so.6", symbols, ARRAY_SIZE(symbols), err);
}

#endif
