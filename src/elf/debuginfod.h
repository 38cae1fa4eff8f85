/* Fetches debug files from the servers in DEBUGINFOD_URLS, into elfutils' usual cache. */
#pragma once

#include "base/error.h"
#include "base/log.h"
#include "elf/binary.h"

struct debuginfod;

struct debuginfod *debuginfod_create(const struct log *log, struct error *err);
void debuginfod_destroy(struct debuginfod *client);

/* Blocks until the file has come. NULL if no server has it. The caller checks its build ID. */
struct binary *debuginfod_fetch(struct debuginfod *client, const char *build_id);

/* Whether a client was created, and has not been told to give up. Any thread may call these two. */
bool debuginfod_is_wanted(void);
/* Ends the download that is under way, and starts no other. */
void debuginfod_give_up(void);
