#include "runtime/attachments.h"

#include "base/clock.h"
#include "base/intern.h"
#include "base/table.h"
#include "base/thread.h"
#include "process/memory_watch.h"
#include "runtime/probes.h"

#define FIRST_RETRY_NS NS_PER_MS
/* After this long, the user is told why a runtime is not ready. It is still asked again. */
#define SLOW_START_NS (3 * NS_PER_S)
#define SLOWEST_RETRY_NS (5 * NS_PER_S)
#define PROBE_CHECK_NS (50 * NS_PER_MS)

enum {
	MAX_NOTES = 4096,
	MAX_UNPROBED = 4096,
};

/* A mapping of a file that has yet to answer. It holds a reference to the file. */
struct unprobed {
	struct process_ref process;
	struct mapped_code code;
};

struct instance {
	struct runtime_attachment attachment;
	enum attach_result result;
	bool was_tried;
	bool lost_names; /* records were dropped while it was put aside */
	uint64_t first_tried, next_try;
};

struct known_process {
	pid_t pid;
	uint64_t id;
	bool sampled;
	struct instance *instances[RUNTIME_COUNT];
};

struct attachments {
	struct workers *workers;
	struct probes *probes;
	struct runtime_maps *maps;
	struct name_feed *feed;
	struct attachment_hooks hooks;
	const struct log *log;
	struct table processes;
	ARRAY(struct unprobed) unprobed;
	struct intern notes;
	uint32_t last_serial;
	uint64_t next_try;
	struct runtime_record last_learnt;
};

struct attachments *attachments_create(unsigned runtimes, struct runtime_maps *maps,
				       struct name_feed *feed, const struct attachment_hooks *hooks,
				       const struct log *log)
{
	struct attachments *attachments = xmalloc(sizeof(*attachments));
	struct workers *workers =
		workers_create((struct worker_settings){ .niceness = thread_raised_niceness(),
							 .patience_ns = READ_PATIENCE_NS,
							 .done_fd = -1 });

	*attachments = (struct attachments){
		workers,
		probes_create(runtimes, workers),
		maps,
		feed,
		*hooks,
		log,
		.processes = TABLE_OF(struct known_process, pid),
		.next_try = UINT64_MAX,
	};
	return attachments;
}

static void drop_unprobed(struct attachments *attachments, size_t index)
{
	struct unprobed *items = attachments->unprobed.items;

	binary_unref(items[index].code.binary);
	items[index] = items[--attachments->unprobed.len];
}

static void detach(struct attachments *attachments, const struct known_process *process,
		   struct instance *instance)
{
	struct runtime_attachment *attachment = &instance->attachment;
	const struct runtime *runtime = runtime_by_id(attachment->build.runtime);

	runtime_maps_withdraw(attachments->maps, process->pid, &attachment->process);
	if (instance->result == ATTACH_DONE && code_claims_any(&attachment->claims))
		attachments->hooks.claimed(attachments->hooks.context,
					   (struct process_ref){ process->id, process->pid }, NULL);
	if (attachment->state && runtime->detach)
		runtime->detach(attachment);
}

static void drop_process(struct attachments *attachments, struct known_process *process)
{
	for (enum runtime_id id = 0; id < RUNTIME_COUNT; id++) {
		struct instance *instance = process->instances[id];

		if (!instance)
			continue;
		detach(attachments, process, instance);
		binary_unref(instance->attachment.binary);
		free(instance);
	}
	table_remove(&attachments->processes, process);
}

void attachments_forget_all(struct attachments *attachments)
{
	while (attachments->unprobed.len)
		drop_unprobed(attachments, 0);
	while (attachments->processes.len)
		drop_process(attachments,
			     table_at(&attachments->processes, attachments->processes.len - 1));
}

void attachments_destroy(struct attachments *attachments)
{
	if (!attachments)
		return;
	attachments_forget_all(attachments);
	probes_destroy(attachments->probes);
	workers_destroy(attachments->workers);
	table_deinit(&attachments->processes);
	array_deinit(&attachments->unprobed);
	intern_deinit(&attachments->notes);
	free(attachments);
}

void attachments_forget(struct attachments *attachments, struct process_ref ref)
{
	struct known_process *process = table_find(&attachments->processes, &ref.pid);

	for (size_t i = attachments->unprobed.len; i--;) {
		if (attachments->unprobed.items[i].process.id == ref.id)
			drop_unprobed(attachments, i);
	}
	if (process && process->id == ref.id)
		drop_process(attachments, process);
}

static struct known_process *process_of(struct attachments *attachments, struct process_ref ref)
{
	struct known_process *process = table_find(&attachments->processes, &ref.pid);

	if (process && process->id != ref.id)
		drop_process(attachments, process);
	process = table_insert(&attachments->processes, &ref.pid, NULL);
	process->id = ref.id;
	return process;
}

static void note_once(struct attachments *attachments, const struct runtime_build *build,
		      const char *problem)
{
	AUTO_FREE char *note = runtime_describe(build, problem);
	size_t known = intern_count(&attachments->notes);

	if (known < MAX_NOTES && intern_string(&attachments->notes, note) == known)
		log_write(attachments->log, problem ? LOG_LEVEL_NOTE : LOG_LEVEL_DEBUG, "%s", note);
}

static void try_again_later(struct attachments *attachments, struct instance *instance)
{
	uint64_t now = clock_monotonic();

	/* The wait grows slowly, so that a runtime is found soon after it is ready. */
	instance->next_try =
		now + MIN(FIRST_RETRY_NS + (now - instance->first_tried) / 16, SLOWEST_RETRY_NS);
	attachments->next_try = MIN(attachments->next_try, instance->next_try);
}

/*
 * A call was left halfway, in a read that blocked. Its state cannot be trusted, so it starts over.
 */
static void put_aside(struct attachments *attachments, const struct known_process *process,
		      struct instance *instance)
{
	struct runtime_attachment *attachment = &instance->attachment;

	if (instance->result == ATTACH_DONE)
		log_debug(attachments->log, "the memory of process %d did not answer",
			  process->pid);
	detach(attachments, process, instance);
	attachment->state = NULL;
	attachment->claims = (struct code_claims){ 0 };
	if (instance->result == ATTACH_DONE) {
		instance->lost_names = true;
		instance->first_tried = clock_monotonic();
	}
	instance->result = ATTACH_NOT_YET;
	try_again_later(attachments, instance);
}

static void call_attach(void *context)
{
	struct instance *instance = context;
	struct runtime_attachment *attachment = &instance->attachment;

	instance->result = runtime_by_id(attachment->build.runtime)->attach(attachment);
}

static void try_attach(struct attachments *attachments, const struct known_process *process,
		       struct instance *instance)
{
	struct runtime_attachment *attachment = &instance->attachment;

	if (!instance->was_tried)
		instance->first_tried = clock_monotonic();
	instance->was_tried = true;
	/* After a blocked read, the process's lane also tells whether that read has ended. */
	if (!runtime_by_id(attachment->build.runtime)->attach_reads_memory && !instance->lost_names)
		call_attach(instance);
	else if (!memory_watch_try(attachments->workers, process->pid, call_attach, instance))
		put_aside(attachments, process, instance);
	if (instance->result == ATTACH_NOT_YET)
		try_again_later(attachments, instance);
	if (instance->result != ATTACH_DONE)
		return;
	if (instance->lost_names)
		runtime_maps_resend_names(attachments->maps);
	instance->lost_names = false;
	runtime_maps_publish(attachments->maps, process->pid, &attachment->process);
	if (code_claims_any(&attachment->claims))
		attachments->hooks.claimed(attachments->hooks.context,
					   (struct process_ref){ process->id, process->pid },
					   attachment);
	else
		attachment->memory = process_memory_through(attachments->workers, process->pid);
}

/* Does what can be done for one runtime in a process. */
static void advance(struct attachments *attachments, const struct known_process *process,
		    struct instance *instance)
{
	const struct runtime_attachment *attachment = &instance->attachment;
	struct error err;

	if (instance->result == ATTACH_DONE)
		runtime_maps_publish(attachments->maps, process->pid, &attachment->process);
	if (instance->result == ATTACH_NOT_YET &&
	    (process->sampled || !runtime_by_id(attachment->build.runtime)->attach_reads_memory))
		try_attach(attachments, process, instance);
	/* This takes a while, in which an attached runtime's samples can already be replayed. */
	if (instance->result != ATTACH_FAILED &&
	    runtime_maps_add_walker(attachments->maps, attachment->build.runtime,
				    code_claims_any(&attachment->claims), &err) < 0)
		log_warning(attachments->log, "frames of %s may be missing: %s",
			    runtime_by_id(attachment->build.runtime)->title, err.message);
	/* Processes outside the target are followed too, and are nothing to the user. */
	if (process->sampled && instance->result != ATTACH_NOT_YET)
		note_once(attachments, &attachment->build,
			  instance->result == ATTACH_FAILED ? attachment->problem : NULL);
	else if (process->sampled && attachment->problem &&
		 clock_monotonic() - instance->first_tried > SLOW_START_NS)
		note_once(attachments, &attachment->build, attachment->problem);
}

/* NULL if the build's code is in another mapping of the file. */
static struct instance *create_instance(struct attachments *attachments, pid_t pid,
					const struct runtime_build *build,
					const struct mapped_code *code)
{
	struct instance instance = { .result = ATTACH_NOT_YET };

	if (build->problem) {
		instance.attachment =
			(struct runtime_attachment){ *build, .problem = build->problem };
		instance.result = ATTACH_FAILED;
	} else if (!runtime_locate(build, code->binary, code->start, code->size, code->offset,
				   &instance.attachment)) {
		return NULL;
	}
	binary_ref(instance.attachment.binary);
	instance.attachment.memory = process_memory_live(pid);
	instance.attachment.shared = runtime_maps_shared(attachments->maps);
	instance.attachment.process.serial = ++attachments->last_serial;
	return xmemdup(&instance, sizeof(instance));
}

static void add_builds(struct attachments *attachments, struct process_ref ref,
		       const struct mapped_code *code, const runtime_build_list *builds)
{
	array_for_each(build, builds) {
		struct known_process *process = process_of(attachments, ref);
		struct instance **instance = &process->instances[build->runtime];

		process->sampled |= code->is_sampled;
		/* Of two copies the first wins, so an executable's overrides a library's. */
		if (!*instance)
			*instance = create_instance(attachments, ref.pid, build, code);
		if (*instance)
			advance(attachments, process, *instance);
	}
}

static void add_unprobed(struct attachments *attachments, struct process_ref ref,
			 const struct mapped_code *code)
{
	array_for_each(known, &attachments->unprobed) {
		if (known->process.id == ref.id && known->code.start == code->start &&
		    known->code.binary == code->binary) {
			known->code.is_sampled |= code->is_sampled;
			return;
		}
	}
	if (attachments->unprobed.len == MAX_UNPROBED)
		return;
	binary_ref(code->binary);
	array_push(&attachments->unprobed, (struct unprobed){ ref, *code });
	attachments->next_try = MIN(attachments->next_try, clock_monotonic() + PROBE_CHECK_NS);
}

bool attachments_add_mapping(struct attachments *attachments, struct process_ref ref,
			     const struct mapped_code *code)
{
	const runtime_build_list *builds = probes_find(attachments->probes, code->binary);

	if (builds)
		add_builds(attachments, ref, code, builds);
	else
		add_unprobed(attachments, ref, code);
	return !builds || builds->len;
}

static void retry_unprobed(struct attachments *attachments)
{
	for (size_t i = attachments->unprobed.len; i--;) {
		const struct unprobed *mapping = &attachments->unprobed.items[i];
		const runtime_build_list *builds =
			probes_find(attachments->probes, mapping->code.binary);

		if (!builds)
			continue;
		add_builds(attachments, mapping->process, &mapping->code, builds);
		drop_unprobed(attachments, i);
	}
	if (attachments->unprobed.len)
		attachments->next_try =
			MIN(attachments->next_try, clock_monotonic() + PROBE_CHECK_NS);
}

struct learning {
	struct runtime_attachment *attachment;
	const struct sent_record *records;
	size_t count;
	struct name_feed *feed;
};

static void call_learn(void *context)
{
	const struct learning *call = context;

	for (const struct sent_record *sent = call->records; sent < call->records + call->count;
	     sent++)
		runtime_by_id(sent->record->runtime)
			->learn(call->attachment, sent->record, sent->size, call->feed);
}

void attachments_learn(struct attachments *attachments, const struct sent_record *records,
		       size_t count)
{
	const pid_t pid = (pid_t)records->record->pid;
	const struct known_process *process = table_find(&attachments->processes, &pid);
	struct instance *instance = process ? process->instances[records->record->runtime] : NULL;
	struct learning call = { NULL, records, count, attachments->feed };

	attachments->last_learnt = *records->record;
	if (instance && instance->result == ATTACH_DONE)
		call.attachment = &instance->attachment;
	/*
	 * A side stack's records hold the names, so it seldom reads memory, and each read goes to a
	 * worker. An in-stack runtime reads a great deal, so the whole call does.
	 */
	if (!call.attachment || !code_claims_any(&call.attachment->claims))
		call_learn(&call);
	else if (!memory_watch_try(attachments->workers, pid, call_learn, &call))
		put_aside(attachments, process, instance);
}

void attachments_give_up_learning(struct attachments *attachments)
{
	const pid_t pid = (pid_t)attachments->last_learnt.pid;
	const struct known_process *process = table_find(&attachments->processes, &pid);

	/* Only an attached runtime reads memory, so there is one. */
	put_aside(attachments, process, process->instances[attachments->last_learnt.runtime]);
}

uint64_t attachments_retry(struct attachments *attachments)
{
	uint64_t now = clock_monotonic();

	if (now < attachments->next_try)
		return attachments->next_try;
	attachments->next_try = UINT64_MAX;
	retry_unprobed(attachments);
	for (size_t i = 0; i < attachments->processes.len; i++) {
		struct known_process *process = table_at(&attachments->processes, i);

		for (enum runtime_id id = 0; id < RUNTIME_COUNT; id++) {
			struct instance *instance = process->instances[id];

			if (!instance || !instance->was_tried || instance->result != ATTACH_NOT_YET)
				continue;
			if (instance->next_try <= now)
				advance(attachments, process, instance);
			else
				attachments->next_try =
					MIN(attachments->next_try, instance->next_try);
		}
	}
	return attachments->next_try;
}
