/* Walks a process's PHP frames into its side stack. */
#pragma once

#include "runtime/php/function.h"
#include "runtime/php/jit.h"

/* Some frames have no function, and make no word. */
#define PHP_MAX_STEPS (2 * MAX_USER_FRAMES)

/* PHP 8's eval loop keeps its current instruction in r15, or in x28. */
#define PHP_INSTRUCTION_REGISTER (WALK_ARM64 ? 28 : 15)

/*
 * Under `yield from`, the running generator's caller is a placeholder inside the outermost one.
 * The generators that delegated are found by going from each to its "child", and all of them count
 * as one call of the eval loop. Where several delegate to one, those in between are left out.
 */
WALK_INLINE void php_pass_placeholder(const struct runtime_call *call, __u64 address)
{
	struct php_state *php = php_state_of(call);
	const struct php_layout *layout = php_layout_of(call);
	__u64 outermost = address - layout->generator_placeholder, delegator = outermost;

	if (php->frame.object != outermost || !php->generator || php->generator == outermost)
		return;
	if ((__u32)runtime_read_word(call, php->generator + layout->generator_children) == 1)
		delegator = runtime_read_word(call, php->generator + layout->generator_child);
	php->next = runtime_read_word(call, delegator + layout->generator_frame);
	php->placeholder = address;
	call->walker->runtime.pending &= ~SIDE_WORD_ENTRY;
}

/* Reads the function of the frame in hand. An internal one is shorter, and may end its page. */
WALK_INLINE bool php_read_function(const struct runtime_call *call)
{
	struct php_state *php = php_state_of(call);
	const struct php_layout *layout = php_layout_of(call);

	if (runtime_read(call, php->object,
			 bounded_size(layout->function_file + PHP_START_AFTER_FILE + 4,
				      PHP_FUNCTION_SIZE),
			 php->frame.function))
		return true;
	return runtime_read(call, php->object,
			    bounded_size(layout->function_handler + 8, PHP_FUNCTION_SIZE),
			    php->frame.function) &&
	       PHP_FIELD(__u8, call, 0) == PHP_ZEND_INTERNAL_FUNCTION;
}

WALK_INLINE long php_frame_step(__u32 step __attribute__((unused)), const struct runtime_call *call)
{
	struct php_state *php = php_state_of(call);
	__u64 address = php->next, word = SIDE_UNREADABLE;
	const void *frame;

	if (!address) {
		/* A generator is made the running frame just before it is given its caller. */
		php->reached_root = !(php->frame.flags & PHP_ZEND_CALL_GENERATOR);
		return 1;
	}
	frame = block_cache_read(&call->walker->cache, call->remote, address & ~7ULL,
				 sizeof(php->frame));
	if (!frame)
		return 1;
	php->frame = *(const struct php_frame *)frame;
	php->next = php->placeholder ?: php->frame.caller;
	php->placeholder = 0;
	if (!php->frame.function) {
		php_pass_placeholder(call, address);
		return 0;
	}
	php->kind = PHP_FRAME_FUNCTION;
	if (php_read_function(call)) {
		php->kind = php_kind_of(call);
		if (FRESH(php->kind) == PHP_FRAME_KINDS)
			return 1;
		if (FRESH(php->kind) == PHP_FRAME_INTERNAL &&
		    !PHP_FIELD(__u64, call, PHP_FUNCTION_NAME)) {
			/*
			 * With a handler, it stands in for a missing constructor. Without, it is
			 * the bottom of a fiber, where the native stack ends too.
			 */
			if (!PHP_FIELD(__u64, call, php_layout_of(call)->function_handler))
				php->next = 0;
			return 0;
		}
		word = php_function_word(call);
	}
	php->generator = php->frame.result;
	php->live_instruction = 0;
	if (FRESH(php->kind) != PHP_FRAME_INTERNAL && (php->frame.flags & PHP_ZEND_CALL_TOP))
		word |= SIDE_WORD_ENTRY;
	return !side_add(call, word);
}
RUNTIME_LONG_LOOP_BODY(php_frame_step)

WALK_INLINE void php_walk(const struct runtime_call *call)
{
	struct php_state *php = php_state_of(call);
	const struct php_process *process = php_process_of(call);
	struct runtime_scratch *runtime = &call->walker->runtime;

	/* The variable is the whole process's, and an extension's threads run no PHP. */
	if (!runtime->is_main_thread)
		return;
	php->next = runtime_read_word(call, runtime_variable_address(call, &process->globals) +
						    process->layout.current_frame);
	php->live_instruction =
		call->remote ? 0 : call->walker->walk.registers.general[PHP_INSTRUCTION_REGISTER];
	php->placeholder = php->generator = php->class = php->reached_root = 0;
	for (int part = 0; part < FUNCTION_PARTS; part++)
		php->strings[part] = 0;
	function_clear(&php->function);
	runtime_loop(PHP_MAX_STEPS, php_frame_step, call);
	/* An internal function that no script called has no eval loop to stand in for. */
	if (php->reached_root && php->kind == PHP_FRAME_INTERNAL &&
	    !(runtime->pending & SIDE_WORD_ENTRY))
		runtime->pending = 0;
	side_finish(call, php->reached_root);
}
