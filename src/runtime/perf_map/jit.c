#include "runtime/perf_map/jit.h"

#include "base/clock.h"
#include "runtime/perf_map/advice.h"
#include "runtime/perf_map/jit_name.h"
#include "runtime/perf_map/jitdump.h"
#include "runtime/perf_map/jvm_attach.h"
#include "runtime/perf_map/perf_map.h"

enum {
	/*
	 * A JVM cannot install compiled code while it writes its map. It rests this many times as
	 * long.
	 */
	JVM_REST_FACTOR = 50
};

struct jit_names {
	struct process_handle *process;
	const struct log *log;
	struct perf_map map;
	struct jitdump dump;

	bool may_attach;
	bool is_jvm;
	uint64_t updated_at;
	uint64_t asked_at;
	uint64_t rest_until;
};

struct jit_names *jit_names_create(struct process_handle *process, bool jvm_attach,
				   const struct log *log)
{
	struct jit_names *jit = xcalloc(1, sizeof(*jit));

	jit->process = process_handle_ref(process);
	jit->log = log;
	process->may_be_attached = jvm_attach;
	jit->may_attach = jvm_attach && !process->refuses_attach;
	return jit;
}

void jit_names_destroy(struct jit_names *jit)
{
	if (!jit)
		return;
	code_map_deinit(&jit->map.code);
	code_map_deinit(&jit->dump.code);
	process_handle_unref(jit->process);
	free(jit);
}

static bool is_first_warning(struct jit_names *jit)
{
	bool first = !jit->process->warned_of_names;

	jit->process->warned_of_names = true;
	return first;
}

static bool may_ask_jvm(const struct jit_names *jit)
{
	return jit->may_attach && !jit->process->walker && clock_monotonic() >= jit->rest_until;
}

static void ask_jvm(struct jit_names *jit)
{
	enum jvm_attach_result result;
	struct error err;

	jit->asked_at = clock_monotonic();
	result = jvm_request_perf_map(jit->process, &err);
	if (result == JVM_ATTACH_FAILED) {
		log_warning(jit->log, "cannot get names from the JVM with pid %d: %s",
			    jit->process->pid, err.message);
		jit->may_attach = false;
		jit->process->refuses_attach = true;
	}
	if (result == JVM_ATTACH_DONE && !jit->is_jvm &&
	    runtime_lacks_frame_pointers(jit->process) && is_first_warning(jit))
		log_warning(
			jit->log,
			"the JVM with pid %d keeps no frame pointers, so its stacks stop at Java code; start it with -XX:+PreserveFramePointer",
			jit->process->pid);
	jit->is_jvm |= result == JVM_ATTACH_DONE;
	jit->rest_until = jit->asked_at + (clock_monotonic() - jit->asked_at) * JVM_REST_FACTOR;
}

static void update_map(struct jit_names *jit)
{
	const char *refusal;
	AUTO(guarded_file_close) struct guarded_file file = perf_map_open(jit->process, &refusal);

	if (file.fd >= 0)
		perf_map_read(&jit->map, &file);
	if (refusal && is_first_warning(jit))
		log_warning(jit->log, "ignoring /tmp/perf-%d.map of pid %d: %s",
			    jit->process->inner_pid, jit->process->pid, refusal);
}

static void update_dump(struct jit_names *jit)
{
	struct binary *file = jit->process->jitdump;

	if (!file || jit->dump.damaged)
		return;
	jitdump_read(&jit->dump, binary_file(file));
	if (jit->dump.damaged && is_first_warning(jit))
		log_warning(jit->log, "%s of pid %d is damaged, so later JIT code has no names",
			    binary_path(file), jit->process->pid);
}

void jit_names_update(struct jit_names *jit)
{
	jit->updated_at = clock_monotonic();
	if (may_ask_jvm(jit))
		ask_jvm(jit);
	update_map(jit);
	update_dump(jit);
}

void jit_names_find(struct jit_names *jit, uint64_t address, struct time_span when,
		    struct frames *frames)
{
	static const struct time_span ever = { 0, UINT64_MAX };
	const char *name = code_map_find(&jit->dump.code, address, when);

	/* It changed hands within the span, which a perf map cannot know. */
	if (!name &&
	    code_map_find(&jit->dump.code, address, (struct time_span){ when.last, when.last }))
		return;
	if (!name)
		name = code_map_find(&jit->map.code, address, ever);
	/* The code may have been compiled since the JVM was asked. */
	if (!name && jit->is_jvm && jit->asked_at < MIN(when.last, jit->updated_at) &&
	    may_ask_jvm(jit)) {
		ask_jvm(jit);
		update_map(jit);
		name = code_map_find(&jit->map.code, address, ever);
	}
	if (name)
		jit_name_add_frame(frames, name,
				   jit->is_jvm ? FRAME_JAVA : runtime_of(jit->process));
	else
		frames->is_partial = jit->map.code.lacks_room || jit->dump.code.lacks_room;
}

bool jit_names_is_retired(const struct jit_names *jit)
{
	return jit->process->retired_ns;
}

size_t jit_names_memory(const struct jit_names *jit)
{
	return sizeof(*jit) + code_map_memory(&jit->map.code) + code_map_memory(&jit->dump.code);
}
