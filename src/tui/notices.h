/* A log that holds its lines back while the screen is in use, since they would garble it. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "base/array.h"
#include "base/log.h"

struct notice {
	enum log_level level;
	char *line;
};

/* It must not move, since its `log` points to it. */
struct notices {
	struct log log;
	const struct log *real;
	pthread_mutex_t lock;
	bool is_holding;
	ARRAY(struct notice) held;
	size_t seen;
	size_t dropped;
};

/* Lines pass straight to `real` until notices_hold(). */
void notices_init(struct notices *notices, const struct log *real);
void notices_hold(struct notices *notices);
/* The newest held line that has not been returned yet, or NULL. It lasts until the deinit. */
const char *notices_latest(struct notices *notices);
/* Passes on all that was held. */
void notices_deinit(struct notices *notices);
