/*
 * One version of a file that some process mapped as code. It stays readable after it is deleted
 * or its mount namespace is gone. Safe to share between threads.
 *
 * Its owner can rewrite or truncate it at any time, so never mmap() it: read it, and then ask
 * binary_unchanged() before trusting what was read.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/cleanup.h"
#include "base/root.h"

struct binary;

/* Takes `fd`. `path` is the file's name under `root`, which is NULL for our own. */
struct binary *binary_from_fd(int fd, const char *path, struct root *root);
/* One of our own files. NULL, with errno set, unless it is a regular file. */
struct binary *binary_from_path(const char *path);
/* A copy of an image that is no file, such as the vDSO. NULL if descriptors have run out. */
struct binary *binary_from_memory(const void *image, size_t size, const char *name);
/* A file that could not be opened. It has a name, and every read fails. */
struct binary *binary_missing(const char *path);

/* Both accept NULL. */
struct binary *binary_ref(struct binary *binary);
void binary_unref(struct binary *binary);
DEFINE_AUTO_PTR(binary, binary_unref)

/* Never 0, and never reused: the key for caches of what was read from the file. */
uint64_t binary_id(const struct binary *binary);
const char *binary_path(const struct binary *binary);
/* The root of the process that first mapped it; NULL for our own. */
struct root *binary_root(const struct binary *binary);
uint64_t binary_size(const struct binary *binary);
bool binary_is_missing(const struct binary *binary);

/* A new descriptor, for the caller to close, or -1. */
int binary_open(const struct binary *binary);
/* Reads exactly `size` bytes, and checks that the file has not changed. */
bool binary_read(const struct binary *binary, uint64_t offset, void *buffer, size_t size);
bool binary_unchanged(const struct binary *binary);

/* Trades the descriptor for a slower hold on the file. Call it before the binary is shared. */
bool binary_shed_fd(struct binary *binary);

/* Says that no process maps it any more, so caches should let go of it. */
void binary_retire(struct binary *binary);
bool binary_is_retired(const struct binary *binary);
