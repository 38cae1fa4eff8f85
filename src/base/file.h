/* Reading and opening files. All functions set errno when they fail. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "base/macros.h"

/*
 * The whole content, NUL-terminated, for the caller to free. NULL with EFBIG past `limit`
 * bytes. `size` may be NULL.
 */
char *file_read_fd(int fd, size_t limit, size_t *size);
/* The same for a trusted path, such as one in /proc or /sys. */
char *file_read(const char *format, ...) PRINTF_LIKE(1, 2);
/* A file that holds one decimal number, as sysctls do. */
bool file_read_number(const char *path, int64_t *value);

/* Reads exactly `size` bytes, or fails; a file that ends first gives EIO. */
bool file_read_at(int fd, uint64_t offset, void *buffer, size_t size);

/*
 * Opens for reading what an O_PATH descriptor refers to, if it is a regular file. Looking
 * first matters for strangers' paths: opening a FIFO blocks, and opening a device acts on it.
 */
int file_reopen_regular(int path_fd);

bool file_same_inode(const struct stat *a, const struct stat *b);
/* Whether two descriptors are of one file. False if either is invalid. */
bool file_is_same(int a, int b);

/* The user who ran sudo, if we are root and were run by it. */
bool file_sudo_user(uid_t *user, gid_t *group);
/* Under sudo, makes the user who ran it the owner. Otherwise it does nothing, and succeeds. */
bool file_give_to_sudo_user(int fd);

uint64_t file_descriptor_limit(void);
/* Roughly how many more can be opened: it takes all above the lowest free one to be free too. */
uint64_t file_spare_descriptors(void);
