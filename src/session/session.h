/*
 * A running profiler: "give me the next interval's profile".
 *
 * A thread of the session's own follows mappings, unwinds deferred samples and drains the maps,
 * so a slow caller loses nothing. Naming happens on the caller's thread, in session_collect().
 */
#pragma once

#include "base/error.h"
#include "base/log.h"
#include "profile/group.h"
#include "profile/profile.h"
#include "sampler/settings.h"
#include "sampler/target.h"
#include "session/findings.h"
#include "session/stats.h"
#include "symbols/symbolizer.h"

/* What it points to must outlive the session. */
struct session_options {
	const struct target *target;
	struct sampling_settings sampling;
	struct symbol_options symbols;
	struct group_list groups;
	/* Samples are always labelled with comm and pid, and with what `groups` needs. */
	bool label_threads;
	bool label_cgroups; /* cgroup, container, pod and unit */
	bool drop_pids;	    /* no pid label unless grouped by, so that memory stays flat */
	bool timeline;	    /* fill the profile's intervals: one per drain, widened on long runs */
	bool one_profile;   /* every collect gets the same one, so JIT names can wait for the end */
	uint64_t delay_ns;  /* from session_start() to the first sample */
	uint64_t length_ns; /* sampling ends after this, however busy the caller is; 0 for never */
	uint64_t drain_ns;  /* 0 for one second; maps that fill are drained sooner */
};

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
 * successive profiles meet exactly. Sampled CPU time has two values, samples/count and
 * cpu/nanoseconds, and the second stays true when the frequency changes.
 */
int session_collect(struct session *session, struct profile *profile, struct error *err);
/* Drains now, and then collects. */
int session_flush(struct session *session, struct profile *profile, struct error *err);

/* Whether the target named processes or threads, and all of them have exited. */
bool session_targets_exited(const struct session *session);
/* Takes effect at once. Only for a session that samples by frequency. */
int session_set_frequency(struct session *session, uint64_t frequency, struct error *err);
/* Sample counts cover what has been collected; costs are current. */
struct session_stats session_stats(struct session *session);
const struct findings *session_findings(const struct session *session);
/* Whether the default event is a timer, for lack of a PMU. */
bool session_lacks_pmu(const struct session *session);
