/*
 * The seam between the profiler and a language runtime. Each runtime's folder defines one
 * `const struct runtime NAME_runtime`, for its row in bpf/runtime/list.h.
 *
 * The life of a runtime in a run:
 *
 *  1. A process maps a large file. `probe` says whether the runtime is in it, and which build.
 *  2. `attach` works out what the walker must know of that process. That goes into a BPF map.
 *  3. At each sample the walker (bpf/runtime/NAME/walker.h) writes an ID for each frame. When it
 *     first sees an ID, it sends a record.
 *  4. `learn` gets the record within milliseconds, while the process still lives, and passes on
 *     whatever will be needed to name the ID.
 *  5. When a batch of samples is named, which may be much later, `name_frame` turns each ID into
 *     frames. For a side stack, `role` says where among the native frames they belong.
 *
 * The finder runs steps 1, 2 and 4, and the naming thread step 5. A row has no state that the two
 * share. If a read of memory blocks, `attach` or `learn` may be left there and never resumed, so
 * they must hold no lock while they read. `detach` and a new `attach` then follow.
 */
#pragma once

#include "elf/layout.h"
#include "process/memory.h"
#include "runtime.h"
#include "runtime/claims.h"
#include "runtime/names.h"
#include "runtime/reuse.h"
#include "runtime/splice.h"
#include "symbols/frames.h"

/* No smaller file is probed. An eval loop and its built-in types alone are larger. */
#define RUNTIME_SMALLEST_FILE (1 << 20)

/* A runtime, as found in one file. */
struct runtime_build {
	enum runtime_id runtime;
	char version[48];
	const char *problem;   /* why its frames stay native, as a constant; or NULL */
	uint64_t code_address; /* the link-time address of any of its functions */
	uint64_t code_offset;  /* where that is in the file; worked out by the core */
	uint64_t data[64];     /* a struct of the runtime's own */
};

/* A runtime in one process. */
struct runtime_attachment {
	struct runtime_build build;
	struct binary *binary;
	uint64_t bias; /* from a link-time address of the file to one in the process */
	struct process_memory memory;
	struct runtime_memory *shared; /* with the walkers; NULL in a test */

	/* For `attach` to fill. The entry's `serial` and `runtime` are set already. */
	struct runtime_process process;
	struct code_claims claims; /* the code that its walker steps over, if any */
	struct reuse_watch reuse;  /* optional; with any count's first reading */
	const char *problem;	   /* after ATTACH_FAILED, as a constant */
	void *state;		   /* for `learn`, and for `detach` to free */
};

/* A runtime's own struct in the `data` of a build or of an entry. */
#define RUNTIME_OWN(type, holder)                                                    \
	({                                                                           \
		_Static_assert(sizeof(type) <= sizeof((holder)->data), "too large"); \
		(type *)(holder)->data;                                              \
	})

enum attach_result {
	ATTACH_DONE,
	ATTACH_NOT_YET, /* it is still starting; ask again a little later */
	ATTACH_FAILED,
};

/* A native frame, of which `role` is asked. */
struct native_frame {
	struct binary *binary; /* NULL for generated code */
	uint64_t offset;
	const char *function; /* NULL if it has no name */
	uint64_t *memo;	      /* ROLE_MEMO_WORDS for this file and runtime, at first zeros */
};

#define ROLE_MEMO_WORDS 8

struct runtime {
	const char *title;  /* for messages */
	const char *option; /* its name in --no-runtime */
	/* Optional. For the summary, about stacks that are truncated at one of its frames. */
	const char *why_stacks_end;
	/*
	 * Whether `attach` reads the process's memory. It is then called only once the process has
	 * been sampled, because mappings are also reported for processes outside the target.
	 */
	bool attach_reads_memory;
	/* For a side stack: whether a call's frame is set up before its eval loop starts. */
	bool frames_outlast_eval;

	/* False if the file does not hold this runtime, which should take a few small reads. */
	bool (*probe)(const struct elf_layout *layout, struct runtime_build *build);
	/* Only for a build that has no problem. */
	enum attach_result (*attach)(struct runtime_attachment *attachment);
	/* Optional. Frees `state`, if `attach` set it, whatever that answered. */
	void (*detach)(struct runtime_attachment *attachment);

	/* `attachment` is NULL if the process is no longer known. `size` includes the header. */
	void (*learn)(struct runtime_attachment *attachment, const struct runtime_record *record,
		      size_t size, struct name_feed *feed);

	/*
	 * Adds the function and those inlined into it to `frames`, or nothing if it is unknown.
	 * `value` is a side stack's word without its entry bit, or a tagged word's value; `second`
	 * is 0 unless the tagged word had one.
	 */
	void (*name_frame)(struct name_store *names, uint64_t value, uint64_t second,
			   struct frames *frames);
	/* For a side stack. The answer for a named function is cached by its name and file. */
	enum splice_role (*role)(const struct native_frame *frame);
};

/*
 * For `name_frame`: adds a frame that reads `function (file)`, or `(file:line)` unless that is 0.
 * It returns the frame, for the caller to set the function's start line.
 */
static inline struct symbol_frame *runtime_add_function(struct frames *frames, const char *function,
							const char *file, uint32_t line,
							enum frame_kind language)
{
	struct symbol_frame *frame = frames_add(frames, function, language);

	frame->file = frames_keep(frames, xstrdup(file));
	frame->line = line;
	return frame;
}
