/* Names of the code in one ELF file. */
#pragma once

#include "symbols/frames.h"

struct native_names;

/* Holds a reference to `binary`. A file that cannot be read gives no names. */
struct native_names *native_names_create(struct binary *binary);
void native_names_destroy(struct native_names *native);

void native_names_find(struct native_names *native, uint64_t offset, struct frames *frames);
/* Hex, or NULL. */
const char *native_names_build_id(const struct native_names *native);

bool native_names_is_retired(const struct native_names *native);
size_t native_names_memory(const struct native_names *native);
