/*
 * The profile model, from which every output is written.
 *
 * Strings, modules, frames, stacks and label sets are each stored once and named by a dense ID;
 * ID 0 means none. A stack is a node in a tree of (parent, frame), and a parent's ID is lower
 * than its children's. A sample is a stack, labels and an interval, with values.
 *
 * The frames that --group-by adds are real frames of kind FRAME_GROUP at the root. The labels
 * that they came from are on the sample too.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"
#include "base/cleanup.h"
#include "base/error.h"
#include "base/intern.h"
#include "base/table.h"
#include "profile/frame_kind.h"

/* Stored in pprof files: append to it, and never renumber. */
enum frame_flag {
	FRAME_INLINED = 1 << 0,	    /* into the frame before it; folded suffix _[i] */
	FRAME_SHOW_SOURCE = 1 << 1, /* its text ends in ` (file)`, or ` (file:line)` with a line */
	FRAME_NAMELESS = 1 << 2,    /* code in a file that has no symbol for it: `[libfoo.so]` */
};

/* The name of a JavaScript function that has none. frame_line.h says how two are told apart. */
#define FRAME_NAME_ANONYMOUS "<anonymous>"

/* Addresses are link-time ones, as `nm` prints them. detail.h says when they are kept. */
struct frame {
	uint32_t name;	  /* string: the function alone, with no suffix */
	uint32_t file;	  /* string: the source path */
	uint32_t line;	  /* 0 if unknown */
	uint32_t module;  /* module ID */
	uint16_t kind;	  /* enum frame_kind */
	uint16_t flags;	  /* enum frame_flag */
	uint32_t start;	  /* the function's first line, or its address if it is nameless; or 0 */
	uint64_t address; /* for a caller, the last byte of its call; or 0 */
};

/* The part of a file that is mapped as code. */
struct code_segment {
	uint64_t address;
	uint64_t size;
	uint64_t offset; /* in the file */
};

struct module {
	uint32_t path;		     /* string */
	uint32_t build_id;	     /* string, in hex */
	struct code_segment segment; /* zeros unless its frames may have addresses */
};

/* Who ran the processes of one name. Only source files that they could read may be shown. */
struct owner {
	struct {
		uint32_t comm; /* string */
		uint32_t user; /* UINT32_MAX if unknown */
		uint64_t root; /* 0 for the profiler's own root folder; see process/owner.h */
	} key;
	uint32_t pid;	   /* a process in that other root */
	uint64_t start_ns; /* when the oldest of them started, since the Unix epoch */
};

struct stack_node {
	uint32_t parent; /* stack ID */
	uint32_t frame;
};

struct label {
	uint32_t key;	/* string */
	uint32_t value; /* string */
};

/* Label keys that mean something to bpfflame. */
#define LABEL_COMM "comm"
#define LABEL_PID "pid"
#define LABEL_THREAD "thread" /* NAME/TID */
#define LABEL_CPU "cpu"
#define LABEL_CGROUP "cgroup"
#define LABEL_CONTAINER "container"
#define LABEL_POD "pod"
#define LABEL_NAMESPACE "namespace" /* the pod's */
#define LABEL_UNIT "unit"
#define LABEL_HOST "host"
#define LABEL_STATE "state" /* running, blocked or runnable */

enum {
	PROFILE_MAX_VALUES = 4
};

struct sample_key {
	uint32_t stack;
	uint32_t labels;
	uint32_t interval; /* an index into `intervals`; 0 where there are none */
	uint32_t order;	   /* set by profile_add(): keeps an ordered profile's samples apart */
};

struct sample {
	struct sample_key key;
	double values[PROFILE_MAX_VALUES]; /* folded text may hold fractions */
};

/* In pprof's words: samples/count, cpu/nanoseconds, bytes_alloc/bytes. Both are strings. */
struct value_type {
	uint32_t name;
	uint32_t unit;
};

struct interval {
	uint64_t start_ns; /* since the Unix epoch */
	uint64_t duration_ns;
};

/* In a heap profile: all the memory that was live at one time. */
struct live_total {
	uint64_t time_ns; /* since the Unix epoch */
	uint64_t bytes;
};

/* What is known of the run. Zero where unknown. */
struct profile_info {
	uint32_t target;    /* string: "pid 12", "whole machine" */
	uint32_t event;	    /* string: "cpu-clock", "off-cpu" */
	uint32_t group_by;  /* string: the list that made the group frames, "comm,pid" */
	uint32_t frequency; /* Hz */
	uint64_t period;    /* events per sample; nanoseconds for a clock */
	uint64_t start_ns;  /* since the Unix epoch */
	uint64_t duration_ns;
};

struct profile {
	struct intern strings;
	struct intern label_sets; /* of struct label, sorted by key */
	struct table modules;	  /* of struct module */
	struct table owners;	  /* of struct owner */
	struct table frames;	  /* of struct frame */
	struct table branches;	  /* finds the stacks that do not follow their parent in `stacks` */
	struct table samples;	  /* of struct sample */
	ARRAY(struct stack_node) stacks;
	ARRAY(struct interval) intervals;
	ARRAY(struct live_total) live_totals; /* in order of time */

	/* A recorded profile has the sample count first, and the weight, if any, second. */
	struct value_type value_types[PROFILE_MAX_VALUES];
	unsigned value_count;
	unsigned shown;	   /* the value that graphs and folded text show */
	bool differential; /* value 0 is before; value 1 is after, and is the one shown */
	bool ordered;	   /* samples keep their input order; only neighbours are merged */
	struct profile_info info;
};

/* An empty profile with one value, samples/count. */
struct profile *profile_create(void);
void profile_destroy(struct profile *profile);
DEFINE_AUTO_PTR(profile, profile_destroy)

/* Text is cleaned as it is stored (see base/text.h), so every string is printable UTF-8. */
uint32_t profile_add_text(struct profile *profile, const char *text, size_t size);
/* NULL counts as empty. */
uint32_t profile_add_string(struct profile *profile, const char *text);
uint32_t profile_add_module(struct profile *profile, const char *path, const char *build_id);
uint32_t profile_add_whole_module(struct profile *profile, const struct module *module);
void profile_add_owner(struct profile *profile, struct owner owner);
uint32_t profile_add_frame(struct profile *profile, const struct frame *frame);
/* A frame that has only a name. */
uint32_t profile_add_named_frame(struct profile *profile, const char *name, enum frame_kind kind);
/* The stack in which `parent` calls `frame`. */
uint32_t profile_add_stack(struct profile *profile, uint32_t parent, uint32_t frame);
/* Sorts `labels` in place. Keys must differ; labels with an empty value are left out. */
uint32_t profile_add_labels(struct profile *profile, struct label *labels, size_t count);
/* Adds `value_count` values to the sample with this key. */
void profile_add(struct profile *profile, struct sample_key key, const double *values);
/* Moves the samples out, for the caller to add some back and then to deinit the table. */
struct table profile_take_samples(struct profile *profile);
/* Names value `index`, and raises `value_count` to include it. */
void profile_set_value_type(struct profile *profile, unsigned index, const char *name,
			    const char *unit);

static inline const char *profile_string(const struct profile *profile, uint32_t id)
{
	return intern_get(&profile->strings, id);
}

static inline const struct module *profile_module(const struct profile *profile, uint32_t id)
{
	return table_at(&profile->modules, id);
}

static inline const struct frame *profile_frame(const struct profile *profile, uint32_t id)
{
	return table_at(&profile->frames, id);
}

static inline const struct stack_node *profile_stack(const struct profile *profile, uint32_t id)
{
	return &profile->stacks.items[id];
}

/* Indexes run from 0 to `samples.len`, less one. */
static inline struct sample *profile_sample(const struct profile *profile, size_t index)
{
	return table_at(&profile->samples, index);
}

const struct label *profile_labels(const struct profile *profile, uint32_t id, size_t *count);
/* The string ID of a label's value, or 0. */
uint32_t profile_label_value(const struct profile *profile, uint32_t labels, const char *key);
/* The index of the value with this name, or -1. */
int profile_find_value(const struct profile *profile, const char *name);
/* Shows the value with this name. NULL changes nothing. */
int profile_show_value(struct profile *profile, const char *name, struct error *err);
double profile_total(const struct profile *profile, unsigned value);

typedef ARRAY(uint32_t) frame_list;
/* Replaces `frames` with the stack's frame IDs, root first. */
void profile_stack_frames(const struct profile *profile, uint32_t stack, frame_list *frames);
/* The same for a format that has no empty stack: that gets frame 0, which reads [unknown]. */
void profile_line_frames(const struct profile *profile, uint32_t stack, frame_list *frames);
