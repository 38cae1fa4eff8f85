#include "runtime/namer.h"

#include "base/clock.h"
#include "base/table.h"
#include "runtime/perf_map/fallback.h"
#include "runtime/table.h"

/* How long after a drain its names may still be on their way. */
#define LEARNING_NS NS_PER_S

enum {
	MAX_MEMOS = 4096
};

struct memo {
	struct memo_key {
		uint64_t binary, runtime;
	} key;
	uint64_t words[ROLE_MEMO_WORDS];
};

struct runtime_namer {
	struct name_feed *feed;
	struct name_store *names;
	struct fallback_names *fallback;
	struct frames frames;
	struct table memos;
};

struct runtime_namer *runtime_namer_create(struct name_feed *feed,
					   const struct symbol_options *options,
					   const struct log *log)
{
	const struct runtime_namer namer = {
		feed,
		name_store_create(),
		fallback_names_create(options->may_attach, log),
		{ .options = options },
		TABLE_OF(struct memo, key),
	};

	if (feed && options->detail == DETAIL_ALL)
		name_feed_ask_for_start_lines(feed);
	return xmemdup(&namer, sizeof(namer));
}

void runtime_namer_destroy(struct runtime_namer *namer)
{
	if (!namer)
		return;
	name_store_destroy(namer->names);
	fallback_names_destroy(namer->fallback);
	frames_deinit(&namer->frames);
	table_deinit(&namer->memos);
	free(namer);
}

bool runtime_namer_begin_batch(struct runtime_namer *namer, uint64_t progress, uint64_t end_time)
{
	runtime_namer_refresh(namer);
	if (namer->memos.len > MAX_MEMOS)
		table_clear(&namer->memos);
	if (!namer->feed)
		return false;
	name_feed_wait(namer->feed, progress, end_time + LEARNING_NS);
	return name_store_fill(namer->names, namer->feed);
}

bool runtime_namer_is_forgetting(const struct runtime_namer *namer)
{
	return name_store_is_forgetting(namer->names);
}

void runtime_namer_end_batch(struct runtime_namer *namer, uint64_t start_time)
{
	name_store_forget(namer->names, start_time);
}

void runtime_namer_refresh(struct runtime_namer *namer)
{
	fallback_names_next_batch(namer->fallback);
}

static struct symbol_result result_of(const struct frames *frames)
{
	return (struct symbol_result){ .frames = frames->list.items,
				       .count = frames->list.len,
				       .is_partial = frames->is_partial };
}

struct symbol_result runtime_name_frame(struct runtime_namer *namer, enum runtime_id runtime,
					uint64_t value, uint64_t second)
{
	frames_clear(&namer->frames);
	runtime_by_id(runtime)->name_frame(namer->names, value, second, &namer->frames);
	namer->frames.is_partial = !namer->frames.list.len && name_store_lacks_room(namer->names);
	return result_of(&namer->frames);
}

struct symbol_result runtime_name_code(struct runtime_namer *namer, struct process_handle *process,
				       uint64_t address, struct time_span when)
{
	frames_clear(&namer->frames);
	fallback_names_find(namer->fallback, process, address, when, &namer->frames);
	return result_of(&namer->frames);
}

enum splice_role runtime_role(struct runtime_namer *namer, enum runtime_id runtime,
			      struct binary *binary, uint64_t offset, const char *function)
{
	const struct memo_key key = { binary ? binary_id(binary) : 0, runtime };
	struct memo *memo = table_insert(&namer->memos, &key, NULL);

	return runtime_by_id(runtime)->role(
		&(struct native_frame){ binary, offset, function, memo->words });
}
