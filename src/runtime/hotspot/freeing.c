#include "runtime/hotspot/freeing.h"

#include "base/cursor.h"

/*
 * The counters that jstat shows lie in one block of memory: a header, and then an entry for each.
 * An entry starts with its own size, and gives the offsets of its name and its value.
 */
enum {
	HEADER_FIRST_ENTRY = 24,
	ENTRY_NAME = 4,
	ENTRY_VALUE = 16,
	/* Those that are wanted are among the first to be made. */
	MAX_SEARCHED = 64 << 10,
};

static uint32_t number_at(struct cursor *block, size_t offset)
{
	cursor_seek(block, offset);
	return cursor_u32(block);
}

/* 0 under -XX:-UsePerfData. */
static uint64_t find_counter(struct jvm_reader *reader, const struct hotspot_structs *structs,
			     const char *name)
{
	uint64_t start = jvm_read_word(reader, structs->counters);
	size_t size = MIN(jvm_read_word(reader, structs->counters_end) - start, MAX_SEARCHED);
	AUTO_FREE uint8_t *bytes = xmalloc(size + 1);
	struct cursor block = cursor_over(bytes, size);
	size_t entry, entry_size;

	if (!size)
		return 0;
	jvm_read(reader, start, bytes, size);
	for (entry = number_at(&block, HEADER_FIRST_ENTRY); (entry_size = number_at(&block, entry));
	     entry += entry_size) {
		cursor_seek(&block, entry + number_at(&block, entry + ENTRY_NAME));
		if (strcmp(cursor_string(&block), name) == 0)
			return start + entry + number_at(&block, entry + ENTRY_VALUE);
	}
	return 0;
}

static uint64_t find_collections(struct jvm_reader *reader, const struct hotspot_structs *structs)
{
	return jvm_read_word(reader, structs->object_heap) + structs->collections;
}

/* Only a collection unloads classes, but most unload none, so their count is second best. */
static uint64_t count_for_classes(struct jvm_reader *reader, const struct hotspot_structs *structs)
{
	return find_counter(reader, structs, "java.cls.unloadedClasses")
		       ?: find_collections(reader, structs);
}

/*
 * Code that is on a stack can be freed only after the JVM has searched the stacks again. Up to Java
 * 17 the sweeper does that, and frees nothing before its second search. From 21 a collection of the
 * old generation does, and those are counted from 2. Only the symbol table has either.
 *
 * A compile ID cannot tell whether code is newer than a sample: a method gets it when it is queued,
 * which may be long before its code gets an address.
 *
 * In a stripped libjvm, a count must do that also rises when nothing is freed.
 */
static struct reuse_count count_for_code(struct jvm_reader *reader,
					 const struct hotspot_structs *structs,
					 const struct runtime_attachment *attachment)
{
	uint64_t exact = RUNTIME_OWN(struct hotspot_build, &attachment->build)->flushing_count;

	if (exact)
		return (struct reuse_count){ attachment->bias + exact,
					     .harmless = structs->major < 21 ? 1 : 2 };
	return (struct reuse_count){ .address = structs->major < 21
							? find_counter(reader, structs,
								       "sun.ci.totalCompiles")
							: find_collections(reader, structs) };
}

bool hotspot_can_watch_freeing(struct jvm_reader *reader, const struct hotspot_structs *structs,
			       const struct runtime_attachment *attachment)
{
	uint64_t started;

	if (count_for_code(reader, structs, attachment).address)
		return true;
	/* The compilers make their counters late in the start-up, or under -Xint not at all. */
	started = find_counter(reader, structs, "sun.rt.createVmEndTime");
	return !started || jvm_read_word(reader, started);
}

bool hotspot_watch_freeing(struct jvm_reader *reader, const struct hotspot_structs *structs,
			   struct runtime_attachment *attachment)
{
	const struct reuse_count code = count_for_code(reader, structs, attachment);

	attachment->reuse = (struct reuse_watch){ 0 };
	reuse_watch_need(&attachment->reuse, count_for_classes(reader, structs), 0);
	if (code.address)
		reuse_watch_need(&attachment->reuse, code.address, code.harmless);
	return !reader->failed && reuse_watch_update(&attachment->reuse, reader->memory);
}
