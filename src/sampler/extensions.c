#include "sampler/extensions.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <stdatomic.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/cpu_account.h"
#include "base/macros.h"
#include "base/thread.h"
#include "machine/checks.h"
#include "runtime.h"

/* The programs of bpf/extensions.h. */
#define SIDE_STACK "late_side_stack"
#define TABLE_WALK "late_table_walk"

struct extensions {
	const struct sampler_plan *plan;
	struct bpf_object *base;
	struct table_maps *table_maps;
	int types;
	const struct log *log;
	pthread_t thread;
	bool wants_table_walk, has_thread;

	/* Each is held through a load. A script must not wait for its walker behind another. */
	pthread_mutex_t side_stack_lock, table_walk_lock;
	atomic_uint side_stacks; /* RUNTIME_BITs: those added, or tried */
	unsigned steps;		 /* the same, and those of the first program */
	atomic_uint asked;	 /* the side stacks asked for, even if the first program has them */
	bool has_table_walk;
	atomic_uint_least64_t cpu_ns;
};

/* The programs that call extensions, and their tables. A run has one at most for each table. */
static const struct caller {
	const char *program, *hooks;
} callers[] = {
	{ "on_counter", "event_hooks" },       { "on_tracepoint", "event_hooks" },
	{ "on_probe", "event_hooks" },	       { "on_wall_tick", "event_hooks" },
	{ "on_syscall_enter", "event_hooks" }, { "on_switch", "switch_hooks" },
};

struct extensions *extensions_create(const struct sampler_plan *plan, struct bpf_object *base,
				     struct table_maps *table_maps, int types,
				     const struct log *log)
{
	return xmemdup(&(struct extensions){ plan, base, table_maps, types, log,
					     .side_stack_lock = PTHREAD_MUTEX_INITIALIZER,
					     .table_walk_lock = PTHREAD_MUTEX_INITIALIZER,
					     .steps = plan->first.runtimes,
					     .has_table_walk = !plan->first.lacks_table_walk },
		       sizeof(struct extensions));
}

void extensions_destroy(struct extensions *extensions)
{
	if (extensions && extensions->has_thread)
		pthread_join(extensions->thread, NULL);
	free(extensions);
}

DEFINE_AUTO_PTR(bpf_object, bpf_object__close)

/* A second copy of the object, with settings of its own and the first's maps. It loads `name`. */
static struct bpf_object *open_copy(const struct extensions *extensions, unsigned runtimes,
				    const char *name, struct error *err)
{
	const struct object_parts parts = { runtimes,
					    .lacks_table_maps = strcmp(name, TABLE_WALK) != 0 };
	struct bpf_object *copy = objects_open(extensions->plan, parts, extensions->types, err);
	struct bpf_map *map, *original = NULL;
	struct bpf_program *program;

	if (!copy)
		return NULL;
	bpf_object__for_each_program(program, copy)
		bpf_program__set_autoload(program, strcmp(bpf_program__name(program), name) == 0);
	bpf_object__for_each_map(map, copy) {
		int fd;

		original = bpf_object__next_map(extensions->base, original);
		if (!bpf_map__autocreate(map) ||
		    map == bpf_object__find_map_by_name(copy, ".rodata"))
			continue;
		fd = table_maps_fd(extensions->table_maps, original);
		if (fd >= 0 && bpf_map__reuse_fd(map, fd) == 0)
			continue;
		machine_explain_bpf(err, errno, "cannot share the BPF maps");
		bpf_object__close(copy);
		return NULL;
	}
	return copy;
}

/* A tail call needs the two programs to be of one type, and for one BTF tracepoint. */
static int make_like(struct bpf_program *program, const struct bpf_program *caller)
{
	bpf_program__set_type(program, bpf_program__type(caller));
	bpf_program__set_expected_attach_type(program, bpf_program__expected_attach_type(caller));
	if (bpf_program__type(caller) != BPF_PROG_TYPE_TRACING)
		return 0;
	return bpf_program__set_attach_target(program, 0,
					      strchr(bpf_program__section_name(caller), '/') + 1);
}

static int load_for(const struct extensions *extensions, const struct caller *caller, uint32_t key,
		    unsigned runtimes, struct error *err)
{
	const char *name = key == EXTENSION_SIDE_STACK ? SIDE_STACK : TABLE_WALK;
	AUTO_PTR(bpf_object) struct bpf_object *copy = open_copy(extensions, runtimes, name, err);
	struct bpf_program *program = copy ? bpf_object__find_program_by_name(copy, name) : NULL;

	if (!program)
		return -1;
	/* The table keeps the program alive, and lets go of the one that it had. */
	if (make_like(program,
		      bpf_object__find_program_by_name(extensions->base, caller->program)) ||
	    bpf_object__load(copy) ||
	    bpf_map_update_elem(bpf_object__find_map_fd_by_name(extensions->base, caller->hooks),
				&key, &(int){ bpf_program__fd(program) }, BPF_ANY))
		return machine_explain_bpf(err, errno, "cannot load the BPF program");
	objects_log_verifier_work(copy, extensions->log);
	return 0;
}

/* Only a perf event's program ever starts without the walk by tables. */
static bool needs(const struct extensions *extensions, const struct caller *caller,
		  enum extension key, unsigned runtimes)
{
	const struct bpf_program *program =
		bpf_object__find_program_by_name(extensions->base, caller->program);

	return bpf_program__autoload(program) &&
	       (key != EXTENSION_TABLE_WALK || runtimes != extensions->plan->first.runtimes ||
		bpf_program__type(program) == BPF_PROG_TYPE_PERF_EVENT);
}

static int load(struct extensions *extensions, enum extension key, unsigned runtimes,
		struct error *err)
{
	const uint64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);
	int result = 0;

	if (!(extensions->plan->first.hooks & 1 << key))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(callers) && result == 0; i++) {
		if (needs(extensions, &callers[i], key, runtimes))
			result = load_for(extensions, &callers[i], key, runtimes, err);
	}
	extensions->cpu_ns += clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
	cpu_account_flush();
	return result;
}

int extensions_add_side_stack(struct extensions *extensions, unsigned runtime, struct error *err)
{
	unsigned added =
		RUNTIME_BIT(runtime) & SIDE_STACK_RUNTIMES & ~extensions->plan->first.runtimes;
	int result = 0;

	extensions->asked |= RUNTIME_BIT(runtime) & SIDE_STACK_RUNTIMES;
	if (!(added & ~extensions->side_stacks))
		return 0;
	pthread_mutex_lock(&extensions->side_stack_lock);
	extensions->side_stacks |= added;
	result = load(extensions, EXTENSION_SIDE_STACK, atomic_load(&extensions->side_stacks), err);
	pthread_mutex_unlock(&extensions->side_stack_lock);
	return result;
}

/* `runtimes` may be none. */
static int add_to_table_walk(struct extensions *extensions, unsigned runtimes, struct error *err)
{
	int result = 0;

	pthread_mutex_lock(&extensions->table_walk_lock);
	if (!extensions->has_table_walk || (runtimes & ~extensions->steps))
		result = load(extensions, EXTENSION_TABLE_WALK, extensions->steps |= runtimes, err);
	extensions->has_table_walk = true;
	pthread_mutex_unlock(&extensions->table_walk_lock);
	return result;
}

int extensions_add_step(struct extensions *extensions, unsigned runtime, struct error *err)
{
	if (RUNTIME_BIT(runtime) & extensions->plan->first.runtimes)
		return 0;
	return add_to_table_walk(extensions, RUNTIME_BIT(runtime), err);
}

static void *load_table_walk(void *argument)
{
	struct extensions *extensions = argument;
	struct error err;

	thread_raise_priority();
	if (add_to_table_walk(extensions, 0, &err) < 0)
		log_warning(extensions->log, "every stack is copied out to be unwound: %s",
			    err.message);
	return NULL;
}

void extensions_want_table_walk(struct extensions *extensions)
{
	struct error err;

	if (extensions->wants_table_walk || !extensions->plan->first.lacks_table_walk)
		return;
	extensions->wants_table_walk = true;
	extensions->has_thread =
		thread_start(&extensions->thread, load_table_walk, extensions, &err) == 0;
	if (!extensions->has_thread)
		log_warning(extensions->log, "every stack is copied out to be unwound: %s",
			    err.message);
}

uint64_t extensions_cpu_ns(const struct extensions *extensions)
{
	return extensions->cpu_ns;
}

unsigned extensions_side_stacks_in_use(const struct extensions *extensions)
{
	return extensions->asked;
}

struct bpf_link *extensions_load_alone(const struct extensions *extensions, const char *program,
				       unsigned runtimes, struct error *err)
{
	AUTO_PTR(bpf_object)
	struct bpf_object *copy = open_copy(extensions, runtimes, program, err);
	struct bpf_link *link = NULL;

	if (!copy)
		return NULL;
	if (bpf_object__load(copy) == 0)
		link = bpf_program__attach(bpf_object__find_program_by_name(copy, program));
	if (link)
		objects_log_verifier_work(copy, extensions->log);
	else
		machine_explain_bpf(err, errno, "cannot load the BPF program");
	return link;
}
