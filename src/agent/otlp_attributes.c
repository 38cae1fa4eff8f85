/*
 * A resource is a process, and takes a request. But a build can start thousands of processes in an
 * interval. So only the busiest have a resource each. The others share one for each service, and
 * the attributes that tell them apart move to their samples.
 */
#include "agent/otlp_attributes.h"

#include <zlib.h>

#include "agent/relabel.h"
#include "base/text.h"
#include "process/cgroup_path.h"

enum {
	MAX_PROCESS_RESOURCES = 32
};

/* What an attribute describes. Each lies within the one before it. */
enum level {
	LEVEL_SERVICE,
	LEVEL_PROCESS,
	LEVEL_SAMPLE,
};

static const struct convention {
	const char *key;
	const char *label; /* that has its value as it stands, or NULL */
	enum level level;
	bool is_integer;
} conventions[] = {
	{ "host.name", LABEL_HOST, LEVEL_SERVICE, false },
	{ "k8s.namespace.name", LABEL_NAMESPACE, LEVEL_SERVICE, false },
	{ "process.pid", LABEL_PID, LEVEL_PROCESS, true },
	{ "process.executable.name", LABEL_COMM, LEVEL_PROCESS, false },
	{ "process.linux.cgroup", LABEL_CGROUP, LEVEL_PROCESS, false },
	{ "thread.name", NULL, LEVEL_SAMPLE, false },
	{ "thread.id", NULL, LEVEL_SAMPLE, true },
	{ "cpu.logical_number", LABEL_CPU, LEVEL_SAMPLE, true },
	{ LABEL_STATE, LABEL_STATE, LEVEL_SAMPLE, false },
};

struct attribute_list {
	struct profile *profile;
	ARRAY(struct label) all;
};

struct process {
	uint32_t attributes;
	double weight;
};

static struct convention convention_of(const char *key)
{
	for (size_t i = 0; i < ARRAY_SIZE(conventions); i++)
		if (strcmp(key, conventions[i].key) == 0)
			return conventions[i];
	return (struct convention){ .level = LEVEL_SERVICE };
}

bool otlp_attribute_is_integer(const char *key)
{
	return convention_of(key).is_integer;
}

/* Of two attributes with one key, the first stays. */
static void add(struct attribute_list *list, const char *key, const char *value)
{
	uint32_t id = profile_add_string(list->profile, key);

	array_for_each(earlier, &list->all)
		if (earlier->key == id)
			return;
	if (strlen(value) <= PUSH_MAX_LABEL_BYTES)
		array_push(&list->all,
			   (struct label){ id, profile_add_string(list->profile, value) });
}

static const char *label_of(const struct profile *profile, uint32_t labels, const char *key)
{
	return profile_string(profile, profile_label_value(profile, labels, key));
}

/* Where no name was found, the labels hold IDs in their place. Those must not pass for names. */
static void add_container(struct attribute_list *list, uint32_t labels)
{
	const char *container = label_of(list->profile, labels, LABEL_CONTAINER);
	const char *pod = label_of(list->profile, labels, LABEL_POD);
	struct cgroup_path_facts facts;

	cgroup_path_parse(label_of(list->profile, labels, LABEL_CGROUP), &facts);
	add(list, "container.id", facts.container_id);
	add(list, "k8s.pod.uid", facts.pod_uid);
	if (strlen(container) != CONTAINER_SHORT_ID_LENGTH ||
	    !text_starts_with(facts.container_id, container))
		add(list, *pod ? "k8s.container.name" : "container.name", container);
	if (strcmp(pod, facts.pod_uid) != 0)
		add(list, "k8s.pod.name", pod);
}

static void add_thread(struct attribute_list *list, const char *name_and_id)
{
	const char *slash = strrchr(name_and_id, '/');
	AUTO_FREE char *name = slash ? xstrndup(name_and_id, slash - name_and_id) : NULL;

	add(list, "thread.name", name ?: name_and_id);
	add(list, "thread.id", slash ? slash + 1 : "");
}

/* The attribute that takes a label's value as it stands, or NULL. */
static const char *key_for_label(const char *label)
{
	static const char *const handled[] = { PUSH_SERVICE_LABEL, LABEL_CONTAINER, LABEL_POD,
					       LABEL_THREAD };

	if (text_is_among(label, handled, ARRAY_SIZE(handled)))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(conventions); i++)
		if (conventions[i].label && strcmp(label, conventions[i].label) == 0)
			return conventions[i].key;
	return label;
}

static uint32_t attributes_of(UNUSED const void *context, struct profile *profile, uint32_t id)
{
	struct attribute_list list = { .profile = profile };
	size_t count;
	const struct label *labels = profile_labels(profile, id, &count);
	uint32_t attributes;

	add(&list, "service.name", profile_string(profile, push_service_of(profile, id)));
	add_container(&list, id);
	add_thread(&list, label_of(profile, id, LABEL_THREAD));
	for (size_t i = 0; i < count; i++) {
		const char *key = key_for_label(profile_string(profile, labels[i].key));

		if (key)
			add(&list, key, profile_string(profile, labels[i].value));
	}
	attributes = profile_add_labels(profile, list.all.items, list.all.len);
	array_deinit(&list.all);
	return attributes;
}

/* Those of the attributes whose level is from `first` to `last`. */
static uint32_t subset(struct profile *profile, uint32_t id, enum level first, enum level last)
{
	AUTO_ARRAY ARRAY(struct label) kept = { 0 };
	size_t count;
	const struct label *attributes = profile_labels(profile, id, &count);

	for (size_t i = 0; i < count; i++) {
		enum level level = convention_of(profile_string(profile, attributes[i].key)).level;

		if (level >= first && level <= last)
			array_push(&kept, attributes[i]);
	}
	return profile_add_labels(profile, kept.items, kept.len);
}

static int compare_busiest_first(const void *left, const void *right)
{
	const struct process *a = left, *b = right;

	return COMPARE(b->weight, a->weight) ?: COMPARE(a->attributes, b->attributes);
}

/* Each sample's `series` must be its process. Adds the busiest of them to `busiest`. */
static void find_busiest(const push_sample_list *samples, unsigned value, struct table *busiest)
{
	AUTO(table_deinit) struct table processes = TABLE_OF(struct process, attributes);
	AUTO_ARRAY ARRAY(struct process) ranked = { 0 };

	array_for_each(item, samples) {
		struct process *process = table_insert(&processes, &item->series, NULL);

		process->weight += item->sample.values[value];
	}
	for (size_t i = 0; i < processes.len; i++)
		array_push(&ranked, *(struct process *)table_at(&processes, i));
	array_sort(&ranked, compare_busiest_first);
	for (size_t i = 0; i < MIN(ranked.len, MAX_PROCESS_RESOURCES); i++)
		table_insert(busiest, &ranked.items[i].attributes, NULL);
}

void otlp_attributes_assign(struct profile *profile, push_sample_list *samples)
{
	AUTO(table_deinit) struct table busiest = TABLE_OF_KEYS(uint32_t);

	relabel(profile, attributes_of, NULL);
	for (size_t i = 0; i < profile->samples.len; i++) {
		struct sample sample = *profile_sample(profile, i);
		uint32_t process = subset(profile, sample.key.labels, LEVEL_SERVICE, LEVEL_PROCESS);

		array_push(samples, (struct push_sample){ process, sample });
	}
	find_busiest(samples, profile->value_count - 1, &busiest);
	array_for_each(item, samples) {
		uint32_t all = item->sample.key.labels;
		bool shares = !table_find(&busiest, &item->series);

		if (shares)
			item->series = subset(profile, all, LEVEL_SERVICE, LEVEL_SERVICE);
		item->sample.key.labels =
			subset(profile, all, shares ? LEVEL_PROCESS : LEVEL_SAMPLE, LEVEL_SAMPLE);
	}
}

uint32_t otlp_attributes_checksum(const struct profile *profile, uint32_t attributes)
{
	size_t count;
	const struct label *labels = profile_labels(profile, attributes, &count);
	uint32_t sum = 0;

	/* A sum, since their order differs from profile to profile. */
	for (size_t i = 0; i < count; i++) {
		AUTO_FREE char *pair = xasprintf("%s=%s", profile_string(profile, labels[i].key),
						 profile_string(profile, labels[i].value));

		sum += crc32(0, (const Bytef *)pair, strlen(pair));
	}
	return sum;
}
