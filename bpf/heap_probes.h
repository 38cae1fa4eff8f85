/*
 * The programs of --heap and --alloc.
 *
 * A probe at the start of an allocator's function notes the size, and one on each of its ways
 * out sees the address. The kernel's own return probes are not used: they replace the
 * return address on the target's stack, which kills it if an exception passes there.
 *
 * A sampled block's stack is counted like any other sample, and is named after the next drain.
 * Its bytes go to a site, which stays in the kernel until all of its blocks have been freed.
 */
#pragma once

#include "capture.h"
#include "heap_calls.h"
#include "heap_pages.h"
#include "heap_programs.h"

#if defined(__TARGET_ARCH_x86)
#define SYS_MMAP 9
#define SYS_MUNMAP 11
#define SYS_MREMAP 25
#define SYSCALL_NUMBER(saved) ((saved)->orig_ax)
#define SYSCALL_ARGUMENTS(saved)                                    \
	{                                                           \
		(saved)->di, (saved)->si, (saved)->dx, (saved)->r10 \
	}
#else
#define SYS_MMAP 222
#define SYS_MUNMAP 215
#define SYS_MREMAP 216
#define SYSCALL_NUMBER(saved) (((const struct pt_regs *)(saved))->syscallno)
#define SYSCALL_ARGUMENTS(saved)                                                          \
	{                                                                                 \
		((const struct pt_regs *)(saved))->orig_x0, (saved)->x[1], (saved)->x[2], \
			(saved)->x[3]                                                     \
	}
#endif

enum {
	PROT_EXEC = 0x4,
	MAP_FIXED = 0x10,
	MAP_ANONYMOUS = 0x20,
	MREMAP_DONTUNMAP = 0x4,
	VM_ACCESS = 0x7,
	MAX_ERRNO = 4095,
	/* A block that was too small to be sampled seldom grows by this many times at once. */
	FAR_BEYOND_UNSAMPLED = 16,
};

/* Adds to the site of the captured key, and returns its ID. */
__noinline __u64 site_add(__u32 slot, __u64 objects, __u64 bytes)
{
	struct scratch *scratch = array_at(&scratches, slot);
	__u64 id = scratch ? heap_site_id(&scratch->record.key) : HEAP_LOST_SITE;
	struct heap_site *site = bpf_map_lookup_elem(&heap_sites, &id);

	if (!site && scratch) {
		struct heap_site empty = { .program = current_program(),
					   .epoch = scratch->record.key.epoch,
					   .changed = scratch->record.key.epoch };

		bpf_map_update_elem(&heap_sites, &id, &empty, BPF_NOEXIST);
		site = bpf_map_lookup_elem(&heap_sites, &id);
	}
	if (!site) {
		id = HEAP_LOST_SITE;
		site = bpf_map_lookup_elem(&heap_sites, &id);
	}
	if (!site)
		return 0;
	atomic_add(&site->objects, objects);
	atomic_add(&site->bytes, bytes);
	if (heap_config.mode == HEAP_LIVE_BLOCKS) {
		atomic_add(&site->live_objects, objects);
		atomic_add(&site->live_bytes, bytes);
	}
	return id;
}

/*
 * Counts an allocation under the current stack. Returns its site, or 0 outside the run.
 *
 * The walk begins where `call` did, and so shows the function that the program called, whichever
 * one it has jumped to since. For a system call it is NULL.
 */
static __always_inline __u64 count_allocation(void *ctx, const struct heap_call *call,
					      __u64 objects, __u64 bytes)
{
	struct scratch *scratch;
	struct epoch_hold hold;
	__u64 site;

	if (!hold_begin(&hold))
		return 0;
	scratch = scratch_take();
	if (!scratch) {
		count_lost(&hold, true, 1, 0);
		site = site_add(-1, objects, bytes);
		hold_end(&hold);
		return site;
	}
	capture_identity(scratch, current_task(), &hold);
	if (capture_current_registers(scratch->slot)) {
		if (call)
			scratch->sp =
				registers_convert(&call->start, &scratch->walker.walk.registers);
		capture_user_stack(ctx, &hold, scratch);
	}
	scratch->record.key.tag = call ? HEAP_FROM_ALLOCATOR : HEAP_FROM_MMAP;
	if (count_captured(scratch->slot, 1, 0))
		atomic_add(&hold.tally->taken, 1);
	else
		count_lost(&hold, false, 1, 0);
	site = site_add(scratch->slot, objects, bytes);
	scratch_return(scratch);
	hold_end(&hold);
	return site;
}

static __always_inline void allocator_enter(struct saved_registers *ctx, union heap_probe probe)
{
	struct heap_call *call = call_find() ?: call_add();
	__u64 sp = ctx->sp + probe.height, function = PC_OF(ctx) - probe.skipped;
	__u64 return_address = return_address_of(ctx, sp);

	if (!call || call_encloses(call, ctx, sp))
		return;
	/* A function that ends by jumping to another leaves the call to that one. */
	if (call->sp && (call->sp != sp || call->return_address != return_address ||
			 PC_OF(&call->start) == function))
		call_abandon(call);
	bpf_probe_read_kernel(&call->start, sizeof(call->start), ctx);
	call->sp = call->start.sp = sp;
	call->return_address = return_address;
	PC_OF(&call->start) = function;
	call->nested = 0;
	call->size = register_value(ctx, probe.size - 1);
	if (probe.count)
		call->size *= register_value(ctx, probe.count - 1);
	call->result = probe.result ? register_value(ctx, probe.result - 1) : 0;
	if (probe.old && !call->old.site) {
		call->old_address = register_value(ctx, probe.old - 1);
		call->old = block_take(call->old_address);
	}
}

/* Ends the call, and returns the new block's address, or 0 if there is none. */
static __always_inline __u64 call_finish(struct heap_call *call, __u64 value)
{
	__u64 address = call->result ? 0 : value;

	if (call->result && !(int)value)
		user_read(NULL, &address, sizeof(address), call->result);
	/* A resize that fails leaves the old block alone, but one to no bytes frees it. */
	if (!address && call->size)
		block_keep(call->old_address, call->old.site, call->old.size, call->old.may_be_old);
	else
		block_release(call->old);
	call->old.site = call->old_address = call->sp = 0;
	return address;
}

static __always_inline void allocator_return(struct saved_registers *ctx, struct heap_tally *tally,
					     union heap_probe probe)
{
	struct heap_call *call = call_find();
	__u64 address, size;
	bool may_be_old;

	if (!call || call->sp != ctx->sp + probe.height ||
	    (probe.is_conditional && !condition_holds(ctx, probe.condition)))
		return;
	may_be_old = call->old.site ? call->old.may_be_old
				    : call->old_address && !config.from_exec &&
					      call->size / FAR_BEYOND_UNSAMPLED >= config.period;
	address = call_finish(call, register_value(ctx, probe.value));
	size = call->size;
	if (!address)
		return;
	/* If a block is still listed here, it was freed by a function that has no probe. */
	block_free(address);
	if (!control.enabled || !is_target(current_task()))
		return;
	atomic_add(&tally->calls, 1);
	if (may_be_old)
		count_resized(size);
	if (block_is_sampled(size))
		block_keep(address,
			   count_allocation(ctx, call, block_objects(size), block_bytes(size)),
			   size, may_be_old);
}

/* Any thread of a probed process may free a block, even one that is outside the target. */
SEC("kprobe")
int on_heap_probe(struct saved_registers *ctx)
{
	union heap_probe probe = { .word = bpf_get_attach_cookie(ctx) };
	struct heap_tally *tally = heap_tally();

	if (!tally || probe.role == HEAP_IGNORE)
		return 0;
	atomic_add(&tally->hits[probe.is_stepped & 1], control.enabled);
	if (probe.role == HEAP_FREE)
		block_free(register_value(ctx, probe.old - 1));
	else if (probe.role == HEAP_ALLOCATE)
		allocator_enter(ctx, probe);
	else
		allocator_return(ctx, tally, probe);
	return 0;
}

static __always_inline __u64 whole_pages(__u64 size)
{
	return (size + (1ULL << heap_config.page_shift) - 1) >> heap_config.page_shift
									<< heap_config.page_shift;
}

/* Before the call, since afterwards another thread may have mapped the same pages. */
SEC("raw_tp/sys_enter")
int on_heap_unmap(__u64 *args)
{
	const struct saved_registers *saved;

	if (args[1] != SYS_MUNMAP || !program_state(current_program()))
		return 0;
	saved = task_saved_registers(current_task());
	const __u64 arguments[] = SYSCALL_ARGUMENTS(saved);

	if (!registers_are_32_bit(saved) && arguments[0] == whole_pages(arguments[0]))
		pages_assign(arguments[0], whole_pages(arguments[1]), 0);
	return 0;
}

static long note_if_anonymous(struct task_struct *task, struct vm_area_struct *vma, __u64 *is_so)
{
	*is_so = !vma->vm_file && (vma->vm_flags & VM_ACCESS);
	return 0;
}

/*
 * Both of these follow a call that has succeeded. They free the pages that it did away with, and
 * return the size of the memory that it gave, or 0. A reservation that cannot be touched is none.
 */

static __always_inline __u64 finish_mmap(const __u64 *arguments, __u64 address)
{
	__u64 size = whole_pages(arguments[1]), protection = arguments[2], flags = arguments[3];

	if (flags & MAP_FIXED)
		pages_assign(address, size, 0);
	if (!(flags & MAP_ANONYMOUS) && (protection & PROT_EXEC))
		program_announce(current_task());
	return (flags & MAP_ANONYMOUS) && protection ? size : 0;
}

static __always_inline __u64 finish_mremap(const __u64 *arguments, __u64 address)
{
	/* The kernel does not answer while another thread is mapping. Most are anonymous. */
	__u64 size = whole_pages(arguments[2]), is_anonymous = true;
	/* Shared anonymous memory has a file, so only its own mmap tells what it is. */
	bool was_followed = page_is_followed(arguments[0]);

	if (!(arguments[3] & MREMAP_DONTUNMAP))
		pages_assign(arguments[0], whole_pages(arguments[1]), 0);
	pages_assign(address, size, 0);
	bpf_find_vma(current_task(), address, note_if_anonymous, &is_anonymous, 0);
	return is_anonymous || was_followed ? size : 0;
}

/* Announces the program if it is new. Returns the bytes that its system call has allocated. */
__noinline __u64 finish_syscall(__u64 result)
{
	struct task_struct *task = current_task();
	const struct saved_registers *saved = task_saved_registers(task);
	const __u64 arguments[] = SYSCALL_ARGUMENTS(saved), number = SYSCALL_NUMBER(saved);
	bool is_inside = is_target(task), maps = number == SYS_MMAP || number == SYS_MREMAP;
	struct heap_call *call;
	__u64 size;

	if (!is_inside && !maps)
		return 0;
	if (!program_state(current_program())) {
		if (!is_inside)
			return 0;
		program_announce(task);
	}
	if (!maps || result >= (__u64)-MAX_ERRNO || registers_are_32_bit(saved))
		return 0;
	size = number == SYS_MMAP ? finish_mmap(arguments, result)
				  : finish_mremap(arguments, result);
	call = call_find();
	return is_inside && !(call && call_encloses(call, saved, saved->sp)) ? size : 0;
}

SEC("raw_tp/sys_exit")
int on_heap_syscall(__u64 *args)
{
	__u64 address = args[1], size = finish_syscall(address);
	struct heap_tally *tally = size ? heap_tally() : NULL;

	if (!tally)
		return 0;
	atomic_add(&tally->calls, control.enabled);
	pages_assign(address, size, count_allocation(args, NULL, HEAP_ONE_OBJECT, size));
	return 0;
}

SEC("raw_tp/sched_process_exec")
int on_heap_exec(__u64 *args)
{
	call_forget(args[1]);
	program_replace(args[1]);
	return 0;
}

SEC("raw_tp/sched_process_exit")
int on_heap_exit(__u64 *args)
{
	call_forget(bpf_get_current_pid_tgid());
	program_lose_thread();
	return 0;
}
