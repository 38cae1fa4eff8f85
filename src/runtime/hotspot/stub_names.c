/*
 * HotSpot keeps a list of its routines (StubCodeDesc), newest first. Its tables leave that out, and
 * a stripped file has no symbol for it. So it is found among libjvm's variables by what it holds:
 * ranges of the code cache, one of which has the call stub's place and name.
 */
#include "runtime/hotspot/stub_names.h"

#include <string.h>

enum {
	MAX_ROUTINES = 4096,
	MAX_VARIABLES_SIZE = 4 << 20,
	/* The search's reads. A real JVM has a few thousand variables that may be the list. */
	MAX_READS = 1 << 15,
	MALLOC_ALIGNMENT = 16,
};

/* A descriptor's words. Java 8 has one more before the range. */
enum {
	NEXT,
	GROUP,
	NAME,
	START,
	END,
};

void stub_names_deinit(struct stub_names *names)
{
	array_deinit(&names->routines);
}

static bool in_code_cache(const struct runtime_attachment *attachment, uint64_t address)
{
	return address - attachment->process.base <
	       RUNTIME_OWN(const struct hotspot_process, &attachment->process)->code_size;
}

static const struct stub_routine *find_routine(const struct stub_names *names, uint64_t address)
{
	array_for_each(routine, &names->routines) {
		if (address >= routine->start && address < routine->end)
			return routine;
	}
	return NULL;
}

/* Replaces `routines` by the list that starts at `node`, as far as it is one. */
static void read_list(struct stub_names *names, const struct runtime_attachment *attachment,
		      uint64_t node)
{
	const size_t extra =
		RUNTIME_OWN(const struct hotspot_build, &attachment->build)->major == 8;
	uint64_t words[END + 2];

	names->routines.len = 0;
	names->newest = node;
	for (; node && names->routines.len < MAX_ROUTINES; node = words[NEXT]) {
		if (!process_memory_read(&attachment->memory, node, words, sizeof(words)) ||
		    !in_code_cache(attachment, words[START + extra]))
			return;
		/* The newest has no end while it is being written, so it must be read again. */
		if (!words[END + extra])
			names->newest = 0;
		array_push(&names->routines,
			   (struct stub_routine){ words[START + extra], words[END + extra],
						  words[NAME] });
	}
}

static bool may_be_descriptor(const struct runtime_attachment *attachment, uint64_t value)
{
	const struct hotspot_build *build =
		RUNTIME_OWN(const struct hotspot_build, &attachment->build);

	return value > UINT16_MAX && value % MALLOC_ALIGNMENT == 0 &&
	       !in_code_cache(attachment, value) &&
	       value - attachment->bias >= build->variables + build->variables_size;
}

/* Other structs can hold two addresses that happen to lie around the call stub. */
static bool is_call_stub(const struct runtime_attachment *attachment,
			 const struct stub_routine *routine)
{
	static const char wanted[] = "call_stub";
	char name[sizeof(wanted)];

	return routine &&
	       process_memory_read(&attachment->memory, routine->name, name, sizeof(name)) &&
	       memcmp(name, wanted, sizeof(name)) == 0;
}

static uint64_t find_list(struct stub_names *names, const struct runtime_attachment *attachment)
{
	const struct hotspot_build *build =
		RUNTIME_OWN(const struct hotspot_build, &attachment->build);
	const uint64_t in_call_stub =
		RUNTIME_OWN(const struct hotspot_process, &attachment->process)->call_stub_return;
	const uint64_t start = attachment->bias + build->variables;
	const size_t size = MIN(build->variables_size, MAX_VARIABLES_SIZE);
	AUTO_FREE uint64_t *values = xmalloc(size);
	size_t reads = 0;

	if (!process_memory_read(&attachment->memory, start, values, size))
		return 0;
	for (size_t i = 0; i < size / sizeof(*values) && reads < MAX_READS; i++) {
		if (!may_be_descriptor(attachment, values[i]))
			continue;
		read_list(names, attachment, values[i]);
		reads += 1 + names->routines.len;
		if (is_call_stub(attachment, find_routine(names, in_call_stub)))
			return start + i * sizeof(*values);
	}
	return 0;
}

uint64_t stub_names_find(struct stub_names *names, const struct runtime_attachment *attachment,
			 uint64_t address)
{
	const struct stub_routine *routine;
	uint64_t newest;

	if (!names->was_searched)
		names->list = find_list(names, attachment);
	names->was_searched = true;
	if (!names->list)
		return 0;
	if (!find_routine(names, address) &&
	    process_memory_read(&attachment->memory, names->list, &newest, sizeof(newest)) &&
	    newest != names->newest)
		read_list(names, attachment, newest);
	routine = find_routine(names, address);
	return routine ? routine->name : 0;
}
