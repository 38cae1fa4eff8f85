#include "tui/screen.h"

#if HAVE_NCURSES

#include <fcntl.h>
#include <langinfo.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <wchar.h>

#include "base/array.h"
#include "base/text.h"
#include "tui/curses_api.h"
#include "tui/rescue.h"

enum {
	ESCAPE_DELAY_MS = 50,
	REDRAW_KEY = 'L' - '@',
	/* Colour pairs. Those from FIRST_FILL on are made when they are first used. */
	PAIR_HOT = 1,
	PAIR_WARM,
	FIRST_FILL,
	/* xterm's 256 colours hold a 6 x 6 x 6 cube. */
	CUBE_START = 16,
	CUBE_SIZE = 216
};

struct screen {
	struct curses_api api;
	SCREEN *terminal;
	WINDOW *window;
	FILE *tty; /* where standard input is not the terminal */
	int keys;
	int resizes;
	char *old_locale;
	struct screen_area area;
	int colors; /* 0, 8 or 256 */
	bool is_utf8;
	bool has_fill[CUBE_SIZE];
	ARRAY(wchar_t) cells;
};

/* A terminfo string without its padding marks, which only tputs() understands. */
static void add_capability(struct writer *out, const struct curses_api *api, const char *name)
{
	const char *text = api->tigetstr(name);

	if (text && (intptr_t)text != -1)
		writer_bytes(out, text, strcspn(text, "$"));
}

static void start_colors(struct screen *screen)
{
	const struct curses_api *api = &screen->api;
	const char *no_color = getenv("NO_COLOR");
	short background;

	if ((no_color && *no_color) || !api->has_colors() || api->start_color() == ERR)
		return;
	background = api->use_default_colors() == ERR ? COLOR_BLACK : -1;
	screen->colors = api->tigetnum("colors") == 256 && api->tigetnum("pairs") >= 256 ? 256 : 8;
	api->init_pair(PAIR_HOT, COLOR_RED, background);
	api->init_pair(PAIR_WARM, COLOR_GREEN, background);
}

/* A descriptor, unlike ncurses's own handler, cannot miss a resize just before poll(). */
static int watch_resizes(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGWINCH);
	pthread_sigmask(SIG_BLOCK, &set, NULL);
	return signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
}

static int start_curses(struct screen *screen, struct error *err)
{
	const struct curses_api *api = &screen->api;
	AUTO(writer_deinit) struct writer undo = { 0 };
	const char *name = getenv("TERM");
	struct termios modes;

	if (tcgetattr(STDOUT_FILENO, &modes) < 0)
		return error_errno(err, errno, "cannot read the terminal's settings");
	screen->terminal = api->newterm(NULL, stdout, screen->tty ? screen->tty : stdin);
	if (screen->terminal) {
		add_capability(&undo, api, "sgr0");
		add_capability(&undo, api, "cnorm");
		add_capability(&undo, api, "rmkx");
		add_capability(&undo, api, "rmcup");
		rescue_arm(&modes, writer_text(&undo));
	}
	if (!screen->terminal || !api->tigetstr("cup"))
		return error_set(err,
				 "cannot draw on the terminal type '%s'; try TERM=xterm-256color",
				 name ? name : "");
	screen->window = api->newwin(0, 0, 0, 0);
	if (!screen->window)
		alloc_fail();
	api->cbreak();
	api->noecho();
	api->nonl();
	api->curs_set(0);
	api->set_escdelay(ESCAPE_DELAY_MS);
	api->keypad(screen->window, true);
	api->nodelay(screen->window, true);
	start_colors(screen);
	return 0;
}

struct screen *screen_open(struct error *err)
{
	AUTO_PTR(screen) struct screen *screen = xcalloc(1, sizeof(*screen));

	screen->resizes = -1;
	if (!isatty(STDOUT_FILENO)) {
		error_set(err, "standard output is not a terminal");
		return NULL;
	}
	if (curses_api_load(&screen->api, err) < 0)
		return NULL;
	if (!isatty(STDIN_FILENO) && !(screen->tty = fopen("/dev/tty", "re"))) {
		error_errno(err, errno, "cannot read keys from /dev/tty");
		return NULL;
	}
	screen->keys = screen->tty ? fileno(screen->tty) : STDIN_FILENO;
	screen->resizes = watch_resizes();
	screen->old_locale = xstrdup(setlocale(LC_CTYPE, NULL));
	setlocale(LC_CTYPE, "");
	screen->is_utf8 = strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
	return start_curses(screen, err) < 0 ? NULL : TAKE_PTR(screen);
}

void screen_close(struct screen *screen)
{
	if (!screen)
		return;
	if (screen->terminal) {
		screen->api.endwin();
		rescue_disarm();
		/* ncurses's handler would draw the screen again on a later Ctrl-Z. */
		signal(SIGTSTP, SIG_DFL);
		screen->api.delscreen(screen->terminal);
	}
	if (screen->old_locale)
		setlocale(LC_CTYPE, screen->old_locale);
	if (screen->tty)
		fclose(screen->tty);
	cleanup_close(&screen->resizes);
	array_deinit(&screen->cells);
	free(screen->old_locale);
	free(screen);
}

void screen_poll_fds(const struct screen *screen, struct pollfd fds[SCREEN_POLL_COUNT])
{
	fds[0] = (struct pollfd){ .fd = screen->keys, .events = POLLIN };
	fds[1] = (struct pollfd){ .fd = screen->resizes, .events = POLLIN };
}

int screen_read_key(struct screen *screen)
{
	static const int names[][2] = {
		{ KEY_UP, SCREEN_KEY_UP },	   { KEY_DOWN, SCREEN_KEY_DOWN },
		{ KEY_LEFT, SCREEN_KEY_LEFT },	   { KEY_RIGHT, SCREEN_KEY_RIGHT },
		{ KEY_PPAGE, SCREEN_KEY_PAGE_UP }, { KEY_NPAGE, SCREEN_KEY_PAGE_DOWN },
		{ KEY_HOME, SCREEN_KEY_HOME },	   { KEY_END, SCREEN_KEY_END },
		{ KEY_ENTER, SCREEN_KEY_ENTER },   { '\n', SCREEN_KEY_ENTER },
		{ '\b', SCREEN_KEY_BACKSPACE },	   { KEY_BACKSPACE, SCREEN_KEY_BACKSPACE },
	};
	struct pollfd keys = { .fd = screen->keys };
	int key;

	while ((key = screen->api.wgetch(screen->window)) != ERR) {
		for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
			if (key == names[i][0])
				return names[i][1];
		}
		if (key == REDRAW_KEY)
			screen->api.clearok(screen->window, true);
		else if (key <= UINT8_MAX)
			return key;
	}
	return poll(&keys, 1, 0) == 1 ? SCREEN_KEY_HANGUP : SCREEN_KEY_NONE;
}

struct screen_area screen_begin(struct screen *screen)
{
	const struct curses_api *api = &screen->api;
	struct signalfd_siginfo ignored;
	bool resized = read(screen->resizes, &ignored, sizeof(ignored)) > 0;
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col &&
	    (resized || size.ws_row != screen->area.height || size.ws_col != screen->area.width)) {
		api->resize_term(size.ws_row, size.ws_col);
		api->wresize(screen->window, size.ws_row, size.ws_col);
		api->clearok(screen->window, true);
	}
	screen->area.height = api->getmaxy(screen->window);
	screen->area.width = api->getmaxx(screen->window);
	screen_set_style(screen, SCREEN_PLAIN);
	api->werase(screen->window);
	return screen->area;
}

void screen_finish(struct screen *screen)
{
	screen->api.wrefresh(screen->window);
}

void screen_set_style(struct screen *screen, enum screen_style style)
{
	static const struct {
		attr_t attributes;
		short pair;
	} styles[] = {
		[SCREEN_PLAIN] = { A_NORMAL, 0 },
		[SCREEN_BOLD] = { A_BOLD, 0 },
		[SCREEN_DIM] = { A_DIM, 0 },
		[SCREEN_BAR] = { A_REVERSE, 0 },
		[SCREEN_SELECTED] = { A_REVERSE | A_BOLD, 0 },
		[SCREEN_HOT] = { A_NORMAL, PAIR_HOT },
		[SCREEN_WARM] = { A_NORMAL, PAIR_WARM },
	};

	screen->api.wattr_set(screen->window, styles[style].attributes,
			      (short)(screen->colors ? styles[style].pair : 0), NULL);
}

/* The cube's levels are 0, 95, 135, 175, 215 and 255. */
static int cube_level(uint32_t channel)
{
	channel &= 0xff;
	return channel < 48 ? 0 : channel < 115 ? 1 : (int)(channel - 35) / 40;
}

void screen_set_fill(struct screen *screen, uint32_t color)
{
	int red = cube_level(color >> 16), green = cube_level(color >> 8), blue = cube_level(color);
	int fill = red * 36 + green * 6 + blue, top = MAX(red, MAX(green, blue));
	bool is_rich = screen->colors == 256;

	if (!screen->colors) {
		screen->api.wattr_set(screen->window, A_UNDERLINE, 0, NULL);
		return;
	}
	if (!is_rich)
		fill = (red + 1 >= top) * COLOR_RED + (green + 1 >= top) * COLOR_GREEN +
		       (blue + 1 >= top) * COLOR_BLUE;
	if (!screen->has_fill[fill])
		screen->api.init_pair((short)(FIRST_FILL + fill),
				      is_rich ? CUBE_START : COLOR_BLACK,
				      (short)(is_rich ? CUBE_START + fill : fill));
	screen->has_fill[fill] = true;
	screen->api.wattr_set(screen->window, A_NORMAL, (short)(FIRST_FILL + fill), NULL);
}

/* Characters that take no room but reorder or join the text around them. */
static bool is_format_control(uint32_t code)
{
	return code == 0x061c || (code >= 0x200b && code <= 0x200f) ||
	       (code >= 0x2028 && code <= 0x202e) || (code >= 0x2060 && code <= 0x206f) ||
	       code == 0xfeff;
}

/* Steps over one character. Returns it, or '?' for one that cannot be shown as it is. */
static wchar_t next_character(const char **text, bool is_first)
{
	uint32_t code;
	int width;

	*text += text_decode(*text, strnlen(*text, 4), &code);
	width = code == TEXT_INVALID || is_format_control(code) ? -1 : wcwidth((wchar_t)code);
	if (width < 0 && code == 0xb5)
		return L'u'; /* as in microseconds */
	return width < 0 || (width == 0 && is_first) ? L'?' : (wchar_t)code;
}

int screen_text_width(const char *text)
{
	int width = 0;

	while (*text)
		width += wcwidth(next_character(&text, !width));
	return width;
}

void screen_put(struct screen *screen, int row, int column, int width, const char *text)
{
	int used = 0, room;
	bool is_cut;

	width = MIN(width, screen->area.width - column);
	if (width <= 0 || row < 0 || column < 0 || row >= screen->area.height)
		return;
	is_cut = width > 1 && screen_text_width(text) > width;
	room = width - is_cut;
	screen->cells.len = 0;
	while (*text) {
		wchar_t character = next_character(&text, !used);

		if (used + wcwidth(character) > room)
			break;
		used += wcwidth(character);
		array_push(&screen->cells, character);
	}
	if (is_cut)
		array_push(&screen->cells, screen->is_utf8 ? L'\u2026' : L'~');
	for (used += is_cut; used < width; used++)
		array_push(&screen->cells, L' ');
	screen->api.mvwaddnwstr(screen->window, row, column, screen->cells.items,
				(int)screen->cells.len);
}

void screen_put_right(struct screen *screen, int row, int column, int width, const char *text)
{
	int padding = MAX(width - screen_text_width(text), 0);

	screen_put(screen, row, column, padding, "");
	screen_put(screen, row, column + padding, width - padding, text);
}

#endif
