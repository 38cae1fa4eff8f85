#include "profile/group.h"

#include <stdio.h>

#include "base/writer.h"

const char *group_key_name(enum group_key key)
{
	static const char *const names[GROUP_KEY_COUNT] = {
		[GROUP_CONTAINER] = LABEL_CONTAINER, [GROUP_CGROUP] = LABEL_CGROUP,
		[GROUP_COMM] = LABEL_COMM,	     [GROUP_PID] = LABEL_PID,
		[GROUP_THREAD] = LABEL_THREAD,	     [GROUP_CPU] = LABEL_CPU,
	};

	return names[key];
}

bool group_list_has(const struct group_list *list, enum group_key key)
{
	for (unsigned i = 0; i < list->count; i++) {
		if (list->keys[i] == key)
			return true;
	}
	return false;
}

int group_list_parse(const char *text, struct group_list *list, struct error *err)
{
	AUTO_FREE char *copy = xstrdup(text);
	char *rest = copy, *word;

	*list = (struct group_list){ 0 };
	if (strcmp(text, "none") == 0)
		return 0;
	while ((word = strsep(&rest, ","))) {
		enum group_key key = 0;

		while (key < GROUP_KEY_COUNT && strcmp(word, group_key_name(key)) != 0)
			key++;
		if (key == GROUP_KEY_COUNT)
			return error_set(
				err,
				"'%s' is not one of container, cgroup, comm, pid, thread and cpu, or none alone",
				word);
		if (group_list_has(list, key))
			return error_set(err, "'%s' is there twice", word);
		list->keys[list->count++] = key;
	}
	return 0;
}

void group_list_record(struct profile *profile, const struct group_list *list)
{
	AUTO(writer_deinit) struct writer text = { 0 };

	for (unsigned i = 0; i < list->count; i++)
		writer_printf(&text, "%s%s", i ? "," : "", group_key_name(list->keys[i]));
	profile->info.group_by =
		profile_add_string(profile, list->count ? writer_text(&text) : "none");
}

uint32_t group_stack(struct profile *profile, const struct group_list *list, uint32_t labels)
{
	uint32_t stack = 0;

	for (unsigned i = 0; i < list->count; i++) {
		const char *key = group_key_name(list->keys[i]);
		uint32_t value = profile_label_value(profile, labels, key);
		const char *name = profile_string(profile, value);
		char made[32];

		if (!value) {
			snprintf(made, sizeof(made), "[no %s]", key);
			name = made;
		} else if (list->keys[i] == GROUP_CPU) {
			snprintf(made, sizeof(made), "cpu%s", name);
			name = made;
		}
		stack = profile_add_stack(profile, stack,
					  profile_add_named_frame(profile, name, FRAME_GROUP));
	}
	return stack;
}
