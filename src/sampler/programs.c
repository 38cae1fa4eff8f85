#include "sampler/programs.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "published.h"
#include "sampler/kernel_types.h"
#include "sampler/machine.h"
#include "unwind.h"

#include "sampler.skel.h"
#include "sampler_legacy.skel.h"

struct shared_memory {
	void *address;
	size_t size;
};

struct programs {
	struct sampler_bpf *modern; /* one of these two */
	struct sampler_legacy_bpf *legacy;
	struct bpf_object *object;
	volatile struct sampler_control *control;
	struct bpf_program *event_program;
	ARRAY(struct bpf_link *) links;
	ARRAY(struct shared_memory) memories;
	int iterator;
	int target_iterator;
};

/* libbpf's log callback is process-wide and takes no context. */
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

/* `types` is a file that will hold the kernel's types by the time the object is loaded. */
static bool open_object(struct programs *programs, const struct sampler_plan *plan, int types)
{
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", types);
	LIBBPF_OPTS(bpf_object_open_opts, options, .btf_custom_path = path);

	if (plan->legacy && (programs->legacy = sampler_legacy_bpf__open_opts(&options))) {
		programs->object = programs->legacy->obj;
		programs->legacy->rodata->config = plan->config;
	} else if (!plan->legacy && (programs->modern = sampler_bpf__open_opts(&options))) {
		programs->object = programs->modern->obj;
		programs->modern->rodata->config = plan->config;
	}
	return programs->object;
}

static struct bpf_map *find_map(const struct programs *programs, const char *name)
{
	return bpf_object__find_map_by_name(programs->object, name);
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
		{ "scratches", config->scratch_slots },
		{ "arena", sizes->arena_cells },
		{ "publications", tables ? PUBLICATION_SLOTS : 1 },
		{ "rules", tables ? UNWIND_MAX_RULES : 1 },
		{ "rule_caches", tables ? config->scratch_slots : 1 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(maps); i++)
		bpf_map__set_max_entries(find_map(programs, maps[i].name), maps[i].entries);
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

	if (plan->mode == SAMPLING_WALL)
		return "on_wall_tick";
	if (plan_samples_counter(plan) && !plan->legacy && !plan->config.python &&
	    plan->config.user_stack < USER_STACK_COPY)
		return "on_counter_chain";
	return plan->mode == SAMPLING_EVENT ? names[plan->event.class] : "";
}

static bool is_needed(const struct sampler_plan *plan, const char *name)
{
	const struct sampler_config *config = &plan->config;
	const struct {
		const char *name;
		bool needed;
	} needs[] = {
		{ event_program_name(plan), true },
		{ "on_fork", config->selector_kinds & (1 << SELECT_PID | 1 << SELECT_TID) },
		{ "on_free", config->follow_children },
		{ "on_map", config->user_stack != USER_STACK_NONE },
		{ "on_switch", plan_follows_waits(plan) },
		{ "on_wakeup", plan_follows_waits(plan) },
		{ "on_existing_task", plan_follows_waits(plan) },
		{ "on_target_task",
		  config->python && !config->from_exec && plan_follows_waits(plan) },
		{ "on_new_task", config->phases & 1 << PHASE_RUNNABLE },
		{ "on_exec", config->phases & 1 << PHASE_RUNNING },
		{ "on_syscall_enter", plan->mode == SAMPLING_SYSCALLS },
		{ "on_syscall_exit", plan->mode == SAMPLING_SYSCALLS },
		{ "on_syscall_death", plan->mode == SAMPLING_SYSCALLS },
	};

	for (size_t i = 0; i < ARRAY_SIZE(needs); i++) {
		if (strcmp(name, needs[i].name) == 0)
			return needs[i].needed;
	}
	return false;
}

static int attach(struct programs *programs, struct bpf_program *program, struct error *err)
{
	int *iterator = strcmp(bpf_program__name(program), "on_target_task") == 0
				? &programs->target_iterator
				: &programs->iterator;
	struct bpf_link *link = bpf_program__attach(program);

	if (!link)
		return machine_explain_bpf(err, errno, "cannot attach to the kernel's tracepoints");
	array_push(&programs->links, link);
	if (bpf_program__expected_attach_type(program) != BPF_TRACE_ITER)
		return 0;
	*iterator = bpf_iter_create(bpf_link__fd(link));
	return *iterator < 0 ? machine_explain_bpf(err, errno, "cannot list the tasks") : 0;
}

static int load(struct programs *programs, const struct sampler_plan *plan, struct error *err)
{
	AUTO_CLOSE int types = memfd_create("kernel types", MFD_CLOEXEC);
	struct bpf_program *program;

	if (types < 0 || !open_object(programs, plan, types))
		return machine_explain_bpf(err, errno, "cannot open the BPF programs");
	if (kernel_types_save(bpf_object__btf(programs->object), types) < 0)
		return machine_explain_bpf(err, errno, "cannot read the kernel's BTF");
	size_maps(programs, plan);
	bpf_object__for_each_program(program, programs->object)
		bpf_program__set_autoload(program, is_needed(plan, bpf_program__name(program)));
	if (plan->legacy ? sampler_legacy_bpf__load(programs->legacy)
			 : sampler_bpf__load(programs->modern))
		return machine_explain_bpf(err, errno, "cannot load the BPF programs");
	programs->control =
		plan->legacy ? &programs->legacy->bss->control : &programs->modern->bss->control;
	programs->event_program =
		bpf_object__find_program_by_name(programs->object, event_program_name(plan));
	bpf_object__for_each_program(program, programs->object) {
		if (bpf_program__autoload(program) && program != programs->event_program &&
		    attach(programs, program, err) < 0)
			return -1;
	}
	return 0;
}

static void log_verifier_work(const struct programs *programs, const struct log *log)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, programs->object) {
		struct bpf_prog_info info = { 0 };
		__u32 size = sizeof(info);

		if (bpf_program__autoload(program) &&
		    bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size) == 0)
			log_debug(log, "loaded %s: %u instructions, %u verified",
				  bpf_program__name(program), info.xlated_prog_len / 8,
				  info.verified_insns);
	}
}

struct programs *programs_load(const struct sampler_plan *plan, const struct log *log,
			       struct error *err)
{
	struct programs *programs = xcalloc(1, sizeof(*programs));
	bool verbose = log && log->level >= LOG_LEVEL_DEBUG;
	int result;

	programs->iterator = programs->target_iterator = -1;
	libbpf_log = log;
	libbpf_set_print(verbose ? forward_log : NULL);
	result = load(programs, plan, err);
	libbpf_set_print(NULL);
	if (result < 0) {
		programs_destroy(programs);
		return NULL;
	}
	if (verbose)
		log_verifier_work(programs, log);
	return programs;
}

void programs_destroy(struct programs *programs)
{
	if (!programs)
		return;
	cleanup_close(&programs->iterator);
	cleanup_close(&programs->target_iterator);
	array_for_each(link, &programs->links)
		bpf_link__destroy(*link);
	array_for_each(memory, &programs->memories)
		munmap(memory->address, memory->size);
	sampler_bpf__destroy(programs->modern);
	sampler_legacy_bpf__destroy(programs->legacy);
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

void *programs_map_memory(struct programs *programs, const char *name, struct error *err)
{
	const struct bpf_map *map = find_map(programs, name);
	size_t size = (size_t)bpf_map__value_size(map) * bpf_map__max_entries(map);
	void *address = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);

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

static uint64_t fd_figure(int fd, const char *field)
{
	AUTO_FREE char *text = file_read("/proc/self/fdinfo/%d", fd);
	const char *found = text ? strstr(text, field) : NULL;

	return found ? strtoull(found + strlen(field), NULL, 10) : 0;
}

uint64_t programs_missed(const struct programs *programs)
{
	return programs->event_program ? fd_figure(programs_event_fd(programs), "recursion_misses:")
				       : 0;
}

uint64_t programs_map_bytes(const struct programs *programs)
{
	struct bpf_map *map;
	uint64_t total = 0;

	/* Before Linux 6.4 the kernel's figure leaves a ring's memory out. */
	bpf_object__for_each_map(map, programs->object)
		total += bpf_map__type(map) == BPF_MAP_TYPE_RINGBUF
				 ? bpf_map__max_entries(map)
				 : fd_figure(bpf_map__fd(map), "memlock:");
	return total;
}
