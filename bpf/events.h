/* The programs that take one sample per event: counters, tracepoints, probes and system calls. */
#pragma once

#include "capture.h"
#include "interrupt.h"

SEC("perf_event")
int on_counter(struct bpf_perf_event_data *ctx)
{
	struct epoch_hold hold;
	__u64 weight = 0;

	if (!is_target(current_task()) || !hold_begin(&hold))
		return 0;
	if (config.weight == WEIGHT_SAMPLE_TIME)
		weight = control.sample_ns;
	else if (config.weight == WEIGHT_PERIOD)
		weight = ctx->sample_period;
	count_sample(ctx, &hold,
		     user_registers_are_unsaved(ctx) ? IN_KERNEL_ENTRY : place_of(&ctx->regs),
		     counter_tag(ctx), weight);
	hold_end(&hold);
	return 0;
}

PER_CPU_ARRAY(__u64) hits SEC(".maps");

/* The kernel runs the program at every hit, whatever the event's period. */
static __always_inline bool hit_is_sampled(void)
{
	__u64 *count;

	if (config.period <= 1)
		return true;
	count = array_at(&hits, 0);
	return count && ++*count % config.period == 0;
}

static __always_inline __u64 field_weight(void *record, union source_cookie source)
{
	__u64 size = source.field_size, value = 0;

	OPAQUE(size);
	if (!size || size > sizeof(value))
		return 0;
	bpf_probe_read_kernel(&value, size, (void *)((__u64)record + source.field_offset));
	return source.field_signed && value >> (size * 8 - 1) ? 0 : value;
}

/* This and the next return 1: 0 would take the hit away from every other user of perf. */
SEC("tracepoint")
int on_tracepoint(void *ctx)
{
	union source_cookie source = { .word = config.only_cookie };
	__u64 weight = 1;
	struct epoch_hold hold;

	if (!is_target(current_task()) || !hit_is_sampled() || !hold_begin(&hold))
		return 1;
	if (config.many_sources)
		source.word = bpf_get_attach_cookie(ctx);
	if (config.weight == WEIGHT_FIELD)
		weight = field_weight(ctx, source);
	count_sample(ctx, &hold, IN_KERNEL, source.index, weight * config.period);
	hold_end(&hold);
	return 1;
}

SEC("kprobe")
int on_probe(struct saved_registers *ctx)
{
	__u64 weight = 1;
	struct epoch_hold hold;

	if (!is_target(current_task()) || !hit_is_sampled() || !hold_begin(&hold))
		return 1;
	if (config.weight == WEIGHT_ARGUMENT)
		weight = registers_argument(ctx, config.weight_argument);
	count_sample(ctx, &hold, place_of(ctx), 0, weight * config.period);
	hold_end(&hold);
	return 1;
}

static __always_inline __u32 syscall_tag(__u64 registers, __u32 number)
{
	struct saved_registers saved;

	bpf_probe_read_kernel(&saved, sizeof(saved), (void *)registers);
	return registers_are_32_bit(&saved) ? number | TAG_32_BIT_SYSCALL : number;
}

__noinline int syscall_tag_of_current(__u32 number)
{
	return (int)syscall_tag((__u64)task_saved_registers(current_task()), number);
}

SEC("tp_btf/sys_enter")
int on_syscall_enter(__u64 *args)
{
	struct task_struct *task = current_task();
	__u32 tid = FIELD(task, pid), tag;
	struct scratch *scratch;
	struct epoch_hold hold;

	if (!is_target(task) || !hold_begin(&hold))
		return 0;
	tag = syscall_tag_of_current(args[1]);
	count_sample(args, &hold, IN_USER_CODE, tag, 0);
	scratch = scratch_take();
	if (scratch) {
		capture_identity(scratch, task, &hold);
		scratch->wait.key = scratch->record.key;
		scratch->wait.key.tag = tag;
		/* Last, so that the call's time does not include ours. */
		scratch->wait.since = bpf_ktime_get_ns();
		if ((int)bpf_map_update_elem(&waits, &tid, &scratch->wait, BPF_ANY) == -E2BIG)
			atomic_add(&control.unfollowed, 1);
		scratch_return(scratch);
	}
	hold_end(&hold);
	return 0;
}

SEC("tp_btf/sys_exit")
int on_syscall_exit(__u64 *args)
{
	__u32 tid = bpf_get_current_pid_tgid();
	struct wait *wait = bpf_map_lookup_elem(&waits, &tid);
	struct epoch_hold hold;

	if (!wait)
		return 0;
	if (hold_begin(&hold)) {
		count_duration(&hold, &wait->key, COUNT_SYSCALL_TIME, wait->key.tag,
			       hold.time - wait->since);
		hold_end(&hold);
	}
	bpf_map_delete_elem(&waits, &tid);
	return 0;
}

/* exit() and exit_group() do not return. */
SEC("tp_btf/sched_process_exit")
int on_syscall_death(__u64 *args)
{
	__u32 tid = bpf_get_current_pid_tgid();

	bpf_map_delete_elem(&waits, &tid);
	return 0;
}
