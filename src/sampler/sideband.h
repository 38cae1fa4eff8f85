/* The kernel's records of mmap, exec, fork and exit, from a dummy event on each CPU. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>

#include "base/error.h"
#include "process/change.h"

/* Kernel code that came or went, such as a BPF program. */
struct kernel_code_change {
	uint64_t time;
	uint64_t address;
	uint32_t size;
	bool removed;
	const char *name;
};

struct sideband_sink {
	void *context;
	void (*process)(void *context, const struct process_change *change);
	void (*kernel_code)(void *context, const struct kernel_code_change *change);
	/* Records from between these times are missing. */
	void (*loss)(void *context, uint64_t from, uint64_t to);
};

struct sideband_stats {
	uint64_t lost;
	uint64_t throttles;
};

struct sideband;

/* For CPUs numbered below `cpus`. */
struct sideband *sideband_create(unsigned cpus, struct error *err);
void sideband_destroy(struct sideband *sideband);

/* Opens the CPU's event, in place of any that it had. Returns its descriptor, borrowed. */
int sideband_open_cpu(struct sideband *sideband, unsigned cpu, struct error *err);
/* Gives an event the clock and record layout that it needs to share a CPU's buffer. */
void sideband_share_format(struct perf_event_attr *attr);

/* Readable when there are records. */
int sideband_fd(const struct sideband *sideband);
/* Delivers, in order of time, every record up to the time that it returns. */
uint64_t sideband_read(struct sideband *sideband, const struct sideband_sink *sink);
/* When a read last found a buffer over an eighth full, so that reads must not get rarer. */
uint64_t sideband_crowded_at(const struct sideband *sideband);
struct sideband_stats sideband_stats(const struct sideband *sideband);
