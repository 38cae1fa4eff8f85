/* Whether a V8 process lists its generated code in a perf map or a jitdump file. */
#pragma once

#include "process/memory.h"

/* It blocks only in a read of `memory`. */
bool v8_logs_its_code(const struct process_memory *memory);
