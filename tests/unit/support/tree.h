/* A temporary folder, and short ways to fill it. Paths start with a slash and lie below it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* cmocka's setup and teardown. The state is the folder's path. */
int tree_setup(void **state);
int tree_teardown(void **state);
#define TREE_TEST(name) cmocka_unit_test_setup_teardown(name, tree_setup, tree_teardown)

/* Makes a folder and its parents, and returns its inode number. */
uint64_t tree_folder(const char *top, const char *path);
void tree_file(const char *top, const char *path, const char *content);
void tree_remove(const char *top, const char *path);
bool tree_has(const char *top, const char *path);
