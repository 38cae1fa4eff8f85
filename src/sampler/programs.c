#include "sampler/programs.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <stdio.h>
#include <sys/mman.h>

#include "address_rules.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"
#include "machine/checks.h"
#include "machine/kernel_version.h"
#include "published.h"
#include "sampler/objects.h"
#include "sampler/uprobes.h"
#include "unwind.h"

struct shared_memory {
	void *address;
	size_t size;
};

struct programs {
	const struct sampler_plan *plan;
	struct bpf_object *object;
	int types; /* the kernel's, as a file */
	struct table_maps *table_maps;
	struct extensions *extensions;
	volatile struct sampler_control *control;
	struct bpf_program *event_program;
	ARRAY(struct bpf_link *) links;
	ARRAY(struct shared_memory) memories;
	int iterator;
	unsigned iterator_runtimes; /* whose walkers it has */
	int target_iterator;
	int heap_iterator;
	uint64_t missed; /* the highest count read so far */
};

/* libbpf's log callback is process-wide and takes no context. It stays on for late loads. */
static const struct log *libbpf_log;

PRINTF_LIKE(2, 0)
static int forward_log(enum libbpf_print_level level, const char *format, va_list args)
{
	AUTO_FREE char *text = NULL;
	char *rest, *line;

	if (level == LIBBPF_DEBUG || vasprintf(&text, format, args) < 0)
		return 0;
	for (rest = text; (line = strsep(&rest, "\n"));) {
		if (*line)
			log_debug(libbpf_log, "%s", line);
	}
	return 0;
}

static struct bpf_map *find_map(const struct programs *programs, const char *name)
{
	return bpf_object__find_map_by_name(programs->object, name);
}

static void size_heap_maps(struct programs *programs, const struct map_sizes *sizes)
{
	enum {
		MOST_THREADS = 1 << 16,
		MOST_SPANS = 1 << 17,
	};

	bpf_map__set_max_entries(find_map(programs, "heap_blocks"), sizes->heap_blocks);
	/* Each block may have a site of its own, and a drain finds up to `counts` new ones. */
	bpf_map__set_max_entries(find_map(programs, "heap_sites"),
				 MIN(sizes->heap_blocks, HEAP_MOST_LIVE_SITES) + 2 * sizes->counts);
	bpf_map__set_max_entries(find_map(programs, "heap_spans"), MOST_SPANS);
	bpf_map__set_max_entries(find_map(programs, "heap_calls"), MOST_THREADS);
	bpf_map__set_max_entries(find_map(programs, "heap_tallies"), sizes->cpus);
}

static void size_maps(struct programs *programs, const struct sampler_plan *plan)
{
	const struct map_sizes *sizes = &plan->sizes;
	const struct sampler_config *config = &plan->config;
	bool tables = config->user_stack == USER_STACK_TABLES;
	const struct {
		const char *name;
		uint32_t entries;
	} maps[] = {
		{ "counts_0", sizes->counts },
		{ "counts_1", sizes->counts },
		{ "chunks_0", sizes->chunks },
		{ "chunks_1", sizes->chunks },
		{ "traces_0", config->trace_buckets },
		{ "traces_1", config->trace_buckets },
		{ "trace_states", config->trace_buckets * 2 },
		{ "tallies", sizes->cpus * 2 },
		{ "selectors", sizes->selectors },
		{ "waits", sizes->waits },
		{ "ring", sizes->ring_bytes },
		{ "step_ring", sizes->step_ring_bytes },
		{ "scratches", config->scratch_slots },
		{ "arena", sizes->arena_cells },
		{ "watches", config->process_slots },
		{ "publications", tables ? config->process_slots : 1 },
		{ "rules", tables ? UNWIND_MAX_RULES : 1 },
		{ "address_rules", tables ? 1 << ADDRESS_RULE_BITS : 1 },
		{ "rule_caches", tables ? config->scratch_slots : 1 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(maps); i++)
		bpf_map__set_max_entries(find_map(programs, maps[i].name), maps[i].entries);
	/* Few commands have many descendants. From Linux 6.1 a program may allocate as it goes. */
	if (config->follow_children && kernel_version_at_least(kernel_version_running(), 6, 1, 0))
		bpf_map__set_map_flags(find_map(programs, "selectors"), BPF_F_NO_PREALLOC);
	if (plan->heap.mode)
		size_heap_maps(programs, sizes);
	if (plan->mode == SAMPLING_LOCKS)
		bpf_map__set_max_entries(find_map(programs, "lock_queues"), LOCK_QUEUES);
	bpf_map__set_value_size(find_map(programs, "traces_0"),
				config->trace_depth * sizeof(__u64));
	bpf_map__set_value_size(find_map(programs, "traces_1"),
				config->trace_depth * sizeof(__u64));
}

static const char *event_program_name(const struct sampler_plan *plan)
{
	static const char *const names[] = {
		[EVENT_COUNTER] = "on_counter",
		[EVENT_TRACEPOINT] = "on_tracepoint",
		[EVENT_PROBE] = "on_probe",
	};

	if (plan->heap.mode)
		return "on_heap_probe";
	if (plan->mode == SAMPLING_WALL)
		return "on_wall_tick";
	return plan->mode == SAMPLING_EVENT ? names[plan->event.class] : "";
}

/* The program for threads that are already waiting. */
static const char *iterator_name(const struct sampler_plan *plan)
{
	return plan->mode == SAMPLING_LOCKS ? "on_existing_locker" : "on_existing_task";
}

static bool is_needed(const struct sampler_plan *plan, const char *name)
{
	const struct sampler_config *config = &plan->config;
	const bool locks = plan->mode == SAMPLING_LOCKS;
	const struct {
		const char *name;
		bool needed;
	} needs[] = {
		{ event_program_name(plan), true },
		{ "on_fork", config->selector_kinds & (1 << SELECT_PID | 1 << SELECT_TID) },
		{ "on_free", config->follow_children },
		{ "on_map", config->user_stack != USER_STACK_NONE },
		{ "on_switch", plan_follows_waits(plan) && !locks },
		{ "on_wakeup", plan_follows_waits(plan) && !plan->joins },
		{ "on_waking", plan->joins && !locks },
		{ "on_woken", plan->joins && !locks },
		{ "on_lock_switch", locks },
		{ "on_lock_waking", locks },
		{ "on_lock_syscall", locks },
		{ iterator_name(plan), plan->sleepers == SLEEPERS_FIRST },
		{ "on_target_task",
		  !config->from_exec &&
			  ((config->runtimes && plan_follows_waits(plan)) || plan->heap.mode) },
		{ "on_new_task", config->phases & 1 << PHASE_RUNNABLE },
		{ "on_exec", config->phases & 1 << PHASE_RUNNING },
		{ "on_heap_unmap", plan->heap.mode == HEAP_LIVE_BLOCKS },
		{ "on_syscall_enter", plan->mode == SAMPLING_SYSCALLS },
		{ "on_syscall_exit", plan->mode == SAMPLING_SYSCALLS },
		{ "on_syscall_death", plan->mode == SAMPLING_SYSCALLS },
	};

	for (size_t i = 0; i < ARRAY_SIZE(needs); i++) {
		if (strcmp(name, needs[i].name) == 0)
			return needs[i].needed;
	}
	return plan->heap.mode && text_starts_with(name, "on_heap_");
}

static int *iterator_of(struct programs *programs, const char *name)
{
	if (strcmp(name, "on_target_task") == 0)
		return &programs->target_iterator;
	return strcmp(name, "on_heap_task") == 0 ? &programs->heap_iterator : &programs->iterator;
}

static int keep_iterator(struct programs *programs, struct bpf_link *link, int *iterator,
			 struct error *err)
{
	array_push(&programs->links, link);
	*iterator = bpf_iter_create(bpf_link__fd(link));
	return *iterator < 0 ? machine_explain_bpf(err, errno, "cannot list the tasks") : 0;
}

static int attach(struct programs *programs, struct bpf_program *program, struct error *err)
{
	struct bpf_link *link = bpf_program__attach(program);

	if (!link)
		return machine_explain_bpf(err, errno, "cannot attach to the kernel's tracepoints");
	if (bpf_program__expected_attach_type(program) == BPF_TRACE_ITER)
		return keep_iterator(programs, link,
				     iterator_of(programs, bpf_program__name(program)), err);
	array_push(&programs->links, link);
	return 0;
}

static int load(struct programs *programs, const struct sampler_plan *plan, struct error *err)
{
	struct bpf_program *program;
	char *variables;

	programs->types = memfd_create("kernel types", MFD_CLOEXEC);
	programs->object = objects_open(plan, plan->first, programs->types, err);
	if (!programs->object)
		return -1;
	size_maps(programs, plan);
	bpf_object__for_each_program(program, programs->object)
		bpf_program__set_autoload(program, is_needed(plan, bpf_program__name(program)));
	programs->event_program =
		bpf_object__find_program_by_name(programs->object, event_program_name(plan));
	if (plan->has_uprobe_links)
		bpf_program__set_expected_attach_type(programs->event_program,
						      (enum bpf_attach_type)UPROBES_LINK_TYPE);
	if (bpf_object__load(programs->object))
		return machine_explain_bpf(err, errno, "cannot load the BPF programs");
	variables = programs_map_memory(programs, ".bss", err);
	if (!variables)
		return -1;
	programs->control =
		(void *)(variables + objects_variable_offset(programs->object, ".bss", "control"));
	bpf_object__for_each_program(program, programs->object) {
		if (bpf_program__autoload(program) && program != programs->event_program &&
		    attach(programs, program, err) < 0)
			return -1;
	}
	return 0;
}

struct programs *programs_load(const struct sampler_plan *plan, const struct log *log,
			       struct error *err)
{
	struct programs *programs = xcalloc(1, sizeof(*programs));
	bool verbose = log && log->level >= LOG_LEVEL_DEBUG;

	programs->plan = plan;
	programs->table_maps = table_maps_create();
	programs->iterator = programs->target_iterator = programs->heap_iterator = -1;
	programs->iterator_runtimes = plan->first.runtimes;
	libbpf_log = log;
	libbpf_set_print(verbose ? forward_log : NULL);
	if (load(programs, plan, err) < 0) {
		programs_destroy(programs);
		return NULL;
	}
	objects_log_verifier_work(programs->object, log);
	programs->extensions = extensions_create(plan, programs->object, programs->table_maps,
						 programs->types, log);
	return programs;
}

struct extensions *programs_extensions(const struct programs *programs)
{
	return programs->extensions;
}

int programs_prepare_iterator(struct programs *programs, struct error *err)
{
	/* Another runtime may be found during a load. */
	while (programs->plan->sleepers != SLEEPERS_NONE) {
		const unsigned runtimes = extensions_side_stacks_in_use(programs->extensions);
		struct bpf_link *link;

		if (programs->iterator >= 0 && !(runtimes & ~programs->iterator_runtimes))
			break;
		link = extensions_load_alone(programs->extensions, iterator_name(programs->plan),
					     runtimes, err);
		if (!link)
			return -1;
		cleanup_close(&programs->iterator);
		programs->iterator_runtimes = runtimes;
		if (keep_iterator(programs, link, &programs->iterator, err) < 0)
			return -1;
	}
	return 0;
}

void programs_destroy(struct programs *programs)
{
	if (!programs)
		return;
	cleanup_close(&programs->iterator);
	cleanup_close(&programs->target_iterator);
	cleanup_close(&programs->heap_iterator);
	extensions_destroy(programs->extensions);
	table_maps_destroy(programs->table_maps);
	cleanup_close(&programs->types);
	array_for_each(link, &programs->links)
		bpf_link__destroy(*link);
	array_for_each(memory, &programs->memories)
		munmap(memory->address, memory->size);
	bpf_object__close(programs->object);
	libbpf_set_print(NULL);
	array_deinit(&programs->links);
	array_deinit(&programs->memories);
	free(programs);
}

volatile struct sampler_control *programs_control(const struct programs *programs)
{
	return programs->control;
}

int programs_map_fd(const struct programs *programs, const char *name)
{
	return bpf_map__fd(find_map(programs, name));
}

static size_t array_bytes(const struct bpf_map *map)
{
	return (size_t)bpf_map__value_size(map) * bpf_map__max_entries(map);
}

void *programs_map_memory(struct programs *programs, const char *name, struct error *err)
{
	const struct bpf_map *map = find_map(programs, name);
	size_t size = array_bytes(map);
	int fd = table_maps_fd(programs->table_maps, map);
	void *address =
		fd < 0 ? MAP_FAILED : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (address == MAP_FAILED) {
		machine_explain_bpf(err, errno, "cannot map the BPF programs' memory");
		return NULL;
	}
	array_push(&programs->memories, (struct shared_memory){ address, size });
	return address;
}

int programs_event_fd(const struct programs *programs)
{
	return bpf_program__fd(programs->event_program);
}

int programs_iterator_fd(const struct programs *programs)
{
	return programs->iterator;
}

int programs_target_iterator_fd(const struct programs *programs)
{
	return programs->target_iterator;
}

int programs_heap_iterator_fd(const struct programs *programs)
{
	return programs->heap_iterator;
}

static uint64_t fd_figure(int fd, const char *field)
{
	AUTO_FREE char *text = file_read("/proc/self/fdinfo/%d", fd);
	const char *found = text ? strstr(text, field) : NULL;

	return found ? strtoull(found + strlen(field), NULL, 10) : 0;
}

uint64_t programs_missed(struct programs *programs)
{
	uint64_t now = programs->event_program
			       ? fd_figure(programs_event_fd(programs), "recursion_misses:")
			       : 0;

	/* It reads as 0 whenever /proc cannot be read, and callers subtract earlier values. */
	programs->missed = MAX(programs->missed, now);
	return programs->missed;
}

uint64_t programs_map_bytes(const struct programs *programs)
{
	struct bpf_map *map;
	uint64_t total = 0;

	/* Before Linux 6.4 the kernel's figure leaves a ring's memory out. */
	bpf_object__for_each_map(map, programs->object) {
		if (bpf_map__autocreate(map))
			total += bpf_map__type(map) == BPF_MAP_TYPE_RINGBUF
					 ? bpf_map__max_entries(map)
					 : fd_figure(bpf_map__fd(map), "memlock:");
		else if (table_maps_include(map))
			total += array_bytes(map);
	}
	return total;
}
