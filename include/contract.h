/* What every header shared between the BPF programs and user space starts from. */
#pragma once

#ifdef __bpf__
#include "vmlinux.h"
#else
#include <linux/types.h>
#endif

#define ASSERT_SIZE(type, size) _Static_assert(sizeof(type) == (size), #type " changed size")
