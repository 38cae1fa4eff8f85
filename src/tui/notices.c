#include "tui/notices.h"

enum {
	HELD_LIMIT = 1000
};

static void emit(void *context, enum log_level level, const char *line)
{
	struct notices *notices = context;

	pthread_mutex_lock(&notices->lock);
	if (!notices->is_holding)
		log_write(notices->real, level, "%s", line);
	else if (notices->held.len < HELD_LIMIT)
		array_push(&notices->held, (struct notice){ level, xstrdup(line) });
	else
		notices->dropped++;
	pthread_mutex_unlock(&notices->lock);
}

void notices_init(struct notices *notices, const struct log *real)
{
	*notices = (struct notices){ .log = { emit, notices, real->level },
				     .real = real,
				     .lock = PTHREAD_MUTEX_INITIALIZER };
}

void notices_hold(struct notices *notices)
{
	pthread_mutex_lock(&notices->lock);
	notices->is_holding = true;
	pthread_mutex_unlock(&notices->lock);
}

const char *notices_latest(struct notices *notices)
{
	const char *line = NULL;

	pthread_mutex_lock(&notices->lock);
	for (; notices->seen < notices->held.len; notices->seen++) {
		if (notices->held.items[notices->seen].level != LOG_LEVEL_DEBUG)
			line = notices->held.items[notices->seen].line;
	}
	pthread_mutex_unlock(&notices->lock);
	return line;
}

void notices_deinit(struct notices *notices)
{
	array_for_each(notice, &notices->held) {
		log_write(notices->real, notice->level, "%s", notice->line);
		free(notice->line);
	}
	if (notices->dropped)
		log_note(notices->real, "%zu more messages were dropped", notices->dropped);
	array_deinit(&notices->held);
}
