/* Puts the terminal back when the process ends without unwinding: a crash, or no memory. */
#pragma once

#include <termios.h>

/* `sequence` is written to standard output, and `modes` are set on it. Both are copied. */
void rescue_arm(const struct termios *modes, const char *sequence);
void rescue_disarm(void);
