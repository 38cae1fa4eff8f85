/* HotSpot's row in the table of runtimes. docs/java.md says how its stacks are read. */
#include <errno.h>

#include "runtime/hotspot/code_cache.h"
#include "runtime/hotspot/freeing.h"
#include "runtime/hotspot/names.h"

#define NOT_STARTED "so far the process has only loaded libjvm, and not started it"

static enum attach_result answer(struct runtime_attachment *attachment, enum attach_result result,
				 const char *problem)
{
	attachment->problem = problem;
	return result;
}

static enum attach_result attach(struct runtime_attachment *attachment)
{
	const struct hotspot_build *build = RUNTIME_OWN(struct hotspot_build, &attachment->build);
	struct hotspot_jvm *jvm = attachment->state;
	struct jvm_reader reader = { &attachment->memory, false };
	enum attach_result result;
	const char *problem;

	errno = 0;
	jvm_read_word(&reader, attachment->bias + build->fields);
	if (reader.failed && errno == EPERM)
		return answer(attachment, ATTACH_FAILED,
			      "reading its memory needs CAP_SYS_PTRACE, or its own user");
	/* Until the library's constructors have run, its tables are incomplete. */
	if (!jvm) {
		jvm = xcalloc(1, sizeof(*jvm));
		if (!hotspot_read_structs(&reader, build, attachment->bias, &jvm->structs)) {
			free(jvm);
			return answer(attachment, ATTACH_NOT_YET,
				      "so far its tables lack structures that it should have");
		}
		name_cache_init(&jvm->known);
		attachment->state = jvm;
	}
	if (!hotspot_is_ready(&reader, &jvm->structs))
		return answer(attachment, ATTACH_NOT_YET, NOT_STARTED);
	/* The first reading may have caught a constructor halfway through a row. */
	if (!jvm->has_final_structs &&
	    !hotspot_read_structs(&reader, build, attachment->bias, &jvm->structs))
		return answer(attachment, ATTACH_FAILED, "its tables could not be read");
	jvm->has_final_structs = true;
	result = hotspot_watch_freeing(&reader, &jvm->structs, attachment);
	if (result != ATTACH_DONE)
		return answer(attachment, result,
			      result == ATTACH_NOT_YET ? NOT_STARTED
						       : "its counters could not be read");
	jvm->structs.process = RUNTIME_OWN(struct hotspot_process, &attachment->process);
	problem = hotspot_read_code_cache(&reader, &jvm->structs, attachment);
	return answer(attachment, problem ? ATTACH_FAILED : ATTACH_DONE, problem);
}

static void detach(struct runtime_attachment *attachment)
{
	struct hotspot_jvm *jvm = attachment->state;

	if (!jvm)
		return;
	name_cache_deinit(&jvm->known);
	stub_names_deinit(&jvm->stubs);
	free(jvm);
}

const struct runtime hotspot_runtime = {
	.title = "Java",
	.option = "java",
	.why_stacks_end = "they end in the JVM's code, as when it passes an exception on, "
			  "or has resumed a virtual thread",
	.attach_reads_memory = true,
	.probe = hotspot_probe,
	.attach = attach,
	.detach = detach,
	.learn = hotspot_learn,
	.name_frame = hotspot_name_frame,
};
