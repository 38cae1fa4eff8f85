#include "session/findings.h"

#include "base/text.h"
#include "session/syscalls.h"
#include "symbols/runtime.h"

/* An agent meets new files for ever, and prints no summary. */
enum {
	MAX_PLACES = 1024
};

struct unnamed {
	uint32_t place;
	uint32_t fix;
	uint64_t samples;
};

struct durations {
	struct row_key {
		uint32_t name;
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
		.durations = TABLE_OF(struct durations, key),
		.buckets = TABLE_OF(struct bucket, key),
	};
}

void findings_deinit(struct findings *findings)
{
	intern_deinit(&findings->strings);
	table_deinit(&findings->unnamed);
	table_deinit(&findings->durations);
	table_deinit(&findings->buckets);
}

/* NULL if there is no room for a new place. Its `fix` is 0 if it is new. */
static struct unnamed *count_unnamed(struct findings *findings, const char *place, uint64_t samples)
{
	struct unnamed *entry;
	uint32_t id;

	if (!intern_find(&findings->strings, place, strlen(place), &id) &&
	    findings->unnamed.len >= MAX_PLACES)
		return NULL;
	id = intern_string(&findings->strings, place);
	entry = table_insert(&findings->unnamed, &id, NULL);
	entry->samples += samples;
	return entry;
}

void findings_add_unnamed_file(struct findings *findings, const struct binary *binary,
			       uint64_t samples)
{
	const char *place = text_basename(binary_path(binary));
	struct unnamed *entry = place[0] == '[' ? NULL : count_unnamed(findings, place, samples);

	if (!entry || entry->fix)
		return;
	entry->fix = intern_string(&findings->strings,
				   binary_unchanged(binary)
					   ? "install its debug symbols, or use --debuginfod"
					   : "the file was gone, changed or unreadable");
}

void findings_add_unnamed_jit(struct findings *findings, const struct process_handle *process,
			      uint64_t samples)
{
	AUTO_FREE char *place =
		xasprintf("the generated code of %s", text_basename(process->executable));
	struct unnamed *entry = count_unnamed(findings, place, samples);

	if (entry && !entry->fix)
		entry->fix =
			intern_string(&findings->strings,
				      runtime_advice(process) ?: "have it write /tmp/perf-PID.map");
}

static struct durations *row_of(struct findings *findings, const char *name, size_t length,
				uint32_t pid)
{
	struct row_key key = { intern_bytes(&findings->strings, name, length), pid };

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

void findings_add_durations(struct findings *findings, const struct count_key *key,
			    const struct sample_count *count)
{
	struct durations *row =
		key->kind == COUNT_SYSCALL_TIME
			? syscall_row(findings, key->tag)
			: row_of(findings, key->comm, strnlen(key->comm, NAME_SIZE), key->pid);
	struct bucket probe = { .key = { table_index(&findings->durations, row), key->tag } },
		      *bucket;

	row->total_ns += count->weight;
	row->longest_ns = MAX(row->longest_ns, count->last);
	if (key->kind == COUNT_SYSCALL_TIME)
		return;
	row->count += count->count;
	bucket = table_insert(&findings->buckets, &probe.key, NULL);
	bucket->count += count->count;
	bucket->longest_ns = MAX(bucket->longest_ns, count->last);
}

static int compare_unnamed(const void *left, const void *right)
{
	const struct unnamed_code *a = left, *b = right;

	return COMPARE(b->samples, a->samples) ?: strcmp(a->place, b->place);
}

void findings_list_unnamed(const struct findings *findings, unnamed_list *list)
{
	for (size_t i = 0; i < findings->unnamed.len; i++) {
		const struct unnamed *entry = table_at(&findings->unnamed, i);

		array_push(list,
			   (struct unnamed_code){ intern_get(&findings->strings, entry->place),
						  intern_get(&findings->strings, entry->fix),
						  entry->samples });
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

		array_push(list,
			   (struct duration_row){ intern_get(&findings->strings, row->key.name),
						  row->key.pid, row->count, row->total_ns, 0,
						  row->longest_ns });
	}
	if (list->len)
		find_percentiles(findings, list);
	array_sort(list, compare_rows);
}
