/* Whether a V8 process lists its generated code in a perf map or a jitdump file. */
#pragma once

#include "process/memory.h"
#include "runtime/v8/contract.h"

/* It blocks only in a read of `memory`. */
enum v8_code_log v8_find_code_log(const struct process_memory *memory);
