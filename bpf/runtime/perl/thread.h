/* Finds the interpreter that a thread is running, and where its walk starts. */
#pragma once

#include "runtime/perl/state.h"

/*
 * glibc keeps a thread's first 32 keys, of 16 bytes each, in its struct pthread. On x86-64 the
 * thread pointer points to that. On arm64 it points past its end, so the thread's ID shows the way.
 */
#define PERL_KEYS_AFTER_POINTER 0x310
#define PERL_KEYS_AFTER_TID 0x40
#define PERL_KEYS_IN_THREAD 32

/* A variable is a field of the interpreter in a build with threads, and a global in any other. */
RUNTIME_SHARED(perl_read_variable, (in_interpreter, distance, is_indirect), __u64 in_interpreter,
	       __u64 distance, __u64 is_indirect)
{
	const struct runtime_variable global = { .distance = distance, .is_indirect = is_indirect };

	return runtime_read_word(call, perl_layout_of(call)->threaded
					       ? in_interpreter
					       : runtime_variable_address(call, &global));
}

WALK_INLINE __u64 perl_variable(const struct runtime_call *call, __u64 interpreter, __u16 field,
				const struct runtime_variable *global)
{
	return perl_read_variable(call, interpreter + field, global->distance, global->is_indirect);
}

/*
 * While an interpreter runs, it points to a buffer on the C stack to which `die` can jump. That
 * tells which thread is running it, and that it is an interpreter at all.
 */
WALK_INLINE bool perl_runs_here(const struct runtime_call *call, __u64 interpreter)
{
	const struct unwind_registers *registers = &call->walker->walk.registers;
	__u64 sp = registers->general[WALK_ARM64 ? UNWIND_ARM64_SP : UNWIND_X86_64_SP];
	__u64 jump = perl_variable(call, interpreter, perl_layout_of(call)->jump,
				   &perl_process_of(call)->jump);

	/*
	 * A thread's stack ends below its thread pointer, and the main thread's where exec left it.
	 */
	return jump - sp < registers->start_stack - sp &&
	       jump - sp < call->walker->runtime.thread_pointer - sp;
}

/* Each of Perl's threads has an interpreter of its own, which it keeps under a pthread key. */
WALK_INLINE __u64 perl_interpreter_by_key(const struct runtime_call *call)
{
	__u32 key = runtime_read_word(
		call, runtime_variable_address(call, &perl_process_of(call)->thread_key));
	const struct runtime_scratch *thread = &call->walker->runtime;
	__u64 keys = WALK_ARM64 ? thread->tid_pointer + PERL_KEYS_AFTER_TID
				: thread->thread_pointer + PERL_KEYS_AFTER_POINTER;

	return key < PERL_KEYS_IN_THREAD ? runtime_read_word(call, keys + (__u64)key * 16 + 8) : 0;
}

WALK_INLINE bool perl_find_thread(const struct runtime_call *call)
{
	const struct perl_process *process = perl_process_of(call);
	const struct perl_layout *layout = &process->layout;
	struct perl_state *perl = perl_state_of(call);
	__u64 interpreter = 0;

	if (layout->threaded)
		interpreter = runtime_read_word(
			call, runtime_variable_address(call, &process->first_interpreter));
	perl->numbers_are_unique = process->is_standalone;
	if (!perl_runs_here(call, interpreter)) {
		/* Each new thread counts on from its parent's number, as the last one did. */
		perl->numbers_are_unique = false;
		if (!layout->threaded)
			return false;
		interpreter = perl_interpreter_by_key(call);
		if (!perl_runs_here(call, interpreter))
			return false;
	}
	perl->has_returned = !perl_variable(call, interpreter, layout->op, &process->op);
	perl->statement = perl_variable(call, interpreter, layout->statement, &process->statement);
	perl->stack = perl_variable(call, interpreter, layout->stack, &process->stack);
	return true;
}
