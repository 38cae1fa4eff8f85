#include "sampler/attach_points.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>

#include "base/macros.h"

static kernel_name_list points;

static bool is_iterator(const struct bpf_program *program)
{
	return bpf_program__expected_attach_type(program) == BPF_TRACE_ITER;
}

/* Such as "sched_switch", of the section "tp_btf/sched_switch". */
static const char *point_of(const struct bpf_program *program)
{
	return strchr(bpf_program__section_name(program), '/') + 1;
}

static struct kernel_name type_of(const struct bpf_program *program)
{
	struct kernel_name type = { .kind = is_iterator(program) ? BTF_KIND_FUNC
								 : BTF_KIND_TYPEDEF };

	snprintf(type.name, sizeof(type.name), "%s%s",
		 is_iterator(program) ? "bpf_iter_" : "btf_trace_", point_of(program));
	return type;
}

static const struct kernel_name *find(const struct bpf_program *program)
{
	const struct kernel_name type = type_of(program);

	array_for_each(point, &points) {
		if (strcmp(point->name, type.name) == 0)
			return point;
	}
	return NULL;
}

static int before_load(struct bpf_program *program, struct bpf_prog_load_opts *options, long flags)
{
	const struct kernel_name *point = find(program);
	/* libbpf may understand BTF that is too new for us. */
	const int id =
		point && point->id
			? (int)point->id
			: libbpf_find_vmlinux_btf_id(point_of(program),
						     bpf_program__expected_attach_type(program));

	options->attach_prog_fd = 0;
	options->attach_btf_id = id;
	options->prog_flags |= flags;
	return id < 0 ? id : 0;
}

static int attach(const struct bpf_program *program, UNUSED long flags, struct bpf_link **link)
{
	*link = is_iterator(program) ? bpf_program__attach_iter(program, NULL)
				     : bpf_program__attach_trace(program);
	return *link ? 0 : -errno;
}

static void handle_sections(const char *prefix, enum bpf_attach_type type, long flags)
{
	LIBBPF_OPTS(libbpf_prog_handler_opts, options, .cookie = flags,
		    .prog_prepare_load_fn = before_load, .prog_attach_fn = attach);

	libbpf_register_prog_handler(prefix, BPF_PROG_TYPE_TRACING, type, &options);
}

static void register_handlers(void)
{
	handle_sections("tp_btf/", BPF_TRACE_RAW_TP, 0);
	handle_sections("iter/", BPF_TRACE_ITER, 0);
	handle_sections("iter.s/", BPF_TRACE_ITER, BPF_F_SLEEPABLE);
}

void attach_points_take_over(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, register_handlers);
}

kernel_name_list *attach_points_list(const struct bpf_object *object)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, object) {
		if (bpf_program__type(program) == BPF_PROG_TYPE_TRACING && !find(program))
			array_push(&points, type_of(program));
	}
	return &points;
}

/*
 * libbpf leaves the kernel's BTF alone for a program that attaches to another program. So each is
 * given the descriptor of one, which before_load() takes back unused.
 */
void attach_points_prepare(struct bpf_object *object)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, object) {
		if (bpf_program__type(program) == BPF_PROG_TYPE_TRACING)
			bpf_program__set_attach_target(program, INT_MAX, NULL);
	}
}
