#include "elf/window.h"

#include <string.h>

#include "base/alloc.h"
#include "elf/refusals.h"

#define BLOCK_SIZE 4096
#define SMALL_VIEW (4 * BLOCK_SIZE)

struct window window_over(struct binary *binary, uint64_t offset, uint64_t size)
{
	uint64_t file_size = binary_size(binary);

	offset = MIN(offset, file_size);
	return (struct window){ .binary = binary,
				.offset = offset,
				.size = MIN(size, file_size - offset) };
}

struct window window_from_memory(void *bytes, size_t size)
{
	return (struct window){ .size = size, .views[0] = { bytes, 0, size } };
}

static void view_deinit(struct window_view *view)
{
	free(view->bytes);
	*view = (struct window_view){ 0 };
}

void window_deinit(struct window *window)
{
	for (size_t i = 0; i < WINDOW_VIEWS; i++)
		view_deinit(&window->views[i]);
}

static void move_to_front(struct window *window, size_t index)
{
	const struct window_view chosen = window->views[index];

	if (window->views[0].size > SMALL_VIEW)
		view_deinit(&window->views[0]);
	memmove(window->views + 1, window->views, index * sizeof(chosen));
	window->views[0] = chosen;
}

static bool view_covers(const struct window_view *view, uint64_t at, uint64_t size)
{
	return view->size && at >= view->at && at + size <= view->at + view->size;
}

/* Makes the first view one that covers the range. */
static bool turn_to(struct window *window, uint64_t at, uint64_t size)
{
	const uint64_t start = at - at % BLOCK_SIZE;
	const uint64_t end = MIN(at + size + BLOCK_SIZE, window->size);
	struct window_view *view = &window->views[0];

	for (size_t i = 1; i < WINDOW_VIEWS; i++) {
		if (view_covers(&window->views[i], at, size)) {
			move_to_front(window, i);
			return true;
		}
	}
	if (!window->binary || size > WINDOW_MAX_READ || !elf_may_read(size))
		return false;
	move_to_front(window, WINDOW_VIEWS - 1);
	view_deinit(view);
	*view = (struct window_view){ xmalloc(end - start), start, end - start };
	if (binary_read(window->binary, window->offset + start, view->bytes, view->size))
		return true;
	view_deinit(view);
	return false;
}

struct cursor window_read(struct window *window, uint64_t at, uint64_t size)
{
	const struct window_view *view = &window->views[0];
	struct cursor failed = cursor_over(NULL, 0);

	failed.failed = true;
	if (at >= window->size)
		return failed;
	size = MIN(size, window->size - at);
	if (!view_covers(view, at, size) && !turn_to(window, at, size))
		return failed;
	return cursor_over(view->bytes + (at - view->at), size);
}
