#include "sampler/kernel_namer.h"

#include <bpf/bpf.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/alloc.h"

enum {
	/* A name of up to 512 bytes, two offsets and a module. */
	TEXT_SIZE = 640
};

struct kernel_namer {
	bool tried;
	int program;
	char *answer; /* the program's array of one string */
};

struct kernel_namer *kernel_namer_create(void)
{
	struct kernel_namer *namer = xmalloc(sizeof(*namer));

	*namer = (struct kernel_namer){ .program = -1 };
	return namer;
}

void kernel_namer_destroy(struct kernel_namer *namer)
{
	if (!namer)
		return;
	cleanup_close(&namer->program);
	if (namer->answer)
		munmap(namer->answer, TEXT_SIZE);
	free(namer);
}

/* The verifier takes a format only from a map that can no longer change. */
static int create_format(void)
{
	static const char format[8] = "%pS";
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_RDONLY_PROG);
	AUTO_CLOSE int map =
		bpf_map_create(BPF_MAP_TYPE_ARRAY, "name_format", 4, sizeof(format), 1, &options);

	if (map < 0 || bpf_map_update_elem(map, &(uint32_t){ 0 }, format, BPF_ANY) < 0 ||
	    bpf_map_freeze(map) < 0)
		return -1;
	return take_fd(&map);
}

/* One call, `bpf_snprintf(text, TEXT_SIZE, format, context->args, 8)`, needs no object file. */
static int load_program(int text, int format)
{
	const struct bpf_insn code[] = {
		{ BPF_LDX | BPF_MEM | BPF_DW, BPF_REG_0, BPF_REG_1, 0, 0 },
		{ BPF_STX | BPF_MEM | BPF_DW, BPF_REG_10, BPF_REG_0, -8, 0 },
		{ BPF_LD | BPF_IMM | BPF_DW, BPF_REG_1, BPF_PSEUDO_MAP_VALUE, 0, text },
		{ 0 },
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_2, 0, 0, TEXT_SIZE },
		{ BPF_LD | BPF_IMM | BPF_DW, BPF_REG_3, BPF_PSEUDO_MAP_VALUE, 0, format },
		{ 0 },
		{ BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_4, BPF_REG_10, 0, 0 },
		{ BPF_ALU64 | BPF_ADD, BPF_REG_4, 0, 0, -8 },
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_5, 0, 0, 8 },
		{ BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_snprintf },
		{ BPF_JMP | BPF_EXIT, 0, 0, 0, 0 },
	};

	return bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, "name_address", "Dual MIT/GPL", code,
			     ARRAY_SIZE(code), NULL);
}

static void load(struct kernel_namer *namer)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_MMAPABLE);
	AUTO_CLOSE int format = create_format();
	AUTO_CLOSE int text =
		bpf_map_create(BPF_MAP_TYPE_ARRAY, "name_text", 4, TEXT_SIZE, 1, &options);
	void *answer = mmap(NULL, TEXT_SIZE, PROT_READ, MAP_SHARED, text, 0);

	namer->tried = true;
	if (answer == MAP_FAILED)
		return;
	namer->answer = answer;
	if (format >= 0)
		namer->program = load_program(text, format);
}

bool kernel_namer_describe(void *context, uint64_t address, char *text, size_t size)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &address, .ctx_size_in = sizeof(address));
	struct kernel_namer *namer = context;

	if (!namer->tried)
		load(namer);
	if (namer->program < 0 || bpf_prog_test_run_opts(namer->program, &run) < 0 ||
	    (int32_t)run.retval <= 0)
		return false;
	snprintf(text, size, "%.*s", TEXT_SIZE, namer->answer);
	return true;
}
