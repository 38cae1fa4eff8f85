#include "sampler/kernel_types.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/cursor.h"
#include "base/file.h"
#include "base/intern.h"
#include "base/table.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

enum {
	VLEN_MASK = 0xffffff,
	KIND_SHIFT = 24,
	KIND_MASK = 0x7f,
	MAX_NESTING = 64,
	MAX_SIZE = 1 << 28
};

struct copied_type {
	uint32_t id;
	uint32_t new_id;
};

struct root {
	uint32_t id;
	uint32_t name;
};

/* How some names begin: at the index of the first byte, the bit of the second modulo 32. */
struct beginnings {
	uint32_t seconds[256];
};

struct trimmer {
	struct intern wanted; /* the names of our structs and of their members */
	const char *types;
	ARRAY(uint32_t) offsets;      /* in `types`, by ID less one */
	ARRAY(struct root) roots;     /* the structs and unions that have names */
	struct beginnings beginnings; /* of our structs' names */
	struct table copied;
	struct cursor strings;
	struct writer new_types;
	struct writer new_strings;
	uint32_t last_id;
};

static void trimmer_deinit(struct trimmer *trimmer)
{
	intern_deinit(&trimmer->wanted);
	array_deinit(&trimmer->offsets);
	array_deinit(&trimmer->roots);
	table_deinit(&trimmer->copied);
	writer_deinit(&trimmer->new_types);
	writer_deinit(&trimmer->new_strings);
}

static unsigned kind_of(const struct btf_type *type)
{
	return type->info >> KIND_SHIFT & KIND_MASK;
}

static bool has_members(const struct btf_type *type)
{
	return kind_of(type) == BTF_KIND_STRUCT || kind_of(type) == BTF_KIND_UNION;
}

static void beginnings_add(struct beginnings *beginnings, const char *name)
{
	if (*name)
		beginnings->seconds[(uint8_t)name[0]] |= 1U << (name[1] & 31);
}

static void want_names(struct trimmer *trimmer, const struct btf *ours)
{
	for (uint32_t id = 1; id < btf__type_cnt(ours); id++) {
		const struct btf_type *type = btf__type_by_id(ours, id);
		const char *name = btf__name_by_offset(ours, type->name_off);

		if (!has_members(type))
			continue;
		intern_string(&trimmer->wanted, name);
		beginnings_add(&trimmer->beginnings, name);
		for (unsigned i = 0; i < btf_vlen(type); i++)
			intern_string(&trimmer->wanted,
				      btf__name_by_offset(ours, btf_members(type)[i].name_off));
	}
}

/* What follows a type's common part, or SIZE_MAX for a kind that is newer than this code. */
static size_t tail_size(const struct btf_type *type)
{
	static const struct {
		uint8_t fixed, per_item;
	} sizes[] = {
		[BTF_KIND_INT] = { 4, 0 },	[BTF_KIND_ARRAY] = { 12, 0 },
		[BTF_KIND_STRUCT] = { 0, 12 },	[BTF_KIND_UNION] = { 0, 12 },
		[BTF_KIND_ENUM] = { 0, 8 },	[BTF_KIND_FUNC_PROTO] = { 0, 8 },
		[BTF_KIND_VAR] = { 4, 0 },	[BTF_KIND_DATASEC] = { 0, 12 },
		[BTF_KIND_DECL_TAG] = { 4, 0 }, [BTF_KIND_ENUM64] = { 0, 12 },
	};
	unsigned kind = kind_of(type);

	if (kind >= ARRAY_SIZE(sizes))
		return SIZE_MAX;
	return sizes[kind].fixed + (size_t)sizes[kind].per_item * (type->info & VLEN_MASK);
}

static const struct btf_type *type_at(const struct trimmer *trimmer, uint32_t id)
{
	return (const struct btf_type *)(trimmer->types + trimmer->offsets.items[id - 1]);
}

static const char *name_at(const struct trimmer *trimmer, uint32_t offset)
{
	struct cursor strings = trimmer->strings;

	cursor_seek(&strings, offset);
	return cursor_string(&strings);
}

/* No name is wanted too: an anonymous member may hold the one that we are after. */
static bool is_wanted(const struct trimmer *trimmer, uint32_t name_offset)
{
	const char *name = name_at(trimmer, name_offset);
	uint32_t id;

	return intern_find(&trimmer->wanted, name, strlen(name), &id);
}

/* Rules out most of the kernel's names without reading them whole. */
static bool begins_as(const struct trimmer *trimmer, uint32_t name_offset,
		      const struct beginnings *beginnings)
{
	struct cursor strings = trimmer->strings;
	const uint8_t *name;

	cursor_seek(&strings, name_offset);
	name = cursor_bytes(&strings, 2);
	return name && beginnings->seconds[name[0]] >> (name[1] & 31) & 1;
}

/* There are some 150,000, so this loop is most of the work. */
static bool index_types(struct trimmer *trimmer, const char *types, size_t size)
{
	uint32_t *offsets, count = 0;
	size_t at = 0;

	/* Memory that is never written costs nothing, and growing would. */
	array_reserve(&trimmer->offsets, size / sizeof(struct btf_type));
	offsets = trimmer->offsets.items;
	while (size - at >= sizeof(struct btf_type)) {
		const struct btf_type *type = (const struct btf_type *)(types + at);

		offsets[count++] = at;
		at += sizeof(*type);
		/* Nearly half are functions. Knowing that they have no tail saves a lookup. */
		if (kind_of(type) == BTF_KIND_FUNC)
			continue;
		if (tail_size(type) > size - at)
			return false;
		at += tail_size(type);
		if (has_members(type) && type->name_off)
			array_push(&trimmer->roots, (struct root){ count, type->name_off });
	}
	trimmer->offsets.len = count;
	return at == size;
}

static bool index_file(struct trimmer *trimmer, struct cursor file)
{
	const struct btf_header *header = cursor_bytes(&file, sizeof(*header));

	if (!header || header->magic != BTF_MAGIC || (header->hdr_len | header->type_off) % 4)
		return false;
	cursor_seek(&file, (uint64_t)header->hdr_len + header->type_off);
	trimmer->types = cursor_bytes(&file, header->type_len);
	cursor_seek(&file, (uint64_t)header->hdr_len + header->str_off);
	trimmer->strings = cursor_slice(&file, header->str_len);
	return !file.failed && index_types(trimmer, trimmer->types, header->type_len);
}

static uint32_t copy_name(struct trimmer *trimmer, uint32_t offset)
{
	const char *name = name_at(trimmer, offset);
	uint32_t copy = *name ? trimmer->new_strings.len : 0;

	if (*name)
		writer_bytes(&trimmer->new_strings, name, strlen(name) + 1);
	return copy;
}

static uint32_t copy_type(struct trimmer *trimmer, uint32_t id, unsigned nesting);

/* Returns how many were kept. */
static uint32_t copy_members(struct trimmer *trimmer, const struct btf_type *type, unsigned nesting,
			     struct writer *tail)
{
	for (uint32_t i = 0; i < (type->info & VLEN_MASK); i++) {
		struct btf_member member = btf_members(type)[i];

		if (!is_wanted(trimmer, member.name_off))
			continue;
		member.name_off = copy_name(trimmer, member.name_off);
		member.type = copy_type(trimmer, member.type, nesting + 1);
		writer_bytes(tail, &member, sizeof(member));
	}
	return tail->len / sizeof(struct btf_member);
}

/* Relocations need only sizes and offsets: pointers lose their targets, and enums their values. */
static uint32_t copy_type(struct trimmer *trimmer, uint32_t id, unsigned nesting)
{
	AUTO(writer_deinit) struct writer tail = { 0 };
	const struct btf_type *type;
	struct copied_type *copied = table_find(&trimmer->copied, &id);
	struct btf_type copy;

	if (copied)
		return copied->new_id;
	if (!id || id > trimmer->offsets.len || nesting > MAX_NESTING)
		return 0;
	type = type_at(trimmer, id);
	if (btf_is_mod(type) || btf_is_typedef(type))
		return copy_type(trimmer, type->type, nesting + 1);
	copy = *type;
	copy.name_off = copy_name(trimmer, copy.name_off);
	copy.info &= ~(uint32_t)VLEN_MASK;
	if (has_members(&copy)) {
		copy.info |= copy_members(trimmer, type, nesting, &tail);
	} else if (btf_is_array(&copy)) {
		struct btf_array array = *btf_array(type);

		array.type = copy_type(trimmer, array.type, nesting + 1);
		array.index_type = copy_type(trimmer, array.index_type, nesting + 1);
		writer_bytes(&tail, &array, sizeof(array));
	} else if (btf_is_ptr(&copy)) {
		copy.type = 0;
	} else {
		writer_bytes(&tail, type + 1, tail_size(&copy));
	}
	writer_bytes(&trimmer->new_types, &copy, sizeof(copy));
	writer_bytes(&trimmer->new_types, tail.data, tail.len);
	copied = table_insert(&trimmer->copied, &id, NULL);
	copied->new_id = ++trimmer->last_id;
	return copied->new_id;
}

static void find_ids(const struct trimmer *trimmer, kernel_name_list *names)
{
	struct beginnings beginnings = { 0 };

	array_for_each(wanted, names)
		beginnings_add(&beginnings, wanted->name);
	for (uint32_t id = 1; id <= trimmer->offsets.len; id++) {
		const struct btf_type *type = type_at(trimmer, id);

		if ((kind_of(type) != BTF_KIND_FUNC && kind_of(type) != BTF_KIND_TYPEDEF) ||
		    !begins_as(trimmer, type->name_off, &beginnings))
			continue;
		array_for_each(wanted, names) {
			if (!wanted->id && wanted->kind == kind_of(type) &&
			    strcmp(name_at(trimmer, type->name_off), wanted->name) == 0)
				wanted->id = id;
		}
	}
}

void kernel_types_trim(const void *kernel, size_t size, const struct btf *ours,
		       kernel_name_list *names, struct writer *out)
{
	AUTO(trimmer_deinit)
	struct trimmer trimmer = { .copied = TABLE_OF(struct copied_type, id) };
	struct btf_header header = { .magic = BTF_MAGIC,
				     .version = BTF_VERSION,
				     .hdr_len = offsetof(struct btf_header, str_len) +
						sizeof(header.str_len) };

	want_names(&trimmer, ours);
	if (!index_file(&trimmer, cursor_over(kernel, size))) {
		writer_bytes(out, kernel, size);
		return;
	}
	if (names)
		find_ids(&trimmer, names);
	writer_char(&trimmer.new_strings, '\0');
	array_for_each(root, &trimmer.roots) {
		if (begins_as(&trimmer, root->name, &trimmer.beginnings) &&
		    is_wanted(&trimmer, root->name))
			copy_type(&trimmer, root->id, 0);
	}
	header.type_len = header.str_off = trimmer.new_types.len;
	header.str_len = trimmer.new_strings.len;
	writer_bytes(out, &header, header.hdr_len);
	writer_bytes(out, trimmer.new_types.data, trimmer.new_types.len);
	writer_bytes(out, trimmer.new_strings.data, trimmer.new_strings.len);
}

int kernel_types_save(const struct btf *ours, kernel_name_list *names, int fd)
{
	AUTO(writer_deinit) struct writer trimmed = { 0 };
	AUTO_CLOSE int source = open(KERNEL_BTF, O_RDONLY | O_CLOEXEC);
	AUTO_FREE char *copy = NULL;
	struct stat status;
	void *mapped;
	size_t size;

	if (source < 0 || fstat(source, &status) < 0)
		return -1;
	size = status.st_size;
	/* It can be mapped from Linux 6.16. */
	mapped = mmap(NULL, size, PROT_READ, MAP_PRIVATE, source, 0);
	if (mapped == MAP_FAILED && !(copy = file_read_fd(source, MAX_SIZE, &size)))
		return -1;
	kernel_types_trim(copy ? copy : mapped, size, ours, names, &trimmed);
	if (!copy)
		munmap(mapped, size);
	return write_all(fd, trimmed.data, trimmed.len);
}
