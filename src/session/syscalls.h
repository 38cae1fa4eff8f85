/* The names of system calls, from the kernel headers that bpfflame was built with. */
#pragma once

#include "base/units.h"

/* For a sample's tag. A call that is newer than the headers is `syscall_N`. */
struct short_text syscall_name(uint32_t tag);
