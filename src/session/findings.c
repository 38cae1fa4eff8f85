#include "session/findings.h"

#include "base/hash.h"
#include "base/text.h"
#include "runtime/table.h"
#include "session/syscalls.h"

/* An agent meets new files for ever, and prints no summary. */
enum {
	MAX_PLACES = 1024
};

#define OTHER_PROCESSES "[other processes]"

struct unnamed {
	uint32_t place;
	uint32_t fix;
	uint64_t amount;
};

struct durations {
	struct row_key {
		char name[sizeof(struct short_text)];
		uint32_t pid;
	} key;
	uint64_t count, total_ns, longest_ns;
};

struct bucket {
	struct {
		uint32_t row;
		uint32_t number;
	} key;
	uint64_t count, longest_ns;
};

void findings_init(struct findings *findings)
{
	*findings = (struct findings){
		.unnamed = TABLE_OF(struct unnamed, place),
		.unanswered = TABLE_OF_KEYS(uint64_t),
		.durations = TABLE_OF(struct durations, key),
		.buckets = TABLE_OF(struct bucket, key),
	};
	lock_totals_init(&findings->locks);
}

void findings_deinit(struct findings *findings)
{
	intern_deinit(&findings->strings);
	table_deinit(&findings->unnamed);
	table_deinit(&findings->unanswered);
	table_deinit(&findings->durations);
	table_deinit(&findings->buckets);
	lock_totals_deinit(&findings->locks);
}

/* NULL if there is no room for a new place. Its `fix` is 0 if it is new. */
static struct unnamed *count_unnamed(struct findings *findings, const char *place, uint64_t amount)
{
	struct unnamed *entry;
	uint32_t id;

	if (!intern_find(&findings->strings, place, strlen(place), &id) &&
	    findings->unnamed.len >= MAX_PLACES)
		return NULL;
	id = intern_string(&findings->strings, place);
	entry = table_insert(&findings->unnamed, &id, NULL);
	entry->amount += amount;
	return entry;
}

void findings_add_outcome(struct findings *findings, enum unwind_outcome outcome,
			  enum runtime_id outermost, uint64_t amount)
{
	findings->outcomes[outcome] += amount;
	if (outcome == UNWIND_CHAIN_END)
		findings->chain_ends[outermost] += amount;
}

void findings_add_unnamed_file(struct findings *findings, const struct binary *binary,
			       uint64_t amount)
{
	const char *place = text_basename(binary_path(binary));
	struct unnamed *entry = place[0] == '[' ? NULL : count_unnamed(findings, place, amount);
	const char *fix =
		runtime_file_advice(place) ?: "install its debug symbols, or use --debuginfod";

	if (!entry || entry->fix)
		return;
	if (binary_timeouts(binary) || binary_is_pending(binary))
		fix = "its file system did not answer in time";
	else if (!binary_unchanged(binary))
		fix = "the file was gone, changed or unreadable";
	entry->fix = intern_string(&findings->strings, fix);
}

bool findings_add_unanswered(struct findings *findings, const struct binary *binary)
{
	uint64_t path = hash_bytes(binary_path(binary), strlen(binary_path(binary)));
	bool is_new = false;

	if (findings->unanswered.len < MAX_PLACES)
		table_insert(&findings->unanswered, &path, &is_new);
	return is_new;
}

void findings_add_unnamed_runtime(struct findings *findings, enum runtime_id runtime,
				  uint64_t amount)
{
	AUTO_FREE char *place = xasprintf("some %s frames", runtime_by_id(runtime)->title);
	struct unnamed *entry = count_unnamed(findings, place, amount);
	const char *fix =
		RUNTIME_BIT(runtime) & SIDE_STACK_RUNTIMES
			? "their names were swapped out, or came too fast to be read"
			: "their code may have been freed or moved before it could be read";

	if (entry && !entry->fix)
		entry->fix = intern_string(&findings->strings, fix);
}

void findings_add_unnamed_jit(struct findings *findings, const struct process_handle *process,
			      uint64_t amount)
{
	AUTO_FREE char *place =
		xasprintf("the generated code of %s", text_basename(process->executable));
	struct unnamed *entry = count_unnamed(findings, place, amount);

	if (entry && !entry->fix) {
		AUTO_FREE char *fix = runtime_advice_for_run(process, findings->switches);

		entry->fix = intern_string(&findings->strings, fix);
	}
}

static struct durations *row_of(struct findings *findings, const char *name, size_t length,
				uint32_t pid)
{
	struct row_key key = { .pid = pid };

	memcpy(key.name, name, MIN(length, sizeof(key.name) - 1));
	return table_insert(&findings->durations, &key, NULL);
}

static struct durations *syscall_row(struct findings *findings, uint32_t tag)
{
	struct short_text name = syscall_name(tag);

	return row_of(findings, name.text, strlen(name.text), 0);
}

void findings_add_syscalls(struct findings *findings, uint32_t tag, uint64_t calls)
{
	syscall_row(findings, tag)->count += calls;
}

static struct bucket *bucket_of(struct findings *findings, const struct durations *row,
				uint32_t number)
{
	struct bucket probe = { .key = { table_index(&findings->durations, row), number } };

	return table_insert(&findings->buckets, &probe.key, NULL);
}

static int compare_totals(const void *left, const void *right)
{
	const struct durations *const *a = left, *const *b = right;

	return COMPARE((*b)->total_ns, (*a)->total_ns);
}

/* Makes room, by adding the half of the processes that waited least into one row. */
static void fold_smallest_rows(struct findings *findings)
{
	AUTO(table_deinit) struct table rows = findings->durations;
	AUTO(table_deinit) struct table buckets = findings->buckets;
	AUTO_ARRAY ARRAY(const struct durations *) by_total = { 0 };
	AUTO_FREE size_t *moved_to = xcalloc(rows.len, sizeof(*moved_to));

	findings->durations = TABLE_OF(struct durations, key);
	findings->buckets = TABLE_OF(struct bucket, key);
	for (size_t i = 0; i < rows.len; i++)
		array_push(&by_total, table_at(&rows, i));
	array_sort(&by_total, compare_totals);
	for (size_t rank = 0; rank < by_total.len; rank++) {
		const struct durations *old = by_total.items[rank];
		struct durations *row =
			rank < rows.len / 2
				? table_insert(&findings->durations, &old->key, NULL)
				: row_of(findings, OTHER_PROCESSES, strlen(OTHER_PROCESSES), 0);

		row->count += old->count;
		row->total_ns += old->total_ns;
		row->longest_ns = MAX(row->longest_ns, old->longest_ns);
		moved_to[table_index(&rows, old)] = table_index(&findings->durations, row);
	}
	for (size_t i = 0; i < buckets.len; i++) {
		const struct bucket *old = table_at(&buckets, i);
		struct bucket *bucket =
			bucket_of(findings, table_at(&findings->durations, moved_to[old->key.row]),
				  old->key.number);

		bucket->count += old->count;
		bucket->longest_ns = MAX(bucket->longest_ns, old->longest_ns);
	}
}

void findings_add_durations(struct findings *findings, const struct count_key *key,
			    const struct sample_count *count)
{
	struct durations *row;
	struct bucket *bucket;

	if (key->kind == COUNT_LATENCY && findings->durations.len >= FINDINGS_MAX_PROCESSES)
		fold_smallest_rows(findings);
	row = key->kind == COUNT_SYSCALL_TIME
		      ? syscall_row(findings, key->tag)
		      : row_of(findings, key->comm, strnlen(key->comm, NAME_SIZE), key->pid);
	row->total_ns += count->weight;
	row->longest_ns = MAX(row->longest_ns, count->last);
	if (key->kind == COUNT_SYSCALL_TIME)
		return;
	row->count += count->count;
	bucket = bucket_of(findings, row, key->tag);
	bucket->count += count->count;
	bucket->longest_ns = MAX(bucket->longest_ns, count->last);
}

static int compare_unnamed(const void *left, const void *right)
{
	const struct unnamed_code *a = left, *b = right;

	return COMPARE(b->amount, a->amount) ?: strcmp(a->place, b->place);
}

void findings_list_unnamed(const struct findings *findings, unnamed_list *list)
{
	for (size_t i = 0; i < findings->unnamed.len; i++) {
		const struct unnamed *entry = table_at(&findings->unnamed, i);

		array_push(list,
			   (struct unnamed_code){ intern_get(&findings->strings, entry->place),
						  intern_get(&findings->strings, entry->fix),
						  entry->amount });
	}
	array_sort(list, compare_unnamed);
}

/* By row, and within one the longest first. */
static int compare_buckets(const void *left, const void *right)
{
	const struct bucket *a = left, *b = right;

	return COMPARE(a->key.row, b->key.row) ?: COMPARE(b->key.number, a->key.number);
}

static void find_percentiles(const struct findings *findings, duration_list *rows)
{
	AUTO_ARRAY ARRAY(struct bucket) buckets = { 0 };
	uint64_t longer = 0;

	for (size_t i = 0; i < findings->buckets.len; i++)
		array_push(&buckets, *(const struct bucket *)table_at(&findings->buckets, i));
	array_sort(&buckets, compare_buckets);
	array_for_each(bucket, &buckets) {
		struct duration_row *row = &rows->items[bucket->key.row];

		if (bucket > buckets.items && bucket[-1].key.row != bucket->key.row)
			longer = 0;
		if (longer <= row->count / 100)
			row->p99_ns = bucket->longest_ns;
		longer += bucket->count;
	}
}

static int compare_rows(const void *left, const void *right)
{
	const struct duration_row *a = left, *b = right;

	return COMPARE(b->total_ns, a->total_ns) ?: strcmp(a->name, b->name);
}

void findings_list_durations(const struct findings *findings, duration_list *list)
{
	for (size_t i = 0; i < findings->durations.len; i++) {
		const struct durations *row = table_at(&findings->durations, i);

		array_push(list, (struct duration_row){ row->key.name, row->key.pid, row->count,
							row->total_ns, 0, row->longest_ns });
	}
	if (list->len)
		find_percentiles(findings, list);
	array_sort(list, compare_rows);
}
