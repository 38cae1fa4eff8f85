/*
 * Whether an interrupt, and not the task that it hit, woke a thread. BPF cannot read the kernel's
 * own count of nested interrupts cheaply on every version, so the waker's kernel stack decides.
 */
#pragma once

#include "profile/profile.h"

enum wake_source {
	WAKE_BY_TASK,
	WAKE_BY_INTERRUPT,
	WAKE_BY_TIMER,
	WAKE_UNKNOWN, /* the frames have no names */
};

/*
 * `kernel` is root first. For an interrupt or a timer, `start` gets the index of its first frame.
 */
enum wake_source wake_source_of(const struct profile *profile, const frame_list *kernel,
				size_t *start);
