/* Puts the terminal back when the process ends without unwinding: a crash, or no memory. */
#pragma once

#include <termios.h>

/* `sequence` is written to standard output, and `modes` are set on it. Both are copied. */
void rescue_arm(const struct termios *modes, const char *sequence);
void rescue_disarm(void);
/* For a thread that is about to end the process. Does nothing unless armed. */
void rescue_terminal(void);
