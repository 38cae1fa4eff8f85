/* Reading a task: its IDs, its names, its user registers and its memory. */
#pragma once

#include "maps.h"

/*
 * FIELD is a plain load where the kernel allows one. But each time that the verifier passes the
 * load of a pointer from a task, it searches all of the kernel's types, which takes as long as
 * verifying 500 instructions. So load a pointer once, and off the hot path use BPF_CORE_READ.
 */
#if LEGACY
#define current_task() ((struct task_struct *)bpf_get_current_task())
#define FIELD(pointer, field) BPF_CORE_READ(pointer, field)
#define SUBFIELD(pointer, field, inner) BPF_CORE_READ(pointer, field, inner)
#define BITFIELD(pointer, field) BPF_CORE_READ_BITFIELD_PROBED(pointer, field)
#else
#define current_task() bpf_get_current_task_btf()
#define FIELD(pointer, field) ((pointer)->field)
#define SUBFIELD(pointer, field, inner) ((pointer)->field->inner)
#define BITFIELD(pointer, field) BPF_CORE_READ_BITFIELD(pointer, field)
#endif

#define DEEPEST_PID_LEVEL 32
#define USUAL_KERNEL_STACK_SIZE (16 << 10)
/* How far above the stack pointer the top of its stack is believed to be. */
#define PLAUSIBLE_STACK (64 << 20)
/* Where a process has memory, unless it asks for it elsewhere. */
#define LOWEST_ADDRESS (64 << 10)
#define HIGHEST_ADDRESS (1ULL << 48)

/*
 * Whose memory to read: NULL for the current task. Only a program that may sleep can name another.
 */
typedef struct task_struct remote_task;

static __always_inline bool user_read(remote_task *remote, void *to, __u32 size, __u64 address)
{
#if !LEGACY
	if (remote)
		return bpf_copy_from_user_task(to, size, (void *)address, remote, 0) == 0;
#endif
	return bpf_probe_read_user(to, size, (void *)address) == 0;
}

struct pid_search {
	__u64 numbers; /* the address of a pid's numbers, one for each namespace that it is in */
	__u32 deepest;
	int found;
};

static long pid_try_level(__u32 index, struct pid_search *search)
{
	const __u64 level = index + 1;
	struct upid *id = (void *)(search->numbers + level * bpf_core_type_size(struct upid));

	if (level > search->deepest)
		return 1;
	if (BPF_CORE_READ(id, ns, ns.inum) != config.pid_namespace)
		return 0;
	search->found = BPF_CORE_READ(id, nr);
	return 1;
}

/* bpf_get_ns_current_pid_tgid() would do, but fails for tasks in namespaces nested in ours. */
__noinline int pid_in_our_namespace(__u64 pid_address)
{
	struct pid *pid = (struct pid *)pid_address;
	struct pid_search search = { .numbers = pid_address + bpf_core_field_offset(pid->numbers) };

	search.deepest = BPF_CORE_READ(pid, level);
	/* Linux 5.10 must see that the count is bounded, so it is a constant. */
	repeat_up_to(DEEPEST_PID_LEVEL, pid_try_level, &search);
	return search.found;
}

/* These two are functions so that a run in the first namespace can leave them out. */
static __noinline __u32 namespace_tid(struct task_struct *task)
{
	return pid_in_our_namespace((__u64)BPF_CORE_READ(task, thread_pid));
}

static __noinline __u32 namespace_pid(struct task_struct *task)
{
	return pid_in_our_namespace((__u64)BPF_CORE_READ(task, group_leader, thread_pid));
}

static __always_inline __u32 task_tid(struct task_struct *task)
{
	return config.pid_namespace ? namespace_tid(task) : FIELD(task, pid);
}

static __always_inline __u32 task_pid(struct task_struct *task)
{
	return config.pid_namespace ? namespace_pid(task) : FIELD(task, tgid);
}

/* Where it runs, or last ran. The field that the scheduler itself reads differs by version. */
static __always_inline __u32 task_cpu(struct task_struct *task)
{
	if ((__u32)FIELD(task, pid) == (__u32)bpf_get_current_pid_tgid())
		return bpf_get_smp_processor_id();
	return FIELD(task, wake_cpu);
}

/* The bits of a word up to the end of its first zero byte; all of them if it has none. */
static __always_inline __u64 through_first_zero(__u64 word)
{
	__u64 zeros = (word - 0x0101010101010101) & ~word & 0x8080808080808080;

	return zeros ^ (zeros - 1);
}

/* Fills NAME_SIZE aligned bytes. Older kernels leave stale ones after a name's end. */
static __always_inline void task_name(struct task_struct *task, void *name)
{
	__u64 *to = name, words[2], kept;

#if LEGACY
	bpf_core_read(words, sizeof(words), &task->comm);
#else
	words[0] = ((const __u64 *)&task->comm)[0];
	words[1] = ((const __u64 *)&task->comm)[1];
#endif
	kept = through_first_zero(words[0]);
	to[0] = words[0] & kept;
	/* The name goes on if its eighth byte was kept and is not the end. */
	kept = (__s64)(0 - (to[0] >> 56)) >> 63;
	OPAQUE(kept);
	to[1] = words[1] & through_first_zero(words[1]) & kept >> 8;
}

static __always_inline __u32 task_state(struct task_struct *task)
{
	if (bpf_core_field_exists(task->__state))
		return FIELD(task, __state);
	return BPF_CORE_READ((struct task_struct___old *)task, state);
}

/*
 * NULL if the task has no user stack. During exec the registers are the old program's while the
 * memory may be the new one's, so nothing true can be said of one.
 */
static __always_inline struct mm_struct *task_user_memory(struct task_struct *task)
{
	return FIELD(task, flags) & PF_KTHREAD || BITFIELD(task, in_execve) ? NULL
									    : FIELD(task, mm);
}

#if LEGACY
/* A stack that is mapped by itself is at least one page, and arm64's pages can be 64 KB. */
static __always_inline __u64 task_kernel_stack_size(struct task_struct *task)
{
	struct vm_struct *area;
	__u64 pages;

	if (!bpf_core_field_exists(task->stack_vm_area))
		return USUAL_KERNEL_STACK_SIZE;
	area = BPF_CORE_READ(task, stack_vm_area);
	if (!area)
		return USUAL_KERNEL_STACK_SIZE;
	pages = BPF_CORE_READ(area, nr_pages);
	/* The area has one more page, as a guard. */
	return BPF_CORE_READ(area, size) / (pages + 1) * pages;
}
#endif

/* Where the kernel saved the task's registers when it left user space. */
static __always_inline void *task_saved_registers(struct task_struct *task)
{
#if LEGACY
	return BPF_CORE_READ(task, stack) + task_kernel_stack_size(task) -
	       bpf_core_type_size(struct pt_regs);
#else
	return (void *)bpf_task_pt_regs(task);
#endif
}

#if defined(__TARGET_ARCH_x86)

static __always_inline bool registers_in_user_mode(const struct saved_registers *saved)
{
	return saved->cs & 3;
}

static __always_inline bool registers_are_32_bit(const struct saved_registers *saved)
{
	return (__u16)saved->cs == USER_CS_32;
}

/* Returns the stack pointer. */
static __always_inline __u64 registers_convert(const struct saved_registers *saved,
					       struct unwind_registers *to)
{
	__u64 *general = to->general;

	to->pc = saved->ip;
	if (registers_are_32_bit(saved)) {
		to->word_size = 4;
		general[0] = (__u32)saved->ax;
		general[1] = (__u32)saved->cx;
		general[2] = (__u32)saved->dx;
		general[3] = (__u32)saved->bx;
		general[4] = (__u32)saved->sp;
		general[5] = (__u32)saved->bp;
		general[6] = (__u32)saved->si;
		general[7] = (__u32)saved->di;
		return (__u32)saved->sp;
	}
	to->word_size = 8;
	general[0] = saved->ax;
	general[1] = saved->dx;
	general[2] = saved->cx;
	general[3] = saved->bx;
	general[4] = saved->si;
	general[5] = saved->di;
	general[6] = saved->bp;
	general[7] = saved->sp;
	general[8] = saved->r8;
	general[9] = saved->r9;
	general[10] = saved->r10;
	general[11] = saved->r11;
	general[12] = saved->r12;
	general[13] = saved->r13;
	general[14] = saved->r14;
	general[15] = saved->r15;
	return saved->sp;
}

/* At a function's entry; `number` is from 1. */
static __always_inline __u64 registers_argument(const struct saved_registers *saved, __u32 number)
{
	const __u64 arguments[] = {
		saved->di, saved->si, saved->dx, saved->cx, saved->r8, saved->r9
	};
	__u64 index = number - 1;
	__u32 word = 0;

	if (registers_are_32_bit(saved)) {
		if (config.user_stack != USER_STACK_HELPER)
			user_read(NULL, &word, sizeof(word), saved->sp + (__u64)number * 4);
		return word;
	}
	OPAQUE(index);
	return index < 6 ? arguments[index] : 0;
}

#else

static __always_inline bool registers_in_user_mode(const struct saved_registers *saved)
{
	return !(saved->pstate & PSTATE_LEVEL);
}

static __always_inline bool registers_are_32_bit(const struct saved_registers *saved)
{
	return saved->pstate & PSTATE_AARCH32;
}

static __always_inline __u64 registers_convert(const struct saved_registers *saved,
					       struct unwind_registers *to)
{
	/* The stack pointer is register 31 in both. */
	__builtin_memcpy(to->general, saved, sizeof(to->general));
	to->pc = saved->pc;
	to->word_size = registers_are_32_bit(saved) ? 4 : 8;
	return saved->sp;
}

static __always_inline __u64 registers_argument(const struct saved_registers *saved, __u32 number)
{
	const __u64 arguments[] = { saved->x[0], saved->x[1], saved->x[2], saved->x[3],
				    saved->x[4], saved->x[5], saved->x[6], saved->x[7] };
	__u64 index = number - 1;

	OPAQUE(index);
	return index < 8 ? arguments[index] : 0;
}

#endif
