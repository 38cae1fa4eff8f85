/* What a session is asked to do. Both of its threads read this, and neither changes it. */
#pragma once

#include "process/target.h"
#include "profile/group.h"
#include "sampler/settings.h"
#include "symbols/symbol.h"

/* What it points to must outlive the session. */
struct session_options {
	const struct target *target;
	const char *command; /* the program that the target is about to exec, or NULL */
	struct sampling_settings sampling;
	struct symbol_options symbols;
	struct group_list groups;
	/* Samples are always labelled with comm and pid, and with what `groups` needs. */
	bool label_threads;
	bool label_cgroups;    /* cgroup, container, pod and unit */
	bool drops_privileges; /* after session_create(), so that nothing can be loaded later */
	bool measures_maps;    /* for the statistics' `map_bytes`, which is otherwise 0 */
	bool drop_pids;	       /* no pid label unless grouped by, so that memory stays flat */
	bool timeline;	    /* fill the profile's intervals: one per drain, widened on long runs */
	bool one_profile;   /* every collect gets the same one, so JIT names can wait for the end */
	uint64_t delay_ns;  /* from session_start() to the first sample */
	uint64_t length_ns; /* sampling ends after this, however busy the caller is; 0 for never */
	uint64_t drain_ns;  /* 0 for one second; maps that fill are drained sooner */
};
