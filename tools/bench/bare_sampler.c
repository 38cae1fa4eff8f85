/*
 * bare_sampler empty|stackid: runs the least that a BPF sampler can do at every page fault, until
 * it is killed. One program returns at once, and the other calls bpf_get_stackid for the user
 * stack.
 */
#include <bpf/bpf.h>
#include <err.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	FRAMES = 127,
	BUCKETS = 1024,
	RETURN_LENGTH = 2
};

static int load(bool walks)
{
	int stacks = bpf_map_create(BPF_MAP_TYPE_STACK_TRACE, NULL, 4, FRAMES * 8, BUCKETS, NULL);
	const struct bpf_insn code[] = {
		{ BPF_LD | BPF_IMM | BPF_DW, BPF_REG_2, BPF_PSEUDO_MAP_FD, 0, stacks },
		{ 0 },
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_3, 0, 0, BPF_F_USER_STACK },
		{ BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_get_stackid },
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0, 0, 0, 0 },
		{ BPF_JMP | BPF_EXIT, 0, 0, 0, 0 },
	};
	size_t length = sizeof(code) / sizeof(*code), skipped = walks ? 0 : length - RETURN_LENGTH;

	return bpf_prog_load(BPF_PROG_TYPE_PERF_EVENT, NULL, "Dual MIT/GPL", code + skipped,
			     length - skipped, NULL);
}

int main(int argc, char **argv)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.size = sizeof(attr),
					.config = PERF_COUNT_SW_PAGE_FAULTS,
					.sample_period = 1 };
	int program = load(argc > 1 && strcmp(argv[1], "stackid") == 0);

	if (program < 0)
		err(1, "cannot load the program");
	for (long cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++) {
		int event = (int)syscall(SYS_perf_event_open, &attr, -1, cpu, -1, 0);

		if (event < 0 || ioctl(event, PERF_EVENT_IOC_SET_BPF, program) < 0)
			err(1, "cannot sample on CPU %ld", cpu);
	}
	return pause();
}
