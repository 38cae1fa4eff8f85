#include "runtime/hotspot/freeing.h"

#include "base/cursor.h"
#include "runtime/hotspot/code_cache.h"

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

/*
 * The last field of a CodeHeap that the JVM describes is `_log2_segment_size`. After it come a word
 * each for `_next_segment` and `_freelist`, and then `_freelist_segments`. From some updates of
 * Java 11 on, `_last_insert_point` stands before that.
 */
#define FREE_LIST_FIGURES 24

/*
 * From Java 21, the count of marking cycles is odd during one. Some collectors free code before the
 * cycle ends, which the walker notices. New code can take its place only after the end has raised
 * the count again.
 */
#define MARKING_IS_UNDER_WAY 1

/* The addresses of counters. Each is 0 until it is made, and under -XX:-UsePerfData. */
struct counters {
	uint64_t unloaded_classes;
	uint64_t compilations;
	uint64_t started; /* its value is 0 until the start-up has ended */
};

static uint32_t number_at(struct cursor *block, size_t offset)
{
	cursor_seek(block, offset);
	return cursor_u32(block);
}

static struct counters find_counters(struct jvm_reader *reader,
				     const struct hotspot_structs *structs)
{
	uint64_t start = jvm_read_word(reader, structs->counters);
	size_t size = MIN(jvm_read_word(reader, structs->counters_end) - start, MAX_SEARCHED);
	AUTO_FREE uint8_t *bytes = xmalloc(size + 1);
	struct cursor block = cursor_over(bytes, size);
	struct counters found = { 0 };
	size_t entry, entry_size;

	if (!size)
		return found;
	jvm_read(reader, start, bytes, size);
	for (entry = number_at(&block, HEADER_FIRST_ENTRY); (entry_size = number_at(&block, entry));
	     entry += entry_size) {
		const uint64_t value = start + entry + number_at(&block, entry + ENTRY_VALUE);
		const char *name;

		cursor_seek(&block, entry + number_at(&block, entry + ENTRY_NAME));
		name = cursor_string(&block);
		if (strcmp(name, "java.cls.unloadedClasses") == 0)
			found.unloaded_classes = value;
		else if (strcmp(name, "sun.ci.totalCompiles") == 0)
			found.compilations = value;
		else if (strcmp(name, "sun.rt.createVmEndTime") == 0)
			found.started = value;
	}
	return found;
}

static uint64_t find_collections(struct jvm_reader *reader, const struct hotspot_structs *structs)
{
	return jvm_read_word(reader, structs->object_heap) + structs->collections;
}

/*
 * The size of each heap's free space changes whenever code is freed, or takes the place of some.
 * Of several heaps the last is left out: it holds no methods, and the compilers' buffers come and
 * go in it all the time.
 */
static void watch_free_lists(struct jvm_reader *reader, const struct hotspot_structs *structs,
			     struct reuse_watch *watch)
{
	uint64_t heaps[HOTSPOT_MAX_HEAPS];
	const size_t count = hotspot_list_heaps(reader, structs, heaps);

	for (size_t i = 0; i < count - (count > 1); i++) {
		uint64_t figures = heaps[i] + structs->heap_segment_shift + FREE_LIST_FIGURES;

		reuse_watch_need(watch, figures);
		if (structs->major > 8)
			reuse_watch_need(watch, figures + sizeof(uint64_t));
	}
}

/*
 * Code that is on a stack can be freed only after the JVM has searched the stacks again. Up to Java
 * 17 the sweeper does that, and frees nothing before its second search. From 21 a collection of the
 * old generation does, and those are counted from 2. Only the symbol table has either.
 *
 * A compile ID cannot tell whether code is newer than a sample: a method gets it when it is queued,
 * which may be long before its code gets an address.
 *
 * In a stripped libjvm, counts must do that also change when nothing is freed.
 */
enum attach_result hotspot_watch_freeing(struct jvm_reader *reader,
					 const struct hotspot_structs *structs,
					 struct runtime_attachment *attachment)
{
	const uint64_t exact =
		RUNTIME_OWN(struct hotspot_build, &attachment->build)->flushing_count;
	const struct counters counters = find_counters(reader, structs);
	const uint64_t collections = find_collections(reader, structs);
	struct reuse_watch *watch = &attachment->reuse;

	*watch = (struct reuse_watch){ 0 };
	/* Only a collection unloads classes. Most unload none, so that count is second best. */
	reuse_watch_need(watch, counters.unloaded_classes ?: collections);
	if (exact) {
		struct reuse_count *searches = reuse_watch_need(watch, attachment->bias + exact);

		searches->harmless = structs->major < 21 ? 1 : 2;
		searches->ignored = structs->major < 21 ? 0 : MARKING_IS_UNDER_WAY;
	} else if (structs->major >= 21) {
		reuse_watch_need(watch, collections);
	} else {
		watch_free_lists(reader, structs, watch);
		/* The compilers make their counters late in the start-up, or under -Xint never. */
		if (counters.compilations)
			reuse_watch_need(watch, counters.compilations);
		else if (counters.started && !jvm_read_word(reader, counters.started))
			return ATTACH_NOT_YET;
	}
	return !reader->failed && reuse_watch_update(watch, reader->memory) ? ATTACH_DONE
									    : ATTACH_FAILED;
}
