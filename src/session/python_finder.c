#include "session/python_finder.h"

#include "base/intern.h"
#include "sampler/python_maps.h"
#include "symbols/python/interpreter.h"

enum {
	/* Past this, what is known of files is forgotten, and learnt again as they are met. */
	MAX_FILES = 4096,
	/* About 50,000 functions. */
	NAME_BYTES_PER_AGE = 8 << 20,
};

struct known_process {
	uint64_t id;
	uint64_t searched_until; /* mappings from before this time have been looked at */
	bool sampled;
	bool published;
};

struct known_file {
	uint64_t id;
	struct python_interpreter interpreter;
};

struct python_finder {
	struct python_maps *maps;
	struct python_store *names;
	const struct log *log;
	struct table processes;
	struct table files;
	struct intern notes;
};

struct python_finder *python_finder_create(struct programs *programs, const struct log *log,
					   struct error *err)
{
	struct python_maps *maps = python_maps_create(programs, err);
	struct python_finder *finder;

	if (!maps)
		return NULL;
	finder = xcalloc(1, sizeof(*finder));
	finder->maps = maps;
	finder->names = python_store_create();
	finder->log = log;
	finder->processes = TABLE_OF(struct known_process, id);
	finder->files = TABLE_OF(struct known_file, id);
	return finder;
}

void python_finder_destroy(struct python_finder *finder)
{
	if (!finder)
		return;
	table_deinit(&finder->processes);
	table_deinit(&finder->files);
	intern_deinit(&finder->notes);
	python_store_destroy(finder->names);
	python_maps_destroy(finder->maps);
	free(finder);
}

static void note_once(struct python_finder *finder, const struct python_interpreter *interpreter)
{
	AUTO_FREE char *note = python_interpreter_describe(interpreter);
	size_t known = intern_count(&finder->notes);

	if (known < MAX_FILES && intern_string(&finder->notes, note) == known)
		log_write(finder->log,
			  interpreter->support == PYTHON_SUPPORTED ? LOG_LEVEL_DEBUG
								   : LOG_LEVEL_NOTE,
			  "%s", note);
}

static const struct python_interpreter *interpreter_in(struct python_finder *finder,
						       struct binary *binary)
{
	uint64_t id = binary_id(binary);
	struct known_file *file = table_find(&finder->files, &id);

	if (file)
		return &file->interpreter;
	if (finder->files.len == MAX_FILES)
		table_clear(&finder->files);
	file = table_insert(&finder->files, &id, NULL);
	file->interpreter = python_interpreter_identify(binary);
	return &file->interpreter;
}

/* The first to be mapped wins, or the lowest: an executable's interpreter overrides a library's. */
static void search(struct python_finder *finder, struct known_process *known,
		   const struct process *process, const struct address_space *space)
{
	const uint64_t since = known->searched_until;

	array_for_each(mapping, &space->live) {
		const struct python_interpreter *interpreter;
		struct python_process found;

		known->searched_until = MAX(known->searched_until, mapping->since);
		if (mapping->since < since || !mapping->file ||
		    !python_may_fit_in(mapping->file->binary))
			continue;
		interpreter = interpreter_in(finder, mapping->file->binary);
		/* Processes outside the target are followed too, and are nothing to the user. */
		if (interpreter->support != PYTHON_ABSENT && known->sampled)
			note_once(finder, interpreter);
		/* The pid of one that has ended is another's by now. */
		if (!known->published && !process->ended &&
		    python_interpreter_locate(interpreter, mapping->start,
					      mapping->end - mapping->start, mapping->offset,
					      &found)) {
			python_maps_publish(finder->maps, process->pid, &found);
			known->published = true;
		}
	}
}

void python_finder_sampled(struct python_finder *finder, const struct process *process)
{
	AUTO(address_space_deinit) struct address_space space = { 0 };
	struct known_process *known;

	if (!finder)
		return;
	known = table_insert(&finder->processes, &process->id, NULL);
	if (known->sampled)
		return;
	known->sampled = true;
	known->searched_until = 0;
	process_flatten(process, &space);
	search(finder, known, process, &space);
}

void python_finder_mapped(struct python_finder *finder, const struct process *process)
{
	if (finder)
		search(finder, table_insert(&finder->processes, &process->id, NULL), process,
		       &process->space);
}

void python_finder_forget(struct python_finder *finder, const struct process *process)
{
	struct known_process *known = finder ? table_find(&finder->processes, &process->id) : NULL;

	if (!known)
		return;
	if (known->published)
		python_maps_withdraw(finder->maps, process->pid);
	table_remove(&finder->processes, known);
}

struct python_store *python_finder_names(const struct python_finder *finder)
{
	return finder->names;
}

bool python_finder_age_names(struct python_finder *finder)
{
	if (!python_store_age(finder->names, NAME_BYTES_PER_AGE))
		return false;
	python_maps_resend_names(finder->maps);
	return true;
}
