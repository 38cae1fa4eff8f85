/* What a frame is: the kernel's, a language's, or a marker that stands for no function. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Stored in pprof files: append to it, and never renumber. */
enum frame_kind {
	FRAME_PLAIN,  /* the input did not say */
	FRAME_GROUP,  /* a process name, a container... */
	FRAME_MARKER, /* [truncated], [lost] */
	FRAME_KERNEL, /* folded suffix _[k] */
	FRAME_NATIVE, /* compiled user code of another or an unknown language */
	FRAME_CPP,
	FRAME_RUST,
	FRAME_GO,
	FRAME_PYTHON, /* reads `function (file.py)` */
	FRAME_JIT,    /* generated code of another or an unknown language */
	FRAME_JAVA,
	FRAME_JAVASCRIPT,
	FRAME_EVENT,	/* a leaf that names a tracepoint or system call, or [guest] */
	FRAME_BLOCKED,	/* the leaf [blocked], under --wall */
	FRAME_RUNNABLE, /* the leaf [runnable], under --wall */
	FRAME_RUBY,
	FRAME_PHP,
	FRAME_PERL,
	FRAME_KIND_COUNT,
};

/* Whether it has the folded suffix _[j]. That goes by the kind, whichever tier ran the function. */
static inline bool frame_kind_is_jit(enum frame_kind kind)
{
	return kind == FRAME_JIT || kind == FRAME_JAVA || kind == FRAME_JAVASCRIPT;
}

/* Whether it is a function of an interpreted language, which reads `function (file)`. */
static inline bool frame_kind_is_script(enum frame_kind kind)
{
	return kind == FRAME_PYTHON || kind == FRAME_RUBY || kind == FRAME_PHP ||
	       kind == FRAME_PERL;
}

/* Whether it is a function that a language runtime ran, and not one of the runtime's own. */
static inline bool frame_kind_is_runtime(enum frame_kind kind)
{
	return frame_kind_is_jit(kind) || frame_kind_is_script(kind);
}

/* Whether a function's start line is that of its first statement, below its declaration. */
static inline bool frame_kind_starts_in_body(enum frame_kind kind)
{
	return kind == FRAME_JAVA || kind == FRAME_PERL;
}

#define FRAME_NAME_TRUNCATED "[truncated]"
#define FRAME_NAME_LOST "[lost]"
#define FRAME_NAME_UNSAMPLED "[unsampled]"
#define FRAME_NAME_UNKNOWN "[unknown]"
#define FRAME_NAME_BLOCKED "[blocked]"
#define FRAME_NAME_RUNNABLE "[runnable]"
#define FRAME_NAME_GUEST "[guest]"
#define FRAME_NAME_SKID "[skid]"
#define FRAME_NAME_WOKEN_BY "[woken by]"
#define FRAME_NAME_NOT_WOKEN "[not woken]"
#define FRAME_NAME_TIMER "[timer]"
#define FRAME_NAME_INTERRUPT "[interrupt]"
#define FRAME_PREFIX_LOCK "[lock "
#define FRAME_NAME_RELEASED_BY "[released by]"
#define FRAME_NAME_TIMED_OUT "[timed out]"

/* The kind that one of the names above implies, or FRAME_PLAIN. */
enum frame_kind frame_kind_of_marker(const char *name, size_t size);

/* Its `profile.frame.type` in OpenTelemetry's conventions, or "" if it has none. */
const char *frame_kind_opentelemetry_name(enum frame_kind kind);
