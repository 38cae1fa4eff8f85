/* A build without ncursesw. No screen opens, so the rest is here only for the linker. */
#include "tui/screen.h"

#if !HAVE_NCURSES

struct screen *screen_open(struct error *err)
{
	error_set(err, "this build has no ncursesw; install its headers and build again");
	return NULL;
}

void screen_close(UNUSED struct screen *screen)
{
}

void screen_poll_fds(UNUSED const struct screen *screen,
		     UNUSED struct pollfd fds[SCREEN_POLL_COUNT])
{
}

int screen_read_key(UNUSED struct screen *screen)
{
	return SCREEN_KEY_HANGUP;
}

struct screen_area screen_begin(UNUSED struct screen *screen)
{
	return (struct screen_area){ 0 };
}

void screen_finish(UNUSED struct screen *screen)
{
}

void screen_set_style(UNUSED struct screen *screen, UNUSED enum screen_style style)
{
}

void screen_set_fill(UNUSED struct screen *screen, UNUSED uint32_t color)
{
}

void screen_put(UNUSED struct screen *screen, UNUSED int row, UNUSED int column, UNUSED int width,
		UNUSED const char *text)
{
}

void screen_put_right(UNUSED struct screen *screen, UNUSED int row, UNUSED int column,
		      UNUSED int width, UNUSED const char *text)
{
}

int screen_text_width(UNUSED const char *text)
{
	return 0;
}

#endif
