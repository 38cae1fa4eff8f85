/*
 * A running profiler: "give me the next interval's profile".
 *
 * A thread of the session's own follows mappings, unwinds deferred samples and drains the maps,
 * so a slow caller loses nothing. Naming happens on the caller's thread, in session_collect().
 */
#pragma once

#include "base/error.h"
#include "base/log.h"
#include "profile/profile.h"
#include "session/findings.h"
#include "session/options.h"
#include "session/stats.h"

struct session;

/* Loads the programs and opens the events. Nothing is sampled yet. */
struct session *session_create(const struct session_options *options, const struct log *log,
			       struct error *err);
void session_destroy(struct session *session);
DEFINE_AUTO_PTR(session, session_destroy)

/* Starts sampling, and the thread, which inherits the caller's capabilities and blocks signals. */
int session_start(struct session *session, struct error *err);
/* Ends sampling and drains for the last time. A session_collect() after it gets the rest. */
void session_stop(struct session *session);

/* Readable when session_collect() has something to do, or the targets have exited. */
int session_fd(const struct session *session);
/*
 * Names what has been drained, adds it to `profile`, and sets the profile's value types and
 * info. Pass the same profile to accumulate, or a new one for a new interval; the times of
 * successive profiles meet exactly. Sampling by frequency gives two values: samples/count, and
 * cpu/nanoseconds or the event's count. The second stays true when the frequency changes.
 */
int session_collect(struct session *session, struct profile *profile, struct error *err);
/* Drains now, and then collects. */
int session_flush(struct session *session, struct profile *profile, struct error *err);

/* When sampling began; the soonest that it can; or, after a stop before then, when it was due. */
uint64_t session_beginning(const struct session *session);
/* Whether the target named processes or threads, and all of them have exited. */
bool session_targets_exited(const struct session *session);
/* Takes effect at once. Only for a session that samples by frequency. */
int session_set_frequency(struct session *session, uint64_t frequency, struct error *err);
/* Sample counts cover what has been collected; costs are current. */
struct session_stats session_stats(struct session *session);
const struct findings *session_findings(const struct session *session);
/* Whether the default event is a timer, for lack of a PMU. */
bool session_lacks_pmu(const struct session *session);
