/* In another pid namespace's /proc, a sample's pid would lead to a stranger's mappings. */
#pragma once

#include "base/error.h"

int procfs_check(struct error *err);
/*
 * If /proc is not our pid namespace's, mounts that one over it, in a mount namespace of our own.
 * Call it before starting threads.
 */
int procfs_make_ours(struct error *err);
