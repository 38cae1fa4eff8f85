/* A temporary folder that lasts as long as the fuzzer. */
#pragma once

const char *scratch_top(void);
/* The whole path of `path`, which starts with a slash, once its folders exist. To be freed. */
char *scratch_prepare(const char *path);
/* Makes an empty file, and returns its descriptor. */
int scratch_create(const char *path);
