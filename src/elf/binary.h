/*
 * One version of a file that some process mapped as code. It stays readable after it is deleted
 * or its mount namespace is gone. Safe to share between threads.
 *
 * Its owner can rewrite or truncate it at any time, so it is never mapped, and every read checks
 * that it is still the same version. A read never hangs on a remote file system: it fails after
 * HELPER_DEADLINE_NS. It can be slow, though, so the collector's thread must not read.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/cleanup.h"
#include "base/guarded_file.h"
#include "base/root.h"

struct binary;

/* Takes `file`, whose status is `status`. `path` is its name under `root`; NULL is our own root. */
struct binary *binary_from_file(struct guarded_file file, const struct stat *status,
				const char *path, struct root *root);
/* The same for a descriptor of a local file, which it takes. */
struct binary *binary_from_fd(int fd, const char *path, struct root *root);
/* The file at `path` under `root`. NULL, with errno set, unless it is a regular file. */
struct binary *binary_from_root(struct root *root, const char *path);
/* The same for a path that the user gave, which may lead through the links in /proc. */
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
/* Whether it is missing, or has been found to be rewritten. It reads nothing. */
bool binary_is_unreadable(const struct binary *binary);
/* 0 for a local file. Remote files that have the same number are slow or hung together. */
uint64_t binary_remote_place(const struct binary *binary);

/* Reads exactly `size` bytes, and checks that the file has not changed. */
bool binary_read(const struct binary *binary, uint64_t offset, void *buffer, size_t size);
bool binary_unchanged(const struct binary *binary);
/* Its status, without waiting. False if it is remote, or has another modification time by now. */
bool binary_stat_locally(const struct binary *binary, struct stat *status);
/* The file itself, borrowed, for one that is expected to grow. It may be closed. */
const struct guarded_file *binary_file(const struct binary *binary);

/* How often it has failed to answer in time. What was made of it meanwhile is worth redoing. */
unsigned binary_timeouts(const struct binary *binary);
void binary_count_timeout(struct binary *binary);

/* Call these before the binary is shared. */

void binary_set_root(struct binary *binary, struct root *root);
/* Makes it the part of the file from `offset` on: an image that is stored inside another file. */
void binary_start_at(struct binary *binary, uint64_t offset);
/*
 * From now on a new modification time makes no new version, so long as the file's size and these
 * bytes stay the same. There is room for two such parts.
 */
void binary_remember_content(struct binary *binary, uint64_t offset, uint64_t size);
/* Trades the descriptor for a slower hold on the file. */
bool binary_shed_fd(struct binary *binary);

/* A stand-in for a file that is still being opened. Until it is filled, it is a missing one. */
struct binary *binary_pending(const char *path);
bool binary_is_pending(const struct binary *binary);
/*
 * Ends the wait, and makes it read from `opened`. With NULL it stays missing, and may be filled
 * later.
 */
void binary_fill(struct binary *binary, struct binary *opened);

/* Says that no process maps it any more, so caches should let go of it. */
void binary_retire(struct binary *binary);
bool binary_is_retired(const struct binary *binary);
