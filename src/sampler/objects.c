#include "sampler/objects.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <zlib.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/embed.h"
#include "base/text.h"
#include "machine/checks.h"
#include "sampler/attach_points.h"
#include "sampler/pruning.h"
#include "sampler/table_maps.h"

EMBED(modern_object, MODERN_OBJECT);
EMBED(legacy_object, LEGACY_OBJECT);

#ifdef STATIC_BUILD
/* The static binary is built for size, so it carries the objects as gzip files. */
static void *copy_object(const char *bytes, size_t *size)
{
	z_stream stream = { .next_in = (Bytef *)bytes, .avail_in = *size };
	void *object;

	/* A gzip file ends with the size of its content. */
	memcpy(&stream.avail_out, bytes + *size - sizeof(uint32_t), sizeof(uint32_t));
	stream.next_out = object = xmalloc(stream.avail_out);
	inflateInit2(&stream, 16 + MAX_WBITS);
	inflate(&stream, Z_FINISH);
	inflateEnd(&stream);
	*size = stream.total_out;
	return object;
}
#else
#define copy_object(bytes, size) xmemdup(bytes, *(size))
#endif

static struct bpf_object *open_pruned(bool legacy, const struct sampler_config *config, int types)
{
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", types);
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "sampler",
		    .btf_custom_path = path);
	size_t size = legacy ? EMBEDDED_SIZE(legacy_object) : EMBEDDED_SIZE(modern_object);
	AUTO_FREE void *object = copy_object(legacy ? legacy_object : modern_object, &size);

	if (!legacy)
		prune_functions(object, config);
	attach_points_take_over();
	return bpf_object__open_mem(object, size, &options);
}

static void set_constant(struct bpf_object *object, const char *name, const void *value,
			 size_t size)
{
	size_t section_size;
	char *section = (char *)bpf_map__initial_value(
		bpf_object__find_map_by_name(object, ".rodata"), &section_size);

	memcpy(section + objects_variable_offset(object, ".rodata", name), value, size);
}

static bool needs_map(const struct sampler_plan *plan, struct object_parts parts,
		      const struct bpf_map *map)
{
	if (text_starts_with(bpf_map__name(map), "heap_"))
		return plan->heap.mode;
	if (text_starts_with(bpf_map__name(map), "lock_"))
		return plan->mode == SAMPLING_LOCKS;
	return !parts.lacks_table_maps || !table_maps_include(map);
}

struct bpf_object *objects_open(const struct sampler_plan *plan, struct object_parts parts,
				int types, struct error *err)
{
	struct sampler_config config = plan->config;
	struct bpf_object *object;
	struct bpf_map *map;

	config.runtimes = parts.runtimes;
	config.hooks = parts.hooks;
	config.lacks_table_walk = parts.lacks_table_walk;
	object = types < 0 ? NULL : open_pruned(plan->legacy, &config, types);
	if (!object) {
		machine_explain_bpf(err, errno, "cannot open the BPF programs");
		return NULL;
	}
	if (lseek(types, 0, SEEK_END) <= 0 &&
	    kernel_types_save(bpf_object__btf(object),
			      plan->mode == SAMPLING_EVENT ? NULL : attach_points_list(object),
			      types) < 0) {
		machine_explain_bpf(err, errno, "cannot read the kernel's BTF");
		bpf_object__close(object);
		return NULL;
	}
	attach_points_prepare(object);
	set_constant(object, "config", &config, sizeof(config));
	if (plan->heap.mode)
		set_constant(object, "heap_config", &plan->heap, sizeof(plan->heap));
	bpf_object__for_each_map(map, object) {
		if (!needs_map(plan, parts, map))
			bpf_map__set_autocreate(map, false);
	}
	return object;
}

void objects_log_verifier_work(const struct bpf_object *object, const struct log *log)
{
	struct bpf_program *program;

	if (!log || log->level < LOG_LEVEL_DEBUG)
		return;
	bpf_object__for_each_program(program, object) {
		struct bpf_prog_info info = { 0 };
		__u32 size = sizeof(info);

		if (bpf_program__autoload(program) &&
		    bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size) == 0)
			log_debug(log, "loaded %s: %u instructions, %u verified",
				  bpf_program__name(program), info.xlated_prog_len / 8,
				  info.verified_insns);
	}
}

size_t objects_variable_offset(const struct bpf_object *object, const char *section,
			       const char *name)
{
	const struct btf *btf = bpf_object__btf(object);
	const struct btf_type *list =
		btf__type_by_id(btf, btf__find_by_name_kind(btf, section, BTF_KIND_DATASEC));
	const __u32 id = btf__find_by_name_kind(btf, name, BTF_KIND_VAR);
	const struct btf_var_secinfo *variable = btf_var_secinfos(list);

	while (variable->type != id)
		variable++;
	return variable->offset;
}
