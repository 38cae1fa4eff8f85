#include "agent/label_pairs.h"

#include "agent/relabel.h"
#include "base/text.h"

/* Pyroscope takes 30 labels on a series, and some of those are ours and its own. */
enum {
	MAX_ADDED = 16,
	MAX_KEY_BYTES = 1024,
	MAX_VALUE_BYTES = 2048,
};

int label_pairs_add(label_pair_list *pairs, const char *text, struct error *err)
{
	const char *equals = strchr(text, '=');

	if (!equals || equals == text)
		return error_set(err, "'%s' is not KEY=VALUE", text);
	array_push(pairs, (struct label_pair){ xstrndup(text, equals - text), equals + 1 });
	return 0;
}

void label_pairs_deinit(label_pair_list *pairs)
{
	array_for_each(pair, pairs)
		free(pair->key);
	array_deinit(pairs);
}

const char *label_pairs_find(const label_pair_list *pairs, const char *key)
{
	array_for_each(pair, pairs)
		if (strcmp(pair->key, key) == 0)
			return pair->value;
	return NULL;
}

static int check_added(const struct label_pair *pair, struct error *err)
{
	static const char word[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
	static const char *const own[] = { LABEL_COMM, LABEL_PID,	LABEL_THREAD,
					   LABEL_CPU,  LABEL_CGROUP,	LABEL_CONTAINER,
					   LABEL_POD,  LABEL_NAMESPACE, LABEL_UNIT };
	size_t length = strspn(pair->key, word);

	if (pair->key[length] || length > MAX_KEY_BYTES || strspn(pair->key, "0123456789") ||
	    text_starts_with(pair->key, "__"))
		return error_set(err, "a key is letters, digits and _, and starts with neither a "
				      "digit nor __");
	for (size_t i = 0; i < ARRAY_SIZE(own); i++)
		if (strcmp(pair->key, own[i]) == 0)
			return error_set(err, "the agent sets this label itself; use another key");
	length = strlen(pair->value);
	if (!length || length > MAX_VALUE_BYTES || !text_is_clean(pair->value, length))
		return error_set(err, "a value is 1 to %d bytes of printable UTF-8",
				 MAX_VALUE_BYTES);
	return 0;
}

int label_pairs_check_added(const label_pair_list *pairs, struct error *err)
{
	if (pairs->len > MAX_ADDED)
		return error_set(err, "--label: at most %d can be given", MAX_ADDED);
	array_for_each(pair, pairs) {
		if (label_pairs_find(pairs, pair->key) != pair->value)
			return error_set(err, "--label %s is given twice", pair->key);
		if (check_added(pair, err) < 0)
			return error_prefix(err, "--label %.64s", pair->key);
	}
	return 0;
}

static uint32_t extend(const void *context, struct profile *profile, uint32_t id)
{
	const label_pair_list *pairs = context;
	AUTO_ARRAY ARRAY(struct label) all = { 0 };
	size_t count;
	const struct label *own = profile_labels(profile, id, &count);

	for (size_t i = 0; i < count; i++)
		if (!label_pairs_find(pairs, profile_string(profile, own[i].key)))
			array_push(&all, own[i]);
	array_for_each(pair, pairs)
		array_push(&all, (struct label){ profile_add_string(profile, pair->key),
						 profile_add_string(profile, pair->value) });
	return profile_add_labels(profile, all.items, all.len);
}

void label_pairs_apply(const label_pair_list *pairs, struct profile *profile)
{
	relabel(profile, extend, pairs);
}

static bool allows(const label_pair_list *pairs, const char *key, const char *value)
{
	array_for_each(pair, pairs)
		if (strcmp(pair->key, key) == 0 && strcmp(pair->value, value) == 0)
			return true;
	return false;
}

bool label_pairs_match(const label_pair_list *pairs, const struct profile *profile, uint32_t labels)
{
	array_for_each(pair, pairs)
		if (!allows(pairs, pair->key,
			    profile_string(profile,
					   profile_label_value(profile, labels, pair->key))))
			return false;
	return true;
}
