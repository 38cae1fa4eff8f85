/* The signals that end a run, as a descriptor to poll. */
#pragma once

#include "base/error.h"

/*
 * Blocks SIGINT, SIGTERM and SIGHUP (unless that is ignored, as under nohup), and ignores
 * SIGPIPE and SIGXFSZ so that a failed write is an error. Call before starting threads.
 */
int signals_open(struct error *err);
/* The signal that has arrived, or 0. */
int signals_read(int fd);
