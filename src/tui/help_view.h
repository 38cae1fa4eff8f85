/* The page that lists the keys. */
#pragma once

#include "tui/screen.h"

void help_view_draw(struct screen *screen, struct screen_area area, bool is_live);
