/* Stops a library's function that a stranger's input has sent into an endless loop. */
#pragma once

#include <stdbool.h>

/*
 * Calls `work`, and returns its result; or false once it has used `limit_ns` of CPU time. It is
 * then left by a jump from a SIGVTALRM handler, so it must hold no lock and own no memory.
 * That signal stays unblocked in the calling thread.
 */
bool cpu_limit_call(bool (*work)(void *context), void *context, long limit_ns);
