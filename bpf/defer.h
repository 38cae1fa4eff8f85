/*
 * Sending a copy of a user stack to user space. The sample is still counted here, under the
 * copy's ticket, so the totals never depend on the ring.
 */
#pragma once

#include "pieces.h"

#define PAGE SNAPSHOT_PAGE
#define RED_ZONE 128
/* In an NMI the kernel tries the ring's lock once, and another CPU holds it only briefly. */
#define RING_TRIES 3
/* How much to copy of a stack whose top is unknown, such as a coroutine's. */
#define BLIND_COPY (32 << 10)
/* Beyond this, the current task's stack goes in pieces. */
#define LARGEST_WITH_PIECES (32 << 10)

/* The main thread's stack ends where exec left it; a libc puts a thread's under its TLS. */
static __always_inline __u64 stack_top(struct scratch *scratch, struct task_struct *task)
{
	__u64 first = scratch->walker.walk.registers.start_stack;
	__u64 thread = BPF_CORE_READ(task, THREAD_POINTER);

	if (first - scratch->sp < PLAUSIBLE_STACK)
		return first + 16;
	if (thread - scratch->sp < PLAUSIBLE_STACK)
		return thread;
	return scratch->sp + BLIND_COPY - PAGE;
}

static __always_inline void snapshot_submit(struct snapshot_record *record, struct scratch *scratch,
					    __u64 address, __u32 size)
{
	bpf_probe_read_kernel(&record->process, sizeof(record->process), &scratch->record);
	bpf_probe_read_kernel(&record->registers, sizeof(record->registers),
			      &scratch->walker.walk.registers);
	record->process.type = RECORD_SNAPSHOT;
	record->address = address;
	record->wanted = scratch->wanted;
	record->size = size;
	record->piece_bytes = 0;
	bpf_ringbuf_submit(record, 0);
}

/* A reservation's size must be a constant, so there is a copy of these two for each capacity. */
static __always_inline bool snapshot_bytes(struct scratch *scratch, struct task_struct *remote,
					   __u64 address, __u64 size, __u32 capacity)
{
	struct snapshot_record *record = bpf_ringbuf_reserve(&ring, sizeof(*record) + capacity, 0);

	if (!record)
		return false;
	OPAQUE(size);
	if (size > capacity || !user_read(remote, record + 1, size, address)) {
		bpf_ringbuf_discard(record, BPF_RB_NO_WAKEUP);
		return false;
	}
	snapshot_submit(record, scratch, address, size);
	return true;
}

/* A page that was never touched cannot be read. It comes out as the zeros that it is. */
static __always_inline bool snapshot_pages(struct scratch *scratch, struct task_struct *remote,
					   __u64 address, __u32 capacity)
{
	struct snapshot_record *record = bpf_ringbuf_reserve(&ring, sizeof(*record) + capacity, 0);

	if (!record)
		return false;
#pragma nounroll
	for (__u64 done = 0; done < capacity; done += PAGE) {
		OPAQUE(done);
		user_read(remote, (char *)(record + 1) + done, PAGE, address + done);
	}
	snapshot_submit(record, scratch, address, capacity);
	return true;
}

static __always_inline bool snapshot_send(struct scratch *scratch, struct task_struct *task,
					  struct task_struct *remote)
{
	__u64 top = stack_top(scratch, task), address = scratch->sp - RED_ZONE;
	__u64 size = top - address;

	if (!remote)
		pieces_send(scratch->slot, (address & ~(__u64)(PAGE - 1)) + LARGEST_WITH_PIECES,
			    top);
	if (size <= 1 << 10) {
		if (snapshot_bytes(scratch, remote, address, size, 1 << 10))
			return true;
	} else if (size <= 4 << 10) {
		if (snapshot_bytes(scratch, remote, address, size, 4 << 10))
			return true;
	}
	address &= ~(__u64)(PAGE - 1);
	size = top - address;
	if (size <= 8 << 10)
		return snapshot_pages(scratch, remote, address, 8 << 10);
	if (size <= 16 << 10)
		return snapshot_pages(scratch, remote, address, 16 << 10);
	if (size <= LARGEST_WITH_PIECES || !remote)
		return snapshot_pages(scratch, remote, address, LARGEST_WITH_PIECES);
	if (size <= 64 << 10)
		return snapshot_pages(scratch, remote, address, 64 << 10);
	return snapshot_pages(scratch, remote, address, SNAPSHOT_MAX_SIZE);
}

static __always_inline bool ring_has_room_for_any_snapshot(void)
{
	return bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) + SNAPSHOT_MAX_SIZE + PAGE <
	       bpf_ringbuf_query(&ring, BPF_RB_RING_SIZE);
}

static __always_inline void defer(struct scratch *scratch, struct task_struct *task,
				  struct task_struct *remote)
{
	struct count_key *key = &scratch->record.key;

	key->leaf = key->user.depth = 0; /* an earlier try may have set them */
	/* No two samples have the same thread and time. */
	key->user.id = hash_mix(scratch->record.time, (__u64)FIELD(task, pid) << 40);
	key->user.store = STACK_DEFERRED;
	scratch->record.switches = FIELD(task, nvcsw) + FIELD(task, nivcsw);
	key->outcome = UNWIND_CONTINUE;
	if (snapshot_send(scratch, task, remote))
		return;
	/* Keep what is known: the frames that the tables gave, or else the leaf. */
	if (!scratch->walker.leaf)
		scratch->walker.leaf = scratch->walker.walk.registers.pc;
	user_frames_identify(scratch);
	key->outcome = ring_has_room_for_any_snapshot() ? UNWIND_RING_BUSY : UNWIND_RING_FULL;
}

__noinline int defer_current(__u32 slot)
{
	struct scratch *scratch = array_at(&scratches, slot);

	if (scratch)
		defer(scratch, current_task(), NULL);
	return 0;
}
