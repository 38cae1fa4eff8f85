/* Turns addresses into frames. Reads each file once, when first asked. Belongs to one thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"
#include "base/log.h"
#include "elf/binary.h"
#include "process/handle.h"

struct symbol_options {
	bool lines;
	bool no_inline;
	bool no_demangle;
	bool debuginfod;
	bool jvm_attach;	       /* every process that is asked about must then be a target */
	const char *const *debug_dirs; /* borrowed; searched besides /usr/lib/debug */
	size_t debug_dir_count;
};

enum symbol_language {
	SYMBOL_OTHER,
	SYMBOL_CPP,
	SYMBOL_RUST,
	SYMBOL_GO,
	SYMBOL_JAVA,
	SYMBOL_JAVASCRIPT,
};

struct symbol_frame {
	const char *name;
	const char *file; /* NULL unless `lines` is set and the source is known */
	uint32_t line;
	bool inlined;
	enum symbol_language language;
};

/* Everything in it lasts until the next call on the symbolizer. */
struct symbol_result {
	const struct symbol_frame *frames; /* the real function, then those inlined into it */
	size_t count;			   /* 0: the address has no name */
	const char *module;   /* for kernel code: "kernel", a module's name, or "bpf" */
	const char *build_id; /* hex, or NULL */
};

/* When an address was sampled, on the kernel's monotonic clock. */
struct time_span {
	uint64_t first;
	uint64_t last;
};

/* Kernel code that came or went, from PERF_RECORD_KSYMBOL. */
struct kernel_symbol_event {
	uint64_t time;
	uint64_t address;
	uint32_t size;
	bool removed;
	char name[128];
};

/*
 * Asks the running kernel about one address, which costs far less than reading /proc/kallsyms.
 * `describe` writes what printk's %pS would, and returns false if it cannot ask.
 */
struct kernel_lookup {
	bool (*describe)(void *context, uint64_t address, char *text, size_t size);
	void *context;
};

struct symbolizer;

struct symbolizer *symbolizer_create(const struct symbol_options *options, const struct log *log);
void symbolizer_destroy(struct symbolizer *symbolizer);
DEFINE_AUTO_PTR(symbolizer, symbolizer_destroy)

/* A caller's address must already be its return address less one. */
struct symbol_result symbolize_file(struct symbolizer *symbolizer, struct binary *binary,
				    uint64_t offset);
struct symbol_result symbolize_jit(struct symbolizer *symbolizer, struct process_handle *process,
				   uint64_t address, struct time_span when);
struct symbol_result symbolize_kernel(struct symbolizer *symbolizer, uint64_t address,
				      struct time_span when);
/* Whether the kernel's own image holds the address, whose name therefore never changes. */
bool symbolizer_kernel_is_fixed(struct symbolizer *symbolizer, uint64_t address);
void symbolizer_set_kernel_lookup(struct symbolizer *symbolizer, struct kernel_lookup lookup);
void symbolizer_note_kernel_symbol(struct symbolizer *symbolizer,
				   const struct kernel_symbol_event *event);

/*
 * Call before each batch of addresses. It lets go of retired binaries and processes, and lets
 * sources that grow (perf maps, the module list) be read again, once at most per batch.
 */
void symbolizer_next_batch(struct symbolizer *symbolizer);
